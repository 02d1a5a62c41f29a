#pragma once

#include <fcntl.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "base/fork.hpp"
#include "base/lists.hpp"

namespace autotune {

namespace fs = std::filesystem;

/// The bytes of a file. Throws an input Error if it is unreadable or longer than `limit`.
std::string read_file(const fs::path& path, std::size_t limit);

/// `text` without a byte-order mark and with "\n" line endings. UTF-16 is refused, as `name`.
std::string clean_text(std::string text, std::string_view name);

inline std::string read_text(const fs::path& path, std::size_t limit) {
  return clean_text(read_file(path, limit), path.string());
}

// Both are false for a path that cannot be examined, where the standard library's would throw.
bool path_exists(const fs::path& path);
bool is_plain_file(const fs::path& path);

/// The folder for temporary files.
fs::path temporary_folder();

/// The folder of the shared library or program that holds this code.
fs::path own_folder();

/// The argument of `fcntl` for a lock of this `type`, such as F_RDLCK, on a range of a file's bytes.
inline struct flock byte_range(short type, std::int64_t start, std::int64_t length) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
}

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

/// `file`, under another number if it has that of a standard stream. An application that has closed its
/// standard streams may still print, and that text must not land in the file.
Descriptor above_standard_streams(Descriptor file);

/// A descriptor that a forked child does not keep: there it refers to /dev/null. A child that kept a lock or
/// a worker's socket would hold it after this process had died.
class UnsharedDescriptor {
 public:
  /// `open` returns the descriptor, or -1. No thread can fork until this constructor has returned.
  explicit UnsharedDescriptor(const std::function<int()>& open);

  [[nodiscard]] int get() const { return owned_->descriptor.get(); }

 private:
  struct Owned {
    explicit Owned(int fd);

    Descriptor descriptor;
    InForkedChild cut_off;
  };

  std::unique_ptr<Owned> owned_;
};

/// Throws an input Error if `path` cannot be opened. A named pipe that has no writer after half a second
/// reads as empty, where a plain open would wait for ever.
Descriptor open_to_read(const fs::path& path);

/// A file in memory that child processes can open by path. It cannot outlive this process.
class MemoryFile {
 public:
  MemoryFile();

  [[nodiscard]] int descriptor() const { return fd_.get(); }
  [[nodiscard]] fs::path path() const;
  void append(std::string_view bytes) const;

 private:
  UnsharedDescriptor fd_;
};

}  // namespace autotune
