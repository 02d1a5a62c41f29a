#include "base/write_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <random>

#include "base/blocked_signal.hpp"
#include "base/fail.hpp"

namespace autotune {
namespace {

[[noreturn]] void fail_writing(const fs::path& path) {
  const char* cause = std::strerror(errno);
  fail_input("{}: cannot write: {}", path.string(), cause);
}

/// A new file beside `target`, which is removed with this object unless it has been renamed. Its name is
/// drawn at random, since process numbers repeat between containers that share a folder.
struct PartialFile {
  explicit PartialFile(const fs::path& target)
      : path(target.parent_path() / fmt::format(".autotune-{:08x}", std::random_device()())),
        descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
    if (descriptor.get() < 0) fail_writing(target);
  }
  ~PartialFile() { unlink(path.c_str()); }

  fs::path path;
  Descriptor descriptor;
};

}  // namespace

void check_writable(const fs::path& path) { const PartialFile probe(path); }

void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  const BlockedSignal file_too_large(SIGXFSZ);
  const PartialFile partial(path);
  std::ofstream file(partial.path, std::ios::binary);
  write(file);
  file.close();
  if (!file.good() || fsync(partial.descriptor.get()) != 0 ||
      std::rename(partial.path.c_str(), path.c_str()) != 0)
    fail_writing(path);
}

void write_file(const fs::path& path, std::string_view text) {
  write_file(path, [&](std::ostream& file) { file << text; });
}

}  // namespace autotune
