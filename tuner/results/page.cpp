#include <boost/algorithm/string/replace.hpp>
#include <map>

#include "base/embedded.hpp"
#include "base/fail.hpp"
#include "base/lists.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/results/summary.hpp"

namespace autotune::tuner {
namespace {

/// Rounds a number for the page. Anything else becomes null.
json::value short_figure(const json::value& value) {
  if (value.is_double()) return rounded(value.get_double());
  return value.is_number() ? value : json::value();
}

/// Values go to the page as text, since JavaScript's numbers do not hold every integer.
std::string value_words(const json::value& value) {
  if (value.is_string()) return std::string(value.get_string());
  return value.is_double() ? fmt::format("{:.15g}", value.get_double()) : json_text(value);
}

/// Builds the data that page/data.js reads. A trial is a row of numbers, in which each text is an index of
/// `texts`.
class PageData {
 public:
  /// Rows have the figures that some objective of `runs` weighs.
  explicit PageData(const Runs& runs) : figures_(kTrialFigures.begin(), kTrialFigures.end()) {
    for (const json::object& run : runs)
      for (const std::string_view metric : metrics_of(run))
        if (metric != "time_ms" && !contains(figures_, metric)) figures_.push_back(metric);
    for (const json::object& run : runs) add(run);
  }

  /// Every "<" is escaped, so that no text can end the script element that holds the data.
  [[nodiscard]] std::string text() const {
    return boost::replace_all_copy(
        fmt::format(R"({{"version":"{}","figures":["{}"],"texts":{},"tunings":{}}})", AUTOTUNE_VERSION,
                    fmt::join(figures_, "\",\""), json_text(texts_), json_text(tunings_)),
        "<", "\\u003c");
  }

 private:
  void add(const json::object& run) {
    const json::array& trials = trials_of(run);
    const json::value& config = field_of(trials.empty() ? field_of(run, "best") : trials[0], "config");
    json::array names, rows;
    for (const auto& parameter : members_of(config)) names.emplace_back(parameter.key());
    for (const json::value& trial : trials) rows.push_back(row_of(trial, names));
    json::object tuning;
    for (const char* key :
         {"kernel", "digest", "problem", "device", "cc", "sm_count", "driver", "file", "reference",
          "under_load", "throttled", "meter", "objective", "limits", "loss", "comparison", "side"})
      tuning[key] = field_of(run, key);
    for (const char* key : {"best", "default"})
      if (field_of(run, key).is_object()) tuning[key] = row_of(run.at(key), names);
    const std::vector<std::string_view> metrics = metrics_of(run);
    tuning["metrics"] = json::array(metrics.begin(), metrics.end());
    tuning["names"] = std::move(names);
    tuning["trials"] = std::move(rows);
    tunings_.as_array().push_back(std::move(tuning));
  }

  std::size_t index_of(std::string_view words) {
    const auto [entry, added] = indices_.try_emplace(std::string(words), indices_.size());
    if (added) texts_.as_array().emplace_back(words);
    return entry->second;
  }

  json::array row_of(const json::value& trial, const json::array& names) {
    json::array row;
    row.reserve(3 + figures_.size() + names.size());
    for (const char* key : {"status", "reason"}) row.emplace_back(index_of(string_of(field_of(trial, key))));
    row.push_back(short_figure(field_of(trial, "time_ms")));
    for (const std::string_view key : figures_) row.push_back(short_figure(field_of(trial, key)));
    for (const json::value& name : names)
      row.emplace_back(index_of(value_words(field_of(field_of(trial, "config"), string_of(name)))));
    return row;
  }

  std::vector<std::string_view> figures_;
  std::map<std::string, std::size_t> indices_;
  json::value texts_ = json::array();
  json::value tunings_ = json::array();
};

}  // namespace

std::string page_text(const Runs& runs) {
  const PageData data(runs);
  std::map<std::string, std::string> parts;
  for (const EmbeddedFile& file : page_files()) parts[fs::path(file.name).extension().string()] += file.text;
  return fmt::format(fmt::runtime(parts[".html"]), fmt::arg("style", parts[".css"]),
                     fmt::arg("script", parts[".js"]), fmt::arg("data", data.text()));
}

}  // namespace autotune::tuner
