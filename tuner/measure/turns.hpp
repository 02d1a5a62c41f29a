#pragma once

#include <cstdint>
#include <stop_token>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace autotune::tuner {

/// Lets the tuners of a machine use a GPU one at a time, in the order in which they asked, whatever their
/// processes and users. For one thread at a time.
class Turns {
 public:
  /// A turn, which lasts as long as this object.
  class Turn : boost::noncopyable {
   public:
    /// Waits for those ahead. Throws a cancelled Error once `stop` is requested. Within another turn of the
    /// same `turns` it does not wait, and starts that turn's patience anew.
    Turn(Turns& turns, const std::stop_token& stop);
    ~Turn();

   private:
    Turns& turns_;
  };

  /// A tuner that has held the GPU or stood in line for `patience` may have been stopped, and is ignored.
  /// `folder` is not TMPDIR, which differs between users and jobs. If it cannot be locked, nobody waits.
  explicit Turns(std::string_view uuid, Seconds patience = Seconds(20), const fs::path& folder = "/tmp");

  /// Whether another tuner is in line, and is not being ignored.
  [[nodiscard]] bool anyone_waiting() const;

 private:
  using Tick = std::int64_t;

  void wait(const std::stop_token& stop) const;
  [[nodiscard]] bool claim() const;
  void mark(std::int64_t offset) const;
  void clear(std::int64_t offset, std::int64_t length) const;
  [[nodiscard]] bool marked(std::int64_t row, Tick before) const;

  UnsharedDescriptor folder_;
  std::int64_t waiting_;  ///< The offset of the marks of tuners that wait for this GPU.
  std::int64_t holding_;  ///< The offset of the marks of tuners that hold it.
  Tick patience_;
  int depth_ = 0;
};

}  // namespace autotune::tuner
