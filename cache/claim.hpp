#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace autotune::cache {

class ClaimFile;

/// The sole right to do a piece of work, among the threads and processes that share a cache. It ends with
/// this object or its process. Claims only save work: nothing depends on them for being right.
class Claim {
 public:
  /// A claim that is granted at once, and excludes nobody.
  Claim() = default;
  Claim(std::shared_ptr<ClaimFile> file, std::string subject, Seconds patience);
  Claim(Claim&&) noexcept = default;
  Claim& operator=(Claim&&) = delete;
  ~Claim();

  /// False while someone else holds it. A holder that gives no sign of life for `patience` is passed over.
  /// Whoever gets it must look in the cache again, since an earlier holder may have done the work.
  bool try_take();

  /// Waits until it is taken, and calls `while_waiting` many times a second. Throws a cancelled Error once
  /// `stop` is requested.
  void take(const std::stop_token& stop = {}, const std::function<void()>& while_waiting = {});

 private:
  std::shared_ptr<ClaimFile> file_;
  std::string subject_;
  Seconds patience_{};
  bool taken_ = false;
  std::int64_t place_ = 0;
  std::int64_t pulse_ = 0;  ///< The holder's, as last seen.
  Clock::time_point pulse_changed_;
};

/// Makes the claims of one cache, as locks on an empty side file, which is open while any of them lives.
class Claims {
 public:
  /// Where the side file cannot be had, the claim excludes nobody.
  Claim make(const fs::path& cache, std::string subject, Seconds patience);

 private:
  std::weak_ptr<ClaimFile> file_;
};

}  // namespace autotune::cache
