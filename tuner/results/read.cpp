#include "tuner/results/read.hpp"

#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/results/runs.hpp"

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

}  // namespace

std::vector<Recording> read_recordings(const fs::path& path, std::size_t limit) {
  return text_recordings(read_recorded_text(path, limit), path.string());
}

std::string read_recorded_text(const fs::path& path, std::size_t limit) {
  const std::string file = path.string();
  std::string bytes = read_unzipped(file, limit);
  if (bytes.starts_with("PK\x03\x04"))
    fail_input("{}: is a workbook or a zip archive; save the table as CSV", file);
  return clean_text(std::move(bytes), file);
}

std::vector<Recording> text_recordings(std::string_view text, const std::string& file) {
  const std::string_view start = trimmed(text);
  std::vector<Recording> recordings;
  if (start.starts_with('{') || start.starts_with("//") || start.starts_with("/*"))
    recordings = json_recordings(text, file);
  else if (const std::optional<Runs> runs = csv_runs(text, file))
    recordings = recordings_of(*runs, file);
  else if (!start.empty())
    recordings.push_back(csv_recording(text, file));
  std::erase_if(recordings, [](const Recording& recording) { return recording.measurements.empty(); });
  if (recordings.empty()) fail_input("{}: holds no measurements", file);
  return recordings;
}

}  // namespace autotune::tuner
