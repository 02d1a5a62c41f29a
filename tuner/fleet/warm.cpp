#include "tuner/fleet/warm.hpp"

#include <algorithm>
#include <deque>
#include <future>

#include "tuner/fleet/allowance.hpp"
#include "tuner/fleet/keep.hpp"
#include "tuner/measure/capacity.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/tune/compile_ahead.hpp"
#include "tuner/tune/tuner.hpp"

namespace autotune::tuner {
namespace {

/// `options.tune`, with the job's name on its progress.
TuneOptions options_for(const Job& job, const WarmOptions& options) {
  TuneOptions own = options.tune;
  own.warming = own.replace_loaded = true;
  own.progress = [&options, subject = job.label()](Progress progress) {
    progress.subject = subject;
    options.tune.progress(progress);
  };
  return own;
}

/// An Error of `work` makes the job a failed one, unless the whole run is to stop.
Warmed attempt(const Job& job, const jit::Device& device, const std::function<void(Warmed&)>& work) {
  Warmed warmed{.job = &job};
  warmed.result.device = device;
  warmed.result.sizes = job.sizes;
  const auto start = Clock::now();
  try {
    work(warmed);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::cancelled) throw;
    warmed.result.failure = error.what();
    warmed.failure_kind = error.kind();
  }
  if (!warmed.result.failure.empty()) warmed.outcome = Outcome::failed;
  warmed.result.seconds = seconds_since(start);
  return warmed;
}

/// The job's own problem and its recorded misses, as far as they lack checks.
std::vector<VerifyRequest> unverified(Tuner& tuner, const Job& job) {
  std::vector<VerifyRequest> requests{{.sizes = job.sizes, .workload = job.workload}};
  for (const auto& [problem, layout] : job.misses)
    if (auto at = parse_case(job.program->spec(), tuner.device(), problem, layout))
      requests.push_back({at->sizes, at});
  std::erase_if(requests,
                [&](const VerifyRequest& request) { return !tuner.needs_verifying(*job.program, request); });
  return requests;
}

/// A thread for each GPU. Those of one model draw on one queue.
class Fleet {
 public:
  Fleet(const std::vector<Job>& jobs, const std::vector<jit::Device>& gpus, const WarmOptions& options)
      : options_(options) {
    for (const jit::Device& gpu : gpus) {
      Model& model = models_[{gpu.name, gpu.cc, gpu.sm_count}];
      if (model.working == 0)
        for (const Job& job : jobs) model.waiting.push_back(&job);
      if (model.working >= (options.dry_run ? 1 : jobs.size()) && model.working > 0) continue;
      ++model.working;
      members_.emplace_back(&gpu, &model);
    }
  }

  void run() {
    allowance_.emplace(options_.tune.budget, members_.size());
    std::exception_ptr failure;
    Lock lock(mutex_);
    for (const auto& [gpu, model] : members_) start(*gpu, *model);
    while (!threads_.empty()) {
      std::future<void> thread = std::move(threads_.front());
      threads_.pop_front();
      lock.unlock();
      try {
        thread.get();
      } catch (...) {
        if (!failure) failure = std::current_exception();
      }
      lock.lock();
    }
    if (failure) std::rethrow_exception(failure);
  }

 private:
  /// The work of all GPUs of one model. It is used only with `mutex_` held.
  struct Model {
    std::deque<const Job*> waiting;
    std::size_t working = 0;  ///< GPUs that will look at the queue again.
    std::map<const Job*, std::vector<const jit::Device*>> gave_up;  ///< The GPUs that left at each job.
  };

  void start(const jit::Device& gpu, Model& model) REQUIRES(mutex_) {
    threads_.push_back(std::async(std::launch::async, [this, &gpu, &model] { serve(gpu, model); }));
  }

