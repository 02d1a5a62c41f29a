#pragma once

#include <functional>
#include <thread>

#include "base/mailbox.hpp"

namespace autotune::runtime {

/// One thread that runs tasks in turn. It starts with the first. Thread-safe.
class Background {
 public:
  using Task = std::function<void(const std::stop_token&)>;

  /// `task` must not throw. It is dropped if this has ended.
  void add(Task task);

  /// The number of tasks that have not finished. It is empty after `end`.
  [[nodiscard]] std::optional<std::size_t> backlog();

  /// Whether no task is left within `limit`.
  bool wait(Seconds limit);

  /// Stops the running task and drops the others.
  void end();

 private:
  Mutex mutex_;
  std::condition_variable_any idle_;
  std::size_t unfinished_ GUARDED_BY(mutex_) = 0;
  bool ended_ GUARDED_BY(mutex_) = false;
  Mailbox<Task> tasks_;
  std::jthread thread_ GUARDED_BY(mutex_);
};

}  // namespace autotune::runtime
