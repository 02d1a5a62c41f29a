#include "tuner/results/read.hpp"

#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "cache/file.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/results/formats.hpp"

namespace autotune::tuner {
namespace {

constexpr std::size_t kMaxZipRatio = 200, kAnyRatioBytes = std::size_t{2} << 20;

/// Returns the contents of a file, unzipped if it is gzipped.
std::string read_unzipped(const std::string& file, std::size_t limit) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> stream(gzdopen(open_to_read(file).release(), "rb"),
                                                          gzclose_r);
  if (!stream) throw std::bad_alloc();
  std::string text;
  std::array<char, 65536> chunk{};
  for (int count = 0; (count = gzread(stream.get(), chunk.data(), chunk.size())) > 0;) {
    if (text.size() + static_cast<std::size_t>(count) > limit)
      fail_input("{}: larger than the limit of {} MiB of unzipped text for recorded measurements", file,
                 limit >> 20);
    text.append(chunk.data(), static_cast<std::size_t>(count));
    if (std::memchr(chunk.data(), 0, static_cast<std::size_t>(count)) != nullptr)
      return text;  // The caller refuses a NUL byte, so the rest is not needed.
    if (const auto zipped = static_cast<std::size_t>(gzoffset(stream.get()));
        text.size() > kAnyRatioBytes && text.size() / kMaxZipRatio > zipped)
      fail_input(
          "{}: unzips to more than {} times its size, which measurements do not; if it is sound, gunzip it",
          file, kMaxZipRatio);
  }
  int status = Z_OK;
  gzerror(stream.get(), &status);
  if (status == Z_ERRNO) fail_input("{}: cannot read: {}", file, std::strerror(errno));
  if (status != Z_OK) fail_input("{}: the gzip data is damaged or cut short; copy the file again", file);
  return text;
}

/// Tells the format from the contents.
Runs read_results(const std::string& file, std::size_t limit) {
  std::string bytes = read_unzipped(file, limit);
  if (bytes.starts_with("PK\x03\x04"))
    fail_input("{}: is a workbook or a zip archive; save the table as CSV", file);
  if (bytes.starts_with("SQLite format 3"))
    fail_input(
        "{}: is a database. A cache gives priors as a --shared-cache, and `autotune tune --output` writes "
        "its trials to a file",
        file);
  const std::string text = clean_text(std::move(bytes), file);
  const std::string_view start = trimmed(text);
  if (start.empty()) fail_input("{}: holds no measurements", file);
  const bool is_json = start.starts_with('{') || start.starts_with("//") || start.starts_with("/*");
  Runs runs = is_json ? json_runs(text, file) : csv_runs(text, file);
  check_runs(runs, file);
  return runs;
}

}  // namespace

std::vector<Recording> read_recordings(const fs::path& path, std::size_t limit) {
  const std::string file = path.string();
  const Runs runs = read_results(file, limit);
  std::vector<Recording> recordings;
  for (std::size_t r = 0; r < runs.size(); ++r) {
    if (trials_of(runs[r]).empty()) continue;
    const json::value& problem = field_of(runs[r], "problem");
    const std::string place =
        fmt::format(" (tuning {}{})", r + 1, problem.is_null() ? "" : ", at " + json_text(problem));
    recordings.push_back(recording_of(trials_of(runs[r]), runs.size() > 1 ? file + place : file));
    if (recordings.back().dimensions.empty()) fail_input("{}: its configurations have no parameters", file);
  }
  if (recordings.empty()) fail_input("{}: holds no measurements", file);
  return recordings;
}

Runs read_runs(const fs::path& path, const std::function<bool(std::string_view kernel)>& wanted) {
  if (path.extension() == ".db" || cache::is_database(path)) {
    Runs runs;
    cache::read_tunings(path, [&](const cache::StoredTuning& tuning) {
      if (wanted(tuning.name)) runs.push_back(run_of(tuning));
    });
    check_runs(runs, path.string());
    return runs;
  }
  Runs runs = read_results(path.string(), kMaxRecordingBytes);
  std::erase_if(runs, [&](const json::object& run) { return !wanted(string_of(field_of(run, "kernel"))); });
  return runs;
}

}  // namespace autotune::tuner
