#include "cli/commands/terminal.hpp"

#include <unistd.h>

#include <boost/nowide/utf/utf.hpp>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "jit/compile/advice.hpp"
#include "tuner/problem/json_values.hpp"

namespace autotune::cli {
namespace {

bool put_text(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

}  // namespace

Terminal::Terminal() : interactive_(isatty(STDERR_FILENO) != 0) {}

void Terminal::write(std::FILE* stream, std::string_view text) {
  const Lock lock(mutex_);
  if (std::exchange(bar_shown_, false)) put_text(stderr, "\r\033[K");
  // Work goes on without its notes, but must not seem to have succeeded without its results.
  if (!put_text(stream, fmt::format("{}\n", text)) && stream == stdout &&
      !(outlives_reader_ && errno == EPIPE))
    fail_environment("cannot write to standard output: {}", std::strerror(errno));
}

void Terminal::outlive_reader() {
  const Lock lock(mutex_);
  outlives_reader_ = true;
  std::signal(SIGPIPE, SIG_IGN);
}

void Terminal::line(std::string_view text) { write(stdout, text); }

void Terminal::note(std::string_view text) { write(stderr, "autotune: " + valid_utf8(text)); }

void Terminal::object(const json::object& object) { write(stdout, valid_utf8(tuner::json_text(object))); }

void Terminal::table(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Row& row : rows) {
    std::string text;
    for (std::size_t i = 0; i < row.size(); ++i) text += fmt::format("  {:{}}", row[i], widths[i]);
    if (!row.empty()) line(text.substr(0, text.find_last_not_of(' ') + 1));
  }
}

void Terminal::show(const tuner::Progress& progress) {
  const Lock lock(mutex_);
  if (seconds_since(last_shown_) < (interactive_ ? 0.05 : 5) && !(interactive_ && progress.finals)) return;
  last_shown_ = Clock::now();
  constexpr std::size_t kWidth = 24;
  std::string text = fmt::format("{} tried", progress.done);
  if (progress.total) {
    const std::size_t filled =
        std::min(kWidth, progress.done * kWidth / std::max<std::size_t>(*progress.total, 1));
    text = fmt::format("[{:{}}] {}/{}", std::string(filled, '#'), kWidth, progress.done, *progress.total);
  }
  if (!progress.subject.empty()) text = shortened(progress.subject, 40) + "  " + text;
  if (progress.best_ms) text += "  best " + time_text(*progress.best_ms);
  if (progress.finals) text += "  timing the finalists";
  put_text(stderr, interactive_ ? "\r" + text + "\033[K" : text + "\n");
  bar_shown_ = interactive_;
}

std::string valid_utf8(std::string_view text) {
  // Boost's conversions drop the byte after a stray one too, which may be a closing quote.
  namespace utf = boost::nowide::utf;
  std::string valid;
  valid.reserve(text.size());
  for (const char *at = text.data(), *const end = at + text.size(); at != end;) {
    const char* next = at;
    const bool whole = utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, end));
    valid += whole ? std::string_view(at, next) : "\uFFFD";
    at = whole ? next : at + 1;
  }
  return valid;
}

std::string time_text(double milliseconds) {
  return milliseconds < 1 ? fmt::format("{:.2f} us", 1e3 * milliseconds)
                          : fmt::format("{:.3f} ms", milliseconds);
}

std::string priors_text(std::size_t count) {
  return count == 0 ? "" : ", from " + counted(static_cast<std::int64_t>(count), "prior");
}

std::string headline(std::string_view reason) {
  const std::string error = jit::first_error(reason);
  return shortened(error.empty() ? reason.substr(0, reason.find('\n')) : error, 200);
}

}  // namespace autotune::cli
