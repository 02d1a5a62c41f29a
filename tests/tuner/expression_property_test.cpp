#include <cmath>
#include <random>

#include "tests/base/checks.hpp"
#include "tuner/spec/expression.hpp"

namespace autotune::tuner {
namespace {

/// A random expression with no more brackets than Python needs, and its value. The oracle computes in long
/// double, which holds every 64-bit integer, and so shares no overflow or rounding code with the product.
struct Sample {
  std::string text;
  int precedence;
  std::optional<long double> value;  ///< Empty where evaluating is an error.

  [[nodiscard]] std::string at(int least) const { return precedence < least ? "(" + text + ")" : text; }
};

std::optional<long double> oracle(std::string_view op, long double a, long double b) {
  if ((op == "//" || op == "%") && b == 0) return std::nullopt;
  const auto x = static_cast<std::int64_t>(a), y = static_cast<std::int64_t>(b);
  const long double result = op == "+"    ? a + b
                             : op == "-"  ? a - b
                             : op == "*"  ? a * b
                             : op == "//" ? std::floor(a / b)
                             : op == "%"  ? std::fmod(a, b) + (std::fmod(a, b) * b < 0 ? b : 0)
                             : op == "&"  ? x & y
                             : op == "|"  ? x | y
                             : op == "^"  ? x ^ y
                             : op == "<"  ? a < b
                                          : a == b;
  return result >= -0x1p63L && result < 0x1p63L ? std::optional(result) : std::nullopt;
}

Sample random_tree(std::mt19937& random, const std::vector<Value>& slots, int depth) {
  if (depth == 0 || random() % 6 == 0) {
    const std::size_t leaf = random() % 12;
    if (leaf < slots.size()) return {std::string(1, "abc"[leaf]), 99, slots[leaf].integer()};
    return {std::to_string(leaf - 3), 99, leaf - 3};
  }
  const Sample x = random_tree(random, slots, depth - 1), y = random_tree(random, slots, depth - 1);
  switch (random() % 12) {
    case 0: return {"-" + x.at(11), 11, x.value ? oracle("-", 0, *x.value) : x.value};
    case 1: return {"not " + x.at(3), 3, x.value ? oracle("==", 0, *x.value) : x.value};
    case 2: return {x.at(2) + " and " + y.at(3), 2, x.value.value_or(0) != 0 ? y.value : x.value};
    case 3: return {x.at(1) + " or " + y.at(2), 1, x.value == 0 ? y.value : x.value};
    case 4:
      return {"7 if " + x.at(1) + " else " + y.text, 0, !x.value ? x.value : x.value == 0 ? y.value : 7};
    case 5: return {"[v for v in [" + x.text + ", " + y.text + "]][-1]", 99, x.value ? y.value : x.value};
    default: break;
  }
  static const std::vector<std::pair<std::string, int>> kOperators{{"<", 4},   {"==", 4}, {"|", 5}, {"^", 6},
                                                                   {"&", 7},   {"+", 9},  {"-", 9}, {"*", 10},
                                                                   {"//", 10}, {"%", 10}};
  const auto& [op, level] = kOperators[random() % kOperators.size()];
  return {x.at(level == 4 ? 5 : level) + op + y.at(level + 1), level,
          x.value && y.value ? oracle(op, *x.value, *y.value) : std::nullopt};
}

std::optional<long double> outcome(const Expression& expression, const std::vector<Value>& slots) {
  try {
    return expression.integer(slots);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Names abc() { return {{"a", Expression::slot(0)}, {"b", Expression::slot(1)}, {"c", Expression::slot(2)}}; }

TEST(RandomExpressions, AgreeWithAnOracleWhateverIsBound) {
  std::mt19937 random(1);
  int errors = 0;
  for (int round = 0; round < 5000; ++round) {
    std::vector<Value> slots{static_cast<int>(random() % 19) - 9, -3, (std::int64_t{1} << random() % 63) + 1};
    const Sample sample = random_tree(random, slots, 4);
    const Expression expression(sample.text, "here", abc());
    ASSERT_EQ(outcome(expression, slots), sample.value) << sample.text << " at " << Value(slots).repr();
    std::vector<std::optional<Value>> known(slots.size());
    for (std::size_t i = 0; i < slots.size(); ++i)
      if (random() % 2 == 0) known[i] = std::exchange(slots[i], "must not be read");
    ASSERT_EQ(outcome(expression.bound(known), slots), sample.value) << sample.text;
    errors += sample.value ? 0 : 1;
  }
  EXPECT_GT(errors, 100);
  EXPECT_LT(errors, 2500);
}

TEST(RandomExpressions, AnyTextGivesAValueOrAnInputError) {
  const std::vector<std::string> tokens{
      "a",          "b",     "c",    "1",      "0",    "2.5", "'s'", "(",    ")",     "[",    "]",
      ",",          "-",     "*",    "**",     "/",    "<",   "<<",  " in ", " not ", " if ", " else ",
      " for a in ", " and ", "min(", "range(", "sum(", "[]",  "'",   ".",    "\xFF"};
  const std::vector<Value> slots{3, Value::List{1, 2}, "text"};
  std::mt19937 random(2);
  int values = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text;
    for (auto length = 1 + random() % 7; length > 0; --length) text += tokens[random() % tokens.size()];
    try {
      const Expression expression(text, "here", abc());
      const Value value = expression.evaluate(slots);
      ASSERT_EQ(expression.bound({}).evaluate(slots).repr(), value.repr()) << text;
      ++values;
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), Error::Kind::input) << text;
      ASSERT_TRUE(has(error.what(), "here: in "));
    }
  }
  EXPECT_GT(values, 500);
}

}  // namespace
}  // namespace autotune::tuner
