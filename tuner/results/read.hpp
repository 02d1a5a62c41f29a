#pragma once

#include "base/files.hpp"
#include "tuner/results/recording.hpp"

// Each of these throws an input Error that names the file and, where there is one, the line or entry.
namespace autotune::tuner {

inline constexpr std::size_t kMaxRecordingBytes = std::size_t{256} << 20;  ///< Of the text, once unzipped.

/// Tells the format from the contents, which may be gzipped. The result has one Recording, or one a problem
/// for the output of `autotune tune --json`; none of them is empty.
std::vector<Recording> read_recordings(const fs::path& path, std::size_t limit = kMaxRecordingBytes);

Recording csv_recording(std::string_view text, const std::string& file);

/// T4 results, a Kernel Tuner cache file, or the output of `autotune tune --json`.
std::vector<Recording> json_recordings(std::string_view text, const std::string& file);

}  // namespace autotune::tuner
