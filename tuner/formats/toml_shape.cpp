#include "tuner/formats/toml_shape.hpp"

#include <algorithm>
#include <bitset>
#include <cstring>
#include <utility>

#include "base/fail.hpp"

namespace autotune::tuner {
namespace {

constexpr int kMaxTomlDepth = 64;
constexpr int kMaxTomlTables = 10'000;

bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }

[[noreturn]] void refuse_toml(std::string_view text, std::size_t at, std::string_view file,
                              std::string_view cause) {
  const std::string_view before = text.substr(0, at);
  fail_input("{}:{}:{}: {}", file, std::ranges::count(before, '\n') + 1, at - (before.rfind('\n') + 1) + 1,
             cause);
}

/// The position of the last quote of the string that opens at `at`.
std::size_t end_of_string(std::string_view text, std::size_t at, std::string_view file) {
  const char quote = text[at];
  const std::string fence(text.substr(at).starts_with(std::string(3, quote)) ? 3 : 1, quote);
  for (at += fence.size(); at < text.size() && !text.substr(at).starts_with(fence); ++at) {
    if (text[at] == '\n' && fence.size() == 1) refuse_toml(text, at, file, "a string is never closed");
    if (quote != '"' || text[at] != '\\') continue;
    const std::size_t next = text.find_first_not_of(" \t\r\n", ++at);
    if (next != std::string_view::npos && !is_ascii(text[next]))
      refuse_toml(text, next, file, "what follows a backslash must be ASCII; put a path in single quotes");
  }
  at += fence.size();
  while (fence.size() == 3 && at < text.size() && text[at] == quote) ++at;
  return at - 1;
}

}  // namespace

void check_toml_shape(std::string_view text, std::string_view file) {
  int brackets = 0, dots = 0, tables = 0;
  bool in_value = false, in_key = true;
  std::bitset<kMaxTomlDepth + 2> is_table;  // For each open bracket.
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"' || c == '\'') {
      const std::string_view before = text.substr(0, at);
      if (const std::size_t last = before.find_last_not_of(" \t");
          last != std::string_view::npos &&
          std::strchr(in_key ? "\r\n[{,." : "\r\n[,=", before[last]) == nullptr)
        refuse_toml(text, at, file, "a string cannot start here; look for a missing '=', ',' or quote");
      const std::size_t start = std::exchange(at, end_of_string(text, at, file));
      if (in_key && !std::ranges::all_of(text.substr(start, at - start + 1), is_ascii))
        refuse_toml(text, start, file, "a key must be ASCII");
    }
    if (c == '#') at = std::min(text.find('\n', at), text.size()) - 1;
    if (!is_ascii(c))
      refuse_toml(text, at, file,
                  "outside strings and comments TOML is ASCII; look for a curly quote, a non-breaking space "
                  "or an accent");
    if (c == '.') ++dots;
    if (c == '[' || c == '{') is_table[static_cast<std::size_t>(++brackets)] = c == '{';
    if ((c == ']' || c == '}') && brackets > 0) --brackets;
    if (c == '=' || (c == ']' && !in_value)) tables += dots + (c == ']' && brackets == 0 ? 1 : 0);
    in_value = c == '=' || (in_value && (c != '\n' || brackets > 0));
    if (c == '=' || c == '{' || c == ',') in_key = c != '=' && is_table[static_cast<std::size_t>(brackets)];
    in_key = in_key || !in_value;
    if (std::string_view("=,[]{}\n").find(c) != std::string_view::npos) dots = 0;
    if (std::max(dots, brackets) > kMaxTomlDepth)
      refuse_toml(text, at, file, fmt::format("a key or a value nests more than {} deep", kMaxTomlDepth));
    if (tables > kMaxTomlTables)
      refuse_toml(text, at, file,
                  fmt::format("headers and dotted keys name more than {} tables", kMaxTomlTables));
  }
}

}  // namespace autotune::tuner
