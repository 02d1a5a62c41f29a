#include "base/write_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "base/fail.hpp"

namespace autotune {

void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  const fs::path partial = fmt::format("{}.{}.partial", path.string(), gettid());
  const Descriptor created(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (created.get() < 0) fail_input("{}: cannot write: {}", path.string(), std::strerror(errno));
  std::ofstream file(partial, std::ios::binary);
  write(file);
  file.close();
  if (file.good() && fsync(created.get()) == 0 && std::rename(partial.c_str(), path.c_str()) == 0) return;
  const int cause = errno;
  std::remove(partial.c_str());
  fail_input("{}: cannot write: {}", path.string(), std::strerror(cause));
}

void write_file(const fs::path& path, std::string_view text) {
  write_file(path, [&](std::ostream& file) { file << text; });
}

}  // namespace autotune
