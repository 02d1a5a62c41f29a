// The queue is made of marks: read locks on single bytes of a folder, at offsets that spell a GPU, a row and
// a time. So nothing is created or written that another user could own, replace or link elsewhere, and the
// kernel removes the marks of a process that dies.
#include "tuner/measure/turns.hpp"

#include <fcntl.h>

#include <thread>

#include "base/fail.hpp"
#include "cache/key.hpp"

namespace autotune::tuner {
namespace {

using Ticks = std::chrono::duration<std::int64_t, std::ratio<1, 10'000>>;

constexpr std::int64_t kRowLength = std::int64_t{1} << 42;  // 13 years of ticks.
constexpr std::size_t kGpuDigits = 5;                       // Two GPUs in a million share a queue.
constexpr std::chrono::microseconds kBetweenLooks{500};

std::int64_t ticks_now() {
  return std::chrono::duration_cast<Ticks>(Clock::now().time_since_epoch()).count() % kRowLength;
}

}  // namespace

Turns::Turns(std::string_view uuid, Seconds patience, const fs::path& folder)
    : folder_([&] { return open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); }),
      waiting_(2 * kRowLength * std::stoll(cache::digest(uuid).substr(0, kGpuDigits), nullptr, 16)),
      holding_(waiting_ + kRowLength),
      patience_(std::chrono::duration_cast<Ticks>(patience).count()) {}

void Turns::mark(std::int64_t offset) const {
  struct flock range = byte_range(F_RDLCK, offset, 1);
  fcntl(folder_.get(), F_OFD_SETLK, &range);
}

void Turns::clear(std::int64_t offset, std::int64_t length) const {
  struct flock range = byte_range(F_UNLCK, offset, length);
  fcntl(folder_.get(), F_OFD_SETLK, &range);
}

/// Whether another tuner has a mark in `row` that was set before `before`, and is younger than `patience_`.
bool Turns::marked(std::int64_t row, Tick before) const {
  const Tick oldest = std::max<Tick>(ticks_now() - patience_, 0);
  if (oldest >= before) return false;
  struct flock range = byte_range(F_WRLCK, row + oldest, before - oldest);
  // A lock that reaches to the end, or far, is some other program's, and would never grow old.
  return fcntl(folder_.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK && range.l_len > 0 &&
         range.l_len <= patience_;
}

bool Turns::anyone_waiting() const { return marked(waiting_, kRowLength); }

/// Takes the GPU unless another tuner holds it. A tuner sets its own mark before it looks for those of
/// others, so two that try at once cannot both succeed.
bool Turns::claim() const {
  if (marked(holding_, kRowLength)) return false;
  mark(holding_ + ticks_now());
  if (!marked(holding_, kRowLength)) return true;
  clear(holding_, kRowLength);
  return false;
}

void Turns::wait(const std::stop_token& stop) const {
  const Tick arrival = ticks_now();
  mark(waiting_ + arrival);
  while (marked(waiting_, arrival) || !claim()) {
    if (stop.stop_requested()) {
      clear(waiting_, kRowLength);
      fail_cancelled();
    }
    std::this_thread::sleep_for(kBetweenLooks);
  }
  clear(waiting_, kRowLength);
}

Turns::Turn::Turn(Turns& turns, const std::stop_token& stop) : turns_(turns) {
  if (turns_.depth_ == 0)
    turns_.wait(stop);
  else
    turns_.mark(turns_.holding_ + ticks_now());
  ++turns_.depth_;
}

Turns::Turn::~Turn() {
  if (--turns_.depth_ == 0) turns_.clear(turns_.holding_, kRowLength);
}

}  // namespace autotune::tuner
