#include "tuner/search/guided.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace autotune::tuner {
namespace {

/// The model takes over after this many trials.
constexpr std::size_t kOpening = 4;

/// Times have rare, sharp optima that a Gaussian process underrates, so its uncertainty is widened by this
/// factor. That is not needed while many points are pending, since points that are chosen from one state of
/// the model already reach beyond its first choice.
constexpr double kOptimism = 2;
constexpr std::size_t kManyPending = 5;

// A search that has spent less than these on compiling and on running is too cheap to cut short. The compile
// time comes to under 3 s on 16 cores.
constexpr double kCheapCompileMs = 40'000;
constexpr double kCheapRunMs = 2'000;

/// The mean of max(x, 0), where x is normal with the mean `lead`.
double expected_excess(double lead, double deviation) {
  const double z = lead / deviation;
  return lead * 0.5 * std::erfc(-z / std::numbers::sqrt2) +
         deviation * std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

}  // namespace

GuidedStrategy::GuidedStrategy(const Space& space, const StrategyOptions& options)
    : space_(space),
      budgeted_(options.budgeted),
      random_(options.seed),
      random_order_(space, options.seed + 1),
      features_(space, options.priors),
      speed_model_(features_, !features_.priors_best().empty()),
      time_model_(features_) {}

void GuidedStrategy::claim(const Point& point) {
  if (taken_.insert(point).second) pending_.insert(point);
  random_order_.claim(point);
}

void GuidedStrategy::tell(const Point& point, const Observation& observation) {
  if (pending_.erase(point) == 0)
    std::erase_if(trials_, [&](const auto& entry) { return entry.first == point; });
  const auto time_of = [](const Observation& seen) { return seen.time.value_or(HUGE_VAL); };
  compile_ms_ += observation.cost;
  run_ms_ += observation.time.value_or(0);
  if (trials_.empty() || time_of(observation) < 0.99 * time_of(trials_[0].second)) {
    improved_at_ = trials_.size();
    converged_ = false;
  }
  const auto place = std::ranges::partition_point(
      trials_, [&](const auto& entry) { return time_of(entry.second) <= time_of(observation); });
  trials_.emplace(place, point, observation);
}

std::optional<Point> GuidedStrategy::ask() {
  std::optional<Point> point = choose();
  if (point) claim(*point);
  return point;
}

/// Before there is a model, this chooses among the priors' best points, or else among random ones. It takes
/// the one that is least like those already taken.
std::optional<Point> GuidedStrategy::choose_opening() {
  const auto& priors_best = features_.priors_best();
  std::vector<Point> choices;
  const bool follow = taken_.size() < 3 || taken_.size() % 2 == 1;
  for (std::size_t i = 0; follow && i < priors_best.size() && choices.size() < (taken_.empty() ? 1U : 30U);
       ++i)
    if (!taken_.contains(priors_best[i])) choices.push_back(priors_best[i]);
  if (choices.empty())
    for (int i = 0; i < 8; ++i)
      if (auto point = space_.sample(random_); point && !taken_.contains(*point))
        choices.push_back(std::move(*point));
  if (choices.empty()) return random_order_.ask();
  const auto likeness = [&](const Point& point) {
    std::size_t sum = 0;
    for (const Point& other : taken_)
      for (std::size_t d = 0; d < point.size(); ++d) sum += point[d] == other[d] ? 1 : 0;
    return static_cast<double>(sum) / static_cast<double>(taken_.size() + 1) +
           features_.count_non_powers(point);
  };
  return std::ranges::min(choices, {}, likeness);
}

void GuidedStrategy::refit() {
  if (std::exchange(fitted_, trials_.size()) == trials_.size()) return;
  // The targets are speeds relative to the best. The slowest quarter all count as equally slow, so that the
  // model spends its effort on the fast points, and failures count as slower still. That would bend a prior's
  // trend, so with a prior the speeds stay as they are and failures count as the slowest of them.
  const bool with_prior = !features_.priors_best().empty();
  const double best = *trials_[0].second.time;
  const std::size_t timed = count_timed(trials_);
  const double slow = *trials_[(timed - 1) * (with_prior ? 4 : 3) / 4].second.time * (timed < 5 ? 2 : 1);
  std::vector<Point> points;
  std::vector<double> targets;
  for (const auto& [point, observation] : training_set(trials_, trials_.size())) {
    points.push_back(point);
    targets.push_back(observation.time ? best / std::min(*observation.time, slow)
                                       : (with_prior ? 1 : 0.7) * best / slow);
  }
  speed_model_.fit(points, targets, trials_.size() < 50 ? 2 : 1);
}

/// Rates those of `points` that are not taken, and puts the greatest gain first.
std::vector<GuidedStrategy::RatedPoint> GuidedStrategy::rate(const std::vector<Point>& points) const {
  std::set<Point> fresh;
  for (const Point& point : points)
    if (!taken_.contains(point)) fresh.insert(point);
  if (fresh.empty()) return {};
  const std::vector<GaussianProcess::Prediction> predictions =
      speed_model_.predict({fresh.begin(), fresh.end()});
  std::vector<RatedPoint> rated;
  for (const Point& point : fresh) {
    const GaussianProcess::Prediction& prediction = predictions[rated.size()];
    rated.push_back({expected_excess(prediction.mean - 1, (pending_.size() < kManyPending ? kOptimism : 1) *
                                                              prediction.deviation) *
                         std::pow(0.85, features_.count_non_powers(point)),
                     point});
  }
  std::ranges::stable_sort(rated, std::greater(), &RatedPoint::gain);
  return rated;
}

/// Adds the valid points that differ from `centre` in one dimension. A long dimension gives only its near
/// values and a few far ones.
void GuidedStrategy::add_neighbours(const Point& centre, std::vector<Point>& points) {
  constexpr std::size_t kReach = 16;
  for (std::size_t d = 0; d < centre.size(); ++d) {
    const std::size_t count = space_.dimensions()[d].values.size();
    Point point = centre;
    for (std::size_t i = 0; i < std::min(count, 2 * kReach); ++i) {
      const std::size_t near = (centre[d] + count + i - kReach / 2) % count;
      point[d] = static_cast<std::uint32_t>(count <= 2 * kReach ? i
                                            : i <= kReach       ? near
                                                                : draw(random_, count));
      if (point[d] != centre[d] && !taken_.contains(point) && space_.contains(point)) points.push_back(point);
    }
  }
}

/// Adds points that differ from `centre` in several dimensions at once, as constraints often demand.
void GuidedStrategy::add_mutants(const Point& centre, std::size_t count, std::vector<Point>& points) {
  std::vector<std::size_t> free;
  for (std::size_t d = 0; d < centre.size(); ++d)
    if (space_.dimensions()[d].values.size() > 1) free.push_back(d);
  for (std::size_t tries = 4 * count; tries > 0 && count > 0; --tries) {
    Point point = centre;
    for (std::uint64_t changes = 2 + draw(random_, 3); changes > 0; --changes) {
      const std::size_t d = free[draw(random_, free.size())];
      point[d] = static_cast<std::uint32_t>(draw(random_, space_.dimensions()[d].values.size()));
    }
    if (taken_.contains(point) || !space_.contains(point)) continue;
    points.push_back(std::move(point));
    --count;
  }
}

/// Rates a few hundred points, whatever the size of the space: some around the fastest, some at random, and
/// the neighbours of the one that is rated highest.
std::vector<GuidedStrategy::RatedPoint> GuidedStrategy::shortlist() {
  std::vector<Point> points = runners_up_;
  add_neighbours(trials_[0].first, points);
  add_mutants(trials_[0].first, 40, points);
  const Point& runner_up = trials_[draw(random_, std::min<std::size_t>(trials_.size(), 8))].first;
  add_neighbours(runner_up, points);
  add_mutants(runner_up, 20, points);
  for (int i = 0; i < 80; ++i)
    if (auto point = space_.sample(random_)) points.push_back(std::move(*point));
  points.insert(points.end(), features_.priors_best().begin(), features_.priors_best().end());
  std::vector<RatedPoint> rated = rate(points);
  for (int climb = 0; climb < 2 && !rated.empty(); ++climb) {
    points.clear();
    add_neighbours(rated[0].point, points);
    const std::vector<RatedPoint> near = rate(points);
    if (near.empty() || near[0].gain <= rated[0].gain) break;
    rated.insert(rated.begin(), near[0]);
  }
  runners_up_.clear();
  for (std::size_t i = 1; i < std::min<std::size_t>(rated.size(), 30); ++i)
    runners_up_.push_back(rated[i].point);
  return rated;
}

/// Chooses a point that is one step from several of the fastest, with little regard to the model.
std::optional<Point> GuidedStrategy::choose_near_fastest() {
  std::map<Point, double> votes;
  for (std::size_t rank = 0; rank < std::min<std::size_t>(trials_.size(), 10) && trials_[rank].second.time;
       ++rank) {
    const auto& [centre, observation] = trials_[rank];
    std::vector<Point> near;
    add_neighbours(centre, near);
    const double weight = std::pow(*trials_[0].second.time / *observation.time, 3);
    for (const Point& point : near) votes[point] += (features_.steps(point, centre) == 1 ? 1 : 0.2) * weight;
  }
  std::vector<Point> points = mapped(votes, [](const auto& vote) { return vote.first; });
  const std::vector<RatedPoint> rated = rate(points);
  const auto merit = [&](const RatedPoint& one) {
    return votes[one.point] * std::pow(one.gain + 1e-12, 0.1);
  };
  return rated.empty() ? std::nullopt : std::optional(std::ranges::max(rated, {}, merit).point);
}

/// Chooses the first of `nearby` and `rated` that could still win. Every third time it chooses the one that
/// the TimeModel likes best.
std::optional<Point> GuidedStrategy::choose_contender(std::optional<Point> nearby,
                                                      const std::vector<RatedPoint>& rated) {
  std::vector<Point> points;
  if (nearby) points.push_back(std::move(*nearby));
  for (const RatedPoint& one : rated) points.push_back(one.point);
  const std::vector<TimeModel::Contender> contenders = time_model_.contenders(trials_, points);
  if (contenders.empty()) {
    // Soon after a gain, the pending points may still change what the model expects.
    converged_ = trials_.size() - improved_at_ >= 8 && !rival_is_pending();
    return std::nullopt;
  }
  return taken_.size() % 3 == 0 ? std::ranges::max(contenders, {}, &TimeModel::Contender::lead).point
                                : contenders[0].point;
}

/// Whether a pending point lies one step from the best, and looks about as fast.
bool GuidedStrategy::rival_is_pending() {
  std::vector<Point> beside;
  for (const Point& point : pending_)
    if (features_.steps(point, trials_[0].first) == 1) beside.push_back(point);
  return std::ranges::any_of(time_model_.contenders(trials_, beside),
                             [](const auto& contender) { return contender.lead > -0.5; });
}

bool GuidedStrategy::has_stalled(double best_gain) const {
  const auto since = static_cast<double>(trials_.size() - improved_at_);
  const double patience =
      std::min(64.0, std::sqrt(static_cast<double>(space_.size().value_or(UINT64_MAX))) / 2);
  // A long stall counts even if the model still expects a gain, as it always does in a huge or rough space.
  return trials_.size() >= 30 && since >= (best_gain < 0.02 ? 1 : 5) * patience &&
         (since >= 90 || compile_ms_ >= kCheapCompileMs || run_ms_ >= kCheapRunMs);
}

std::optional<Point> GuidedStrategy::choose() {
  if (converged_) return std::nullopt;
  if (trials_.size() < kOpening || !trials_[0].second.time) {
    constexpr std::size_t kMaxFailures = 200;  // After so many, the parameters are not the cause.
    return budgeted_ || trials_.size() < kMaxFailures ? choose_opening() : std::nullopt;
  }
  refit();
  const std::vector<RatedPoint> rated = shortlist();
  if (rated.empty()) return random_order_.ask();

  if (!budgeted_ && has_stalled(rated[0].gain)) {
    std::vector<Point> neighbours;
    add_neighbours(trials_[0].first, neighbours);
    if (const std::vector<RatedPoint> local = rate(neighbours); !local.empty() && local[0].gain > 0.002)
      return local[0].point;
    converged_ = !rival_is_pending();
    return std::nullopt;
  }
  // The model is smooth and times are not. So while it finds no gain, every other trial stays near the
  // fastest points.
  std::optional<Point> nearby =
      trials_.size() - improved_at_ >= 3 && taken_.size() % 2 == 0 ? choose_near_fastest() : std::nullopt;
  return budgeted_ ? nearby.value_or(rated[0].point) : choose_contender(std::move(nearby), rated);
}

}  // namespace autotune::tuner
