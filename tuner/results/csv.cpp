// Any tuner's table: a column a parameter, then time_ms.
#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/results/formats.hpp"

namespace autotune::tuner {
namespace {

/// Whether a status is one that this or another tuner gives to a failure.
bool names_failure(const std::string& status) {
  constexpr std::array kWords{"fail",  "error",   "invalid", "limit",       "crash",      "timeout",
                              "wrong", "compile", "runtime", "correctness", "constraints"};
  return std::any_of(kWords.begin(), kWords.end(),
                     [&](const char* word) { return status.find(word) != std::string::npos; });
}

class RecordedTable {
 public:
  explicit RecordedTable(CsvReader& reader) : reader_(reader), time_(reader.time_column()) {}

  Recording read() {
    Recorder recorder(reader_.file(), assign_columns());
    while (const auto fields = reader_.next(std::max(time_, status_.value_or(0)) + 1)) {
      Config config;
      for (const std::size_t column : parameters_) {
        if ((*fields)[column].empty())
          reader_.refuse(fmt::format("the parameter {} has no value", reader_.header()[column]));
        config.push_back(reader_.value_of((*fields)[column]));
      }
      if (!recorder.add(config, measurement_of(*fields)) && !ignored_.empty())
        reader_.refuse(
            fmt::format("repeats a configuration; if {} is a parameter, move it to the left of time_ms",
                        fmt::join(ignored_, " or ")));
    }
    return recorder.finish();
  }

 private:
  /// Returns the parameters' names.
  std::vector<std::string> assign_columns() {
    std::vector<std::string> names;
    for (std::size_t column = 0; column < reader_.header().size(); ++column) {
      const std::string& title = reader_.header()[column];
      const std::string key = column_key(title);
      if (title.empty() || key == "bench_ms") continue;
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
    if (names.empty()) reader_.refuse("no column is a parameter");
    return names;
  }

  Recorded measurement_of(const CsvReader::Fields& fields) {
    Recorded measurement;
    if (const Value compile = compile_ ? reader_.value_of(fields[*compile_]) : Value(""); compile.is_number())
      measurement.compile_ms = compile.real();
    const std::string status = status_ ? lower_case(fields[*status_]) : "";
    const std::string& field = fields[time_];
    const bool failed = status.empty() ? field.find_first_of("0123456789") == std::string::npos
                                       : status != "ok" && status != "correct";
    const Value time = reader_.value_of(field);
    if (failed && time.is_number() && !names_failure(status))
      reader_.refuse(fmt::format("the status '{}' is unknown; write ok, or a failure such as crashed",
                                 shortened(status, 40)));
    if (failed) return {.compile_ms = measurement.compile_ms, .failure = status.empty() ? field : status};
    if (!time.is_number() || !(time.real() > 0))
      reader_.refuse(fmt::format("time_ms is '{}'; expected a plain number above zero, or a failure's status",
                                 shortened(field, 40)));
    measurement.time_ms = time.real();
    return measurement;
  }

  CsvReader& reader_;
  std::size_t time_;
  std::vector<std::size_t> parameters_;
  std::vector<std::string> ignored_;
  std::optional<std::size_t> status_, compile_;
};

}  // namespace

Recording csv_recording(CsvReader& reader) { return RecordedTable(reader).read(); }

}  // namespace autotune::tuner
