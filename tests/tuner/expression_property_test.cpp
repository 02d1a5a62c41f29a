#include <cmath>
#include <limits>
#include <random>

#include "tests/base/checks.hpp"
#include "tuner/expr/expression.hpp"
#include "tuner/expr/formula.hpp"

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

/// Has every operator that a Formula translates, and now and then something that it leaves to the Expression.
std::string random_formula(std::mt19937& random, int depth) {
  const auto one_of = [&](std::initializer_list<const char*> words) {
    return std::string(words.begin()[random() % words.size()]);
  };
  if (depth == 0 || random() % 8 == 0)
    return random() % 40 == 0 ? one_of({"2.5", "2.0", "'s'", "[a, b][c]"})
                              : one_of({"a", "b", "c", "a", "b", "c", "0", "1", "2", "7", "63", "True"});
  const auto operand = [&] { return "(" + random_formula(random, depth - 1) + ")"; };
  const auto comparison = [&] { return one_of({"<", "<=", ">", ">=", "==", "!="}); };
  const auto joined = [](std::initializer_list<std::string> parts) {  // Braces fix the order of the draws.
    std::string text;
    for (const std::string& part : parts) text += part;
    return text;
  };
  switch (random() % 12) {
    case 0: return joined({one_of({"-", "-", "not ", "not ", "+", "~", "next_pow2"}), operand()});
    case 1: return joined({operand(), one_of({" and ", " or "}), operand()});
    case 2: return joined({operand(), " if ", operand(), " else ", operand()});
    case 3: return joined({operand(), comparison(), operand()});
    case 4: return joined({operand(), comparison(), operand(), comparison(), operand()});
    case 5: return joined({one_of({"min(", "max(", "ceil_div("}), operand(), ",", operand(), ")"});
    case 6: return joined({one_of({"min(", "max("}), operand(), ",", operand(), ",", operand(), ")"});
    case 7: return joined({operand(), one_of({"**", "<<", ">>", "/"}), operand()});
    default: return joined({operand(), one_of({"+", "-", "*", "//", "%", "&", "|", "^"}), operand()});
  }
}

/// What `compute` returns, or the kind and message of its error.
std::string result_or_error(const auto& compute) {
  try {
    return std::to_string(compute());
  } catch (const Error& error) {
    return "error " + std::to_string(static_cast<int>(error.kind())) + ": " + error.what();
  }
}

TEST(RandomExpressions, AgreeWithTheirFormulasErrorsIncluded) {
  using Limits = std::numeric_limits<std::int64_t>;
  const std::vector<std::int64_t> numbers{0, 1, -1, 2, 3, -7, 64, 1 << 30, Limits::max(), Limits::min()};
  std::mt19937 random(3);
  int errors = 0, values = 0;
  for (int round = 0; round < 2000; ++round) {
    const std::string text = random_formula(random, 1 + round % 5);  // The deepest exceed a Formula's steps.
    const Expression expression(text, "here", abc());
    const Formula formula(expression);
    for (int draw = 0; draw < 4; ++draw) {
      std::vector<std::int64_t> integers(3);
      for (std::int64_t& integer : integers) integer = numbers[random() % numbers.size()];
      const std::vector<Value> slots(integers.begin(), integers.end());
      const std::string expected = result_or_error([&] { return expression.integer(slots); });
      ASSERT_EQ(result_or_error([&] { return formula.integer(integers); }), expected)
          << text << " at " << Value(slots).repr();
      ASSERT_EQ(result_or_error([&] { return formula.truth(integers); }),
                result_or_error([&] { return expression.evaluate(slots).truth(); }))
          << text << " at " << Value(slots).repr();
      ++(expected.starts_with("error") ? errors : values);
    }
  }
  EXPECT_GT(errors, 500);
  EXPECT_GT(values, 3000);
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
