// The readers of the formats of results. Each throws an input Error that names the file and, where there is
// one, the line or entry. The caller passes what they return through `check_runs`.
#pragma once

#include <boost/json/monotonic_resource.hpp>
#include <unordered_map>

#include "tuner/results/runs.hpp"

namespace autotune::tuner {

Runs csv_runs(std::string_view text, const std::string& file);

/// Reads T4 results, a Kernel Tuner cache file or the output of `autotune tune --json`.
Runs json_runs(std::string_view text, const std::string& file);

/// Makes a run of the measurements in another tuner's file.
class ImportedRun {
 public:
  /// Adds a trial, which failed if it has no time. `failure` is the file's own word for what went wrong.
  /// Returns false if `config` was added before, in which case the faster of the two trials is kept.
  bool add(json::value config, std::optional<double> time_ms, std::optional<double> compile_ms,
           std::string_view failure);

  /// Returns `run` with the trials in it. Throws an input Error if there are none.
  Runs finish(const std::string& file, json::object run = {}) &&;

 private:
  json::array trials_ = json::array(json::make_shared_resource<json::monotonic_resource>());
  std::unordered_map<std::string, std::size_t> index_of_config_;
};

}  // namespace autotune::tuner
