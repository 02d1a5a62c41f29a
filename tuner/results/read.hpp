#pragma once

#include "base/files.hpp"
#include "tuner/results/recording.hpp"

// Each of these throws an input Error that names the file and, where there is one, the line or entry.
namespace autotune::tuner {

inline constexpr std::size_t kMaxRecordingBytes = std::size_t{256} << 20;  ///< Of the text, once unzipped.

/// Tells the format from the contents, which may be gzipped. The result has one Recording, or one a problem
/// for the output of `autotune tune --json`; none of them is empty.
std::vector<Recording> read_recordings(const fs::path& path, std::size_t limit = kMaxRecordingBytes);

// The two halves of the above.
std::string read_recorded_text(const fs::path& path, std::size_t limit = kMaxRecordingBytes);
std::vector<Recording> text_recordings(std::string_view text, const std::string& file);

Recording csv_recording(std::string_view text, const std::string& file);

/// "Time (ms)" as "time_ms".
std::string column_key(std::string_view title);

struct CsvTable {
  std::vector<std::string> header;
  std::size_t first = 0;                 ///< The column of time_ms.
  std::vector<std::vector<Value>> rows;  ///< Each as long as the header.
};

/// Empty unless the header has `titles` in that order, the first of which is time_ms.
std::optional<CsvTable> csv_table(std::string_view text, const std::string& file,
                                  const std::vector<std::string>& titles);

/// T4 results, a Kernel Tuner cache file, or the output of `autotune tune --json`.
std::vector<Recording> json_recordings(std::string_view text, const std::string& file);

}  // namespace autotune::tuner
