#include "runtime/background.hpp"

namespace autotune::runtime {

void Background::add(Task task) {
  const Lock lock(mutex_);
  if (ended_) return;
  ++unfinished_;
  tasks_.push(std::move(task));
  if (thread_.joinable()) return;
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (auto next = tasks_.pop(stop)) {
      (*next)(stop);
      next.reset();
      const Lock finished(mutex_);
      if (--unfinished_ == 0) idle_.notify_all();
    }
  });
}

std::optional<std::size_t> Background::backlog() {
  const Lock lock(mutex_);
  return ended_ ? std::nullopt : std::optional(unfinished_);
}

bool Background::wait(Seconds limit) {
  const Lock lock(mutex_);
  return idle_.wait_for(mutex_, limit, [&]() REQUIRES(mutex_) { return unfinished_ == 0 || ended_; });
}

void Background::end() {
  Lock lock(mutex_);
  ended_ = true;
  std::jthread thread = std::move(thread_);
  lock.unlock();
  idle_.notify_all();
  thread = {};
  while (tasks_.try_pop()) continue;
}

}  // namespace autotune::runtime
