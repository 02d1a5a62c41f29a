#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/lists.hpp"

namespace autotune {

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);

/// The trimmed, non-empty pieces of `text` between any of `separators`.
std::vector<std::string> split(std::string_view text, std::string_view separators);

inline bool is_any_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return contains(words, word);
}

bool is_identifier_char(char c);
bool is_identifier(std::string_view text);

/// At most `limit` bytes of `text`, with "..." where it was cut.
std::string shortened(std::string_view text, std::size_t limit);

/// The end of a message about an unknown word: "; did you mean 'x'?", or else the list of `known` words.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

/// The bytes of a size such as "4096", "500M" or "1.5GiB"; K, M, G and T are powers of 1024. Throws an input
/// Error that names `origin`, the flag or variable that gave it.
std::int64_t parse_size(std::string_view text, std::string_view origin);

/// The number that the whole of `text` spells, if it does.
template <class T>
std::optional<T> to_number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// "1 winner", "2 winners".
std::string counted(std::int64_t count, std::string_view one, std::string_view many = {});

}  // namespace autotune
