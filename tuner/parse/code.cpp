#include "tuner/parse/code.hpp"

#include <boost/json/serialize.hpp>
#include <boost/json/string_view.hpp>
#include <cstdlib>

namespace autotune::parse {

const Tokens& definition(const Definitions& definitions, std::string_view name) {
  static const Tokens none;
  const auto found = definitions.find(name);
  return found == definitions.end() ? none : found->second;
}

std::vector<std::size_t> positions(const Tokens& code, std::string_view token) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < code.size(); ++i)
    if (code[i] == token) found.push_back(i);
  return found;
}

std::vector<Tokens> split_list(const Tokens& tokens) {
  std::vector<Tokens> items;
  for (std::size_t begin = 0, i = 0; begin < tokens.size(); ++i) {
    if (i >= tokens.size() || tokens[i] == ",") {
      items.push_back(slice(tokens, begin, i));
      begin = i + 1;
    } else if (among(tokens[i], "( [ { <") && partner(tokens, i) < tokens.size()) {
      i = partner(tokens, i);
    }
  }
  return items;
}

Tokens without_casts(const Tokens& code) {
  const auto is_number = [](std::string_view word) {
    return among(word, "int long unsigned uint float double std :: size_t int64_t uint64_t uint32_t");
  };
  const auto holds_type = [&](std::size_t open) {
    const Tokens words = inside(code, open);
    return !words.empty() && (words.back() == "*" || std::ranges::all_of(words, is_number));
  };
  Tokens plain;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (among(code[i], "static_cast reinterpret_cast") && holds_type(i + 1))
      i = partner(code, i + 1);
    else if (code[i] == "(" && at(code, i - 1) != "sizeof" && holds_type(i))
      i = partner(code, i);
    else if (at(code, i + 1) != "(" || !is_identifier(code[i]) || !is_number(code[i]))
      plain.push_back(code[i]);
  }
  return plain;
}

bool sounds_like(std::string_view name, std::string_view words) {
  std::string spaced;
  for (const char c : name) {
    if (c >= 'A' && c <= 'Z' && !spaced.empty() && spaced.back() >= 'a' && spaced.back() <= 'z')
      spaced += '_';
    spaced += c;
  }
  const Strings parts = split(lower_case(spaced), "_0123456789");
  return has_any({parts.begin(), parts.end()}, words);
}

std::optional<std::int64_t> integer_literal(std::string_view token) {
  if (token.empty() || token[0] < '0' || token[0] > '9') return std::nullopt;
  std::string digits = lower_case(token);
  std::erase_if(digits, [](char c) { return c == '\'' || c == 'u' || c == 'l'; });
  char* end = nullptr;
  const std::int64_t value = std::strtoll(digits.c_str(), &end, 0);
  return *end == '\0' ? std::optional(value) : std::nullopt;
}

std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

std::string toml_string(std::string_view text) {
  std::string escaped;  // TOML has JSON's escapes, and needs one for DEL too.
  for (const char c : boost::json::serialize(boost::json::string_view(text.data(), text.size())))
    escaped += c == '\x7f' ? "\\u007f" : std::string(1, c);
  return escaped;
}

}  // namespace autotune::parse
