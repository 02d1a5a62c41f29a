#include "tuner/measure/compile_pool.hpp"

#include <random>

#include "jit/cuda/target.hpp"
#include "tuner/measure/capacity.hpp"

namespace autotune::tuner {
namespace {

/// A name that nobody else can guess, and so take first.
fs::path private_folder() {
  std::random_device random;
  std::error_code ignored;
  const fs::path parent = fs::temp_directory_path(ignored);
  return (parent.empty() ? "/tmp" : parent) / fmt::format("autotune-{:08x}{:08x}", random(), random());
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

cache::BinaryKey CompilePool::key(const jit::Recipe& recipe) const {
  return recipe.key(toolkit_, jit::choose_target(toolkit_, load_.device, recipe.target_request));
}

void CompilePool::submit(jit::Recipe recipe, Callback done) {
  const std::size_t unfinished = ++unfinished_;
  waiting_.push({std::move(recipe), std::move(done)});
  if (threads_.size() < std::min(jobs_, unfinished))
    threads_.emplace_back([this, worker = std::move(first_worker_)](const std::stop_token& stop) mutable {
      serve(stop, std::move(worker));
    });
}

void CompilePool::abandon() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
  while (waiting_.try_pop()) continue;
  unfinished_ = 0;
}

void CompilePool::serve(const std::stop_token& stop, std::unique_ptr<Worker> worker) {
  while (const auto job = waiting_.pop(stop)) {
    jit::Binary binary;
    std::exception_ptr error;
    try {
      binary = compile(job->recipe, worker, stop);
    } catch (...) {
      error = std::current_exception();
    }
    --unfinished_;
    if (!stop.stop_requested()) job->done(std::move(binary), error);
  }
}

jit::Binary CompilePool::compile(const jit::Recipe& recipe, std::unique_ptr<Worker>& worker,
                                 const std::stop_token& stop) {
  using Outcome = jit::Binary::Outcome;
  // A kill is how the system takes memory back, and a compile may fit once it has all of it.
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
      return worker->ask(Compile{recipe, key(recipe).target}, timeout_, stop);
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
