// Tables of trials. autotune writes a column for each parameter and then `fixed_columns`. Another tuner's
// table needs only the parameters and time_ms.
#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/spirit/home/x3.hpp>
#include <map>
#include <span>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/results/formats.hpp"

namespace autotune::tuner {
namespace {

using Cells = std::vector<std::string>;

/// The columns that describe a trial's run, and not the trial itself.
constexpr std::array<std::string_view, 11> kRunColumns{
    "kernel", "problem", "device", "cc", "sm_count", "driver", "digest", "meter", "objective", "tag", "set"};

/// Without `objectives`, it lacks those that only another objective than the time of a cold launch needs.
/// Without `labels` it lacks the last two of the run's.
Cells fixed_columns(bool objectives, bool labels) {
  return split(
      fmt::format("time_ms,status,{},{},role,{},{},reason", fmt::join(kTrialFigures, ","),
                  fmt::join(std::span(kTrialMetrics).first(objectives ? kTrialMetrics.size() : 0), ","),
                  fmt::join(std::span(kRunColumns).first(objectives ? 9 : 7), ","),
                  fmt::join(std::span(kRunColumns).last(labels ? 2 : 0), ",")),
      ",");
}

bool is_fixed_column(const std::string& key) {
  static const Cells all = fixed_columns(true, true);
  return contains(all, key);
}

bool is_run_column(std::string_view key) { return contains(kRunColumns, key); }

/// Turns a title such as "Time (ms)" into "time_ms".
std::string column_key(std::string_view title) {
  return fmt::format("{}", fmt::join(split(lower_case(title), " _-()[]"), "_"));
}

/// Whether the last character that is not an apostrophe is white space.
bool ends_in_space(std::string_view text) {
  const std::size_t last = text.find_last_not_of('\'');
  return last != std::string_view::npos && std::isspace(static_cast<unsigned char>(text[last])) != 0;
}

/// A spreadsheet takes even quoted text for a formula or a number, so text that could be either gets an
/// apostrophe in front. Text that ends in a space gets one behind, so that no reader trims it.
std::string text_cell(std::string text, bool force_apostrophe = false) {
  if (ends_in_space(text)) text += '\'';
  const bool plain =
      !text.empty() && (std::isalpha(static_cast<unsigned char>(text[0])) != 0 || text[0] == '_');
  if (force_apostrophe || !plain || !value_of_word(text).is_string()) text.insert(0, 1, '\'');
  if (text.find_first_of("\",;|\t\r\n") == std::string::npos) return text;
  return '"' + boost::replace_all_copy(text, "\"", "\"\"") + '"';
}

/// Removes the apostrophes that `text_cell` added.
std::string without_apostrophes(std::string text) {
  if (text.starts_with('\'')) text.erase(0, 1);
  if (text.ends_with('\'') && ends_in_space(text)) text.pop_back();
  return text;
}

std::string value_cell(const json::value& value) {
  if (value.is_string()) return text_cell(std::string(value.get_string()));
  if (value.is_structured()) return text_cell(json_text(value));
  return value.is_null() ? "" : json_text(value);
}

/// Writes a problem as "m=8 n=1024".
std::string problem_words(const json::value& problem) {
  std::vector<std::string> sizes;
  for (const auto& size : members_of(problem))
    sizes.push_back(std::string(size.key()) + "=" + json_text(size.value()));
  return fmt::format("{}", fmt::join(sizes, " "));
}

json::object problem_from_words(std::string_view words) {
  json::object problem;
  for (const std::string& size : split(words, " "))
    problem[size.substr(0, size.find('='))] = to_json(value_of_word(size.substr(size.find('=') + 1)));
  return problem;
}

std::string role_of(const json::object& run, const json::value& config) {
  const bool best = field_of(field_of(run, "best"), "config") == config && field_of(run, "checked") != false;
  if (field_of(field_of(run, "default"), "config") != config) return best ? "winner" : "";
  return best ? "winner default" : "default";
}

json::value fixed_value(const json::object& run, const json::value& trial, const std::string& column) {
  if (column == "role") return json::string(role_of(run, trial.at("config")));
  if (column == "problem") return json::string(problem_words(field_of(run, column)));
  return is_run_column(column) ? field_of(run, column) : field_of(trial, column);
}

struct CsvRow {
  Cells cells = Cells(1);
  std::size_t length = 0;  ///< How many bytes of the text it takes, with its line break.
  bool unclosed_quote = false;
};

/// Parses the row at the start of `text`. Between quotes, separators and line breaks are plain text, and two
/// quotes stand for one.
CsvRow parse_row(std::string_view text, char separator) {
  namespace x3 = boost::spirit::x3;
  CsvRow row;
  const auto keep = [&](auto& match) { row.cells.back() += x3::_attr(match); };
  const auto start_cell = [&] { row.cells.emplace_back(); };
  const auto note_unclosed = [&] { row.unclosed_quote = true; };
  const auto quoted =
      '"' >> *((~x3::char_('"'))[keep] | ('"' >> x3::char_('"')[keep])) >> ('"' | x3::eoi[note_unclosed]);
  const char* at = text.data();
  x3::parse(at, at + text.size(),
            *(quoted | x3::lit(separator)[start_cell] | (~x3::char_('\n'))[keep]) >> -x3::lit('\n'));
  row.length = static_cast<std::size_t>(at - text.data());
  for (std::string& cell : row.cells) cell = std::string(trimmed(cell));
  return row;
}

/// Whether `status` is one that this or another tuner gives to a failure.
bool names_failure(const std::string& status) {
  constexpr std::array kWords{"fail",  "error",   "invalid", "limit",       "crash",      "timeout",
                              "wrong", "compile", "runtime", "correctness", "constraints"};
  return std::ranges::any_of(kWords,
                             [&](const char* word) { return status.find(word) != std::string::npos; });
}

/// Reads a table as programs and spreadsheets save it. The text must outlive the reader.
class CsvReader {
 public:
  CsvReader(std::string_view text, std::string file) : rest_(text), file_(std::move(file)) {
    constexpr std::size_t kMostColumns = 1024;
    find_header();
    while (header_.back().empty()) header_.pop_back();
    if (header_.size() > kMostColumns)
      refuse("has {} columns, over the limit of {}", header_.size(), kMostColumns);
    for (const std::string& title : header_)
      if (!title.empty() && std::ranges::count(header_, title) > 1) refuse("two columns are named {}", title);
    for (std::size_t column = time_; column < header_.size(); ++column)
      if (std::string key = column_key(header_[column]); is_fixed_column(key))
        fixed_.emplace(std::move(key), column);
    own_ = fixed_.contains("status") && fixed_.contains("role") && fixed_.contains("problem");
    for (std::size_t column = 0; own_ && column < time_; ++column)
      if (!header_[column].empty())
        parameters_.push_back(column);  // The index that pandas adds has no title.
  }

