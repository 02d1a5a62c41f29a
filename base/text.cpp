#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>

#include "base/fail.hpp"

namespace autotune {
namespace {

/// Two neighbours in the wrong order count as one mistake.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1), last(b.size() + 1), before_last(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    before_last.swap(last);
    last.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1), last[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], before_last[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (const auto piece = trimmed(text.substr(start, end - start)); !piece.empty())
      pieces.emplace_back(piece);
    start = end + 1;
  }
  return pieces;
}

bool is_identifier_char(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

bool is_identifier(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 &&
         std::ranges::all_of(text, is_identifier_char);
}

std::string shortened(std::string_view text, std::size_t limit) {
  limit = std::min(limit, text.find('\0'));  // It would end the message that quotes this.
  if (text.size() <= limit) return std::string(text);
  while (limit > 0 && (text[limit] & 0xC0) == 0x80) --limit;  // Keep UTF-8 sequences whole.
  return std::string(text.substr(0, limit)) + "...";
}

std::int64_t parse_size(std::string_view text, std::string_view origin) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = to_number<double>(text.substr(0, digits));
  const std::string unit = lower_case(trimmed(text.substr(digits)));
  int shift = 0;
  for (const std::string prefix : {"", "k", "m", "g", "t"}) {
    if (number && (unit == prefix || unit == prefix + "b" || (shift > 0 && unit == prefix + "ib")))
      if (const double bytes = std::ldexp(*number, shift); bytes < 0x1p63)
        return static_cast<std::int64_t>(bytes);
    shift += 10;
  }
  fail_input("{}: expected a size such as 500M or 2G, found '{}'", origin, shortened(text, 80));
}

std::string suggestion(std::string_view word, const std::vector<std::string>& known) {
  const std::string wanted = lower_case(word.substr(0, 64));
  const std::string* nearest = nullptr;
  std::size_t least = wanted.size() < 2 ? 1 : wanted.size() < 5 ? 2 : 3;
  for (const std::string& candidate : known) {
    if (std::min<std::size_t>(candidate.size(), 64) >= wanted.size() + least ||
        wanted.size() >= candidate.size() + least)
      continue;
    const std::size_t distance = edit_distance(wanted, lower_case(candidate.substr(0, 64)));
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  if (nearest != nullptr) return fmt::format("; did you mean '{}'?", *nearest);
  if (known.empty()) return "; there are none";
  return "; known: " + shortened(fmt::format("{}", fmt::join(known, ", ")), 400);
}

std::string counted(std::int64_t count, std::string_view one, std::string_view many) {
  if (count == 1) return fmt::format("1 {}", one);
  return many.empty() ? fmt::format("{} {}s", count, one) : fmt::format("{} {}", count, many);
}

}  // namespace autotune
