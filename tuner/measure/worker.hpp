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
  enum class Cause {
    late,
    crashed,
    outside,  ///< It was killed or suspended, which says nothing about its work.
  };

  WorkerLost(const std::string& message, Cause why) : Error(Kind::environment, message), cause(why) {}

  Cause cause;
};

/// A child process that answers requests, for one thread at a time. It ends with this object or this process.
class Worker : boost::noncopyable {
 public:
  explicit Worker(const fs::path& program);
  ~Worker() { end(); }

  /// Throws the worker's own Error, WorkerLost, or a cancelled Error once `stop` is requested.
  template <class Question>
  typename Question::Reply ask(Question question, Seconds limit, const std::stop_token& stop) {
    return std::get<typename Question::Reply>(exchange(std::move(question), limit, stop));
  }

  /// A copy of this worker, which must be a compiler. Throws WorkerLost if there is none.
  std::unique_ptr<Worker> fork();

  /// False once it was lost or cancelled.
  [[nodiscard]] bool alive() const { return pid_ != 0; }

 private:
  Worker() = default;

  /// Makes the socket, and returns the worker's end of it.
  UnsharedDescriptor connect();

  Reply exchange(const Request& request, Seconds limit, const std::stop_token& stop);
  Reply receive(Seconds limit, const std::stop_token& stop);
  void greet(const std::stop_token& stop);
  void require(Channel::Result result, Seconds limit);

  [[nodiscard]] bool was_suspended() const;

  /// Kills it and waits until it is gone. Returns its wait status.
  int end() noexcept;

  fs::path program_;
  MemoryFile errors_;
  std::optional<UnsharedDescriptor> socket_;
  std::optional<Channel> channel_;
  pid_t pid_ = 0;
  bool greeted_ = false;
};

/// How often work is tried in all when something outside spoils it.
inline constexpr int kTriesAfterAccidents = 3;

/// Runs `work` again if its worker is lost to something outside.
template <class Work>
auto despite_accidents(const Work& work) {
  for (int tries = 1;; ++tries) {
    try {
      return work();
    } catch (const WorkerLost& lost) {
      if (lost.cause != WorkerLost::Cause::outside || tries == kTriesAfterAccidents) throw;
    }
  }
}

/// For requests whose time does not depend on a user's kernel.
inline constexpr Seconds kWorkerPatience{300};

}  // namespace autotune::tuner
