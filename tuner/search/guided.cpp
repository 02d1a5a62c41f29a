#include "tuner/search/guided.hpp"

#include <algorithm>
#include <cmath>

namespace autotune::tuner {
namespace {

// The constants of the search were fitted to recorded spaces, as docs/performance.md describes.

/// Cheap points are preferred by more than their cost, since their results also come sooner.
constexpr double kCostPower = 1.4;

/// A compile goes on beside the trials of other points, so it counts for less than time on the GPU. Otherwise
/// the costly compiles of a long kernel start so late that the search ends before them.
constexpr double kCompileWeight = 0.25;

/// After so many trials without a gain, the search has stalled.
constexpr std::size_t kStall = 6;

/// A compile is killed where its merit is less than this share of the best fresh point's.
constexpr double kHopelessShare = 0.07;

}  // namespace

GuidedStrategy::GuidedStrategy(const Space& space, const StrategyOptions& options)
    : space_(space),
      width_(options.width),
      budgeted_(options.budgeted),
      most_trials_(options.trials),
      random_(options.seed),
      random_order_(space, options.seed + 1),
      prospects_(space, options),
      stopping_(space, options) {}

void GuidedStrategy::claim(const Point& point) {
  prospects_.take(point);
  random_order_.claim(point);
}

void GuidedStrategy::tell(const Point& point, const Observation& observation) {
  stopping_.tell(point, observation, prospects_.tell(point, observation));
}

void GuidedStrategy::review() {
  rated_ = prospects_.rate(random_);
  converged_ = rated_ && !budgeted_ && stopping_.is_over(prospects_);
  fresh_merit_ = 0;
  for (const auto& [point, prospect] : prospects_.all())
    if (prospect.stage == Prospect::Stage::fresh && rated_)
      fresh_merit_ = std::max(fresh_merit_, merit(prospect));
}

/// Choices take turns between exploring and refining. The last trials of a budget are too late to explore.
double GuidedStrategy::optimism(std::size_t turn) const {
  constexpr std::size_t kLastTrials = 5;
  if (most_trials_ && turn + kLastTrials >= *most_trials_) return 1;
  if (width_ == 1) return turn % 2 == 0 ? 3.7 : 2.5;
  return turn % 2 == 0 ? 4 : 2.4;
}

/// The gain for the time that the point still needs.
double GuidedStrategy::merit(const Prospect& prospect) const {
  const double bold = optimism(prospects_.taken().size());
  const double gain = prospect.stage == Prospect::Stage::fresh ? prospects_.further_gain(prospect, bold)
                                                               : prospects_.gain(prospect, bold);
  const double ms =
      prospect.run_ms + kCompileWeight * prospect.compile_ms_left() / static_cast<double>(width_);
  return most_trials_ ? gain : gain / std::pow(ms, kCostPower);
}

/// Once the search has stalled, the points that keep it from ending go first.
int GuidedStrategy::urgency(const Point& point, const Prospect& prospect) const {
  if (most_trials_ || stopping_.stalled() < kStall) return 0;
  if (stopping_.is_unseen(prospects_, point)) return 2;
  return !budgeted_ && stopping_.is_worth_its_time(prospects_, prospect) ? 1 : 0;
}

/// Before there is a model, this chooses among the priors' best points, or else among random ones. It prefers
/// one that is unlike those already taken, suits hardware and is cheap.
std::optional<Point> GuidedStrategy::choose_opening() {
  const Features& features = prospects_.features();
  const std::set<Point>& taken = prospects_.taken();
  std::vector<Point> choices;
  if (taken.size() < 3 || taken.size() % 2 == 1)
    for (const Point& point : features.priors_best())
      if (!taken.contains(point) && choices.size() < (taken.empty() ? 1U : 30U)) choices.push_back(point);
  for (int draws = choices.empty() ? 16 : 0; draws > 0; --draws)
    if (auto point = space_.sample(random_);
        point && !taken.contains(*point) && features.launch_of(*point).fits)
      choices.push_back(std::move(*point));
  if (choices.empty()) return random_order_.ask();
  const auto drawbacks = [&](const Point& point) {
    std::size_t shared = 0;
    for (const Point& other : taken)
      for (std::size_t d = 0; d < point.size(); ++d) shared += point[d] == other[d] ? 1 : 0;
    return static_cast<double>(shared) / static_cast<double>(taken.size() + 1) +
           0.88 * features.oddness(point) +
           (most_trials_ ? 0 : 0.27 * std::log(prospects_.costs().predict(point)));
  };
  return std::ranges::min(choices, {}, drawbacks);
}

std::optional<Point> GuidedStrategy::choose_by_merit() {
  // Every other choice goes by merit alone.
  const int most_urgency = prospects_.taken().size() % 2 == 0 ? 2 : 0;
  const Point* chosen = nullptr;
  std::pair<int, double> highest;
  for (const auto& [point, prospect] : prospects_.all()) {
    if (prospect.stage != Prospect::Stage::fresh) continue;
    const std::pair rank(std::min(most_urgency, urgency(point, prospect)), merit(prospect));
    if (chosen != nullptr && rank <= highest) continue;
    chosen = &point;
    highest = rank;
  }
  return chosen != nullptr ? *chosen : random_order_.ask();
}

/// Whether the GPU has enough to choose from, so that more compiles would be wasted or chosen too early.
bool GuidedStrategy::is_supplied() const {
  constexpr std::size_t kBacklog = 16, kFewestCompiles = 4;
  constexpr int kEnoughWaiting = 12;
  constexpr double kCompilesATrial = 6;
  if (!rated_ || most_trials_) return prospects_.count(Prospect::Stage::waiting) >= kBacklog;
  const auto better = std::ranges::count_if(prospects_.all(), [&](const auto& entry) {
    return entry.second.stage == Prospect::Stage::waiting && merit(entry.second) >= fresh_merit_;
  });
  const auto& [best, observation] = prospects_.trials()[0];
  const std::size_t compiling = prospects_.count(Prospect::Stage::compiling);
  const double timed_in_a_compile = prospects_.costs().predict(best) / *observation.time;
  return better >= kEnoughWaiting || (compiling >= kFewestCompiles && !prospects_.costs().knows_nothing() &&
                                      static_cast<double>(compiling) > kCompilesATrial * timed_in_a_compile);
}

std::optional<Point> GuidedStrategy::ask() {
  constexpr std::size_t kMostFailures = 200;  // After so many, the parameters are not the cause.
  review();
  if (converged_ || is_supplied() || (!rated_ && !budgeted_ && prospects_.trials().size() >= kMostFailures))
    return std::nullopt;
  std::optional<Point> point = rated_ ? choose_by_merit() : choose_opening();
  if (point) claim(*point);
  return point;
}

std::optional<std::size_t> GuidedStrategy::pick(const std::vector<Point>& waiting) {
  review();
  if (converged_) return std::nullopt;
  const auto rank = [&](const Point& point) {
    const Prospect& prospect = prospects_.at(point);
    return std::tuple(
        prospects_.is_twin(prospect), urgency(point, prospect),
        prospects_.further_gain(prospect, optimism(prospects_.trials().size())) / prospect.run_ms);
  };
  const auto chosen = rated_ ? std::ranges::max_element(waiting, {}, rank) : waiting.begin();
  prospects_.at(*chosen).stage = Prospect::Stage::timing;
  return static_cast<std::size_t>(chosen - waiting.begin());
}

bool GuidedStrategy::give_up(const Point& point, double ms) {
  // A kill costs a new worker, so a compile that is this near its end is left alone.
  constexpr double kRestartMs = 200;
  Prospect& prospect = prospects_.at(point);
  prospect.compiled_for = ms;
  if (!rated_ || most_trials_ || killed_.contains(point) || urgency(point, prospect) > 0 ||
      prospect.compile_ms_left() < kRestartMs || merit(prospect) >= kHopelessShare * fresh_merit_)
    return false;
  killed_.insert(point);
  stopping_.visit(point);
  prospects_.withdraw(point);
  return true;
}

}  // namespace autotune::tuner
