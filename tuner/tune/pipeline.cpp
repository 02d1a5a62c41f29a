#include "tuner/tune/pipeline.hpp"

#include <deque>

#include "tuner/check/rehearsal.hpp"
#include "tuner/search/scheduler.hpp"

namespace autotune::tuner {
namespace {

/// The real compilers and the real GPU, as the Scheduler sees them.
class Pipeline final : public Machine {
 public:
  Pipeline(const Run& run, Strategy& strategy, Workload workload)
      : run_(run),
        strategy_(strategy),
        scheduler_(strategy, *this),
        workload_(std::move(workload)),
        gpu_thread_([this](const std::stop_token& stop) {
          while (const auto task = gpu_tasks_.pop(stop)) (*task)();
        }) {}

  cache::Coverage run() {
    on_gpu([this] { run_.judge.gpu().open_context(); });
    start_probes();
    start_opener();

    const Budget& budget = run_.options.budget;
    const auto deadline =
        run_.start + std::chrono::duration_cast<Clock::duration>(budget.time.value_or(Seconds(1e9)));
    bool searching = false;
    while ((searching = advance())) {
      // A time budget never ends the run before something has worked.
      const bool judged = opened_ && scheduler_.best_ms();
      if (judged && Clock::now() >= deadline) break;
      const auto tick = Clock::now() + std::chrono::milliseconds(static_cast<int>(Scheduler::kTickMs));
      run_.builder.loop().run_all(run_.stop, judged ? std::min(tick, deadline) : tick);
    }
    gpu_thread_.request_stop();
    gpu_thread_.join();
    while (!requests_.empty()) cancel(Point(requests_.begin()->first));
    run_.builder.abandon();
    if (run_.trials.by_point().size() == run_.space.size()) return cache::Coverage::whole;
    return !searching && scheduler_.converged() ? cache::Coverage::converged : cache::Coverage::budget;
  }

  [[nodiscard]] double elapsed() const override { return 1e3 * seconds_since(run_.start); }

  [[nodiscard]] bool has_room() const override {
    // Points whose binary is cached or shared need no compiler, and must not crowd out what is learned.
    constexpr std::size_t kMostWithoutCompiler = 16;
    const std::size_t width = run_.builder.width();
    if (run_.stop.stop_requested()) return false;
    // The pool may be full of other builds, such as the reference's, and the search must not end over that.
    return requests_.empty() ||
           (run_.builder.compiling() < width && requests_.size() < width + kMostWithoutCompiler);
  }

  void compile(const Point& point) override {
    Trial trial{{}, run_.space.config(point)};
    const Steps steps = run_.binding.steps(trial.config);
    trial.apply_limits(run_.binding, steps);
    Request& request = requests_[point];
    if (!trial.ok())
      return run_.builder.loop().post([this, point, trial] {
        if (requests_.erase(point) > 0) finish(point, trial);
      });
    request.tickets =
        run_.candidates().build(run_.binding, trial.config, steps, [this, point](Candidate built) {
          end_request(point, "");
          on_built(point, std::move(built));
        });
  }

  void cancel(const Point& point) override {
    for (const Builder::Ticket ticket : requests_.at(point).tickets) run_.builder.cancel(ticket);
    end_request(point, "killed: ");
  }

  void time(const Point& point) override {
    chosen_.push_back({point, std::move(built_.extract(point).mapped())});
    feed_gpu();
  }

 private:
  struct Entry {
    Point point;
    Candidate candidate;
  };

  struct Request {
    std::vector<Builder::Ticket> tickets;
    Clock::time_point start = Clock::now();
  };

  bool advance() {
    const auto start = Clock::now();
    const bool searching = scheduler_.advance();
    if (run_.stop.stop_requested()) fail_cancelled();
    if (seconds_since(start) > 1e-4) run_.trace.add("strategy", "choose", start);
    return searching;
  }

  void start_probes() {
    const std::vector<jit::Recipe> recipes = probes_recipes(run_.builder.pool().jobs());
    probes_.resize(recipes.size());
    for (std::size_t part = 0; part < recipes.size(); ++part)
      run_.builder.build(recipes[part], [this, part, start = Clock::now()](const SharedBinary& binary) {
        run_.trace.add("compiler", "autotune's own kernels", start);
        probes_[part] = probes_image(run_.builder, *binary);
        feed_gpu();
      });
  }

