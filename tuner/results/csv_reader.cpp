#include "tuner/results/csv_reader.hpp"

#include <algorithm>
#include <boost/tokenizer.hpp>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace autotune::tuner {

CsvReader::CsvReader(std::string_view text, std::string file) : rest_(text), file_(std::move(file)) {
  constexpr std::size_t kMostColumns = 1024;
  find_header();
  while (header_.back().empty()) header_.pop_back();
  if (header_.size() > kMostColumns)
    refuse(fmt::format("has {} columns, over the limit of {}", header_.size(), kMostColumns));
  for (const std::string& title : header_)
    if (!title.empty() && std::count(header_.begin(), header_.end(), title) > 1)
      refuse(fmt::format("two columns are named {}", title));
}

std::optional<CsvReader::Fields> CsvReader::next(std::size_t least) {
  while (next_row(true)) {
    Fields fields = split_row(separator_);
    while (fields.size() > header_.size() && fields.back().empty()) fields.pop_back();
    if (std::all_of(fields.begin(), fields.end(), std::mem_fn(&std::string::empty)) || fields == header_)
      continue;
    if (fields.size() > header_.size() || fields.size() < least)
      refuse(fmt::format("has {} fields, but the header has {}", fields.size(), header_.size()));
    fields.resize(header_.size());
    if (column_key(fields[time_]) != "ms") return fields;  // Else it is a row of units.
  }
  return std::nullopt;
}

Value CsvReader::value_of(const std::string& field) {
  const std::size_t mark = field.find_first_of(".,");
  if (mark == std::string::npos) return value_of_word(field);
  std::string pointed = field;
  pointed[mark] = '.';
  Value value = value_of_word(pointed);
  if (!value.is_number()) return field;
  if (field[mark] == ',' && separator_ == ',' && field.size() - mark != 4) return field;
  if (decimal_mark_ == 0) decimal_mark_ = separator_ == ',' ? '.' : field[mark];
  if (field[mark] != decimal_mark_)
    refuse(fmt::format(
        "'{}' is ambiguous where the decimal mark is '{}'; save numbers with one decimal mark and "
        "no thousands separators",
        shortened(field, 40), decimal_mark_));
  return value;
}

void CsvReader::refuse(const std::string& why) const { fail_input("{}:{}: {}", file_, line_, why); }

/// The tokenizer knows escapes but not doubled quotes, so these are escaped with NUL, which no text holds.
/// A row goes on past a line break inside quotes if it `may_wrap`; a title may hold a stray quote.
bool CsvReader::next_row(bool may_wrap) {
  if (rest_.empty()) return false;
  row_.clear();
  line_ = next_line_;
  bool quoted = false;
  while (!rest_.empty()) {
    const char c = rest_.front();
    rest_.remove_prefix(1);
    if (c == '\n') ++next_line_;
    if (c == '\n' && !(quoted && may_wrap)) break;
    if (c == '"' && quoted && rest_.starts_with('"')) {
      row_ += '\0';
      rest_.remove_prefix(1);
    } else if (c == '"') {
      quoted = !quoted;
    }
    row_ += c;
  }
  if (quoted && may_wrap) refuse("a quote is never closed");
  return true;
}

CsvReader::Fields CsvReader::split_row(char separator) const {
  using Separator = boost::escaped_list_separator<char>;
  Fields fields;
  for (const std::string& field : boost::tokenizer<Separator>(row_, Separator('\0', separator, '"')))
    fields.emplace_back(trimmed(field));
  return fields;
}

void CsvReader::find_header() {
  constexpr std::size_t kMostTitleLines = 100;
  while (line_ < kMostTitleLines && next_row(false)) {
    for (const char separator : {',', ';', '\t', '|'}) {
      header_ = split_row(separator);
      separator_ = separator;
      for (time_ = 0; time_ < header_.size(); ++time_)
        if (header_.size() > 1 && column_key(header_[time_]) == "time_ms") return;
    }
  }
  fail_input(
      "{}: found no header with a time_ms column; expected a CSV file with a column a parameter and then "
      "time_ms, T4 results, a Kernel Tuner cache file or the output of `autotune tune --json`",
      file_);
}

std::string column_key(std::string_view title) {
  return fmt::format("{}", fmt::join(split(lower_case(title), " _-()[]"), "_"));
}

}  // namespace autotune::tuner
