#pragma once

#include "jit/cuda/driver.hpp"
#include "tests/support/project.hpp"

namespace autotune::test {

enum class Backend { stand_in, real };

/// A test that runs once against each driver, and skips the real one where there is no GPU.
class OnEachDriver : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    Environment environment = Environment::read();
    environment.driver = real() ? fs::path() : stand_in_library();
    try {
      driver_.emplace(environment);
    } catch (const Error& error) {
      if (!real()) throw;
      GTEST_SKIP() << "no GPU: " << error.what();
    }
    if (real()) project_.use_real_driver();
  }

  static bool real() { return GetParam() == Backend::real; }

  std::optional<jit::Driver> driver_;
  Project project_;
};

#define AUTOTUNE_ON_EACH_DRIVER(suite)                              \
  INSTANTIATE_TEST_SUITE_P(                                         \
      On, suite, testing::Values(Backend::stand_in, Backend::real), \
      [](const auto& which) { return which.param == Backend::real ? "real" : "stand_in"; })

}  // namespace autotune::test
