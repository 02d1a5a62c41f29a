#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/results/formats.hpp"

namespace autotune::tuner {
namespace {

constexpr std::array<std::string_view, 7> kRunColumns{"kernel",   "problem", "device", "cc",
                                                      "sm_count", "driver",  "digest"};

/// What follows the parameters.
std::vector<std::string> fixed_columns() {
  std::vector<std::string> columns{"time_ms", "status"};
  columns.insert(columns.end(), kTrialFigures.begin(), kTrialFigures.end());
  columns.emplace_back("role");
  columns.insert(columns.end(), kRunColumns.begin(), kRunColumns.end());
  columns.emplace_back("reason");
  return columns;
}

/// Apostrophes at the end aside.
bool ends_in_space(std::string_view text) {
  const std::size_t last = text.find_last_not_of('\'');
  return last != std::string_view::npos && std::isspace(static_cast<unsigned char>(text[last])) != 0;
}

/// A spreadsheet takes quoted text for a formula or a number all the same, but not after an apostrophe. One
/// at the end keeps a reader from trimming spaces.
std::string text_cell(std::string text, bool guard = false) {
  if (ends_in_space(text)) text += '\'';
  const bool plain =
      !text.empty() && (std::isalpha(static_cast<unsigned char>(text[0])) != 0 || text[0] == '_');
  if (guard || !plain || !value_of_word(text).is_string()) text.insert(0, 1, '\'');
  if (text.find_first_of("\",;|\t\r\n") == std::string::npos) return text;
  return '"' + boost::replace_all_copy(text, "\"", "\"\"") + '"';
}

std::string unguarded(std::string text) {
  if (text.starts_with('\'')) text.erase(0, 1);
  if (text.ends_with('\'') && ends_in_space(text)) text.pop_back();
  return text;
}

std::string value_cell(const json::value& value) {
  if (value.is_string()) return text_cell(std::string(value.get_string()));
  if (value.is_structured()) return text_cell(json_text(value));
  return value.is_null() ? "" : json_text(value);
}

/// "m=8 n=1024".
std::string problem_words(const json::value& problem) {
  std::vector<std::string> sizes;
  if (problem.is_object())
    for (const auto& size : problem.get_object())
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
  const bool best = field_of(field_of(run, "best"), "config") == config;
  if (field_of(field_of(run, "default"), "config") != config) return best ? "winner" : "";
  return best ? "winner default" : "default";
}

bool is_run_column(std::string_view column) {
  return std::find(kRunColumns.begin(), kRunColumns.end(), column) != kRunColumns.end();
}

json::value fixed_value(const json::object& run, const json::value& trial, const std::string& column) {
  if (column == "role") return json::string(role_of(run, trial.at("config")));
  if (column == "problem") return json::string(problem_words(field_of(run, column)));
  return is_run_column(column) ? field_of(run, column) : field_of(trial, column);
}

/// Where each of `fixed_columns` stands, if it does.
std::map<std::string, std::size_t> find_fixed_columns(const CsvReader& reader) {
  const std::vector<std::string> fixed = fixed_columns();
  std::map<std::string, std::size_t> columns;
  for (std::size_t column = reader.time_column(); column < reader.header().size(); ++column)
    if (std::string key = column_key(reader.header()[column]);
        std::count(fixed.begin(), fixed.end(), key) > 0)
      columns.emplace(std::move(key), column);
  return columns;
}

}  // namespace

std::string csv_text(const Runs& runs) {
  const std::vector<std::string> fixed = fixed_columns();
  std::string header, rows;
  for (const json::object& run : runs) {
    for (const json::value& trial : run.at("trials").as_array()) {
      const bool first = rows.empty();
      std::vector<std::string> cells;
      for (const auto& parameter : trial.at("config").as_object()) {
        const std::string name(parameter.key());
        if (first)
          header += text_cell(name, std::count(fixed.begin(), fixed.end(), column_key(name)) > 0) + ",";
        cells.push_back(value_cell(parameter.value()));
      }
      for (const std::string& column : fixed) {
        const json::value value = fixed_value(run, trial, column);
        cells.push_back(value == "" ? "" : value_cell(value));
      }
      rows += fmt::format("{}\n", fmt::join(cells, ","));
    }
  }
  return fmt::format("{}{}\n{}", header, fmt::join(fixed, ","), rows);
}

std::optional<Runs> csv_runs(CsvReader& reader) {
  const std::map<std::string, std::size_t> columns = find_fixed_columns(reader);
  if (!columns.contains("status") || !columns.contains("role") || !columns.contains("problem"))
    return std::nullopt;
  Runs runs;
  std::map<std::string, std::size_t> places;
  while (const auto fields = reader.next(reader.header().size() - 1)) {  // An empty reason may be left out.
    const auto cell = [&](std::size_t column) {
      const Value value = reader.value_of((*fields)[column]);
      return to_json(value.is_string() ? Value(unguarded(value.string())) : value);
    };
    json::object config, trial, about;
    for (std::size_t column = 0; column < reader.time_column(); ++column) {
      const std::string& title = reader.header()[column];
      if (title.empty()) continue;  // The index that pandas adds.
      if ((*fields)[column].empty()) reader.refuse(fmt::format("the parameter {} has no value", title));
      config[unguarded(title)] = cell(column);
    }
    for (const auto& [key, column] : columns)
      if (!(*fields)[column].empty()) (is_run_column(key) ? about : trial)[key] = cell(column);
    trial["config"] = std::move(config);
    const auto [place, added] = places.try_emplace(json_text(about), runs.size());
    if (added) {
      about["problem"] = problem_from_words(string_of(field_of(about, "problem")));
      runs.emplace_back(std::move(about))["trials"] = json::array();
    }
    json::object& run = runs[place->second];
    const std::string_view role = string_of(field_of(trial, "role"));
    if (role.starts_with("winner")) run["best"] = trial;
    if (role.ends_with("default")) run["default"] = trial;
    run["trials"].as_array().push_back(std::move(trial));
  }
  return runs;
}

}  // namespace autotune::tuner
