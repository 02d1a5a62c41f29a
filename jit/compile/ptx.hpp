// Takes the kernels out of a PTX program, and has NVRTC assemble them without the rest.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace autotune::jit {

struct PtxKernel {
  std::string_view name;
  std::string_view text;
  /// It uses no function or variable outside itself but dynamic shared memory, so the rest of the program
  /// cannot affect its machine code.
  bool self_contained = false;
  std::vector<std::string_view> dynamic_shared;  ///< The lines that declare what it uses of that.
  /// The greatest alignment in those lines. The assembler rounds the static shared memory of all kernels in a
  /// program up to the greatest that any of them has.
  int dynamic_alignment = 0;
};

/// The result points into `ptx`, which is laid out as NVRTC writes it.
std::vector<PtxKernel> read_kernels(std::string_view ptx);

/// CUDA source whose PTX has `definitions` at the outermost level, between two empty kernels. NVRTC takes no
/// PTX but as inline assembly.
std::string source_around(std::string_view definitions);

}  // namespace autotune::jit
