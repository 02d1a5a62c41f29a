#pragma once

#include "jit/compile/compiler.hpp"
#include "tests/base/checks.hpp"

namespace autotune::jit {

/// Runs with the NVRTC that the product finds, and with the one that AUTOTUNE_TEST_NVRTC12 names.
class Compilers : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    Environment environment = Environment::read();
    environment.nvcc = "none";
    if (GetParam() == "Twelve") {
      const char* library = std::getenv("AUTOTUNE_TEST_NVRTC12");
      if (library == nullptr || *library == '\0')
        GTEST_SKIP() << "AUTOTUNE_TEST_NVRTC12 names no libnvrtc.so.12";
      environment.nvrtc = library;
    }
    compiler_.emplace(environment, absent_device("sm_80"));
  }

  Binary compile(const std::string& text, const std::string& target = "sm_80") {
    recipe_.sources = std::make_shared<Sources>(collect_sources({folder_ / "mine.cu", text}));
    recipe_.minimal = !recipe_.sources->uses_toolkit;
    return compiler_->compile(recipe_, target);
  }

  Scratch folder_;
  Recipe recipe_{.kernel = "k"};
  std::optional<Compiler> compiler_;
};

inline testing::AssertionResult compiled(const Binary& binary) {
  return binary.ok() ? testing::AssertionSuccess() : testing::AssertionFailure() << binary.log;
}

}  // namespace autotune::jit
