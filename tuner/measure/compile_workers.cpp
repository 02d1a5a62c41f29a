#include "tuner/measure/compile_workers.hpp"

#include <algorithm>
#include <random>

namespace autotune::tuner {
namespace {

/// Each takes up to 200 MB. The values of a parameter can call for different headers, but seldom for many.
constexpr std::size_t kMostHeaders = 4;

/// A name that nobody else can guess, and so take first.
fs::path private_folder() {
  std::random_device random;
  return temporary_folder() / fmt::format("autotune-{:08x}{:08x}", random(), random());
}

}  // namespace

CompileWorkers::CompileWorkers(const Environment& environment, const jit::Device& device, Seconds timeout,
                               HeaderWatch watch, const std::stop_token& stop)
    : program_(find_worker(environment)),
      load_{environment, device, private_folder()},
      timeout_(timeout),
      watch_(std::move(watch)) {
  toolkit_ = despite_accidents([&] {
    first_worker_ = std::make_unique<Worker>(program_);
    return first_worker_->ask(load_, kWorkerPatience, stop);
  });
  load_.environment.nvrtc = toolkit_.path;
}

CompileWorkers::~CompileWorkers() {
  std::error_code ignored;
  fs::remove_all(load_.folder, ignored);
}

std::unique_ptr<Worker> CompileWorkers::spawn_compiler(const std::stop_token& stop) const {
  auto worker = std::make_unique<Worker>(program_);
  worker->ask(load_, kWorkerPatience, stop);
  return worker;
}

std::shared_ptr<CompileWorkers::Holder> CompileWorkers::borrow(const std::string& header,
                                                               const std::stop_token& stop) {
  const Lock lock(mutex_);
  const auto known = std::ranges::find(holders_, header, &Holder::header);
  if (known != holders_.end())
    holders_.splice(holders_.begin(), holders_, known);
  else
    holders_.push_front(std::make_shared<Holder>(Holder{header}));
  const std::shared_ptr<Holder> holder = holders_.front();
  if (holders_.size() > kMostHeaders) holders_.pop_back();
  if (!returned_.wait(mutex_, stop, [&] { return !holder->busy; })) fail_cancelled();
  holder->busy = true;
  return {holder.get(), [this, holder](Holder* /*same*/) {
            const Lock returning(mutex_);
            holder->busy = false;
            returned_.notify_all();
          }};
}

std::unique_ptr<Worker> CompileWorkers::fork_from(Holder& holder, Seat& seat, const Precompile& request) {
  for (;;) {
    try {
      if (!holder.worker) {
        if (holder.losses == kTriesAfterAccidents) return nullptr;
        auto worker =
            seat.worker && seat.worker->alive() ? std::move(seat.worker) : spawn_compiler(seat.ended);
        watch_(holder.header, worker->ask(request, timeout_, seat.ended));
        holder.worker = std::move(worker);
      }
      return holder.worker->fork();
    } catch (const WorkerLost& lost) {
      holder.worker.reset();
      holder.losses = lost.cause == WorkerLost::Cause::outside ? holder.losses + 1 : kTriesAfterAccidents;
      if (holder.losses == kTriesAfterAccidents) watch_(holder.header, 0);
    }
  }
}

void CompileWorkers::fill(Seat& seat, const std::string& header, const Precompile& request,
                          const std::stop_token& stop) {
  const bool alive = seat.worker && seat.worker->alive();
  if (alive && (header.empty() || header == seat.header)) return;
  if (!header.empty())
    if (auto forked = fork_from(*borrow(header, stop), seat, request)) seat.worker = std::move(forked);
  // A worker that did not inherit the header precompiles it for itself.
  if (!seat.worker || !seat.worker->alive()) seat.worker = spawn_compiler(stop);
  seat.header = header;
}

jit::Binary CompileWorkers::compile(Seat& seat, const std::string& header, const Compile& request,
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
      fill(seat, header, {request.variant, request.target}, stop);
      if (stop.stop_requested()) fail_cancelled();
      return seat.worker->ask(request, timeout_, stop);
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

std::optional<jit::BatchResult> CompileWorkers::compile(Seat& seat, const std::string& header,
                                                        const CompileBatch& request,
                                                        const std::stop_token& stop) {
  std::unique_lock turn(turnstile_);
  const std::shared_lock shared(memory_);
  turn.unlock();
  try {
    fill(seat, header, {request.members.front(), request.target}, stop);
    return seat.worker->ask(request, timeout_, stop);
  } catch (const WorkerLost&) {
    return std::nullopt;
  }
}

}  // namespace autotune::tuner
