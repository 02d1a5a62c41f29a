// autotune-worker: compiles, or runs kernels, for the process that started it. See measure/protocol.hpp.
#include <malloc.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "base/text.hpp"
#include "jit/compile/compiler.hpp"
#include "tuner/measure/channel.hpp"
#include "worker/gpu_service.hpp"
#include "worker/sibling.hpp"

namespace autotune::tuner {
namespace {

/// Ends this process by a signal if it uses `seconds` of CPU time while this lives.
class CpuLimit : boost::noncopyable {
 public:
  explicit CpuLimit(int seconds) { set(seconds); }
  ~CpuLimit() { set(0); }

 private:
  static void set(int seconds) {
    const itimerval timer{.it_value = {seconds, 0}};
    setitimer(ITIMER_VIRTUAL, &timer, nullptr);
  }
};

class Server;
[[noreturn]] void answer_requests(Server& server, std::string_view greeting);

class Server {
 public:
  Reply operator()(const LoadCompiler& request) {
    // NVRTC frees and takes tens of megabytes for each compile; keeping them saves the page faults.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    // Compilers yield the CPU to the GPU worker and the host, and are the first to go when memory runs out.
    setpriority(PRIO_PROCESS, 0, std::max(10, getpriority(PRIO_PROCESS, 0)));
    std::ofstream("/proc/self/oom_score_adj") << 1000;
    compiler_.emplace(request.environment, request.device).precompile_in(request.folder);
    return compiler_->toolkit();
  }

  Reply operator()(const Compile& request) {
    return compiler_.value().compile(request.variant, request.target);
  }

  Reply operator()(const CompileBatch& request) {
    compiler_.value().precompile(request.members.at(0), request.target);
    const CpuLimit limit(request.cpu_seconds);
    return compiler_.value().compile(request.members, request.target);
  }

  Reply operator()(const Precompile& request) {
    const double milliseconds = compiler_.value().precompile(request.variant, request.target);
    malloc_trim(0);  // This process compiles no more, and the less it has, the faster it forks.
    return milliseconds;
  }

  Reply operator()(const Fork& /*request*/) {
    if (fork_sibling()) answer_requests(*this, std::to_string(getpid()));
    return Done();
  }

  Reply operator()(const OpenDevice& request) {
    // Only one stream is used, and each connection slows the start.
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 1);
    unsetenv("CUDA_LAUNCH_BLOCKING");  // It would put the host's time between the events.
    return gpu_.emplace(request).device();
  }

  Reply operator()(const ListDevices& request) {
    const jit::Driver driver(request.environment);
    std::vector<jit::Device> devices{jit::query_device(driver, 0)};
    for (int ordinal = 1; ordinal < jit::count_devices(driver); ++ordinal)
      devices.push_back(jit::query_device(driver, ordinal));
    return devices;
  }

  template <class Question>
  Reply operator()(const Question& request) {
    return gpu_.value().answer(request);
  }

 private:
  std::optional<jit::Compiler> compiler_;
  std::optional<GpuService> gpu_;
};

/// Ends this process, even in the middle of a compile or a kernel, as soon as its parent is gone.
void die_with_parent() {
  std::thread([] {
    pollfd socket{kWorkerSocket, POLLRDHUP, 0};
    while (poll(&socket, 1, -1) <= 0) continue;
    _exit(0);
  }).detach();
}

void answer_requests(Server& server, std::string_view greeting) {
  die_with_parent();
  Channel channel(kWorkerSocket);
  channel.send(greeting);
  for (std::string bytes; channel.receive(bytes) == Channel::Result::ok;) {
    Reply reply;
    try {
      reply = std::visit(server, decode_request(bytes));
    } catch (const Error& error) {
      reply = Failure{error.kind(), error.what()};
    } catch (const std::bad_alloc&) {
      std::raise(SIGKILL);  // As the system would, so that it counts as an accident and not as a crash.
    }
    if (channel.send(encode_message(reply)) != Channel::Result::ok) break;
  }
  _exit(0);
}

/// Older kernels and C libraries have no `close_range`.
void close_inherited_files() {
  std::vector<int> open;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc/self/fd", ignored))
    open.push_back(to_number<int>(entry.path().filename().string()).value_or(0));
  for (const int descriptor : open)
    if (descriptor > kWorkerSocket) close(descriptor);
}

[[noreturn]] void serve() {
  close_inherited_files();
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(SIGXFSZ, SIG_IGN);
  Server server;
  answer_requests(server, worker_greeting());
}

[[noreturn]] void play(const fs::path& script) {
  Server server;
  try {
    for (const Request& request : decode_script(read_file(script, SIZE_MAX))) std::visit(server, request);
    fmt::print(stderr, "{}\n", kPlayedMark);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
  }
  // Not _exit: a tool that wraps this process reports as it ends.
  std::exit(0);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace
}  // namespace autotune::tuner

// NOLINTNEXTLINE(bugprone-exception-escape): the parent reports a dead worker, with what it printed.
int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]).starts_with("/proc/")) autotune::tuner::play(argv[1]);
  struct stat socket {};
  if (fstat(autotune::kWorkerSocket, &socket) == 0 && S_ISSOCK(socket.st_mode)) autotune::tuner::serve();
  fmt::print(stderr, "{}: autotune starts this program; it is not run by hand\n",
             autotune::tuner::worker_greeting());
  return 2;
}