  void serve(const jit::Device& gpu, Model& model) {
    std::optional<Tuner> tuner;
    Lock lock(mutex_);
    while (!model.waiting.empty()) {
      const Job& job = *model.waiting.front();
      model.waiting.pop_front();
      lock.unlock();
      const Warmed warmed = attempt(job, gpu, [&](Warmed& result) {
        if (!tuner)
          tuner.emplace(OpenDevice{options_.environment, 0, gpu.uuid}, options_.warn, options_.stop);
        if (options_.dry_run) tuner->store().keep_format();
        warm_one(*tuner, job, result);
      });
      lock.lock();
      const bool unable = warmed.failure_kind == Error::Kind::environment;
      // A GPU that is full or broken would fail job after job, faster than the sound ones take them.
      if (unable && model.working > 1) {
        options_.warn(fmt::format("{} {} leaves its work to the others: {}", gpu.name, gpu.uuid,
                                  warmed.result.failure));
        model.waiting.push_front(&job);
        model.gave_up[&job].push_back(&gpu);
        break;
      }
      options_.finished(warmed);
      if (!unable) continue;
      // No GPU could do this job, so it says nothing against those that left at it.
      for (const jit::Device* other : model.gave_up[&job]) {
        start(*other, model);
        ++model.working;
      }
    }
    --model.working;
  }

  void warm_one(Tuner& tuner, const Job& job, Warmed& warmed) {
    TuneOptions own = options_for(job, options_);
    const std::size_t compilers =
        own.compile.jobs > 0 ? own.compile.jobs : Capacity::current().compile_jobs();
    own.compile.jobs = std::max<std::size_t>(1, compilers / members_.size());
    const Tuner::Need need = tuner.need(*job.program, job.sizes, own, job.workload);
    if (need == Tuner::Need::nothing && options_.dry_run && !unverified(tuner, job).empty()) {
      warmed.outcome = Outcome::would_verify;
      return;
    }
    if (need != Tuner::Need::nothing) {
      if (options_.dry_run) {
        warmed.outcome = need == Tuner::Need::recheck ? Outcome::would_recheck : Outcome::would_tune;
        return;
      }
      tuner.store().require_writable();
      const std::optional<Budget> budget = allowance_->take();
      if (!budget) return;
      own.budget = *budget;
    } else {
      own.budget = {};
    }

    try {
      warmed.result = tuner.tune(*job.program, job.sizes, own, job.workload);
    } catch (const Error&) {
      // Give the budget back, or a job that cannot start would leave nothing for those after it.
      allowance_->settle(own.budget, 0);
      throw;
    }
    const TuneResult& result = warmed.result;
    allowance_->settle(own.budget, warmed.new_trials());
    const bool partial = result.record && result.record->coverage == cache::Coverage::budget;
    warmed.outcome = !result.best       ? Outcome::empty
                     : result.cached    ? Outcome::cached
                     : result.confirmed ? Outcome::confirmed
                     : partial          ? Outcome::partial
                                        : Outcome::tuned;
    if (!result.checked) warmed.result.failure = result.notes.back();
    if (!result.best || !result.checked || options_.dry_run) return;
    verify(tuner, job, own, warmed);
    // Their binaries may have been evicted, or never exported.
    if (std::vector<Config> missing = keep_winner(tuner.store(), job, result.device); !missing.empty())
      warmed.result.compiled +=
          compile_ahead(*job.program, job.sizes, {result.device}, {.further = std::move(missing)},
                        tuner.store(), options_.environment, own, options_.warn, options_.stop)[0]
              .compiled;
    tuner.store().require_written();
  }

  /// Checks what the search has left unchecked, unless the time is up.
  void verify(Tuner& tuner, const Job& job, const TuneOptions& own, Warmed& warmed) {
    TuneResult& result = warmed.result;
    for (const VerifyRequest& request : unverified(tuner, job)) {
      if (allowance_->out_of_time()) return;
      if (!tuner.needs_verifying(*job.program, request)) continue;  // An earlier one has covered it.
      tuner.store().require_writable();
      Findings found = tuner.verify(*job.program, request, own);
      if (warmed.outcome == Outcome::cached) warmed.outcome = Outcome::verified;
      if (request.at || found.guards.empty()) continue;
      result.guards = std::move(found.guards);
      const auto lead = std::ranges::find(result.trials, result.guards.front().config, &Trial::config);
      if (lead != result.trials.end() && lead->config != result.best->config) result.best = *lead;
    }
  }

