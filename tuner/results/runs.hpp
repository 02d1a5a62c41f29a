// A run is one tuning, as the object that `autotune tune --json` prints for it. Files of results and the
// report are written from runs, and read back as runs.
#pragma once

#include <array>
#include <boost/json/array.hpp>
#include <boost/json/object.hpp>

#include "cache/archive/history.hpp"
#include "tuner/results/recording.hpp"

namespace autotune::tuner {

namespace json = boost::json;

/// Each has an array `trials`. A trial has an object `config`, with the same keys in all of a run's trials, a
/// string `status`, and a `time_ms` above zero if and only if that is "ok". Any other field may be missing.
using Runs = std::vector<json::object>;

/// The numbers that a trial has besides its time.
inline constexpr std::array<std::string_view, 7> kTrialFigures{
    "compile_ms", "launches", "registers", "shared_bytes", "spill_bytes", "occupancy", "at_seconds"};

/// A trial of a run, with its figures rounded.
json::object trial_json(json::value config, std::string_view status, const cache::TrialFacts& facts);

/// By default to what a time from the GPU has: those are floats of about seven digits.
double rounded(double number, int digits = 6);

/// Null if `parent` is no object, or lacks `key`.
const json::value& field_of(const json::object& parent, std::string_view key);
const json::value& field_of(const json::value& parent, std::string_view key);

/// Empty unless `value` is a string.
std::string_view string_of(const json::value& value);

/// Throws an input Error that names `file` unless `runs` are as described above.
void check_runs(const Runs& runs, const std::string& file);

/// One for each run that has trials. Each is named for `file`, and for its run if there are several.
std::vector<Recording> recordings_of(const Runs& runs, const std::string& file);

json::object run_of(const cache::StoredTuning& tuning);

/// `run` has the fields that are known besides.
json::object run_of(const Recording& recording, json::object run);

/// T4 results. What the format has no place for stands in further fields.
std::string t4_text(const Runs& runs);

/// A row a trial. The runs are of one kernel.
std::string csv_text(const Runs& runs);

/// One HTML page that needs no other file.
std::string page_text(const Runs& runs);

}  // namespace autotune::tuner
