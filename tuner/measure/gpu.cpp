#include "tuner/measure/gpu.hpp"

#include "base/embedded.hpp"

namespace autotune::tuner {

std::vector<jit::Recipe> probes_recipes(std::size_t jobs) {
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
  constexpr std::array kFirstKernels{"autotune_fill", "autotune_compare", "autotune_survey",
                                     "autotune_checksum"};
  if (jobs < 2 * kFirstKernels.size()) return {recipe};
  std::vector<jit::Recipe> parts;
  for (const char* kernel : kFirstKernels) {
    recipe.prelude = fmt::format("#define PART {}\n", parts.size());
    recipe.kernel = kernel;
    parts.push_back(recipe);
  }
  return parts;
}

template <class Question>
typename Question::Reply Gpu::exchange(const char* work, const Question& question, Seconds limit) {
  const Trace::Scope scope(trace_, "GPU", work);
  return worker_->ask(question, limit, stop_);
}

Gpu::Gpu(OpenDevice choice, std::stop_token stop, Trace trace)
    : choice_(std::move(choice)), stop_(std::move(stop)), trace_(std::move(trace)) {
  despite_accidents([&] { start(); });
  choice_.uuid = device_.uuid;
  turns_.emplace(device_.uuid);
}

void Gpu::start() {
  if (worker_ && worker_->alive()) return;
  staged_ = false;
  worker_.emplace(find_worker(choice_.environment));
  jit::Device device = exchange("start the driver", choice_);
  if (!turns_) device_ = std::move(device);  // Other threads read it from then on.
}

template <class Question>
typename Question::Reply Gpu::ask(const char* work, const Question& question, bool needs_workload) {
  const Turns::Turn turn = take_turn();
  return despite_accidents([&] {
    needs_workload ? stage() : start();
    return exchange(work, question);
  });
}

void Gpu::open_context() { ask("make a context", OpenContext{}, false); }

std::size_t Gpu::set_workload(Stage stage) {
  stage_ = std::move(stage);
  reference_.reset();
  judged_.clear();
  staged_ = false;
  return ++workloads_;
}

void Gpu::stage() {
  start();
  if (staged_) return;
  exchange("stage the buffers", stage_);
  staged_ = true;
  if (!reference_) return;
  const Measurement again = exchange("run the reference", RunReference{reference_->plan, false});
  if (again.ok()) return;
  worker_.reset();
  throw Error(again.spoilt() ? Error::Kind::environment : Error::Kind::no_configuration,
              "the reference ran once, but not again: " + again.reason);
}

template <class Question>
Measurement Gpu::measure_once(const Question& question, Seconds limit) {
  despite_accidents([&] { stage(); });
  Measurement measurement;
  try {
    measurement = exchange(std::is_same_v<Question, RunReference> ? "run the reference" : "run a variant",
                           question, limit);
  } catch (const WorkerLost& lost) {
    using Cause = WorkerLost::Cause;
    measurement = {lost.cause == Cause::late ? Status::timeout : Status::crashed, lost.what(),
                   lost.cause == Cause::late      ? Flaw::other
                   : lost.cause == Cause::crashed ? Flaw::lost_worker
                                                  : Flaw::accident};
  }
  // After most faults, no CUDA call works again in that process.
  if (measurement.status == Status::crashed) worker_.reset();
  if (measurement.flaw == Flaw::stray_write) staged_ = false;
  return measurement;
}

template <class Question>
Measurement Gpu::measure(const Question& question, Seconds limit) {
  const Turns::Turn turn = take_turn();
  Measurement measurement = measure_once(question, limit);
  for (int tries = 1; measurement.spoilt() && tries < kTriesAfterAccidents; ++tries)
    measurement = measure_once(question, limit);
  if (!worker_ || !worker_->alive()) ++faults_;
  return measurement;
}

Measurement Gpu::set_reference(RunReference request, Seconds limit) {
  reference_.reset();
  Measurement measurement = measure(request, limit);
  if (measurement.ok()) reference_ = std::move(request);
  return measurement;
}

Measurement Gpu::run(const RunVariant& request, Seconds limit) {
  Measurement measurement = measure(request, limit);
  if (!measurement.ok() || !stage_.workload.judge) return measurement;
  std::string plan = cache::digest(encode_message(RunVariant{request.plan}));
  if (judged_.contains(plan)) return measurement;
  if (const std::string why = stage_.workload.judge(outputs().path()); !why.empty())
    return {Status::wrong_result, "the judge rejects its outputs: " + why};
  judged_.insert(std::move(plan));
  return measurement;
}

Measurement Gpu::repeat(const Repeat& request, Seconds limit) { return measure(request, limit); }

MemoryFile Gpu::outputs() {
  MemoryFile file;
  ask("save the outputs", SaveOutputs{file.path()}, true);
  return file;
}

std::uint64_t Gpu::available_memory() { return ask("ask for the free memory", AskMemory{}, false); }

jit::Resources Gpu::inspect(const Launch& launch) { return ask("compile PTX", Inspect{launch}, true); }

void Gpu::watch_load(double milliseconds) {
  last_load_ = {ask("watch for other work", WatchLoad{milliseconds}, true), Clock::now()};
}

std::vector<std::string> Gpu::throttling() { return ask("ask about throttling", AskThrottling{}, false); }

}  // namespace autotune::tuner
