#include "tuner/tune/pipeline.hpp"

#include <deque>

namespace autotune::tuner {
namespace {

class Pipeline {
 public:
  Pipeline(const Run& run, Strategy& strategy, Workload workload)
      : run_(run),
        strategy_(strategy),
        workload_(std::move(workload)),
        gpu_thread_([this](const std::stop_token& stop) {
          while (const auto task = gpu_tasks_.pop(stop)) (*task)();
        }) {}

  cache::Coverage run() {
    on_gpu([this] { run_.judge.gpu().open_context(); });
    run_.builder.build(probes_recipe(), [this](SharedBinary binary) {
      if (!binary->ok())
        fail_environment("{} cannot compile autotune's own kernels: {}",
                         run_.builder.pool().toolkit().describe(), binary->log);
      probes_ = std::move(binary);
      feed_gpu();
    });
    start_opener();

    const Budget& budget = run_.options.budget;
    const auto deadline =
        run_.start + std::chrono::duration_cast<Clock::duration>(budget.time.value_or(Seconds(1e9)));
    bool exhausted = false;
    for (;;) {
      exhausted = fill();
      // A time budget never ends the run before something has worked.
      const bool judged = opened_ && best_ms_;
      if (unfinished_ == 0 || (judged && Clock::now() >= deadline)) break;
      // What is compiled is nearly free to time, but a compile that no longer matters is not waited for.
      if (judged && on_gpu_ == 0 && strategy_.converged()) break;
      run_.builder.loop().run_one(run_.stop, judged ? deadline : Clock::time_point::max());
    }
    gpu_thread_.request_stop();
    gpu_thread_.join();
    run_.builder.abandon();
    if (run_.trials.by_point().size() == run_.space.size()) return cache::Coverage::whole;
    return exhausted && (unfinished_ == 0 || strategy_.converged()) ? cache::Coverage::converged
                                                                    : cache::Coverage::budget;
  }

 private:
  struct Entry {
    Point point;
    Candidate candidate;
  };

  /// The opener goes to the GPU before all others, since it may be the reference: the default configuration,
  /// or the best of an earlier run in which the default failed.
  void start_opener() {
    const auto& earlier = run_.trials.by_point();
    for (const auto& [point, trial] : earlier) {
      strategy_.claim(point);
      strategy_.tell(point, observe(trial));
    }
    opener_ = run_.space.default_point();
    if (const auto known = earlier.find(*opener_); known != earlier.end() && !known->second.ok())
      if (const std::vector<Point> ranking = run_.trials.ranking(); !ranking.empty())
        opener_ = ranking.front();
    started_ = run_.options.warming ? 0 : earlier.size() - earlier.count(*opener_);
    strategy_.claim(*opener_);
    const Config config = run_.space.config(*opener_);
    start(*opener_);
    for (const Point& point : run_.trials.unjudged()) {
      if (point == opener_) continue;
      strategy_.claim(point);
      start(point);
    }
    if (has_reference())
      run_.builder.build(run_.program.reference_recipe(run_.binding, config),
                         [this](SharedBinary binary) { prefetched_ = std::move(binary); });
  }

  /// Starts points while there is room. True if the strategy had none.
  bool fill() {
    // A spare compile keeps the pool from waiting for this thread. More would only delay what is learned.
    const std::size_t jobs = run_.builder.pool().jobs();
    while (run_.builder.compiling() < jobs + 1 && unfinished_ < jobs + strategy_.backlog() &&
           started_ < run_.options.budget.trials.value_or(SIZE_MAX)) {
      if (run_.stop.stop_requested()) fail_cancelled();
      const auto point = strategy_.ask();
      if (!point) return true;
      start(*point);
    }
    return false;
  }

  void start(const Point& point) {
    ++started_;
    ++unfinished_;
    Trial trial{{}, run_.space.config(point)};
    trial.apply_limits(run_.binding, run_.binding.spec().step);
    if (!trial.ok()) return run_.builder.loop().post([this, point, trial] { finish(point, trial); });
    run_.builder.build(run_.program.recipe(run_.binding, trial.config),
                       [this, point, config = trial.config](SharedBinary binary) {
                         on_built({point, {config, std::move(binary)}});
                       });
  }

