#pragma once

#include <memory>

#include "base/fail.hpp"
#include "base/files.hpp"

namespace autotune {

/// Tells the user what autotune looked up, compiled, checked and chose, and why. A new Log is off. Copies
/// write to the same places, and any thread or forked child may use one without a lock.
class Log {
 public:
  void add_standard_error() { to_standard_error_ = true; }

  /// Appends to `file` from now on. If the file is missing, it is created so that only its user can read it.
  /// Throws an input Error if it cannot be opened.
  void add_file(const fs::path& file);

  [[nodiscard]] bool to_standard_error() const { return to_standard_error_; }

  /// Whether the log is on. Ask this before working out arguments that are costly.
  explicit operator bool() const { return to_standard_error_ || file_ != nullptr; }

  /// Writes one line, with the process's id and the time in front. Control characters become escapes such as
  /// "\n", and a very long line is cut. A line that cannot be written is lost without an error.
  template <class... Args>
  void operator()(fmt::format_string<Args...> format, Args&&... args) const {
    if (*this) write_line(fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  void write_line(std::string_view text) const;

  bool to_standard_error_ = false;
  std::shared_ptr<const Descriptor> file_;
};

}  // namespace autotune
