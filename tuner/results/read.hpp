#pragma once

#include <functional>

#include "base/files.hpp"
#include "tuner/results/recording.hpp"
#include "tuner/results/runs.hpp"

// Each of these throws an input Error that names the file and, where there is one, the line or entry.
namespace autotune::tuner {

inline constexpr std::size_t kMaxRecordingBytes = std::size_t{256} << 20;  ///< Of the text, once unzipped.

/// Tells the format from the contents, which may be gzipped. The result has a Recording for each tuning in
/// the file; none of them is empty.
std::vector<Recording> read_recordings(const fs::path& path, std::size_t limit = kMaxRecordingBytes);

/// The runs of a cache, or of any file that `read_recordings` takes, which then has only what that file
/// tells. Those of kernels that are not `wanted` are left out.
Runs read_runs(const fs::path& path, const std::function<bool(std::string_view kernel)>& wanted);

}  // namespace autotune::tuner
