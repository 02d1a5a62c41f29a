#include "tuner/select/guard.hpp"

#include <random>

#include "tests/tuner/specs.hpp"
#include "tuner/problem/classes.hpp"

namespace autotune::tuner {
namespace {

/// Its sizes are m and n, and its traits are `stride` and the alignments of x and y.
class Guards : public testing::Test {
 protected:
  static Case at(std::int64_t m, std::int64_t n, std::int64_t alignment = 256, std::int64_t stride = 64) {
    return {{m, n}, {stride, alignment, 256}};
  }
  void pass(const Case& where) { checks_.push_back({where, Method::probe, "", Status::ok}); }
  void fail(const Case& where) { checks_.push_back({where, Method::probe, "", Status::wrong_result}); }
  [[nodiscard]] Evidence judge(const Case& where) const {
    return Guard(spec_, checks_, {}).judge(where.view());
  }

  Spec spec_ = toml(edited(edited(kAxpy, "type = \"float\", value = 2.5", "type = 'int', value = 64"),
                           "n = 1_000", "m = 8\nn = 1_000"));
  std::vector<Check> checks_;
};

TEST_F(Guards, PassesVouchForWhatLiesBetweenThemAndIsAsRound) {
  EXPECT_EQ(judge(at(1, 64)), Evidence::none);
  pass(at(1, 12));
  pass(at(1, 1024));
  for (const int n : {12, 20, 1020, 1024}) EXPECT_EQ(judge(at(1, n)), Evidence::covered) << n;
  for (const int n : {0, 8, 14, 1028}) EXPECT_EQ(judge(at(1, n)), Evidence::none) << n;
  EXPECT_EQ(judge(at(1, 64, 128)), Evidence::none);
  EXPECT_EQ(judge(at(1, 64, 256, 128)), Evidence::covered);
  for (const int stride : {0, 96}) EXPECT_EQ(judge(at(1, 64, 256, stride)), Evidence::none) << stride;
}

TEST_F(Guards, AFailureVetoesWhatLiesOutsideInItsWay) {
  pass(at(1, 12));
  pass(at(1, 1024));
  fail(at(1, 1021));
  EXPECT_EQ(judge(at(1, 513)), Evidence::vetoed);
  EXPECT_EQ(judge(at(1, 512)), Evidence::covered);
  EXPECT_EQ(judge(at(1, 2048)), Evidence::none);
}

TEST_F(Guards, AFailureAmongPassesLeavesThemTheirOwnSizes) {
  pass(at(1, 1024));
  pass(at(1, 7));
  fail(at(1, 100));
  for (const int n : {7, 1024}) EXPECT_EQ(judge(at(1, n)), Evidence::covered) << n;
  for (const int n : {100, 101, 512}) EXPECT_NE(judge(at(1, n)), Evidence::covered) << n;
}

TEST_F(Guards, SizesThatPassedApartDoNotVouchForTheirProduct) {
  for (const Case& where : {at(1, 1), at(1024, 8), at(8, 1024)}) pass(where);
  EXPECT_EQ(judge(at(1023, 7)), Evidence::covered);
  EXPECT_EQ(judge(at(1024, 1024)), Evidence::none);

  checks_.clear();
  for (const Case& where : {at(4, 4), at(64, 64), at(4, 7), at(7, 4)}) pass(where);
  EXPECT_EQ(judge(at(7, 7)), Evidence::none);
}

TEST_F(Guards, AFailureIsNotEscapedByASizeThatHadNoPartInIt) {
  for (const Case& where : {at(64, 256), at(1, 256), at(256, 256), at(256, 1024), at(61, 1024)}) pass(where);
  fail(at(64, 512));
  EXPECT_EQ(judge(at(128, 256)), Evidence::covered);
  for (const int m : {3, 256}) EXPECT_NE(judge(at(m, 512)), Evidence::covered) << m;
}

TEST_F(Guards, OverlappingBuffersNeedAPassOfTheirOwn) {
  Case in_place = at(1, 64);
  in_place.overlaps = {{2, 3, 0}};
  pass(at(1, 64));
  EXPECT_EQ(judge(in_place), Evidence::none);
  pass(in_place);
  EXPECT_EQ(judge(in_place), Evidence::covered);
  in_place.overlaps[0].offset = 4;
  EXPECT_EQ(judge(in_place), Evidence::none);
}

TEST_F(Guards, ASanitizerCanCondemnButNotVouch) {
  checks_.push_back({at(1, 64), Method::memcheck, "", Status::ok});
  EXPECT_EQ(judge(at(1, 64)), Evidence::none);
  pass(at(1, 64));
  checks_.push_back({at(1, 8), Method::racecheck, "", Status::wrong_result});
  EXPECT_EQ(judge(at(1, 64)), Evidence::vetoed);
}

TEST_F(Guards, NoMixOfChecksCoversAFailure) {
  std::mt19937 random(1);
  const auto number = [&] { return static_cast<std::int64_t>((1 + random() % 6) << random() % 4); };
  for (int round = 0; round < 300; ++round) {
    checks_.clear();
    for (int i = 0; i < 12; ++i) {
      const Case where = at(number(), number(), 4 << random() % 3, number() - 1);
      random() % 4 == 0 ? fail(where) : pass(where);
    }
    const Guard guard(spec_, checks_, {});
    for (const Check& check : checks_)
      if (check.failed()) {
        ASSERT_NE(guard.judge(check.at.view()), Evidence::covered) << round;
      }
  }
}

TEST(Classes, AreTheSpecsOwnAndThenPowersOfTwo) {
  const Spec spec = axpy_with("args", "dispatch = { n = [132, 1, 8, 8] }\nargs");
  for (const auto& [size, low, high] :
       {std::array{0, 0, 0}, {1, 1, 1}, {2, 2, 8}, {9, 9, 132}, {133, 133, 256}, {257, 257, 512}})
    EXPECT_EQ(class_of(spec, 0, size), (SizeRange{low, high})) << size;
  EXPECT_EQ(class_of(axpy_with("args", "dispatch = { n = 'exact' }\nargs"), 0, 100), (SizeRange{100, 100}));
}

}  // namespace
}  // namespace autotune::tuner
