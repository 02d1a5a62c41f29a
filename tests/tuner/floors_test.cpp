#include "tuner/sketch/floors.hpp"

#include <gtest/gtest.h>

namespace autotune::tuner {
namespace {

using LengthRule = std::int64_t (*)(std::int64_t, std::int64_t);

/// Keeps the floors of each call that no earlier floors admit, as a kernel without a spec does.
class Calls {
 public:
  [[nodiscard]] bool admits(const LengthExample& call) const {
    return std::ranges::any_of(floors_, [&](const auto& floors) {
      return std::ranges::all_of(floors, [&](const auto& floor) {
        return has_always_held(floor, {&call, 1});
      });
    });
  }

  void make(const LengthExample& call) {
    if (admits(call)) return;
    rehearsed_.insert(rehearsed_.begin(), call);
    const std::vector<Pattern::Product> products{{1, {}}, {1, {0}}, {1, {1}}, {1, {0, 1}}};
    floors_.push_back(find_floors(products, rehearsed_));
  }

  [[nodiscard]] std::size_t rehearsals() const { return rehearsed_.size(); }

 private:
  std::vector<LengthExample> rehearsed_;
  std::vector<std::vector<Pattern::Floor>> floors_;
};

TEST(Floors, OneElementLessThanTheUsualFormulaIsNeverAdmitted) {
  const std::array<LengthRule, 8> formulas{
      [](std::int64_t n, std::int64_t) { return n + 1; },
      [](std::int64_t n, std::int64_t) { return 2 * n + 3; },
      [](std::int64_t n, std::int64_t m) { return n * m + 64; },
      [](std::int64_t n, std::int64_t m) { return (n + 1) * m; },
      [](std::int64_t n, std::int64_t m) { return (n + 1) * (m + 1); },
      [](std::int64_t n, std::int64_t m) { return 3 * (n + 4) * (m + 4); },
      [](std::int64_t n, std::int64_t) { return (n + 2) * (n + 2); },
      [](std::int64_t n, std::int64_t m) { return (n * m + 255) / 256; }};
  for (std::size_t i = 0; i < formulas.size(); ++i) {
    Calls calls;
    for (std::int64_t step = 0; step < 1000; ++step) {
      const std::int64_t n = 30 + step * 37 % 1009, m = 20 + step * 11 % 53, count = formulas[i](n, m);
      calls.make({{n, m}, count});
      ASSERT_TRUE(calls.admits({{n, m}, count}));
      ASSERT_FALSE(calls.admits({{n, m}, count - 1})) << "formula " << i << " at " << n << ", " << m;
    }
    EXPECT_LE(calls.rehearsals(), 40) << "formula " << i;
  }
}

TEST(Floors, ASizeThatOnlyGrowsCausesFewRehearsals) {
  Calls calls;
  for (std::int64_t step = 1; step <= 10'000; ++step) calls.make({{8, step}, 5003});
  EXPECT_LE(calls.rehearsals(), 40);
}

}  // namespace
}  // namespace autotune::tuner
