#pragma once

#include <fmt/format.h>

#include "tests/support/project.hpp"

namespace autotune::test {

/// A kernel whose static shared memory shows the value of the macro SIZE.
inline constexpr const char* kStoresSize =
    "__global__ void k(float* y) { __shared__ float s[SIZE]; s[threadIdx.x] = *y; __syncthreads(); *y = "
    "s[1]; }\n";

/// A project with "k.cu" and "k.toml", whose kernel takes one buffer.
class OneKernel : public testing::Test {
 protected:
  void write(const std::string& source, const std::string& keys = "", const std::string& kernel = "k",
             const std::string& type = "float") const {
    project_.write("k.cu", source);
    project_.write(
        "k.toml",
        fmt::format("kernel = '{}'\nargs = [{{ name = 'y', type = '{}', size = 32, access = 'inout' }}]\n"
                    "launch = {{ block = 32, grid = 1 }}\n{}\n",
                    kernel, type, keys));
  }

  [[nodiscard]] Outcome compile(const std::string& flags = "") const {
    return project_.run("compile k.toml --arch sm_90" + flags);
  }

  /// The default configuration, which must compile.
  [[nodiscard]] Json variant() const {
    return project_.json("compile k.toml --arch sm_90").at("variants").at(0);
  }

  Project project_;
};

}  // namespace autotune::test