  Runs read() { return own_ ? read_own_table() : read_other_table(); }

 private:
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> why, Args&&... args) const {
    fail_input("{}:{}: {}", file_, line_, fmt::format(why, std::forward<Args>(args)...));
  }

  /// Moves past `length` bytes, and makes their first line the one that messages name.
  void advance(std::size_t length) {
    line_ = next_line_;
    next_line_ += std::ranges::count(rest_.substr(0, length), '\n');
    rest_.remove_prefix(std::min(length, rest_.size()));
  }

  /// The header is the first line that has a time_ms column under one of the separators. Each line is parsed
  /// alone, since a title above the header may hold a stray quote.
  void find_header() {
    constexpr int kMostTitleLines = 100;
    while (line_ < kMostTitleLines && !rest_.empty()) {
      const std::string_view line = rest_.substr(0, rest_.find('\n'));
      advance(line.size() + 1);
      for (const char separator : {',', ';', '\t', '|'}) {
        header_ = parse_row(line, separator).cells;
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

  /// Reads the next row of data into `cells_`, and returns false at the end. A row needs `least` cells.
  bool next_row(std::size_t least) {
    while (!rest_.empty()) {
      CsvRow row = parse_row(rest_, separator_);
      advance(row.length);
      if (row.unclosed_quote) refuse("a quote is never closed");
      cells_ = std::move(row.cells);
      while (cells_.size() > header_.size() && cells_.back().empty()) cells_.pop_back();
      if (std::ranges::all_of(cells_, &std::string::empty) || cells_ == header_) continue;
      if (cells_.size() > header_.size() || cells_.size() < least)
        refuse("has {} fields, but the header has {}", cells_.size(), header_.size());
      cells_.resize(header_.size());
      if (column_key(cells_[time_]) != "ms") return true;  // Otherwise it is a row of units.
    }
    return false;
  }

  /// A file must keep to one decimal mark, so that a thousands separator is never taken for one.
  Value value_at(std::size_t column) {
    const std::string& cell = cells_[column];
    const std::size_t mark = cell.find_first_of(".,");
    if (mark == std::string::npos) return value_of_word(cell);
    Value value = value_of_word(std::string(cell).replace(mark, 1, "."));
    if (!value.is_number() || (cell[mark] == ',' && separator_ == ',' && cell.size() - mark != 4))
      return cell;
    if (decimal_mark_ == 0) decimal_mark_ = separator_ == ',' ? '.' : cell[mark];
    if (cell[mark] != decimal_mark_)
      refuse(
          "'{}' is ambiguous where the decimal mark is '{}'; save numbers with one decimal mark and "
          "no thousands separators",
          shortened(cell, 40), decimal_mark_);
    return value;
  }

  json::value json_at(std::size_t column) {
    const Value value = value_at(column);
    return to_json(own_ && value.is_string() ? Value(without_apostrophes(value.string())) : value);
  }

  json::object read_config() {
    json::object config(parameters_.size());
    for (const std::size_t column : parameters_) {
      if (cells_[column].empty()) refuse("the parameter {} has no value", header_[column]);
      config[own_ ? without_apostrophes(header_[column]) : header_[column]] = json_at(column);
    }
    return config;
  }

  /// Rows belong to one run if they agree in all of `kRunColumns`.
  Runs read_own_table() {
    Runs runs;
    std::map<std::string, std::size_t> index_of_run;
    while (next_row(header_.size() - 1)) {  // An empty reason may be left out.
      json::object trial, about_run;
      trial["config"] = read_config();
      for (const auto& [key, column] : fixed_)
        if (!cells_[column].empty()) (is_run_column(key) ? about_run : trial)[key] = json_at(column);
      for (const char* key : {"status", "role"})
        if (json::value* word = trial.if_contains(key)) *word = lower_case(string_of(*word));
      const auto [entry, added] = index_of_run.try_emplace(json_text(about_run), runs.size());
      if (added) {
        about_run["problem"] = problem_from_words(string_of(field_of(about_run, "problem")));
        runs.emplace_back(std::move(about_run))["trials"] = json::array();
      }
      json::object& run = runs[entry->second];
      const std::string_view role = string_of(field_of(trial, "role"));
      for (const std::string& word : split(role, " ")) {
        if (!is_any_of(word, {"winner", "default"}))
          refuse("the role '{}' is unknown; write winner, default, both or nothing", shortened(word, 40));
        run[word == "winner" ? "best" : "default"] = trial;
      }
      run["trials"].as_array().push_back(std::move(trial));
    }
    // Where the roles were cleared, the fastest trial stands for the winner, as in another tuner's file.
    for (json::object& run : runs)
      if (!run.contains("best") && !run.contains("default"))
        run["file"] = fs::path(file_).filename().string();
    return runs;
  }

  /// The parameters are the columns to the left of time_ms or, if there are none, those to its right.
  Runs read_other_table() {
    std::optional<std::size_t> status, compile;
    Cells ignored;
    for (std::size_t column = 0; column < header_.size(); ++column) {
      const std::string key = column_key(header_[column]);
      if (header_[column].empty() || column == time_ || key == "bench_ms") continue;
      if (key == "status" || key == "compile_ms")
        (key == "status" ? status : compile) = column;
      else if (column < time_ || parameters_.empty() || parameters_[0] > time_)
        parameters_.push_back(column);
      else
        ignored.push_back(header_[column]);
    }
    if (parameters_.empty()) refuse("no column is a parameter");

    ImportedRun run;
    while (next_row(std::max(time_, status.value_or(0)) + 1)) {
      json::object config = read_config();
      const auto compile_ms = compile ? number_of(json_at(*compile)) : std::nullopt;
      if (compile && !compile_ms && cells_[*compile].find_first_of("0123456789") != std::string::npos)
        refuse("compile_ms is '{}'; expected a plain number", shortened(cells_[*compile], 40));
      const std::string word = status ? lower_case(cells_[*status]) : "";
      if (!run.add(std::move(config), read_time(word), compile_ms, word.empty() ? cells_[time_] : word) &&
          !ignored.empty())
        refuse("repeats a configuration; if {} is a parameter, move it to the left of time_ms",
               fmt::join(ignored, " or "));
    }
    return std::move(run).finish(file_);
  }

  /// Returns nothing for a failed trial. Without a `status`, a time that has no digits marks a failure.
  std::optional<double> read_time(const std::string& status) {
    const bool failed = status.empty() ? cells_[time_].find_first_of("0123456789") == std::string::npos
                                       : status != "ok" && status != "correct";
    const Value time = value_at(time_);
    if (failed && time.is_number() && !names_failure(status))
      refuse("the status '{}' is unknown; write ok, or a failure such as crashed", shortened(status, 40));
    if (failed) return std::nullopt;
    if (!time.is_number() || !(time.real() > 0))
      refuse("time_ms is '{}'; expected a plain number above zero, or a failure's status",
             shortened(cells_[time_], 40));
    return time.real();
  }

  std::string_view rest_;
  std::string file_;
  std::ptrdiff_t line_ = 0, next_line_ = 1;
  char separator_ = ',', decimal_mark_ = 0;
  Cells header_, cells_;
  bool own_ = false;      ///< Whether autotune wrote the table. A user may have edited its columns since.
  std::size_t time_ = 0;  ///< The column of time_ms.
  std::vector<std::size_t> parameters_;       ///< The columns of the parameters.
  std::map<std::string, std::size_t> fixed_;  ///< The column of each of `fixed_columns` that is present.
};

}  // namespace

Runs csv_runs(std::string_view text, const std::string& file) { return CsvReader(text, file).read(); }

std::string csv_text(const Runs& runs) {
  const auto has_label = [](const json::object& run) {
    return !string_of(field_of(run, "tag")).empty() || !string_of(field_of(run, "set")).empty();
  };
  const Cells columns = fixed_columns(!std::ranges::all_of(runs, &std::string::empty, objective_of),
                                      std::ranges::any_of(runs, has_label));
  std::string header, rows;
  for (const json::object& run : runs) {
    for (const json::value& trial : trials_of(run)) {
      Cells cells;
      for (const auto& parameter : trial.at("config").as_object()) {
        const std::string name(parameter.key());
        if (rows.empty()) header += text_cell(name, contains(columns, column_key(name))) + ",";
        cells.push_back(value_cell(parameter.value()));
      }
      for (const std::string& column : columns) {
        const json::value value = fixed_value(run, trial, column);
        cells.push_back(value == "" ? "" : value_cell(value));
      }
      rows += fmt::format("{}\n", fmt::join(cells, ","));
    }
  }
  return fmt::format("{}{}\n{}", header, fmt::join(columns, ","), rows);
}

}  // namespace autotune::tuner
