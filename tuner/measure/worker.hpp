#pragma once

#include <sys/types.h>

#include "tuner/measure/channel.hpp"
#include "tuner/measure/protocol.hpp"

namespace autotune::tuner {

/// The worker program: the one that `environment` names, or else the one beside this library.
/// Throws an environment Error that lists the places tried.
fs::path find_worker(const Environment& environment);

/// A worker died or overran its deadline. By the time this is thrown, it is gone.
class WorkerLost : public Error {
 public:
  WorkerLost(const std::string& message, bool was_late, int by_signal)
      : Error(Kind::environment, message), late(was_late), signal(by_signal) {}

  bool late;
  int signal;  ///< 0 if it exited, or was late.
};

/// A child process that answers requests, for one thread at a time. It ends with this object or this process.
class Worker {
 public:
  explicit Worker(const fs::path& program);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { end(); }

  /// Throws the worker's own Error, WorkerLost, or a cancelled Error once `stop` is requested.
  template <class Question>
  typename Question::Reply ask(Question question, Seconds limit, const std::stop_token& stop) {
    return std::get<typename Question::Reply>(exchange(std::move(question), limit, stop));
  }

  /// False once it was lost or cancelled.
  [[nodiscard]] bool alive() const { return pid_ != 0; }

 private:
  Reply exchange(const Request& request, Seconds limit, const std::stop_token& stop);
  void greet(const std::stop_token& stop);
  void require(Channel::Result result, Seconds limit);

  /// Kills it and waits until it is gone. Returns its wait status.
  int end() noexcept;

  fs::path program_;
  MemoryFile errors_;
  std::optional<Channel> channel_;
  pid_t pid_ = 0;
  bool greeted_ = false;
};

/// For requests whose time does not depend on a user's kernel.
inline constexpr Seconds kWorkerPatience{300};

}  // namespace autotune::tuner
