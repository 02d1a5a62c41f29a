#include <algorithm>
#include <array>
#include <boost/tokenizer.hpp>
#include <cmath>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/results/read.hpp"

namespace autotune::tuner {
namespace {

using Fields = std::vector<std::string>;

/// Whether a status is one that this or another tuner gives to a failure.
bool names_failure(const std::string& status) {
  constexpr std::array kWords{"fail",  "error",   "invalid", "limit",       "crash",      "timeout",
                              "wrong", "compile", "runtime", "correctness", "constraints"};
  return std::any_of(kWords.begin(), kWords.end(),
                     [&](const char* word) { return status.find(word) != std::string::npos; });
}

class CsvReader {
 public:
  CsvReader(std::string_view text, const std::string& file) : rest_(text), file_(file) {}

  Recording read() {
    find_header();
    Recorder recorder(file_, assign_columns());
    while (next_row(true)) {
      Fields fields = split_row(separator_);
      while (fields.size() > header_.size() && fields.back().empty()) fields.pop_back();
      if (std::all_of(fields.begin(), fields.end(), std::mem_fn(&std::string::empty)) || fields == header_)
        continue;
      if (fields.size() > header_.size() || fields.size() < least_fields_)
        refuse(fmt::format("has {} fields, but the header has {}", fields.size(), header_.size()));
      fields.resize(header_.size());
      if (column_key(fields[time_]) == "ms") continue;  // A row of units.
      Config config;
      for (const std::size_t column : parameters_) {
        if (fields[column].empty()) refuse(fmt::format("the parameter {} has no value", header_[column]));
        config.push_back(value_of(fields[column]));
      }
      if (!recorder.add(config, measurement_of(fields)) && !ignored_.empty())
        refuse(fmt::format("repeats a configuration; if {} is a parameter, move it to the left of time_ms",
                           fmt::join(ignored_, " or ")));
    }
    return recorder.finish();
  }

  std::optional<CsvTable> table(const Fields& titles) {
    find_header();
    if (std::search(header_.begin(), header_.end(), titles.begin(), titles.end()) - header_.begin() !=
        static_cast<std::ptrdiff_t>(time_))
      return std::nullopt;
    header_.resize(time_ + titles.size());
    CsvTable result{header_, time_};
    while (next_row(true)) {
      Fields fields = split_row(separator_);
      if (std::all_of(fields.begin(), fields.end(), std::mem_fn(&std::string::empty))) continue;
      if (fields.size() + 1 < header_.size())
        refuse(fmt::format("has {} fields, but the header has {}", fields.size(), header_.size()));
      fields.resize(header_.size());
      if (fields == header_) continue;
      std::vector<Value>& row = result.rows.emplace_back();
      for (const std::string& field : fields) row.push_back(value_of(field));
    }
    return result;
  }

 private:
  [[noreturn]] void refuse(const std::string& why) const { fail_input("{}:{}: {}", file_, line_, why); }

  /// The tokenizer knows escapes but not doubled quotes, so these are escaped with NUL, which no text holds.
  /// A row goes on past a line break inside quotes if it `may_wrap`; a title may hold a stray quote.
  bool next_row(bool may_wrap) {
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

  [[nodiscard]] Fields split_row(char separator) const {
    using Separator = boost::escaped_list_separator<char>;
    Fields fields;
    for (const std::string& field : boost::tokenizer<Separator>(row_, Separator('\0', separator, '"')))
      fields.emplace_back(trimmed(field));
    return fields;
  }

  void find_header() {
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
        "time_ms, "
        "T4 results, a Kernel Tuner cache file or the output of `autotune tune --json`",
        file_);
  }

  /// Returns the parameters' names.
  Fields assign_columns() {
    constexpr std::size_t kMostColumns = 1024;
    while (header_.back().empty()) header_.pop_back();
    if (header_.size() > kMostColumns)
      refuse(fmt::format("has {} columns, over the limit of {}", header_.size(), kMostColumns));
    Fields names;
    for (std::size_t column = 0; column < header_.size(); ++column) {
      const std::string& title = header_[column];
      const std::string key = column_key(title);
      if (title.empty() || key == "bench_ms") continue;
      if (std::count(header_.begin(), header_.end(), title) > 1)
        refuse(fmt::format("two columns are named {}", title));
      if (key == "status") {
        status_ = column;
      } else if (key == "compile_ms") {
        compile_ = column;
      } else if (column < time_ || (column > time_ && (parameters_.empty() || parameters_[0] > time_))) {
        parameters_.push_back(column);
        names.push_back(title);
      } else if (column > time_) {
        ignored_.push_back(title);
      }
    }
    if (names.empty()) refuse("no column is a parameter");
    least_fields_ = std::max(time_, status_.value_or(0)) + 1;
    return names;
  }

  /// A file keeps to one decimal mark, so that the other cannot be a misread thousands separator.
  Value value_of(const std::string& field) {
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

  Recorded measurement_of(const Fields& fields) {
    Recorded measurement;
    if (const Value compile = compile_ ? value_of(fields[*compile_]) : Value(""); compile.is_number())
      measurement.compile_ms = compile.real();
    const std::string status = status_ ? lower_case(fields[*status_]) : "";
    const std::string& field = fields[time_];
    const bool failed = status.empty() ? field.find_first_of("0123456789") == std::string::npos
                                       : status != "ok" && status != "correct";
    const Value time = value_of(field);
    if (failed && time.is_number() && !names_failure(status))
      refuse(fmt::format("the status '{}' is unknown; write ok, or a failure such as crashed",
                         shortened(status, 40)));
    if (failed) return {.compile_ms = measurement.compile_ms, .failure = status.empty() ? field : status};
    if (!time.is_number() || !(time.real() > 0))
      refuse(fmt::format("time_ms is '{}'; expected a plain number above zero, or a failure's status",
                         shortened(field, 40)));
    measurement.time_ms = time.real();
    return measurement;
  }

  std::string_view rest_;
  const std::string& file_;
  std::string row_;
  std::size_t line_ = 0, next_line_ = 1;
  char separator_ = ',', decimal_mark_ = 0;
  Fields header_, ignored_;
  std::vector<std::size_t> parameters_;
  std::size_t time_ = 0, least_fields_ = 0;
  std::optional<std::size_t> status_, compile_;
};

}  // namespace

std::string column_key(std::string_view title) {
  return fmt::format("{}", fmt::join(split(lower_case(title), " _-()[]"), "_"));
}

std::optional<CsvTable> csv_table(std::string_view text, const std::string& file, const Fields& titles) {
  if (text.find(titles[0]) == std::string_view::npos) return std::nullopt;
  return CsvReader(text, file).table(titles);
}

Recording csv_recording(std::string_view text, const std::string& file) {
  return CsvReader(text, file).read();
}

}  // namespace autotune::tuner
