#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <vector>

// Lists of C++ tokens. A token is a view, so the text that it came from must outlive it.
namespace autotune::jit {

using Tokens = std::vector<std::string_view>;
using Words = std::set<std::string_view>;
using Definitions = std::map<std::string_view, Tokens>;

/// The text from the first of `tokens` to the last, which must be in the same file.
inline std::string_view text_of(const Tokens& tokens) {
  return {tokens.front().begin(), tokens.back().end()};
}

/// Whether `next` follows `token` in the text with no blank between them.
inline bool touches(std::string_view token, std::string_view next) { return token.end() == next.begin(); }

/// Whether `token` is a number, or the start of one.
inline bool is_number(std::string_view token) {
  if (token.starts_with('.')) token.remove_prefix(1);
  return !token.empty() && token[0] >= '0' && token[0] <= '9';
}

/// The token at `index`, or an empty one outside the list, so that `at(tokens, i - 1)` needs no check.
inline std::string_view at(const Tokens& tokens, std::size_t index) {
  return index < tokens.size() ? tokens[index] : std::string_view();
}

/// The tokens from `begin` up to `end`. Either may lie past the end of the list.
Tokens slice(const Tokens& tokens, std::size_t begin, std::size_t end = std::string_view::npos);

/// The index of the first `token` from `begin` on. All searches here return `tokens.size()` for "none".
std::size_t index_of(const Tokens& tokens, std::string_view token, std::size_t begin = 0);

/// Whether `word` is one of `words`, which are separated by spaces.
bool among(std::string_view word, std::string_view words);

/// Like `among`, but a pattern such as "is_*" or "*_t" stands for every word that begins or ends so.
bool matches(std::string_view word, std::string_view patterns);

template <class List>
requires std::convertible_to<typename List::value_type, std::string_view>
bool has(const List& list, std::string_view word) { return std::ranges::find(list, word) != list.end(); }
bool has_any(const Tokens& tokens, std::string_view words);
bool has_any(const Tokens& tokens, const Words& words);
bool has_sequence(const Tokens& tokens, const Tokens& sequence);

/// 1 for an opening round, square or curly bracket, -1 for a closing one, and 0 for any other token.
int nesting(std::string_view token);

/// The index of the bracket that pairs with the one at `index`, to either side. A '<' counts as a bracket.
std::size_t partner(const Tokens& tokens, std::size_t index);

/// The tokens between the bracket at `open` and its partner.
Tokens inside(const Tokens& tokens, std::size_t open);

/// The index after the token at `index`, or after its partner if it opens a bracket.
std::size_t past(const Tokens& tokens, std::size_t index);

/// The index of the first of `marks` from `begin` on that is outside all brackets. The search also ends at a
/// bracket that closes without having been opened.
std::size_t find_outside(const Tokens& tokens, std::size_t begin, std::string_view marks);

/// `found`, followed by all that `leads_to` reaches from there in any number of steps, the nearest first.
template <class T>
std::vector<T> closure(std::vector<T> found, const std::map<T, std::vector<T>>& leads_to) {
  std::set<T> seen(found.begin(), found.end());
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t i = 0; i < found.size(); ++i)
    if (const auto next = leads_to.find(found[i]); next != leads_to.end())
      for (const T& further : next->second)
        if (seen.insert(further).second) found.push_back(further);
  return found;
}

}  // namespace autotune::jit
