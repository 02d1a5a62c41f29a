
#include "tuner/expr/expression.hpp"
#include "tests/base/checks.hpp"

namespace autotune::tuner {
namespace {

using Examples = std::vector<std::pair<std::string, std::string>>;

Expression parsed(const std::string& text) { return {text, "here", {{"width", Expression::slot(0)}}}; }
Value value_of(const std::string& text) { return parsed(text).evaluate(std::vector<Value>{8}); }

void expect_values(const Examples& examples) {
  for (const auto& [text, value] : examples) EXPECT_EQ(value_of(text).repr(), value) << text;
}

void expect_errors(const Examples& examples) {
  for (const auto& example : examples)
    EXPECT_REFUSED(value_of(example.first), example.second) << example.first.substr(0, 80);
}

std::string repeated(const std::string& text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

TEST(Expressions, HavePythonsPrecedence) {
  expect_values({{"1 + 2 * 3", "7"},
                 {"-2 ** 2", "-4"},
                 {"2 ** 3 ** 2", "512"},
                 {"2 ** -1", "0.5"},
                 {"1 << 2 + 1", "8"},
                 {"6 & 3 == 2", "True"},
                 {"1 | 6 ^ 3 & 5", "7"},
                 {"not 1 == 2", "True"},
                 {"1 or 0 and 0", "1"},
                 {"9 - 3 - 2", "4"},
                 {"1 if 0 else 2 if 0 else 3", "3"},
                 {"-[1, 2][1]", "-2"}});
}

TEST(Expressions, DivideTowardsMinusInfinity) {
  expect_values({{"-7 // 2", "-4"},
                 {"7 // -2", "-4"},
                 {"-7 % 3", "2"},
                 {"7 % -3", "-2"},
                 {"7 / 2", "3.5"},
                 {"4 / 2", "2.0"},
                 {"-7.5 // 2", "-4.0"},
                 {"-7.5 % 2", "0.5"},
                 {"1 // 0.1", "9.0"},
                 {"ceil_div(7, 2)", "4"},
                 {"ceil_div(-7, 2)", "-3"},
                 {"32 % ((4 * 2) / 16) == 0", "True"}});
}

TEST(Expressions, ChainComparisonsAndStopEarly) {
  expect_values({{"3 > 2 > 1", "True"},
                 {"(3 > 2) > 1", "False"},
                 {"2 < 1 < 1 // 0", "False"},
                 {"0 and 1 // 0", "0"},
                 {"'' or 'b'", "'b'"},
                 {"1 < width in [8]", "True"},
                 {"2 not in (1, 2.0)", "False"},
                 {"'a' in 'cat'", "True"},
                 {"'1' == 1", "False"},
                 {"True + true", "2"}});
}

TEST(Expressions, BuildLists) {
  expect_values(
      {{"[1] + list(range(10, 0, -4))", "[1, 10, 6, 2]"},
       {"[0] * 2", "[0, 0]"},
       {"(1,)", "[1]"},
       {"range(3, 1)", "[]"},
       {"[4, 5][-1]", "5"},
       {"[i * j for i in range(4) if i % 2 for j in [i, 10]]", "[1, 10, 9, 30]"},
       {"[[i for i in range(i)] for i in [1, 2]]", "[[0], [0, 1]]"},
       {"[width for width in [width + 1]] + [width]", "[9, 8]"},
       {"sum(i for i in range(5))", "10"},
       {"[min(3, 1.5), max([1, 4]), abs(-2), len('ab'), int(-2.7), float(1)]", "[1.5, 4, 2, 2, -2, 1.0]"}});
}

TEST(Expressions, ReadPythonsNumbers) {
  expect_values(
      {{"[1_000, 0xFF, 0b11, 0o17, .5, 2., 1e-3]", "[1000, 255, 3, 15, 0.5, 2.0, 0.001]"}, {"0x1e+2", "32"}});
}

TEST(Expressions, OverflowIsAnError) {
  expect_values({{"2**62 - 1 + 2**62", "9223372036854775807"},
                 {"(-2)**63 == -1 << 63", "True"},
                 {"(-2)**63 % -1", "0"},
                 {"-1 >> 99", "-1"}});
  for (const char* text : {"2**63", "2**62 + 2**62", "2**32 * 2**31", "1 << 63", "-1 << 64", "(-2)**63 // -1",
                           "abs((-2)**63)", "9223372036854775808", "int(1e19)"})
    EXPECT_REFUSED(value_of(text), "overflows a 64-bit integer") << text;
}

TEST(Expressions, RoundUpToAPowerOfTwo) {
  expect_values({{"[next_pow2(n) for n in [-3, 0, 1, 2, 3, width, width + 1]]", "[1, 1, 1, 2, 4, 8, 16]"},
                 {"next_pow2(2**62) == 2**62", "True"}});
  expect_errors({{"next_pow2(2**62 + 1)", "overflows"}, {"next_pow2(2.5)", "expected an integer"}});
}

TEST(Expressions, KnowTheSizesOfTypes) {
  expect_values({{"[sizeof(t) for t in ['bool', 'bfloat16', 'unsigned int', 'float4']]", "[1, 2, 4, 16]"}});
  EXPECT_EQ(Expression("sizeof(T)", "here", {{"T", Expression(Value("half"))}}).constant(), Value(2));
  EXPECT_REFUSED(parsed("sizeof('flaot')"), "unknown type 'flaot'; did you mean 'float'?");
  expect_errors({{"sizeof(width)", "expected the name of a type, found an integer"}});
}

TEST(Expressions, MistakesHaveAColumnAndACause) {
  expect_errors(
      {{"1 + widht", "here: in \"1 + widht\" at column 5: 'widht' is not defined; did you mean 'width'?"},
       {"1 + * 2", "column 5: expected a value, found '* 2'"},
       {"(1 + 2", "column 7: it ends where ')' should come"},
       {"1 && 2", "write 'and'"},
       {"width = 2", "compare with '=='"},
       {"1 if 2", "'else'"},
       {"", "column 1"},
       {"2 * 12k", "column 5: '12k' is not a number"},
       {"open('f')", "there is no function 'open'"},
       {"abs(1, 2)", "cannot take 2"},
       {"1 % 0", "division by zero"},
       {"[1][1]", "outside a list of 1"},
       {"1.5 & 1", "need integers"},
       {"'a' + 1", "a string and an integer"},
       {"range(1, 2, 0)", "step"},
       {"min([])", "empty list"}});
  EXPECT_EQ(parsed("8 / 2").integer({}), 4);
  EXPECT_REFUSED(parsed("7 / 2").integer({}), "divide with // or ceil_div");
}

TEST(Expressions, DepthAndWorkAreBounded) {
  expect_values({{repeated("(", 60) + "1" + repeated(")", 60), "1"}, {"0" + repeated("+1", 390), "390"}});
  for (const char* step : {"(", "[", "-", "not ", "2**", "abs(", "0 if 0 else "})
    EXPECT_REFUSED(value_of(repeated(step, 50'000) + "1"), "nests more than 64") << step;
  expect_errors({{"0" + repeated("+1", 9000), "chains more than 400"},
                 {"[0" + repeated(" for i in [0]", 9000) + "]", "chains more than 400"},
                 {"range(10**12)", "list items"},
                 {"[0] * 10**12", "list items"},
                 {"[[[0] * 999] * 999] * 999", "list items"},
                 {"[0 for i in range(9999) for j in range(9999) if 0]", "list items"}});
}

TEST(Expressions, TheCanonicalFormIgnoresOnlySpelling) {
  const auto form = [](const std::string& text) {
    return parsed(text).canonical(std::vector<std::string>{"width"});
  };
  EXPECT_EQ(form("(width)+2*3"), form("width + (2 * 3)"));
  EXPECT_NE(form("width + 2 * 3"), form("(width + 2) * 3"));
  EXPECT_NE(form("1"), form("1.0"));
}

}  // namespace
}  // namespace autotune::tuner
