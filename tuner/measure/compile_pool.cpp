#include "tuner/measure/compile_pool.hpp"

#include <random>

#include "tuner/measure/capacity.hpp"

namespace autotune::tuner {
namespace {

/// A name that nobody else can guess, and so take first.
fs::path private_folder() {
  std::random_device random;
  return temporary_folder() / fmt::format("autotune-{:08x}{:08x}", random(), random());
}

}  // namespace

CompilePool::CompilePool(const Environment& environment, const jit::Device& device,
                         const CompileOptions& options, const std::stop_token& stop)
    : program_(find_worker(environment)),
      load_{environment, device, private_folder()},
      timeout_(options.timeout),
      jobs_(options.jobs != 0 ? options.jobs : Capacity::current().compile_jobs()) {
  toolkit_ = despite_accidents([&] {
    first_worker_ = std::make_unique<Worker>(program_);
    return first_worker_->ask(load_, kWorkerPatience, stop);
  });
  target_ = jit::choose_target(toolkit_, device);
  load_.environment.nvrtc = toolkit_.path;
}

CompilePool::~CompilePool() {
  abandon();
  std::error_code ignored;
  fs::remove_all(load_.folder, ignored);
}

/// One thread's worker, as the place of compiling.
class CompilePool::Backend final : public jit::CompileBackend {
 public:
  Backend(CompilePool& pool, std::unique_ptr<Worker>& worker, const std::stop_token& stop)
      : pool_(pool), worker_(worker), stop_(stop) {}

  [[nodiscard]] const jit::Toolkit& toolkit() const override { return pool_.toolkit(); }
  [[nodiscard]] jit::Binary compile(const jit::Recipe& recipe, const std::string& target) const override {
    return pool_.compile({recipe, target}, worker_, stop_);
  }

 private:
  CompilePool& pool_;
  std::unique_ptr<Worker>& worker_;
  const std::stop_token& stop_;
};

void CompilePool::submit(std::size_t unfinished, std::stop_source unwanted, Task task) {
  waiting_.push({std::move(unwanted), std::move(task)});
  if (threads_.size() >= std::min(jobs_, unfinished)) return;
  threads_.emplace_back([this, worker = std::move(first_worker_)](const std::stop_token& stop) mutable {
    while (auto next = waiting_.pop(stop)) {
      const std::stop_callback forward(stop, [&] { next->first.request_stop(); });
      const std::stop_token token = next->first.get_token();
      if (!token.stop_requested()) next->second(Backend(*this, worker, token), token);
    }
  });
}

void CompilePool::abandon() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
  while (waiting_.try_pop()) continue;
}

jit::Binary CompilePool::compile(const Compile& request, std::unique_ptr<Worker>& worker,
                                 const std::stop_token& stop) {
  using Outcome = jit::Binary::Outcome;
  // The system kills a compiler when memory runs out, so a compile that died is tried once more, alone.
  for (bool alone = false;; alone = true) {
    std::unique_lock turn(turnstile_);
    std::unique_lock exclusive(memory_, std::defer_lock);
    std::shared_lock shared(memory_, std::defer_lock);
    alone ? exclusive.lock() : shared.lock();
    turn.unlock();
    try {
      if (!worker || !worker->alive()) {
        worker = std::make_unique<Worker>(program_);
        worker->ask(load_, kWorkerPatience, stop);
      }
      return worker->ask(request, timeout_, stop);
    } catch (const WorkerLost& lost) {
      const bool outside = lost.cause == WorkerLost::Cause::outside;
      if (lost.cause != WorkerLost::Cause::late && !alone) continue;
      jit::Binary failed;
      failed.outcome = outside                                 ? Outcome::interrupted
                       : lost.cause == WorkerLost::Cause::late ? Outcome::timeout
                                                               : Outcome::died;
      failed.log = fmt::format("the compile did not end: {}{}", lost.what(),
                               outside ? ", even when run alone; it may need more memory" : "");
      return failed;
    }
  }
}

}  // namespace autotune::tuner
