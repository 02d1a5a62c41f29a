// Works out how far a kernel can reach into a buffer, from the greatest value of each part of its indices.
#include "cli/init/draft.hpp"

namespace autotune::init {
namespace {

constexpr int kDeepestDefinition = 12;  // Variables may be defined by each other in a circle.
constexpr std::size_t kLongestBound = 160;

/// Each function returns the greatest value as an expression of the spec, or an empty one if it is not known.
class Bounds {
 public:
  explicit Bounds(const Draft& draft) : draft_(draft), body_(draft.body) {}

  /// The greatest index of `pointer`, itself or through a pointer that is made from it.
  [[nodiscard]] std::string of_pointer(std::string_view pointer, int depth) const {
    Strings reaches, offsets;
    for (const std::size_t i : positions(body_, pointer)) {
      const std::string_view before = at(body_, i - 1), after = at(body_, i + 1);
      if (after == "=" || among(before, ". -> !") || among(after, "== != ?") || at(body_, i - 2) == "if")
        continue;
      const bool takes_one = sounds_like(at(body_, i - 3), "ldg") || at(body_, i - 3).starts_with("atomic");
      const bool is_address = before == "&" && after == "[" && !takes_one;
      const Tokens index = after == "["           ? inside(body_, i + 1)
                           : among(after, "+ +=") ? slice(body_, i + 2, find_outside(body_, i + 2, "; , :"))
                                                  : Tokens{"0"};
      std::string most = of_sum(index, depth);
      if (after == "+=" && has_any(slice(body_, 0, i), "for while do")) return {};  // It may step many times.
      // Whatever else is done with the pointer itself, as by a function, is not known.
      if (const std::size_t start = i - (is_address ? 1 : 0);
          (is_address || !among(after, "[ +=")) && before != "*")
        most = at(body_, start - 1) == "=" && depth < kDeepestDefinition
                   ? sum({most, of_pointer(at(body_, start - 2), depth + 1)})
                   : "";
      if (after == "+=" || !has(reaches, most)) (after == "+=" ? offsets : reaches).push_back(most);
    }
    if (reaches.empty() || has(reaches, "")) return {};
    offsets.push_back(reaches.size() == 1 ? reaches[0] : "max(" + joined(reaches, ", ") + ")");
    return sum(offsets);
  }

 private:
  static std::string sum(Strings terms) {
    if (has(terms, "")) return {};
    std::erase(terms, "0");
    const std::string text = terms.empty() ? "0" : joined(terms, " + ");
    return text.size() > kLongestBound ? "" : text;
  }

  static std::string factor(const std::string& text) {
    return text.find(' ') == std::string::npos || bare(text) != text ? text : "(" + text + ")";
  }

  /// Whether a local variable gets more than its first value.
  [[nodiscard]] bool changes(std::string_view name) const {
    const auto is_changed_at = [&](std::size_t i) {
      return among(at(body_, i + 1), "+= -= *= /= ++ --") || among(at(body_, i - 1), "++ --") ||
             (at(body_, i + 1) == "=" && !is_identifier(at(body_, i - 1)));
    };
    return draft_.locals.contains(name) && std::ranges::any_of(positions(body_, name), is_changed_at);
  }

  [[nodiscard]] std::string fixed_value(const Tokens& tokens) const {
    const Tokens parts = closure(tokens, draft_.locals);
    return std::ranges::any_of(parts, [&](std::string_view part) { return changes(part); })
               ? ""
               : draft_.invariant(tokens);
  }

  /// What is subtracted is taken to be 0.
  [[nodiscard]] std::string of_sum(const Tokens& tokens, int depth) const {
    if (std::string fixed = fixed_value(tokens);
        !fixed.empty() || tokens.empty() || ++depth > kDeepestDefinition)
      return bare(fixed);
    Strings terms;
    for (std::size_t begin = 0, end = 0; begin < tokens.size(); begin = end + 1) {
      end = find_outside(tokens, begin, "+ -");
      if (at(tokens, begin - 1) != "-") terms.push_back(of_product(slice(tokens, begin, end), depth));
    }
    return sum(terms);
  }

  [[nodiscard]] std::string of_product(const Tokens& tokens, int depth) const {
    std::string most;
    for (std::size_t begin = 0, end = 0; begin < tokens.size(); begin = end + 1) {
      end = find_outside(tokens, begin, "* / %");
      const Tokens part = slice(tokens, begin, end);
      const std::string_view sign = at(tokens, begin - 1);
      const std::string other = among(sign, "/ %") ? fixed_value(part) : of_operand(part, depth);
      if (sign == "%")
        most = other.empty() ? most : factor(other) + " - 1";
      else if (other.empty() || (begin > 0 && most.empty()))
        most.clear();
      else
        most = begin == 0 ? other : factor(most) + (sign == "/" ? " // " : " * ") + factor(other);
    }
    return most;
  }

  [[nodiscard]] std::string of_operand(const Tokens& tokens, int depth) const {
    if (std::string fixed = fixed_value(tokens); !fixed.empty()) return fixed;
    if (at(tokens, 0) == "(" && past(tokens, 0) == tokens.size()) return of_sum(inside(tokens, 0), depth);
    if (tokens.size() != 1) return {};
    if (const Strings limit = draft_.limit_of(tokens[0], Draft::Limit::widest); !limit.empty())
      return joined(limit, " * ") + " - 1";
    for (std::size_t axis = 0; axis < draft_.grid.size(); ++axis)
      if (const std::string& blocks = draft_.grid[axis];
          tokens[0] == along("blockIdx", axis) && !blocks.empty() && draft_.parameters_in(blocks).empty())
        return factor(blocks) + " - 1";
    return changes(tokens[0]) ? "" : of_sum(definition(draft_.locals, tokens[0]), depth);
  }

  const Draft& draft_;
  const Tokens& body_;
};

}  // namespace

std::string bound_of(const Draft& draft, std::string_view buffer) {
  constexpr std::size_t kMostUses = 32;
  // A cast to a wider type would scale the indices, and the body has lost its casts.
  const bool is_cast =
      has(draft.kernel.body, "reinterpret_cast") || jit::has_sequence(draft.kernel.body, {"*", ")"});
  if (is_cast || positions(draft.body, buffer).size() > kMostUses) return {};
  const std::string most = Bounds(draft).of_pointer(buffer, 0);
  return most.empty() ? "" : most.ends_with(" - 1") ? most.substr(0, most.size() - 4) : most + " + 1";
}

}  // namespace autotune::init
