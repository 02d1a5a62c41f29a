#include "base/log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <boost/nowide/utf/utf.hpp>
#include <cerrno>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstring>

#include "base/blocked_signal.hpp"
#include "base/text.hpp"

namespace autotune {
namespace {

/// `text` with an escape for each control character, and for each byte that is not UTF-8.
std::string printable(std::string_view text) {
  namespace utf = boost::nowide::utf;
  std::string result;
  for (const char *at = text.data(), *const end = at + text.size(); at != end;) {
    const char* next = at;
    const utf::code_point code = utf::utf_traits<char>::decode(next, end);
    const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0x2028 || code == 0x2029;
    if (utf::is_valid_codepoint(code) && !control) {
      result.append(std::exchange(at, next), next);
    } else {
      result += *at == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<unsigned char>(*at));
      ++at;
    }
  }
  return result;
}

/// The time of day in UTC, such as "14:03:59.120".
std::string time_of_day() {
  using namespace std::chrono;
  const auto now = floor<milliseconds>(system_clock::now());
  const hh_mm_ss time(now - floor<days>(now));
  return fmt::format("{:02}:{:02}:{:02}.{:03}", time.hours().count(), time.minutes().count(),
                     time.seconds().count(), time.subseconds().count());
}

}  // namespace

void Log::add_file(const fs::path& file) {
  // Without O_NONBLOCK, opening a named pipe that nobody reads would wait for ever.
  Descriptor opened(
      open(file.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0600));
  if (opened.get() < 0) fail_input("{}", std::strerror(errno));
  fcntl(opened.get(), F_SETFL, O_APPEND);
  file_ = std::make_shared<Descriptor>(above_standard_streams(std::move(opened)));
}

void Log::write_line(std::string_view text) const {
  // Lines of different threads and processes do not mix, because each is one write that fits a pipe's buffer.
  constexpr std::size_t kLongestText = PIPE_BUF - 64;
  const std::string line =
      fmt::format("autotune[{}] {} {}\n", getpid(), time_of_day(), shortened(printable(text), kLongestText));
  const BlockedSignal file_too_large(SIGXFSZ), reader_gone(SIGPIPE);
  if (to_standard_error_) TEMP_FAILURE_RETRY(write(STDERR_FILENO, line.data(), line.size()));
  if (file_) TEMP_FAILURE_RETRY(write(file_->get(), line.data(), line.size()));
}

}  // namespace autotune
