#pragma once

#include "jit/compile/binary.hpp"
#include "jit/source/translation.hpp"

namespace autotune::jit {

/// The files and options that nvcc gets. Users' text stands only in the files, since nvcc runs a shell.
struct NvccInput {
  /// Throws an input Error for an option that nvcc is not given.
  NvccInput(const Recipe& recipe, const std::string& target);

  std::map<std::string, std::string> files;  ///< By their paths in nvcc's folder. It compiles "main.cu".
  std::vector<std::string> options;
};

/// Compiles with `toolkit.nvcc`, in a temporary folder. Both end with this process, however that ends. Throws
/// an environment Error if there is no nvcc, or if it is too new for the driver that suits `toolkit`.
Binary compile_with_nvcc(const Recipe& recipe, const Toolkit& toolkit, const std::string& target);

}  // namespace autotune::jit
