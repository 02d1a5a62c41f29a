#pragma once

#include <boost/json/object.hpp>
#include <string>
#include <vector>

#include "base/mutex.hpp"
#include "tuner/tune/tuning.hpp"

namespace autotune::cli {

namespace json = boost::json;

using Row = std::vector<std::string>;

/// Results go to standard output, and throw an Error if it refuses them. Progress and warnings go to standard
/// error. Thread-safe.
class Terminal {
 public:
  Terminal();

  void line(std::string_view text);
  void object(const json::object& object);
  /// Aligns the columns. An empty row is left out.
  void table(const std::vector<Row>& rows);

  void note(std::string_view text);

  /// From now on, output to a pipe that nobody reads is dropped, and does not end the process.
  void outlive_reader();

  /// A bar that is redrawn in place; away from a terminal, a line every few seconds.
  void show(const tuner::Progress& progress);

 private:
  void write(std::FILE* stream, std::string_view text);

  Mutex mutex_;
  bool interactive_;
  bool outlives_reader_ GUARDED_BY(mutex_) = false;
  bool bar_shown_ GUARDED_BY(mutex_) = false;
  Clock::time_point last_shown_ GUARDED_BY(mutex_) = Clock::now();
};

/// `text` with U+FFFD for each byte that is not UTF-8. A compiler's log quotes the source, which may be in
/// any encoding, and readers of JSON refuse such bytes.
std::string valid_utf8(std::string_view text);

/// "38.20 us", "5.410 ms".
std::string time_text(double milliseconds);

/// ", from 2 priors"; empty for none.
std::string priors_text(std::size_t count);

/// The line of a reason or a compiler's log that says most.
std::string headline(std::string_view reason);

}  // namespace autotune::cli
