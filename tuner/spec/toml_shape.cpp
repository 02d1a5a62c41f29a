#include "tuner/spec/toml_shape.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace autotune::tuner {
namespace {

constexpr int kMaxTomlDepth = 64;
constexpr int kMaxTomlTables = 10'000;

/// The position of the last quote of the string that opens at `at`.
std::size_t end_of_string(std::string_view text, std::size_t at) {
  const char quote = text[at];
  const std::string fence(text.substr(at).starts_with(std::string(3, quote)) ? 3 : 1, quote);
  for (at += fence.size(); at < text.size() && !text.substr(at).starts_with(fence); ++at)
    if (quote == '"' && text[at] == '\\') ++at;
  at += fence.size();
  while (fence.size() == 3 && at < text.size() && text[at] == quote) ++at;
  return at - 1;
}

}  // namespace

void check_toml_shape(std::string_view text, std::string_view file) {
  int brackets = 0, dots = 0, tables = 0;
  bool in_value = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"' || c == '\'') at = end_of_string(text, at);
    if (c == '#') at = std::min(text.find('\n', at), text.size()) - 1;
    if (c == '.') ++dots;
    if (c == '[' || c == '{') ++brackets;
    if (c == ']' || c == '}') --brackets;
    if (c == '=' || (c == ']' && !in_value)) tables += dots + (c == ']' && brackets == 0 ? 1 : 0);
    in_value = c == '=' || (in_value && (c != '\n' || brackets > 0));
    if (std::string_view("=,[]{}\n").find(c) != std::string_view::npos) dots = 0;
    if (std::max(dots, brackets) <= kMaxTomlDepth && tables <= kMaxTomlTables) continue;
    const std::string_view before = text.substr(0, at);
    fail_input("{}:{}: {}", file, std::count(before.begin(), before.end(), '\n') + 1,
               tables > kMaxTomlTables
                   ? fmt::format("headers and dotted keys name more than {} tables", kMaxTomlTables)
                   : fmt::format("a key or a value nests more than {} deep", kMaxTomlDepth));
  }
}

}  // namespace autotune::tuner
