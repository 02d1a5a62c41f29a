#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jit/compile/binary.hpp"

// Reads the facts about a kernel out of what a compiler returns, so that none of them needs a GPU.
namespace autotune::jit {

inline constexpr std::size_t kLongestLog = 16384;

/// Sets the registers, shared memory and spills of the kernel of `binary` from the assembler's verbose log.
void read_resources(std::string_view log, Binary& binary);

/// The outcome of a compile that has failed. It tells a mistake from a resource that the assembler refused.
Binary read_failure(std::string_view log);

/// The log without the assembler's statistics.
std::string read_diagnostics(std::string_view log);

/// Sets the parameter sizes and the launch bounds of `binary`, whose entry is known, from its PTX.
void read_entry(std::string_view ptx, Binary& binary);

/// Sets the parameter types of `binary` to those of F, from the mangled name of some `variable<F>`.
void read_signature(const std::string& mangled, Binary& binary);

}  // namespace autotune::jit
