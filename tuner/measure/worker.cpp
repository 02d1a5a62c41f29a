#include "tuner/measure/worker.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/text.hpp"
#include "tuner/measure/process.hpp"

namespace autotune::tuner {
namespace {

/// The signals that a program gets for its own mistakes.
bool is_crash(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGABRT || signal == SIGILL || signal == SIGFPE;
}

}  // namespace

fs::path find_worker(const Environment& environment) {
  const fs::path folder = own_folder();
  std::vector<std::string> places{environment.worker.string()};
  if (environment.worker.empty())
    places = {folder / "autotune-worker", folder.parent_path() / "bin/autotune-worker",
              folder.parent_path().parent_path() / "bin/autotune-worker"};
  places.erase(std::unique(places.begin(), places.end()), places.end());
  for (const std::string& place : places)
    if (access(place.c_str(), X_OK) == 0) return place;
  fail_environment(
      "the program autotune-worker was not found; tried {}. Put it there, or name it in AUTOTUNE_WORKER",
      fmt::join(places, ", "));
}

UnsharedDescriptor Worker::connect() {
  std::array<int, 2> ends{};
  auto no_forks = delay_forks();
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail_environment("cannot make a socket for a worker: {}", std::strerror(errno));
  socket_.emplace([&] { return ends[0]; });
  UnsharedDescriptor theirs([&] { return ends[1]; });
  no_forks.unlock();
  channel_.emplace(socket_->get());
  return theirs;
}

Worker::Worker(const fs::path& program) : program_(program) {
  pid_ = spawn({program.string()}, connect().get(), errors_.descriptor());
}

// Nothing may stop this halfway, or there could be a child whose number is not known.
std::unique_ptr<Worker> Worker::fork() {
  constexpr Seconds kLimit{30};
  std::unique_ptr<Worker> copy(new Worker());
  require(channel_->send(encode_message(Request(Fork())), kLimit), kLimit);
  if (!send_descriptors(socket_->get(), {copy->connect().get(), copy->errors_.descriptor()}))
    require(Channel::Result::closed, kLimit);
  std::string number;
  if (copy->channel_->receive(number, kLimit) == Channel::Result::ok)
    copy->pid_ = to_number<pid_t>(number).value_or(0);
  copy->greeted_ = true;
  receive(kLimit, {});
  if (!copy->alive()) throw WorkerLost("the worker could not fork", WorkerLost::Cause::crashed);
  return copy;
}

bool Worker::was_suspended() const {
  siginfo_t event{};
  return waitid(P_PID, static_cast<id_t>(pid_), &event, WSTOPPED | WCONTINUED | WNOHANG) == 0 &&
         event.si_pid != 0;
}

int Worker::end() noexcept {
  int status = 0;
  if (pid_ == 0) return status;
  // A host that reaps every child may have freed the number for another process, so ask before killing.
  if (waitpid(pid_, &status, WNOHANG) == 0) {
    kill(pid_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  }
  pid_ = 0;
  return status;
}

void Worker::require(Channel::Result result, Seconds limit) {
  if (result == Channel::Result::ok) return;
  using Cause = WorkerLost::Cause;
  const bool suspended = was_suspended();
  const int status = end();
  if (result == Channel::Result::stopped) fail_cancelled();
  if (result == Channel::Result::late && suspended)
    throw WorkerLost("the worker was suspended", Cause::outside);
  if (result == Channel::Result::late)
    throw WorkerLost(fmt::format("it was stopped at its deadline of {:.3g} s", limit.count()), Cause::late);
  std::string said(1000, '\0');
  said.resize(static_cast<std::size_t>(
      std::max<ssize_t>(pread(errors_.descriptor(), said.data(), said.size(), 0), 0)));
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  throw WorkerLost(fmt::format("the worker {}{}{}",
                               signal != 0 ? fmt::format("died of signal {} ({})", signal, strsignal(signal))
                                           : fmt::format("exited with status {}", WEXITSTATUS(status)),
                               said.empty() ? "" : ": ", trimmed(said)),
                   is_crash(signal) || WEXITSTATUS(status) != 0 ? Cause::crashed : Cause::outside);
}

void Worker::greet(const std::stop_token& stop) {
  constexpr Seconds kLimit{30};
  std::string greeting;
  try {
    require(channel_->receive(greeting, kLimit, stop), kLimit);
  } catch (const WorkerLost& lost) {
    const std::string message =
        fmt::format("{} did not start as a worker: {}", program_.string(), lost.what());
    if (lost.cause == WorkerLost::Cause::outside) throw WorkerLost(message, lost.cause);
    fail_environment("{}", message);
  }
  if (greeting != worker_greeting())
    fail_environment("{} is \"{}\", and this library needs \"{}\". Use the worker that was built with it",
                     program_.string(), shortened(greeting, 80), worker_greeting());
  greeted_ = true;
}

Reply Worker::exchange(const Request& request, Seconds limit, const std::stop_token& stop) {
  if (!greeted_) greet(stop);
  require(channel_->send(encode_message(request), limit, stop), limit);
  return receive(limit, stop);
}

Reply Worker::receive(Seconds limit, const std::stop_token& stop) {
  std::string bytes;
  require(channel_->receive(bytes, limit, stop), limit);
  Reply reply = decode_reply(bytes);
  if (const Failure* failure = std::get_if<Failure>(&reply)) throw Error(failure->kind, failure->message);
  return reply;
}

}  // namespace autotune::tuner
