#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace autotune::jit {

/// One kernel's part of a cubin.
struct KernelCode {
  /// Of its instructions, constants and attributes. It leaves out the kernel's name and all other kernels,
  /// and also the variables, so it describes only a kernel that uses none.
  std::string digest;
  std::uint64_t instruction_bytes = 0;
};

/// Empty if `cubin` cannot be read, or has no such kernel.
std::optional<KernelCode> read_kernel_code(std::string_view cubin, std::string_view entry);

}  // namespace autotune::jit