  void on_built(Entry entry) {
    const Spec& spec = run_.binding.spec();
    const jit::Binary& binary = *entry.candidate.binary;
    Trial trial{{}, entry.candidate.config};
    trial.note(binary);
    if (binary.ok()) check_signature(spec, spec.step, binary);
    trial.apply_limits(run_.binding, spec.step, binary.resources);
    if (!trial.ok()) return finish(entry.point, std::move(trial));
    if (entry.point == opener_) {
      opener_.reset();
      waiting_.push_front(std::move(entry));
    } else {
      waiting_.push_back(std::move(entry));
    }
    feed_gpu();
  }

  /// Candidates wait until the probes, the opener and the reference are built.
  void feed_gpu() {
    if (!opened_) {
      if (!probes_ || opener_ || waiting_.empty()) return;
      if (has_reference() && !reference_) return build_reference(waiting_.front().candidate.config);
      opened_ = true;
      on_gpu([this] { run_.judge.begin(std::move(workload_), probes_, reference_); });
    }
    for (; !waiting_.empty(); waiting_.pop_front(), ++on_gpu_)
      on_gpu([this, entry = std::move(waiting_.front())] {
        run_.builder.loop().post([this, point = entry.point, trial = run_.judge.screen(entry.candidate)] {
          --on_gpu_;
          run_.transaction.commit();
          finish(point, trial);
        });
      });
  }

  void build_reference(const Config& config) {
    if (std::exchange(reference_asked_, true)) return;
    run_.builder.build(
        run_.program.reference_recipe(run_.binding, config), [this, config](SharedBinary binary) {
          if (binary->ok())
            check_signature(run_.binding.spec(), run_.binding.spec().reference_step(), *binary);
          reference_ = {config, std::move(binary)};
          feed_gpu();
        });
  }

  void finish(const Point& point, Trial trial) {
    // Another variant would take the default's place as the judge of all.
    if (trial.accident && point == run_.space.default_point())
      fail_environment("{}: the default configuration could not be judged, for no fault of the kernel: {}",
                       run_.binding.spec().name, trial.reason);
    --unfinished_;
    strategy_.tell(point, observe(trial));
    if (trial.ok()) best_ms_ = std::min(*trial.time_ms, best_ms_.value_or(HUGE_VAL));
    run_.trials.record(point, std::move(trial));
    std::optional<std::size_t> total = run_.space.size();
    if (const auto& most = run_.options.budget.trials; most && !run_.options.warming)
      total = std::min(*most, total.value_or(SIZE_MAX));
    run_.options.progress({run_.trials.by_point().size(), total, best_ms_});
    if (point != opener_) return;
    opener_.reset();
    feed_gpu();
  }

  /// Runs `task` on the GPU's thread. If it throws, the leading thread throws the same, which ends the run.
  void on_gpu(std::function<void()> task) {
    gpu_tasks_.push([this, task = std::move(task)] {
      if (gpu_failed_) return;
      try {
        task();
      } catch (...) {
        gpu_failed_ = true;
        run_.builder.loop().post([error = std::current_exception()] { std::rethrow_exception(error); });
      }
    });
  }

  static Observation observe(const Trial& trial) { return {trial.time_ms, trial.compile_ms}; }
  [[nodiscard]] bool has_reference() const { return run_.binding.spec().reference.has_value(); }

  const Run& run_;
  Strategy& strategy_;
  Workload workload_;
  std::size_t started_ = 0;
  std::size_t unfinished_ = 0;
  std::size_t on_gpu_ = 0;
  std::optional<double> best_ms_;

  std::optional<Point> opener_;  ///< Until it is built, or has failed.
  SharedBinary probes_;
  SharedBinary prefetched_;  ///< Held so that the builder remembers it.
  std::optional<Candidate> reference_;
  bool reference_asked_ = false;
  bool opened_ = false;
  std::deque<Entry> waiting_;

  bool gpu_failed_ = false;  ///< The GPU thread's own.
  Mailbox<std::function<void()>> gpu_tasks_;
  std::jthread gpu_thread_;  // Last, so that it ends before what it uses.
};

}  // namespace

cache::Coverage search(const Run& run, Strategy& strategy, Workload workload) {
  return Pipeline(run, strategy, std::move(workload)).run();
}

}  // namespace autotune::tuner
