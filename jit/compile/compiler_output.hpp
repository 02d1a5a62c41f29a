#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jit/compile/binary.hpp"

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

/// The parameter types of F, from the mangled name of some `variable<F>`; empty if it cannot be read.
std::vector<std::string> read_parameter_types(const char* mangled);

}  // namespace autotune::jit
