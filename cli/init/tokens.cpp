#include "cli/init/tokens.hpp"

#include <fmt/format.h>

#include <cctype>
#include <set>

namespace autotune::tuner::draft {

std::string_view at(const Tokens& tokens, std::size_t index) {
  return index < tokens.size() ? std::string_view(tokens[index]) : std::string_view();
}

Tokens slice(const Tokens& tokens, std::size_t begin, std::size_t end) {
  end = std::min(end, tokens.size());
  return {tokens.data() + std::min(begin, end), tokens.data() + end};
}

bool has(const Tokens& tokens, std::string_view token) {
  return std::find(tokens.begin(), tokens.end(), token) != tokens.end();
}

std::string joined(const Tokens& tokens, std::string_view separator) {
  return fmt::format("{}", fmt::join(tokens, separator));
}

Tokens definition(const Definitions& definitions, std::string_view name) {
  const auto found = definitions.find(name);
  return found == definitions.end() ? Tokens() : found->second;
}

Tokens closure(Tokens tokens, const Definitions& definitions) {
  std::set<std::string> seen(tokens.begin(), tokens.end());
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t i = 0; i < tokens.size(); ++i)
    for (const std::string& further : definition(definitions, tokens[i]))
      if (seen.insert(further).second) tokens.push_back(further);
  return tokens;
}

std::string built_in(std::string_view name, std::size_t axis) {
  return fmt::format("{}.{}", name, "xyz"[axis]);
}

bool among(std::string_view word, std::string_view words) {
  if (word.empty()) return false;
  for (std::size_t i = words.find(word); i != std::string_view::npos; i = words.find(word, i + 1))
    if (const std::size_t end = i + word.size();
        (i == 0 || words[i - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return true;
  return false;
}

std::size_t partner(const Tokens& tokens, std::size_t index) {
  constexpr std::string_view kBrackets = "()[]{}<>";
  const std::size_t kind = at(tokens, index).size() == 1 ? kBrackets.find(tokens[index]) : kBrackets.size();
  if (kind >= kBrackets.size()) return tokens.size();
  int depth = 0;
  for (std::size_t i = index; i < tokens.size(); kind % 2 == 0 ? ++i : --i) {
    if (tokens[i] == tokens[index]) ++depth;
    if (tokens[i] == kBrackets.substr(kind ^ 1, 1) && --depth == 0) return i;
  }
  return tokens.size();
}

Tokens inside(const Tokens& tokens, std::size_t open) {
  return slice(tokens, open + 1, partner(tokens, open));
}

std::size_t find_outside(const Tokens& tokens, std::size_t begin, std::string_view marks) {
  for (std::size_t i = begin; i < tokens.size(); ++i) {
    if (among(tokens[i], marks) || among(tokens[i], ") ] }")) return i;
    if (among(tokens[i], "( [ {")) i = partner(tokens, i);
  }
  return tokens.size();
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
  const auto is_type = [](const Tokens& words) {
    return !words.empty() &&
           (words.back() == "*" || std::all_of(words.begin(), words.end(), [](const std::string& word) {
              return among(word,
                           "int long unsigned uint float double std :: size_t int64_t uint64_t uint32_t");
            }));
  };
  Tokens plain;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (among(code[i], "static_cast reinterpret_cast") && is_type(inside(code, i + 1)))
      i = partner(code, i + 1);
    else if (code[i] == "(" && at(code, i - 1) != "sizeof" && is_type(inside(code, i)))
      i = partner(code, i);
    else if (at(code, i + 1) != "(" || !is_identifier(code[i]) || !is_type({code[i]}))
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
  const Tokens parts = split(lower_case(spaced), "_0123456789");
  return std::any_of(parts.begin(), parts.end(), [&](const std::string& part) { return among(part, words); });
}

std::optional<std::int64_t> integer_literal(std::string_view token) {
  std::string digits = lower_case(token);
  std::erase_if(digits, [](char c) { return c == '\'' || c == 'u' || c == 'l'; });
  if (token.empty() || std::isdigit(static_cast<unsigned char>(token[0])) == 0) return std::nullopt;
  char* end = nullptr;
  const std::int64_t value = std::strtoll(digits.c_str(), &end, 0);
  return *end == '\0' ? std::optional(value) : std::nullopt;
}

}  // namespace autotune::tuner::draft
