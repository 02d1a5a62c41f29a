#include "tuner/results/read.hpp"

#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "cache/archive/history.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/results/formats.hpp"

namespace autotune::tuner {
namespace {

constexpr std::size_t kMaxZipRatio = 200, kAnyRatioBytes = std::size_t{2} << 20;

/// zlib passes a file that is not gzipped through as it is.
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
      return text;  // It is no text.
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

/// What a file holds: autotune's own runs, or what another tuner recorded.
struct Results {
  Runs runs;
  std::optional<Recording> recording;
  json::object about;  ///< The fields of a run that stand beside `recording`.
};

/// The output of `autotune tune --json` for several problems.
Runs printed_runs(std::string_view text, const std::string& file) {
  Runs runs;
  for (const std::string& line : split(text, "\n")) {
    const std::string origin = fmt::format("{} (object {})", file, runs.size() + 1);
    json::value run = parse_json(line, origin);
    if (!field_of(run, "trials").is_array())
      fail_input("{}: has no 'trials', as each line from `autotune tune --json` does", origin);
    runs.push_back(std::move(run.get_object()));
  }
  return runs;
}

Results json_results(std::string_view text, const std::string& file) {
  const std::string_view body = trimmed(text);
  json::value root = json_or_null(body);
  if (root.is_null() && json_or_null(body.substr(0, body.find('\n'))).is_object())
    return {printed_runs(body, file)};
  if (root.is_null()) root = unfinished_cache(body);
  if (root.is_null()) root = parse_json(text, file);  // For the place of the mistake.
  if (field_of(root, "trials").is_array()) return {Runs(1, root.get_object())};
  if (std::optional<Runs> runs = t4_runs(root, file)) return {std::move(*runs)};
  return {.recording = json_recording(root, file),
          .about = {{"kernel", field_of(root, "kernel_name")},
                    {"device", field_of(root, "device_name")},
                    {"problem", field_of(root, "problem_size")}}};
}

Results csv_results(std::string_view text, const std::string& file) {
  CsvReader reader(text, file);
  if (std::optional<Runs> runs = csv_runs(reader)) return {std::move(*runs)};
  return {.recording = csv_recording(reader)};
}

Results read_results(const std::string& file, std::size_t limit) {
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
  Results results = is_json ? json_results(text, file) : csv_results(text, file);
  if (results.recording && results.recording->measurements.empty())
    fail_input("{}: holds no measurements", file);
  check_runs(results.runs, file);
  return results;
}

}  // namespace

std::vector<Recording> read_recordings(const fs::path& path, std::size_t limit) {
  Results results = read_results(path.string(), limit);
  std::vector<Recording> recordings = recordings_of(results.runs, path.string());
  if (results.recording) recordings.push_back(std::move(*results.recording));
  if (recordings.empty()) fail_input("{}: holds no measurements", path.string());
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
  Results results = read_results(path.string(), kMaxRecordingBytes);
  if (results.recording) results.runs.push_back(run_of(*results.recording, std::move(results.about)));
  std::erase_if(results.runs,
                [&](const json::object& run) { return !wanted(string_of(field_of(run, "kernel"))); });
  return std::move(results.runs);
}

}  // namespace autotune::tuner
