#include "jit/source/tokens.hpp"

namespace autotune::jit {

Tokens slice(const Tokens& tokens, std::size_t begin, std::size_t end) {
  end = std::min(end, tokens.size());
  return {tokens.data() + std::min(begin, end), tokens.data() + end};
}

std::size_t index_of(const Tokens& tokens, std::string_view token, std::size_t begin) {
  while (begin < tokens.size() && tokens[begin] != token) ++begin;
  return std::min(begin, tokens.size());
}

bool among(std::string_view word, std::string_view words) {
  if (word.empty()) return false;
  for (std::size_t i = words.find(word); i != std::string_view::npos; i = words.find(word, i + 1))
    if (const std::size_t end = i + word.size();
        (i == 0 || words[i - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return true;
  return false;
}

bool matches(std::string_view word, std::string_view patterns) {
  for (std::size_t begin = 0, end = 0; begin < patterns.size(); begin = end + 1) {
    end = std::min(patterns.find(' ', begin), patterns.size());
    const std::string_view pattern = patterns.substr(begin, end - begin);
    if (word == pattern || (pattern.starts_with('*') && word.ends_with(pattern.substr(1))) ||
        (pattern.ends_with('*') && word.starts_with(pattern.substr(0, pattern.size() - 1))))
      return true;
  }
  return false;
}

bool has_any(const Tokens& tokens, std::string_view words) {
  return std::ranges::any_of(tokens, [&](std::string_view token) { return among(token, words); });
}

bool has_any(const Tokens& tokens, const Words& words) {
  return std::ranges::any_of(tokens, [&](std::string_view token) { return words.contains(token); });
}

bool has_sequence(const Tokens& tokens, const Tokens& sequence) {
  return std::search(tokens.begin(), tokens.end(), sequence.begin(), sequence.end()) != tokens.end();
}

int nesting(std::string_view token) {
  const char mark = token.size() == 1 ? token[0] : ' ';
  return mark == '(' || mark == '[' || mark == '{' ? 1 : mark == ')' || mark == ']' || mark == '}' ? -1 : 0;
}

std::size_t partner(const Tokens& tokens, std::size_t index) {
  const bool angle = at(tokens, index) == "<";
  if (!angle && nesting(at(tokens, index)) == 0) return tokens.size();
  int depth = 0;
  for (std::size_t i = index; i<tokens.size(); depth> 0 ? ++i : --i) {
    depth += !angle ? nesting(tokens[i]) : tokens[i] == "<" ? 1 : tokens[i] == ">" ? -1 : 0;
    if (depth == 0) return i;
  }
  return tokens.size();
}

Tokens inside(const Tokens& tokens, std::size_t open) {
  return slice(tokens, open + 1, partner(tokens, open));
}

std::size_t past(const Tokens& tokens, std::size_t index) {
  return std::min((nesting(at(tokens, index)) > 0 ? partner(tokens, index) : index) + 1, tokens.size());
}

std::size_t find_outside(const Tokens& tokens, std::size_t begin, std::string_view marks) {
  for (std::size_t i = begin; i < tokens.size(); i = past(tokens, i))
    if (among(tokens[i], marks) || nesting(tokens[i]) < 0) return i;
  return tokens.size();
}

}  // namespace autotune::jit
