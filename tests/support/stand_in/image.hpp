#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace autotune::stand_in {

struct Parameter {
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

struct Kernel {
  int registers = 32;  ///< PTX does not say.
  int shared_bytes = 0;
  int max_threads = 1024;
  std::array<int, 3> cluster{};  ///< Zeros unless it is compiled in.
  std::vector<Parameter> parameters;
};

/// What a driver learns from a cubin or from PTX.
struct Image {
  int cc = 0;
  int ptx_version = 0;  ///< 90 for PTX 9.0; 0 for a cubin.
  std::map<std::string, Kernel> kernels;
  std::map<std::string, std::vector<char>> variables;  ///< With their initial contents.
};

/// Empty if `data` is neither. Like the driver, this trusts the offsets within an ELF file.
std::optional<Image> read_image(const char* data);

}  // namespace autotune::stand_in
