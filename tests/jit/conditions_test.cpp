#include "jit/source/conditions.hpp"

#include "tests/base/checks.hpp"

namespace autotune::jit {
namespace {

/// The last line of `text` is a condition, and the others define macros. Names that start with U are unknown.
std::optional<bool> decide(std::string_view text) {
  const std::vector<Tokens> lines = split_at_directives(text);
  std::map<std::string_view, Macro> macros;
  for (const Tokens& line : lines)
    if (line[1] == "define") macros.emplace(line[2], line);
  return holds({lines.back()}, [&](std::string_view name) -> MacroState {
    if (name.starts_with('U')) return {std::nullopt};
    return macros.contains(name) ? MacroState{true, &macros.at(name)} : MacroState();
  });
}

TEST(Conditions, FollowTheArithmeticAndTheMacrosOfC) {
  for (const char* text :
       {"#if -7 / 2 == -3 && -7 % 2 == -1", "#if -1 > 0u && !(-1 > 0)", "#if 1 << 2 + 1 == 8",
        "#if (0x10 | 0b11 ^ 010) == 27", "#if 0 ? 0 : 1'000 >= 1000L", "#if not ABSENT and ~0 == -1",
        "#if U || 1", "#if !(defined U && 0)", "#define A 1 + 1\n#if A * 2 == 3",
        "#define CAT(a, b) a##b\n#define F(x) CAT(V_, x)\n#define V_2 5\n#define N 2\n#if F(N) == 5",
        "#define SECOND(a, b, ...) b\n#define G SECOND\n#if G(0, (1), 0, 0)",
        "#define HAS defined(A)\n#define A\n#if HAS"})
    EXPECT_EQ(decide(text), true) << text;
}

TEST(Conditions, WhatCannotBeKnownIsLeftOpen) {
  for (const char* text :
       {"#if U && 1", "#ifdef U", "#if 1 / 0", "#if 1 +", "#if (1", "#if __has_include(<a>)",
        "#define A A\n#if A", "#define CAT(a, b) a##b\n#if CAT(V, U)"})
    EXPECT_EQ(decide(text), std::nullopt) << text;
  EXPECT_EQ(decide("#if " + std::string(100'000, '(') + "1" + std::string(100'000, ')')), std::nullopt);
  std::string doubling = "#define A0 1\n";
  for (int i = 0; i < 60; ++i) doubling += fmt::format("#define A{0} A{1} + A{1}\n", i + 1, i);
  EXPECT_EQ(decide(doubling + "#if A60"), std::nullopt);
}

}  // namespace
}  // namespace autotune::jit
