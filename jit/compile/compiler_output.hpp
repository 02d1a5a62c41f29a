#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jit/compile/binary.hpp"
#include "jit/source/tokens.hpp"

// Reads the facts about a kernel out of what NVRTC returns, so that none of them needs a GPU.
namespace autotune::jit {

/// Registers, shared memory and spills of `entry`, from the assembler's verbose log.
Resources read_resources(std::string_view log, std::string_view entry);

/// The reason, if the assembler refused the kernel for a resource and not for a mistake.
std::optional<std::string> read_resource_refusal(std::string_view log);

/// The log without the assembler's statistics.
std::string read_diagnostics(std::string_view log);

/// Sets the parameter sizes and the launch bounds of `binary`, whose entry is known, from its PTX.
void read_entry(std::string_view ptx, Binary& binary);

/// The names of the functions and variables that `ptx` has outside its kernels, but for dynamic shared
/// memory.
Words names_outside_kernels(std::string_view ptx);

/// Whether the kernel `entry` mentions none of `outside`, so that no other part of `ptx` can affect its code.
bool is_self_contained(std::string_view ptx, std::string_view entry, const Words& outside);

/// The parameter types of F, from the mangled name of some `variable<F>`; empty if it cannot be read.
std::vector<std::string> read_parameter_types(const char* mangled);

}  // namespace autotune::jit
