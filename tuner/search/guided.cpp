#include "tuner/search/guided.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace autotune::tuner {
namespace {

/// Points that are told before the model takes over.
constexpr std::size_t kOpening = 4;

/// Times have rare, sharp optima that a Gaussian underrates, so its uncertainty is widened. With many points
/// out that is not needed: those that are chosen from one state of the model already reach past its
/// favourite.
constexpr double kOptimism = 2;
constexpr std::size_t kManyOut = 5;

// A search is too cheap to cut short until it has taken this long to compile, which is under 3 s on 16 cores,
// or to run.
constexpr double kCheapCompileMs = 40'000;
constexpr double kCheapRunMs = 2'000;

double expected_excess(double lead, double deviation) {
  const double z = lead / deviation;
  return lead * 0.5 * std::erfc(-z / std::numbers::sqrt2) +
         deviation * std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

}  // namespace

Guided::Guided(const Space& space, const StrategyOptions& options)
    : space_(space),
      budgeted_(options.budgeted),
      random_(options.seed),
      scatter_(space, options.seed + 1),
      features_(space, options.priors),
      model_(features_.columns(), !features_.favourites().empty()),
      outlook_(features_) {}

void Guided::claim(const Point& point) {
  if (taken_.insert(point).second) out_.insert(point);
  scatter_.claim(point);
}

void Guided::tell(const Point& point, const Observation& observation) {
  if (out_.erase(point) == 0) std::erase_if(told_, [&](const auto& entry) { return entry.first == point; });
  const auto time_of = [](const Observation& seen) { return seen.time.value_or(HUGE_VAL); };
  compile_ms_ += observation.cost;
  run_ms_ += observation.time.value_or(0);
  if (told_.empty() || time_of(observation) < 0.99 * time_of(told_[0].second)) {
    improved_at_ = told_.size();
    converged_ = false;
  }
  const auto place = std::partition_point(told_.begin(), told_.end(), [&](const auto& entry) {
    return time_of(entry.second) <= time_of(observation);
  });
  told_.emplace(place, point, observation);
}

std::optional<Point> Guided::ask() {
  std::optional<Point> point = choose();
  if (point) claim(*point);
  return point;
}

/// Before there is a model: the priors' favourites, spread out, or else the least like what was taken.
std::optional<Point> Guided::opening() {
  const auto& favourites = features_.favourites();
  std::vector<Point> choices;
  const bool follow = taken_.size() < 3 || taken_.size() % 2 == 1;
  for (std::size_t i = 0; follow && i < favourites.size() && choices.size() < (taken_.empty() ? 1U : 30U);
       ++i)
    if (!taken_.contains(favourites[i])) choices.push_back(favourites[i]);
  if (choices.empty())
    for (int i = 0; i < 8; ++i)
      if (auto point = space_.sample(random_); point && !taken_.contains(*point))
        choices.push_back(std::move(*point));
  if (choices.empty()) return scatter_.ask();
  const auto likeness = [&](const Point& point) {
    std::size_t sum = 0;
    for (const Point& other : taken_)
      for (std::size_t d = 0; d < point.size(); ++d) sum += point[d] == other[d] ? 1 : 0;
    return static_cast<double>(sum) / static_cast<double>(taken_.size() + 1) + features_.oddness(point);
  };
  return *std::min_element(choices.begin(), choices.end(),
                           [&](const Point& a, const Point& b) { return likeness(a) < likeness(b); });
}

void Guided::refit() {
  if (std::exchange(fitted_, told_.size()) == told_.size()) return;
  // Speeds relative to the best. The slowest quarter all count as equally slow, which leaves the model's
  // effort to the fast ones, and failures as slower still. Beside a prior, whose trend this would bend,
  // speeds stay as they are, and failures count as the slowest of them.
  const bool with_prior = !features_.favourites().empty();
  const double best = *told_[0].second.time;
  const std::size_t right = count_timed(told_);
  const double slow = *told_[(right - 1) * (with_prior ? 4 : 3) / 4].second.time * (right < 5 ? 2 : 1);
  Model::Rows rows;
  std::vector<double> targets;
  for (const auto* entry : modelled(told_, told_.size())) {
    const auto& [point, observation] = *entry;
    rows.push_back(features_.of(point));
    targets.push_back(observation.time ? best / std::min(*observation.time, slow)
                                       : (with_prior ? 1 : 0.7) * best / slow);
  }
  model_.fit(rows, targets, told_.size() < 50 ? 2 : 1);
}

std::vector<Guided::Rated> Guided::rate(const std::vector<Point>& points) const {
  std::set<Point> fresh;
  for (const Point& point : points)
    if (!taken_.contains(point)) fresh.insert(point);
  if (fresh.empty()) return {};
  Model::Rows rows;
  for (const Point& point : fresh) rows.push_back(features_.of(point));
  const std::vector<Model::Belief> beliefs = model_.predict(rows);
  std::vector<Rated> rated;
  for (const Point& point : fresh) {
    const Model::Belief& belief = beliefs[rated.size()];
    rated.push_back(
        {expected_excess(belief.mean - 1, (out_.size() < kManyOut ? kOptimism : 1) * belief.deviation) *
             std::pow(0.85, features_.oddness(point)),
         point});
  }
  std::stable_sort(rated.begin(), rated.end(),
                   [](const Rated& a, const Rated& b) { return a.gain > b.gain; });
  return rated;
}

/// The valid points that differ from `centre` in one dimension; of a long dimension, the near ones and a few
/// far.
void Guided::add_neighbours(const Point& centre, std::vector<Point>& points) {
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

/// Changes in several dimensions at once, which constraints often demand.
void Guided::add_mutants(const Point& centre, std::size_t count, std::vector<Point>& points) {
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

/// The model rates a few hundred points whatever the size of the space: around the best, at random, and
/// uphill.
std::vector<Guided::Rated> Guided::shortlist() {
  std::vector<Point> points = promising_;
  add_neighbours(told_[0].first, points);
  add_mutants(told_[0].first, 40, points);
  const Point& runner_up = told_[draw(random_, std::min<std::size_t>(told_.size(), 8))].first;
  add_neighbours(runner_up, points);
  add_mutants(runner_up, 20, points);
  for (int i = 0; i < 80; ++i)
    if (auto point = space_.sample(random_)) points.push_back(std::move(*point));
  points.insert(points.end(), features_.favourites().begin(), features_.favourites().end());
  std::vector<Rated> rated = rate(points);
  for (int climb = 0; climb < 2 && !rated.empty(); ++climb) {
    points.clear();
    add_neighbours(rated[0].point, points);
    const std::vector<Rated> near = rate(points);
    if (near.empty() || near[0].gain <= rated[0].gain) break;
    rated.insert(rated.begin(), near[0]);
  }
  promising_.clear();
  for (std::size_t i = 1; i < std::min<std::size_t>(rated.size(), 30); ++i)
    promising_.push_back(rated[i].point);
  return rated;
}

/// A point that is one step from several of the fastest, whatever the model makes of it.
std::optional<Point> Guided::step_aside() {
  std::map<Point, double> votes;
  for (std::size_t rank = 0; rank < std::min<std::size_t>(told_.size(), 10) && told_[rank].second.time;
       ++rank) {
    const auto& [centre, observation] = told_[rank];
    std::vector<Point> near;
    add_neighbours(centre, near);
    const double weight = std::pow(*told_[0].second.time / *observation.time, 3);
    for (const Point& point : near) votes[point] += (features_.steps(point, centre) == 1 ? 1 : 0.2) * weight;
  }
  std::vector<Point> points;
  points.reserve(votes.size());
  for (const auto& vote : votes) points.push_back(vote.first);
  const std::vector<Rated> rated = rate(points);
  const auto merit = [&](const Rated& one) { return votes[one.point] * std::pow(one.gain + 1e-12, 0.1); };
  const auto best = std::max_element(rated.begin(), rated.end(),
                                     [&](const Rated& a, const Rated& b) { return merit(a) < merit(b); });
  return best != rated.end() ? std::optional(best->point) : std::nullopt;
}

/// The first of `aside` and `rated` that is not hopeless; every third time, the second opinion's favourite.
std::optional<Point> Guided::choose_contender(std::optional<Point> aside, const std::vector<Rated>& rated) {
  std::vector<Point> points;
  if (aside) points.push_back(std::move(*aside));
  for (const Rated& one : rated) points.push_back(one.point);
  const std::vector<Outlook::Contender> contenders = outlook_.contenders(told_, std::move(points));
  if (contenders.empty()) {
    // Soon after a gain, what is still out may yet change the picture.
    converged_ = told_.size() - improved_at_ >= 8 && !rival_is_out();
    return std::nullopt;
  }
  const auto by_lead = [](const auto& a, const auto& b) { return a.lead < b.lead; };
  return taken_.size() % 3 == 0 ? std::max_element(contenders.begin(), contenders.end(), by_lead)->point
                                : contenders[0].point;
}

/// Whether a point that is out lies one step from the best, and looks about as fast.
bool Guided::rival_is_out() {
  std::vector<Point> beside;
  for (const Point& point : out_)
    if (features_.steps(point, told_[0].first) == 1) beside.push_back(point);
  const std::vector<Outlook::Contender> contenders = outlook_.contenders(told_, std::move(beside));
  return std::any_of(contenders.begin(), contenders.end(),
                     [](const Outlook::Contender& contender) { return contender.lead > -0.5; });
}

bool Guided::has_stalled(double hope) const {
  const auto since = static_cast<double>(told_.size() - improved_at_);
  const double patience =
      std::min(64.0, std::sqrt(static_cast<double>(space_.size().value_or(UINT64_MAX))) / 2);
  // A long stall counts even if the model still hopes, as it always does in a huge or rough space.
  return told_.size() >= 30 && since >= (hope < 0.02 ? 1 : 5) * patience &&
         (since >= 90 || compile_ms_ >= kCheapCompileMs || run_ms_ >= kCheapRunMs);
}

std::optional<Point> Guided::choose() {
  if (converged_) return std::nullopt;
  if (told_.size() < kOpening || !told_[0].second.time) {
    constexpr std::size_t kMaxFailures = 200;  // Then the fault is not in the parameters.
    return budgeted_ || told_.size() < kMaxFailures ? opening() : std::nullopt;
  }
  refit();
  const std::vector<Rated> rated = shortlist();
  if (rated.empty()) return scatter_.ask();

  if (!budgeted_ && has_stalled(rated[0].gain)) {
    std::vector<Point> neighbours;
    add_neighbours(told_[0].first, neighbours);
    if (const std::vector<Rated> local = rate(neighbours); !local.empty() && local[0].gain > 0.002)
      return local[0].point;
    converged_ = !rival_is_out();
    return std::nullopt;
  }
  // A model is smooth and times are not, so while it finds nothing, every other trial stays near the best.
  std::optional<Point> aside =
      told_.size() - improved_at_ >= 3 && taken_.size() % 2 == 0 ? step_aside() : std::nullopt;
  return budgeted_ ? aside.value_or(rated[0].point) : choose_contender(std::move(aside), rated);
}

}  // namespace autotune::tuner
