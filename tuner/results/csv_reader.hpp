#pragma once

#include <optional>

#include "tuner/expr/value.hpp"

namespace autotune::tuner {

/// Splits a table of measurements, as programs and spreadsheets save it, into fields. Each failure is an
/// input Error with the file and the line. The text must outlive it.
class CsvReader {
 public:
  using Fields = std::vector<std::string>;

  /// Reads up to the header, which is the first line that has a time_ms column.
  CsvReader(std::string_view text, std::string file);

  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] const Fields& header() const { return header_; }
  [[nodiscard]] std::size_t time_column() const { return time_; }

  /// The next row of data, filled up to the header's length. One with fewer than `least` fields is refused.
  std::optional<Fields> next(std::size_t least);

  /// A file keeps to one decimal mark, so that the other cannot be a misread thousands separator.
  Value value_of(const std::string& field);

  [[noreturn]] void refuse(const std::string& why) const;

 private:
  bool next_row(bool may_wrap);
  [[nodiscard]] Fields split_row(char separator) const;
  void find_header();

  std::string_view rest_;
  std::string file_;
  std::string row_;
  std::size_t line_ = 0, next_line_ = 1;
  char separator_ = ',', decimal_mark_ = 0;
  Fields header_;
  std::size_t time_ = 0;
};

/// "Time (ms)" as "time_ms".
std::string column_key(std::string_view title);

}  // namespace autotune::tuner
