#include "jit/source/conditions.hpp"

#include <array>
#include <cstdint>
#include <cstdlib>

#include "base/text.hpp"

namespace autotune::jit {
namespace {

/// The preprocessor reckons in 64 bits, and without a sign as soon as one operand has none.
struct Integer {
  std::uint64_t bits = 0;
  bool is_unsigned = false;
};

using MaybeInteger = std::optional<Integer>;

Integer truth(bool value) { return {value ? 1U : 0U}; }

MaybeInteger integer_literal(std::string_view token) {
  std::string digits = lower_case(token);
  const bool marked = digits.find('u') != std::string::npos, binary = digits.starts_with("0b");
  std::erase_if(digits, [](char c) { return c == '\'' || c == 'u' || c == 'l'; });
  char* end = nullptr;
  const std::uint64_t bits = std::strtoull(digits.c_str() + (binary ? 2 : 0), &end, binary ? 2 : 0);
  return *end == '\0' ? MaybeInteger({bits, marked || bits > INT64_MAX}) : std::nullopt;
}

MaybeInteger divide(std::string_view operation, Integer a, Integer b) {
  const auto left = static_cast<std::int64_t>(a.bits), right = static_cast<std::int64_t>(b.bits);
  if (right == 0 || (right == -1 && left == INT64_MIN)) return std::nullopt;
  if (a.is_unsigned || b.is_unsigned)
    return Integer{operation == "/" ? a.bits / b.bits : a.bits % b.bits, true};
  return Integer{static_cast<std::uint64_t>(operation == "/" ? left / right : left % right)};
}

MaybeInteger shift(std::string_view operation, Integer a, Integer b) {
  if (b.bits >= 64) return std::nullopt;
  if (operation == "<<") return Integer{a.bits << b.bits, a.is_unsigned};
  if (a.is_unsigned) return Integer{a.bits >> b.bits, true};
  return Integer{static_cast<std::uint64_t>(static_cast<std::int64_t>(a.bits) >> b.bits)};
}

MaybeInteger calculate(std::string_view operation, const MaybeInteger& left, const MaybeInteger& right) {
  if (among(operation, "&& ||")) {
    const bool deciding = operation == "||";
    if ((left && (left->bits != 0) == deciding) || (right && (right->bits != 0) == deciding))
      return truth(deciding);
    return left && right ? MaybeInteger(truth(!deciding)) : std::nullopt;
  }
  if (!left || !right) return std::nullopt;
  const std::uint64_t a = left->bits, b = right->bits;
  const bool is_unsigned = left->is_unsigned || right->is_unsigned;
  const bool less = is_unsigned ? a < b : static_cast<std::int64_t>(a) < static_cast<std::int64_t>(b);
  if (among(operation, "== !=")) return truth((a == b) == (operation == "=="));
  if (among(operation, "< >=")) return truth(less == (operation == "<"));
  if (among(operation, "> <=")) return truth((less || a == b) == (operation == "<="));
  if (among(operation, "/ %")) return divide(operation, *left, *right);
  if (among(operation, "<< >>")) return shift(operation, *left, *right);
  if (among(operation, "+ -")) return Integer{operation == "+" ? a + b : a - b, is_unsigned};
  if (among(operation, "& |")) return Integer{operation == "&" ? a & b : a | b, is_unsigned};
  return Integer{operation == "*" ? a * b : a ^ b, is_unsigned};
}

/// Reads a condition whose macros have been expanded.
class ConditionReader {
 public:
  ConditionReader(const Tokens& tokens, const MacroLookup& lookup) : lookup_(lookup) {
    for (const std::string_view token : tokens) {
      const std::string_view last = at(tokens_, tokens_.size() - 1);
      if (touches(last, token) && among({last.begin(), token.end()}, "&& || == != <= >= << >>"))
        tokens_.back() = {last.begin(), token.end()};
      else
        tokens_.push_back(token == "and" ? "&&" : token == "or" ? "||" : token == "not" ? "!" : token);
    }
  }

  std::optional<bool> read() && {
    const MaybeInteger value = choice();
    return value && !malformed_ && at_ == tokens_.size() ? std::optional(value->bits != 0) : std::nullopt;
  }

 private:
  bool accept(std::string_view token) {
    if (at(tokens_, at_) != token) return false;
    ++at_;
    return true;
  }

  MaybeInteger choice() {
    const MaybeInteger test = binary(0);
    if (!accept("?") || too_deep()) return test;
    const MaybeInteger first = choice();
    malformed_ |= !accept(":");
    const MaybeInteger second = choice();
    if (!test || !first || !second) return std::nullopt;
    return Integer{(test->bits != 0 ? first : second)->bits, first->is_unsigned || second->is_unsigned};
  }

  MaybeInteger binary(std::size_t level) {
    constexpr std::array kLevels{"||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"};
    if (level == kLevels.size()) return operand();
    MaybeInteger value = binary(level + 1);
    while (!malformed_ && among(at(tokens_, at_), kLevels.at(level))) {
      const std::string_view operation = tokens_[at_++];
      value = calculate(operation, value, binary(level + 1));
    }
    return value;
  }

  MaybeInteger operand() {
    const std::string_view token = at(tokens_, at_++);
    if (among(token, "( ! - + ~")) return too_deep() ? std::nullopt : nested(token);
    if (is_number(token)) return integer_literal(token);
    if (among(token, "true false")) return truth(token == "true");
    malformed_ |= !is_identifier(token) && token != "?1" && !token.starts_with('\'');
    if (at(tokens_, at_) == "(")
      at_ = past(tokens_, at_);  // This is the call of something like __has_include.
    else if (is_identifier(token) && lookup_(token).defined == false)
      return truth(false);
    return std::nullopt;
  }

  MaybeInteger nested(std::string_view opening) {
    MaybeInteger value = opening == "(" ? choice() : operand();
    malformed_ |= opening == "(" && !accept(")");
    if (!value || among(opening, "( +")) return value;
    if (opening == "!") return truth(value->bits == 0);
    return Integer{opening == "-" ? 0 - value->bits : ~value->bits, value->is_unsigned};
  }

  /// It counts all nested parts and not only the open ones, which is enough to bound the recursion.
  bool too_deep() {
    constexpr int kMostParts = 256;
    return malformed_ |= ++parts_ > kMostParts;
  }

  const MacroLookup& lookup_;
  Tokens tokens_;
  std::size_t at_ = 0;
  int parts_ = 0;
  bool malformed_ = false;
};

}  // namespace

std::optional<bool> holds(const Directive& condition, const MacroLookup& lookup) {
  if (condition.kind().ends_with("def")) {
    const std::optional<bool> defined = lookup(condition.subject()).defined;
    return defined ? std::optional(*defined != condition.kind().ends_with("ndef")) : std::nullopt;
  }
  Expander expander(lookup);
  const std::optional<Tokens> tokens = expander.expand_condition(slice(condition.tokens, 2));
  return tokens ? ConditionReader(*tokens, lookup).read() : std::nullopt;
}

}  // namespace autotune::jit
