#include <set>

#include "tests/tuner/specs.hpp"
#include "tuner/search/space.hpp"

namespace autotune::tuner {
namespace {

std::set<Point> brute_force(const Binding& binding, const Space& space) {
  std::set<Point> valid;
  for (std::size_t index = 0; index < static_cast<std::size_t>(space.total()); ++index) {
    Point point;
    std::size_t rest = index;
    for (const Dimension& dimension : space.dimensions()) {
      point.push_back(static_cast<std::uint32_t>(rest % dimension.values.size()));
      rest /= dimension.values.size();
    }
    if (binding.broken_constraint(space.config(point)) == nullptr) valid.insert(point);
    EXPECT_EQ(space.contains(point), valid.contains(point));
  }
  return valid;
}

TEST(Spaces, RandomOnesAgreeWithBruteForce) {
  const std::vector<std::string> forms{"'{} * {} <= {}',", "'{} % {} == 0 or {} > 3',",
                                       "'{} + 2 != {} + {}',", "'{} > 1',"};
  Random random(4);
  int empty = 0;
  for (int round = 0; round < 200; ++round) {
    std::string params, constraints;
    for (const char name : std::string("abcde"))
      params += fmt::format("{} = 'range(1, {})'\n", name, 2 + draw(random, 5));
    for (auto count = draw(random, 5); count > 0; --count) {
      std::string form = forms[draw(random, forms.size())];
      while (form.find("{}") != std::string::npos)
        form = edited(form, "{}", std::string(1, "abcde"[draw(random, 5)]));
      constraints += form;
    }
    SCOPED_TRACE(fmt::format("{}\n{}", constraints, params));
    const Spec spec = space_spec(constraints, params);
    const Space space(on_sm90(spec));
    const std::set<Point> valid = brute_force(on_sm90(spec), space);
    ASSERT_EQ(space.size(), valid.size());
    std::set<Point> listed;
    for (std::size_t i = 0; i < valid.size(); ++i) listed.insert(space.at(i));
    ASSERT_EQ(listed, valid);
    if (valid.empty()) {
      EXPECT_REFUSED(space.default_point(), "the space is empty");
      ++empty;
    } else {
      EXPECT_TRUE(valid.contains(space.default_point()) && valid.contains(space.sample(random).value()));
    }
  }
  EXPECT_GT(empty, 0);
  EXPECT_LT(empty, 100);
}

TEST(Spaces, RepeatsCountOnceAndABrokenDefaultMovesToTheNearestPoint) {
  const Spec spec = space_spec("'a * b >= 3'", "a = [1, 3, 1]\nb = [1, 2, 3]\nc = ['x', true]");
  const Space space(on_sm90(spec));
  EXPECT_EQ(space.total(), 12);
  EXPECT_EQ(space.default_point(), (Point{1, 0, 0}));
  EXPECT_REFUSED(choose_config(on_sm90(spec), {3, 1, "x"}, {{"a", 1}}), "breaks this constraint");
  EXPECT_REFUSED(choose_config(on_sm90(spec), {3, 1, "x"}, {{"a", 2}}), "its values are [1, 3]");
}

TEST(Spaces, ADivisionByZeroMattersOnlyWhereNoConstraintRulesItOut) {
  const char* params = "a = [0, 1, 2]\nb = [2, 3]";
  EXPECT_EQ(Space(on_sm90(space_spec("'b % a == 0', 'a > 0'", params))).size(), 3U);
  EXPECT_REFUSED(Space(on_sm90(space_spec("'b % a == 0'", params))), "division by zero");
  EXPECT_REFUSED(Space(on_sm90(space_spec("", "a = []"))), "a has no values");
}

TEST(Spaces, OneThatIsTooBigToCountCanBeSampled) {
  const Spec spec = space_spec("'(a + b + c + d) % 7 == 3'",
                               "a = 'range(999)'\nb = 'range(999)'\nc = 'range(999)'\nd = 'range(999)'");
  const Space space(on_sm90(spec));
  EXPECT_FALSE(space.size());
  Random random(5);
  for (const Point& p : {space.default_point(), space.sample(random).value(), space.sample(random).value()})
    EXPECT_EQ((p[0] + p[1] + p[2] + p[3]) % 7, 3U);
}

}  // namespace
}  // namespace autotune::tuner
