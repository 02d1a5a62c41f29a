#pragma once

#include <functional>

#include "base/files.hpp"
#include "tuner/results/recording.hpp"
#include "tuner/results/runs.hpp"

// These read files of results in any format, gzipped or not. Each throws an input Error that names the file
// and, where there is one, the line or entry.
namespace autotune::tuner {

inline constexpr std::size_t kMaxRecordingBytes = std::size_t{256} << 20;  ///< It limits the unzipped text.

/// Returns a Recording for each tuning in the file that has trials.
std::vector<Recording> read_recordings(const fs::path& path, std::size_t limit = kMaxRecordingBytes);

/// Returns the runs of the `wanted` kernels in a file of results or in a cache.
Runs read_runs(const fs::path& path, const std::function<bool(std::string_view kernel)>& wanted);

}  // namespace autotune::tuner
