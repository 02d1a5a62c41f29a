#include "tuner/measure/gpu.hpp"

#include "base/embedded.hpp"

namespace autotune::tuner {

jit::Recipe probes_recipe() {
  const auto read = [](const fs::path& path) -> std::optional<std::string> {
    for (const EmbeddedFile& file : probe_files())
      if (file.name == path.filename().string()) return std::string(file.text);
    return std::nullopt;
  };
  jit::Recipe recipe;
  const EmbeddedFile& main = probe_files().back();
  recipe.sources =
      std::make_shared<jit::Sources>(jit::collect_sources({main.name, std::string(main.text), {}, {}, read}));
  recipe.sources->uses_toolkit = false;  // Its other includes are for the host alone.
  recipe.kernel = "autotune_fill";
  recipe.options = {"--std=c++17"};
  recipe.minimal = true;
  return recipe;
}

Gpu::Gpu(OpenDevice choice, std::stop_token stop) : choice_(std::move(choice)), stop_(std::move(stop)) {
  worker_.emplace(find_worker(choice_.environment));
  device_ = worker_->ask(choice_, kWorkerPatience, stop_);
  choice_.uuid = device_.uuid;
  turns_.emplace(device_.uuid);
}

void Gpu::start() {
  if (worker_ && worker_->alive()) return;
  staged_ = false;
  worker_.emplace(find_worker(choice_.environment));
  worker_->ask(choice_, kWorkerPatience, stop_);
}

void Gpu::open_context() {
  start();
  const Turns::Turn turn = take_turn();
  worker_->ask(OpenContext{}, kWorkerPatience, stop_);
}

std::size_t Gpu::set_workload(Stage stage) {
  stage_ = std::move(stage);
  reference_.reset();
  staged_ = false;
  return ++workloads_;
}

void Gpu::stage() {
  start();
  if (staged_) return;
  worker_->ask(stage_, kWorkerPatience, stop_);
  staged_ = true;
  if (!reference_) return;
  if (const Measurement again = measure(RunReference{reference_->launch, false}, kWorkerPatience);
      again.status != Status::ok)
    throw Error(Error::Kind::no_configuration, "the reference ran once, but not again: " + again.reason);
}

template <class Question>
Measurement Gpu::measure(Question question, Seconds limit) {
  Measurement measurement;
  try {
    measurement = worker_->ask(std::move(question), limit, stop_);
  } catch (const WorkerLost& lost) {
    measurement = {lost.late ? Status::timeout : Status::crashed, lost.what(),
                   lost.late ? Flaw::other : Flaw::lost_worker};
  }
  // After most faults, no CUDA call works again in that process.
  if (measurement.status == Status::crashed) worker_.reset();
  if (!worker_ || !worker_->alive()) ++faults_;
  if (measurement.flaw == Flaw::stray_write) staged_ = false;
  return measurement;
}

Measurement Gpu::set_reference(RunReference request, Seconds limit) {
  reference_.reset();
  const Turns::Turn turn = take_turn();
  stage();
  Measurement measurement = measure(request, limit);
  if (measurement.ok()) reference_ = std::move(request);
  return measurement;
}

Measurement Gpu::run(RunVariant request, Seconds limit) {
  const Turns::Turn turn = take_turn();
  stage();
  return measure(std::move(request), limit);
}

std::uint64_t Gpu::available_memory() {
  open_context();
  return worker_->ask(AskMemory{}, kWorkerPatience, stop_);
}

jit::Resources Gpu::inspect(const Launch& launch) {
  const Turns::Turn turn = take_turn();
  stage();
  return worker_->ask(Inspect{launch}, kWorkerPatience, stop_);
}

double Gpu::watch_load(double milliseconds) {
  const Turns::Turn turn = take_turn();
  stage();
  return worker_->ask(WatchLoad{milliseconds}, kWorkerPatience, stop_);
}

std::vector<std::string> Gpu::throttling() {
  start();
  return worker_->ask(AskThrottling{}, kWorkerPatience, stop_);
}

}  // namespace autotune::tuner
