#include "tuner/measure/compile_pool.hpp"

#include <atomic>
#include <cmath>

#include "jit/compile/compiler.hpp"
#include "jit/compile/precompiled.hpp"
#include "jit/cuda/target.hpp"
#include "tuner/measure/capacity.hpp"

namespace autotune::tuner {
namespace {

jit::TranslatedRecipe translated(const CompileJob& job) {
  return {job.recipe, job.translator->translate(job.recipe)};
}

/// Its token stops once all of some jobs are unwanted, or once `ended` does.
class JointStop : boost::noncopyable {
 public:
  JointStop(const std::vector<CompileJob>& jobs, const std::stop_token& ended) : wanted_(jobs.size()) {
    watches_.emplace_back(ended, [this] { source_.request_stop(); });
    for (const CompileJob& job : jobs)
      watches_.emplace_back(job.unwanted.get_token(), [this] {
        if (--wanted_ == 0) source_.request_stop();
      });
  }

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::atomic<std::size_t> wanted_;
  std::list<std::stop_callback<std::function<void()>>> watches_;
};

}  // namespace

/// One thread's worker, as the place of compiling one job.
class CompilePool::Backend final : public jit::CompileBackend {
 public:
  Backend(CompileWorkers& workers, CompileWorkers::Seat& seat, const CompileJob& job, std::stop_token stop)
      : workers_(workers), seat_(seat), job_(job), stop_(std::move(stop)) {}

  [[nodiscard]] const jit::Toolkit& toolkit() const override { return workers_.toolkit(); }
  [[nodiscard]] jit::Binary compile(const jit::Recipe& /*recipe*/, const std::string& target) const override {
    return workers_.compile(seat_, job_.header, Compile{translated(job_), target}, stop_);
  }

 private:
  CompileWorkers& workers_;
  CompileWorkers::Seat& seat_;
  const CompileJob& job_;
  std::stop_token stop_;
};

/// What came of the jobs that a thread took.
struct CompilePool::Outcome {
  std::vector<Built> built;
  std::vector<CompileJob> left;
  bool refused = false;
};

CompilePool::CompilePool(const Environment& environment, const jit::Device& device,
                         const CompileOptions& options, const jit::CompileService& service, Deliver deliver,
                         const std::stop_token& stop)
    : service_(service),
      deliver_(std::move(deliver)),
      jobs_(options.jobs != 0 ? options.jobs : Capacity::current().compile_jobs()),
      batches_(options.batches),
      queue_(
          std::clamp<std::size_t>(static_cast<std::size_t>(std::ceil(Capacity::current().cores)), 1, jobs_),
          options.thrifty),
      workers_(environment, device, options.timeout, std::bind_front(&CompileQueue::note_header, &queue_),
               stop),
      target_(jit::choose_target(toolkit(), device)) {}

CompileJob CompilePool::job_like(const jit::Recipe& recipe, const std::string& target) {
  constexpr std::size_t kMostModels = 32;
  const std::string key = target + recipe.compiler + jit::Translator::key(recipe);
  if (const auto known = models_.find(key); known != models_.end()) return known->second;
  CompileJob job{.translator = std::make_shared<jit::Translator>(recipe)};
  const jit::Translation& common = job.translator->common();
  const std::string opening =
      jit::opening_key(common, jit::CompilerInput(recipe, common, toolkit(), target).options);
  const bool for_nvrtc = recipe.compiler != "nvcc";
  if (for_nvrtc && !common.opening.empty() && jit::can_precompile(toolkit()))
    job.header = cache::digest(opening);
  if (for_nvrtc && batches_ && common.footprint && !jit::is_ptx(target))
    job.family = cache::KeyBuilder("family")
                     .add("opening", opening)
                     .add("library", common.library)
                     .add("sources", recipe.sources->digest)
                     .add("kernel", recipe.kernel)
                     .finish();
  if (models_.size() == kMostModels) models_.clear();
  return models_[key] = job;
}

bool CompilePool::submit(const jit::Recipe& recipe, const cache::BinaryKey& key, std::stop_source unwanted,
                         std::size_t unfinished) {
  CompileJob job = job_like(recipe, key.target);
  job.recipe = recipe;
  job.key = key;
  job.unwanted = std::move(unwanted);
  const bool held = queue_.push(std::move(job));
  if (threads_.size() < std::min(jobs_, unfinished))
    threads_.emplace_back([this, first = workers_.new_seat()](const std::stop_token& stop) mutable {
      CompileWorkers::Seat seat = std::move(first);
      seat.ended = stop;
      for (std::vector<CompileJob> jobs; !(jobs = queue_.take(stop)).empty();) work(seat, jobs);
    });
  return held;
}

void CompilePool::abandon() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
  queue_.clear();
}

void CompilePool::work(CompileWorkers::Seat& seat, const std::vector<CompileJob>& jobs) {
  const JointStop joint(jobs, seat.ended);
  const std::stop_token stop = joint.token();
  const CompileJob& first = jobs.front();
  Outcome outcome;
  std::exception_ptr error;
  try {
    if (jobs.size() > 1)
      compile_batch(seat, jobs, stop, outcome);
    else
      outcome.built.push_back({service_.build(first.recipe, Backend(workers_, seat, first, stop), stop),
                               first.unwanted.get_token()});
  } catch (...) {
    if (!stop.stop_requested()) error = std::current_exception();
  }
  std::vector<const jit::Binary*> compiled;
  for (const Built& built : outcome.built)
    if (built.binary.compiled) compiled.push_back(&built.binary.binary);
  queue_.finish(jobs, compiled, std::move(outcome.left), outcome.refused);
  if (error || !outcome.built.empty()) deliver_(std::move(outcome.built), error);
}

void CompilePool::compile_batch(CompileWorkers::Seat& seat, const std::vector<CompileJob>& jobs,
                                const std::stop_token& stop, Outcome& outcome) {
  using Fate = jit::BatchResult::Member::Fate;
  CompileBatch request{.target = jobs.front().key.target};
  std::vector<std::pair<const CompileJob*, cache::Claim>> members;
  for (const CompileJob& job : jobs) {
    if (auto claim = service_.try_claim(job.recipe, job.key, toolkit())) {
      members.emplace_back(&job, std::move(*claim));
      request.members.push_back(translated(job));
    } else {
      outcome.left.emplace_back(job).alone = true;
    }
  }
  if (members.empty()) return;

  // One variant that takes far longer than its kin must not hold up the others until the timeout. The limit
  // is on CPU time, so that a busy machine spoils no batch.
  request.cpu_seconds = 2 + static_cast<int>(6 * queue_.expected(jobs.front(), members.size()).count());
  jit::BatchResult batch =
      workers_.compile(seat, jobs.front().header, request, stop).value_or(jit::BatchResult());
  batch.members.resize(members.size());
  outcome.refused =
      std::ranges::all_of(batch.members, [](const auto& one) { return one.fate == Fate::alone; });
  for (std::size_t i = 0; i < members.size(); ++i) {
    auto& [job, claim] = members[i];
    auto& [fate, binary, image] = batch.members[i];
    if (job->unwanted.stop_requested()) continue;
    if (fate != Fate::built) {
      outcome.left.emplace_back(*job).alone = fate == Fate::alone;
      continue;
    }
    if (binary.ok()) binary.image = batch.images.at(image);
    outcome.built.push_back({service_.keep(job->recipe, job->key, std::move(binary), std::move(claim)),
                             job->unwanted.get_token()});
  }
}

}  // namespace autotune::tuner
