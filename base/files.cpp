#include "base/files.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/blocked_signal.hpp"
#include "base/fail.hpp"

namespace autotune {

Descriptor open_to_read(const fs::path& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file.get() < 0) fail_input("{}: cannot read: {}", path.string(), std::strerror(errno));
  pollfd wanted{file.get(), POLLIN, 0};
  poll(&wanted, 1, 500);
  fcntl(file.get(), F_SETFL, 0);
  return file;
}

std::string read_file(const fs::path& path, std::size_t limit) {
  const Descriptor file = open_to_read(path);
  std::string bytes;
  std::array<char, 16384> chunk{};
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), chunk.data(), chunk.size()))) {
    if (count < 0) fail_input("{}: cannot read: {}", path.string(), std::strerror(errno));
    bytes.append(chunk.data(), static_cast<std::size_t>(count));
    if (bytes.size() > limit)
      fail_input("{}: larger than the limit of {} MiB for such a file", path.string(), limit >> 20);
  }
  if (std::error_code ignored; bytes.empty() && fs::is_fifo(path, ignored))
    fail_input("{}: cannot read: it is a pipe, and nothing was written to it", path.string());
  return bytes;
}

std::string clean_text(std::string text, std::string_view name) {
  if (text.find('\0') != std::string::npos)
    fail_input("{}: holds NUL bytes, as UTF-16 and binary files do; save it as UTF-8 text", name);
  std::size_t out = 0;
  for (std::size_t in = text.starts_with("\xEF\xBB\xBF") ? 3 : 0; in < text.size(); ++in) {
    if (text[in] != '\r')
      text[out++] = text[in];
    else if (text[in + 1] != '\n')
      text[out++] = '\n';
  }
  text.resize(out);
  return text;
}

bool path_exists(const fs::path& path) { return eaccess(path.c_str(), F_OK) == 0; }

bool is_plain_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

fs::path temporary_folder() {
  std::error_code error;
  const fs::path folder = fs::temp_directory_path(error);
  return error ? "/tmp" : folder;
}

fs::path own_folder() {
  Dl_info info{};
  link_map* module = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folder), &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP);
  const bool in_program = module == nullptr || module->l_name[0] == '\0';
  std::error_code ignored;
  return fs::weakly_canonical(in_program ? "/proc/self/exe" : module->l_name, ignored).parent_path();
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

Descriptor above_standard_streams(Descriptor file) {
  if (file.get() < 0 || file.get() > STDERR_FILENO) return file;
  return Descriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

UnsharedDescriptor::Owned::Owned(int fd)
    : descriptor(fd), cut_off([fd] {
        // Closing it would free the number, which its owner could then use for another file.
        if (fd >= 0) dup3(Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)).get(), fd, O_CLOEXEC);
      }) {}

UnsharedDescriptor::UnsharedDescriptor(const std::function<int()>& open) {
  const auto no_forks = delay_forks();
  const int fd = open(), error = errno;
  owned_ = std::make_unique<Owned>(fd);
  errno = error;
}

MemoryFile::MemoryFile() : fd_([] { return memfd_create("autotune", MFD_CLOEXEC); }) {
  if (fd_.get() < 0) fail_environment("cannot create a file in memory: {}", std::strerror(errno));
}

fs::path MemoryFile::path() const { return fmt::format("/proc/{}/fd/{}", getpid(), fd_.get()); }

void MemoryFile::append(std::string_view bytes) const {
  const BlockedSignal file_too_large(SIGXFSZ);
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd_.get(), bytes.data(), bytes.size()));
    if (written < 0) fail_environment("cannot hold a buffer's data in memory: {}", std::strerror(errno));
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

}  // namespace autotune
