#include "tuner/measure/compile_queue.hpp"

#include <algorithm>
#include <set>

namespace autotune::tuner {
namespace {

// The CPU time of a program without kernels is a constant, and a share of the time that its header took to
// precompile. Only their ratio to a variant's own time matters, and that roughly.
constexpr double kEmptyProgramMs = 20;
constexpr double kHeaderShare = 0.17;

/// From this cost of a program on, saving one is worth a wait.
constexpr double kHeavyProgramMs = 100;

/// The most jobs that a search is asked to choose before it has seen their times, unless it has more
/// compilers.
constexpr std::size_t kWidestSearch = 64;

std::size_t divide_up(std::size_t count, std::size_t parts) { return (count + parts - 1) / parts; }

bool may_join(const CompileJob& job, const std::string& family) {
  return job.family == family && !job.alone && !job.held;
}

}  // namespace

double CompileQueue::program_ms(const Family& family) const {
  const auto header = headers_.find(family.header);
  return header != headers_.end() ? header->second.program_ms : kEmptyProgramMs;
}

double CompileQueue::variant_ms(const Family& family) const {
  return std::max(family.added_ms / static_cast<double>(std::max<std::size_t>(family.built, 1)),
                  program_ms(family) / 8);
}

std::size_t CompileQueue::paying(const Family& family, std::size_t size) const {
  // A batch is assembled as a program of its own, and must save a fifth of the time.
  const auto count = static_cast<double>(size);
  const double saved = (count - 1) * program_ms(family) - kEmptyProgramMs;
  return saved >= 0.2 * count * (program_ms(family) + variant_ms(family)) ? size : 1;
}

std::size_t CompileQueue::full_batch(const Family& family) const {
  const double ratio = program_ms(family) / variant_ms(family);
  if (2 * family.batchable <= family.built || family.credit < 0) return 1;
  // From this size on, little is left to save.
  return paying(family, std::min(static_cast<std::size_t>((thrifty_ ? 12 : 6) * ratio), jit::kLargestBatch));
}

std::size_t CompileQueue::next_batch(const CompileJob& job, Clock::time_point& wake) {
  if (job.held) return 0;
  if (job.alone || job.family.empty()) return 1;
  const Family& family = families_.at(job.family);
  const bool heavy = program_ms(family) >= kHeavyProgramMs;
  if (family.built == 0 && family.failed < 3 && !family.header.empty() && family.programs > 0) {
    // The first compile shows whether batches pay. If it takes much longer than its header, they do not.
    const auto header = headers_.find(family.header);
    if (header == headers_.end()) return !thrifty_ && family.programs < lanes_ ? 1 : 0;
    const auto due =
        header->second.made + std::chrono::milliseconds(static_cast<int>(4 * program_ms(family)));
    if (!heavy || Clock::now() >= due || (!thrifty_ && family.programs < lanes_)) return 1;
    wake = std::min(wake, due);
    return 0;
  }
  const std::size_t full = full_batch(family);
  if (full == 1) return 1;
  if (family.programs >= lanes_) return 0;
  const auto count = static_cast<std::size_t>(
      std::ranges::count_if(waiting_, [&](const CompileJob& other) { return may_join(other, job.family); }));
  const std::size_t even = divide_up(count, divide_up(count, full));
  if (thrifty_ && heavy) return even;
  // Each idle compiler gets its part, and none takes so much that the others end long before it.
  return paying(family, std::min({even, divide_up(count, lanes_ - family.programs),
                                  divide_up(count + family.running, lanes_)}));
}

std::vector<CompileJob> CompileQueue::take_next(Clock::time_point& wake) {
  std::erase_if(waiting_, [](const CompileJob& job) { return job.unwanted.stop_requested(); });
  std::set<std::string_view> passed_over;
  for (auto job = waiting_.begin(); job != waiting_.end(); ++job) {
    if (!job->alone && passed_over.contains(job->family)) continue;
    const std::size_t size = next_batch(*job, wake);
    if (size == 0) {
      passed_over.insert(job->family);
      continue;
    }
    std::vector<CompileJob> taken;
    while (job != waiting_.end() && taken.size() < size) {
      if (taken.empty() || may_join(*job, taken.front().family)) {
        taken.push_back(std::move(*job));
        job = waiting_.erase(job);
      } else {
        ++job;
      }
    }
    Family& family = families_.at(taken.front().family);
    ++family.programs;
    family.running += taken.size();
    return taken;
  }
  return {};
}

void CompileQueue::announce() {
  ++changes_;
  changed_.notify_all();
}

bool CompileQueue::push(CompileJob job) {
  const Lock lock(mutex_);
  Family& family = families_[job.family];
  family.header = job.header;
  job.held = !job.family.empty() && full_batch(family) > 1;
  if (waiting_.emplace_back(std::move(job)).held) return true;
  announce();
  return false;
}

void CompileQueue::release() {
  const Lock lock(mutex_);
  for (CompileJob& job : waiting_) job.held = false;
  announce();
}

std::vector<CompileJob> CompileQueue::take(const std::stop_token& stop) {
  const Lock lock(mutex_);
  while (!stop.stop_requested()) {
    auto wake = kNever;
    if (std::vector<CompileJob> taken = take_next(wake); !taken.empty()) return taken;
    changed_.wait_until(mutex_, stop, wake,
                        [this, seen = changes_]() REQUIRES(mutex_) { return changes_ != seen; });
  }
  return {};
}

std::vector<CompileJob> CompileQueue::try_take() {
  const Lock lock(mutex_);
  auto wake = kNever;
  return take_next(wake);
}

void CompileQueue::finish(const std::vector<CompileJob>& taken,
                          const std::vector<const jit::Binary*>& compiled, std::vector<CompileJob> left,
                          bool refused) {
  const Lock lock(mutex_);
  Family& family = families_.at(taken.front().family);
  --family.programs;
  family.running -= taken.size();
  if (refused)
    --family.credit;
  else if (taken.size() > 1 && !compiled.empty())
    ++family.credit;
  for (const jit::Binary* binary : compiled) {
    ++(binary->ok() ? family.built : family.failed);
    if (binary->batchable) ++family.batchable;
    if (binary->ok())
      family.added_ms += binary->compile_ms - program_ms(family) / static_cast<double>(taken.size());
  }
  waiting_.insert(waiting_.begin(), std::move_iterator(left.begin()), std::move_iterator(left.end()));
  announce();
}

void CompileQueue::note_header(const std::string& header, double milliseconds) {
  const Lock lock(mutex_);
  headers_[header] = {kEmptyProgramMs + kHeaderShare * milliseconds, Clock::now()};
  announce();
}

Seconds CompileQueue::expected(const CompileJob& job, std::size_t count) const {
  const Lock lock(mutex_);
  const Family& family = families_.at(job.family);
  return Seconds(1e-3 * (program_ms(family) + static_cast<double>(count) * variant_ms(family)));
}

std::size_t CompileQueue::width() const {
  const Lock lock(mutex_);
  std::size_t largest = 0;
  for (const auto& [name, family] : families_)
    if (!name.empty() && full_batch(family) > 1 && program_ms(family) >= variant_ms(family))
      largest = std::max(largest, full_batch(family));
  return thrifty_ ? lanes_ * largest : std::min(lanes_ * largest, kWidestSearch);
}

void CompileQueue::clear() {
  const Lock lock(mutex_);
  waiting_.clear();
}

}  // namespace autotune::tuner