  /// The opener goes to the GPU before all others, since it may be the reference: the default configuration,
  /// or the best of an earlier run in which the default failed.
  void start_opener() {
    const auto& earlier = run_.trials.by_point();
    for (const auto& [point, trial] : earlier) {
      strategy_.claim(point);
      strategy_.tell(point, observe(trial));
    }
    Point opener = run_.space.default_point();
    if (const auto known = earlier.find(opener); known != earlier.end() && !known->second.ok())
      if (const std::vector<Point> ranking = run_.trials.ranking(); !ranking.empty())
        opener = ranking.front();
    std::size_t started = 1 + (run_.options.warming ? 0 : earlier.size() - earlier.count(opener));
    scheduler_.require(opener);
    for (const Point& point : run_.trials.unjudged()) {
      if (point == opener) continue;
      scheduler_.require(point);
      ++started;
    }
    if (const auto most = run_.options.budget.trials) scheduler_.limit(*most - std::min(*most, started));
    if (has_reference())
      run_.builder.build(
          run_.program.recipe(*run_.binding.spec().reference, run_.binding, run_.space.config(opener)),
          [this](SharedBinary binary) { prefetched_ = std::move(binary); });
  }

  void end_request(const Point& point, std::string_view prefix) {
    const Request request = requests_.extract(point).mapped();
    if (run_.trace)
      run_.trace.add("compiler",
                     fmt::format("{}{}", prefix, config_text(run_.binding.spec(), run_.space.config(point))),
                     request.start);
  }

  void on_built(const Point& point, Candidate candidate) {
    Trial trial;
    candidate.assess(run_.binding, trial);
    if (!trial.ok()) return finish(point, std::move(trial));
    scheduler_.built(point, {trial.compile_ms, fingerprint(run_.binding, candidate), trial.occupancy,
                             trial.spill_bytes > 0});
    built_.emplace(point, std::move(candidate));
  }

  /// The chosen candidates wait until the probes and the reference are built.
  void feed_gpu() {
    if (!opened_) {
      if (contains(probes_, std::string()) || chosen_.empty()) return;
      if (has_reference() && !reference_) return build_reference(chosen_.front().candidate.config);
      opened_ = true;
      on_gpu([this, opener = chosen_.front().candidate] {
        Stage stage{probes_, std::move(workload_)};
        rehearse(run_.judge.gpu(), run_.binding, opener, stage, run_.options.doubt_lengths);
        run_.judge.begin(std::move(stage), reference_);
      });
    }
    for (; !chosen_.empty(); chosen_.pop_front())
      on_gpu([this, entry = std::move(chosen_.front())] {
        run_.builder.loop().post([this, point = entry.point, trial = run_.judge.screen(entry.candidate)] {
          run_.transaction.commit();
          finish(point, trial);
        });
      });
  }

  void build_reference(const Config& config) {
    if (std::exchange(reference_asked_, true)) return;
    run_.candidates().build(run_.binding, config, {&*run_.binding.spec().reference}, [this](Candidate built) {
      reference_ = std::move(built);
      feed_gpu();
    });
  }

  void finish(const Point& point, Trial trial) {
    // Another variant would take the default's place as the judge of all.
    if (trial.accident && point == run_.space.default_point())
      fail_environment("{}: the default configuration could not be judged, for no fault of the kernel: {}",
                       run_.binding.spec().name, trial.reason);
    scheduler_.finish(point, observe(trial));
    run_.trials.record(point, std::move(trial));
    std::optional<std::size_t> total = run_.space.size();
    if (const auto& most = run_.options.budget.trials; most && !run_.options.warming)
      total = std::min(*most, total.value_or(SIZE_MAX));
    run_.options.progress({run_.trials.by_point().size(), total, scheduler_.best_ms()});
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

  /// To the search, a trial that cannot win has failed.
  [[nodiscard]] Observation observe(const Trial& trial) const {
    return {run_.binding.spec().objective.excludes(trial) ? std::nullopt : trial.time_ms, trial.compile_ms};
  }
  [[nodiscard]] bool has_reference() const { return run_.binding.spec().reference.has_value(); }

  const Run& run_;
  Strategy& strategy_;
  Scheduler scheduler_;
  Workload workload_;
  std::map<Point, Request> requests_;
  std::map<Point, Candidate> built_;  ///< They wait for the scheduler to choose them.
  std::deque<Entry> chosen_;          ///< They wait for the GPU to be opened.

  std::vector<std::string> probes_;  ///< An image is empty until it is built.
  SharedBinary prefetched_;          ///< Held so that the builder remembers it.
  std::optional<Candidate> reference_;
  bool reference_asked_ = false;
  bool opened_ = false;

  bool gpu_failed_ = false;  ///< The GPU thread's own.
  Mailbox<std::function<void()>> gpu_tasks_;
  std::jthread gpu_thread_;  // Last, so that it ends before what it uses.
};

}  // namespace

cache::Coverage search(const Run& run, Strategy& strategy, Workload workload) {
  return Pipeline(run, strategy, std::move(workload)).run();
}

}  // namespace autotune::tuner
