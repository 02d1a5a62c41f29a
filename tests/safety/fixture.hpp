#pragma once

#include "tests/library/fixture.hpp"
#include "tests/safety/generator.hpp"

namespace autotune::test {

/// What a launch of a planted kernel did.
struct Launched {
  testing::AssertionResult right;
  int variant;
};

/// An application whose project has the files of kernels/, and whose "axpy.cu" is kScriptedSource as it is,
/// so that a variant with a fault is the fastest.
class Safety : public Application {
 protected:
  /// The input at this offset starts with a negative number, and that at offset 0 with a positive one.
  static constexpr int kNegativeStart = 64;

  void SetUp() override;

  /// The kernel of the spec "NAME.toml", in a session of its own.
  Kernel load(const std::string& name, Mode mode = Mode::best_known);

  /// Replaces the first `from` in a file of the project.
  void edit(const std::string& file, const std::string& from, const std::string& to) const;

  /// Runs a command with --json, whatever its exit status is.
  [[nodiscard]] Outcome attempt(const std::string& command) const {
    return project_.run(command + " --json");
  }

  /// Signed numbers on the GPU, of which there are kMostElements from any offset of a Shape.
  const float* input(int offset = 0);

  /// Whether `work` gives twice the input, and leaves the canaries on both sides of the output alone.
  testing::AssertionResult doubles(const Shape& shape, const std::function<void(const float*, float*)>& work);

  /// The same for a kernel that takes (n, x, y).
  testing::AssertionResult doubles(const Kernel& kernel, const Shape& shape);

  /// Writes "planted.toml" and "planted.cu", to which the following functions then refer.
  void plant(const Plant& kernel);
  std::vector<Arg> planted_arguments(const Shape& shape);
  Launched launch(const Kernel& kernel, const Shape& shape);

  /// Whether a launch is right, and really runs that variant.
  testing::AssertionResult runs(int variant, const Kernel& kernel, const Shape& shape);

  /// A description of the planted kernel that leaves its arguments to its launches, which then give their
  /// lengths.
  SpecBuilder sketch_of_plant();

  Plant plant_;

 private:
  float* output(int offset);
  int* note(int offset);
  void set_bytes(void* target, std::size_t bytes);
  [[nodiscard]] testing::AssertionResult compare(const Shape& shape, const Floats& found) const;

  bool with_lengths_ = false;
  const float* input_ = nullptr;
  float* output_ = nullptr;
  int* note_ = nullptr;
};

/// For kernels that have no script, and so do nothing on the stand-in.
class SafetyOnAGpu : public Safety {
 protected:
  void SetUp() override {
    if (!real()) GTEST_SKIP() << "the stand-in cannot run this kernel";
    Safety::SetUp();
  }
};

inline std::int64_t value_in(const Choice& choice, const std::string& parameter) {
  return std::get<std::int64_t>(choice.config.at(parameter));
}

/// The parameter's value in the winner of a result of `tune`. Throws if there is no winner.
std::int64_t best_value(const Json& result, const char* parameter);

testing::AssertionResult all_trials_ok(const Json& result);

/// Whether one of `texts` has `piece`.
testing::AssertionResult any_mentions(const std::vector<std::string>& texts, const std::string& piece);

}  // namespace autotune::test
