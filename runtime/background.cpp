#include "runtime/background.hpp"

namespace autotune::runtime {

void Background::add(Task task) {
  const std::lock_guard lock(mutex_);
  if (ended_) return;
  ++unfinished_;
  tasks_.push(std::move(task));
  if (thread_.joinable()) return;
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (auto next = tasks_.pop(stop)) {
      (*next)(stop);
      next.reset();
      const std::lock_guard finished(mutex_);
      if (--unfinished_ == 0) idle_.notify_all();
    }
  });
}

std::optional<std::size_t> Background::backlog() {
  const std::lock_guard lock(mutex_);
  return ended_ ? std::nullopt : std::optional(unfinished_);
}

void Background::wait() {
  std::unique_lock lock(mutex_);
  idle_.wait(lock, [&] { return unfinished_ == 0 || ended_; });
}

void Background::end() {
  {
    const std::lock_guard lock(mutex_);
    ended_ = true;
  }
  idle_.notify_all();
  thread_ = {};
  while (tasks_.try_pop()) continue;
}

}  // namespace autotune::runtime
