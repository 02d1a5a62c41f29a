// The reader of each format of results; read.cpp tells them apart. Each throws an input Error that names the
// file and, where there is one, the line or entry.
#pragma once

#include "tuner/results/csv_reader.hpp"
#include "tuner/results/recording.hpp"
#include "tuner/results/runs.hpp"

namespace autotune::tuner {

// autotune's own files. What these return has not been through `check_runs`.

/// Empty unless `root` is what `t4_text` wrote.
std::optional<Runs> t4_runs(const json::value& root, const std::string& file);

/// Empty, with no row read, unless the header is that of `csv_text`, or what a user left of it.
std::optional<Runs> csv_runs(CsvReader& reader);

// Other tuners' files.

Recording csv_recording(CsvReader& reader);

/// T4 results or a Kernel Tuner cache file.
Recording json_recording(const json::value& root, const std::string& file);

/// The whole entries of a cache file that Kernel Tuner never closed; null if `text` is no such file.
json::value unfinished_cache(std::string_view text);

}  // namespace autotune::tuner