  const WarmOptions& options_;
  Mutex mutex_;
  std::map<std::tuple<std::string, int, int>, Model> models_ GUARDED_BY(mutex_);
  std::vector<std::pair<const jit::Device*, Model*>> members_;
  std::optional<Allowance> allowance_;
  // Last, so that they end before what they use.
  std::deque<std::future<void>> threads_ GUARDED_BY(mutex_);
};

void compile_job(cache::Store& store, const Job& job, const jit::Device& architecture,
                 const ConfigsToCompile& wanted, const WarmOptions& options, Warmed& warmed) {
  store.require_written();
  const CompileReport found =
      compile_ahead(*job.program, job.sizes, {architecture}, wanted, store, options.environment,
                    options_for(job, options), options.warn, options.stop)[0];
  warmed.outcome = found.compiled > 0 ? Outcome::compiled : Outcome::cached;
  warmed.result.compiled = found.compiled;
  std::vector<Config> configs;
  for (const Trial& trial : found.variants)
    if (trial.ok()) configs.push_back(trial.config);
  keep_binaries(store, job, architecture, configs);
  store.require_written();
  if (configs.empty())
    warmed.result.failure = explain_failure(job.program->spec(), found.variants, architecture, found.toolkit);
}

}  // namespace

std::string_view name_of(Outcome outcome) {
  constexpr std::array kNames{"tuned",         "confirmed",    "verified",     "cached", "compiled",
                              "partial",       "deferred",     "empty",        "failed", "would_tune",
                              "would_recheck", "would_verify", "would_compile"};
  return kNames[static_cast<std::size_t>(outcome)];
}

std::vector<jit::Device> list_gpus(const Environment& environment, const std::stop_token& stop) {
  return despite_accidents(
      [&] { return Worker(find_worker(environment)).ask(ListDevices{environment}, kWorkerPatience, stop); });
}

void warm_gpus(const std::vector<Job>& jobs, const std::vector<jit::Device>& gpus,
               const WarmOptions& options) {
  if (!options.dry_run) keep_requests(options.environment, jobs, options.warn);
  Fleet(jobs, gpus, options).run();
}

void warm_binaries(const std::vector<Job>& jobs, const std::vector<jit::Device>& architectures, bool all,
                   const WarmOptions& options) {
  if (options.tune.budget.trials) fail_input("--arch runs no trials, so its --budget is a time, such as 10m");
  if (!options.dry_run) keep_requests(options.environment, jobs, options.warn);
  Allowance allowance(options.tune.budget, 1);
  cache::Store store(options.environment, options.warn);
  if (options.dry_run) store.keep_format();
  for (const Job& job : jobs) {
    const Spec& spec = job.program->spec();
    ConfigsToCompile wanted{.all = all};
    History history(*job.program, store);
    for (const cache::WinnerRecord& winner : history.winners()) {
      if (auto config = parse_config(spec, winner.config)) wanted.further.push_back(std::move(*config));
      std::ranges::move(history.fallbacks(winner), std::back_inserter(wanted.further));
    }
    for (const jit::Device& architecture : architectures)
      options.finished(attempt(job, architecture, [&](Warmed& warmed) {
        if (work_of(Binding(spec, architecture, job.sizes)) == Work::none)
          warmed.outcome = Outcome::empty;
        else if (options.dry_run)
          warmed.outcome = Outcome::would_compile;
        else if (allowance.take())
          compile_job(store, job, architecture, wanted, options, warmed);
      }));
  }
}

}  // namespace autotune::tuner
