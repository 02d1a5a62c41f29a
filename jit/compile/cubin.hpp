#pragma once

#include "jit/compile/binary.hpp"

namespace autotune::jit {

/// Gives `binary` a code from its kernel's part of `cubin`: the instructions, constants and attributes. That
/// leaves out the kernel's name, the other kernels and all variables, so the kernel must be self-contained.
/// Returns the size of its instructions, or 0 and changes nothing if it is not found.
std::uint64_t use_own_code(std::string_view cubin, Binary& binary);

/// Whether `cubin` has constants for all of its kernels, whose places then depend on which kernels those are.
bool has_common_constants(std::string_view cubin);

}  // namespace autotune::jit
