#pragma once

#include <boost/core/noncopyable.hpp>
#include <memory>
#include <string>

#include "base/clock.hpp"

namespace autotune {

/// A timeline of what a run spent its time on. A new Trace is off. Copies add to the same timeline, and any
/// thread may use one.
class Trace {
 public:
  /// Returns a timeline whose time 0 is now.
  static Trace begin();

  explicit operator bool() const { return spans_ != nullptr; }

  /// Adds work that began at `start` and has just ended. A `track` is who did it, such as "GPU".
  void add(std::string track, std::string name, Clock::time_point start) const;

  /// Adds the time for which it lives.
  class Scope : boost::noncopyable {
   public:
    Scope(const Trace& trace, const char* track, const char* name)
        : trace_(trace), track_(track), name_(name) {}
    ~Scope() { trace_.add(track_, name_, start_); }

   private:
    const Trace& trace_;
    const char* track_;
    const char* name_;
    Clock::time_point start_ = Clock::now();
  };

  /// The timeline in the Trace Event Format, which Perfetto opens. Work that overlaps gets rows of its own.
  [[nodiscard]] std::string json() const;

 private:
  struct Spans;
  std::shared_ptr<Spans> spans_;
};

}  // namespace autotune
