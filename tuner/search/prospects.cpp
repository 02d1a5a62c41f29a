#include "tuner/search/prospects.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

namespace autotune::tuner {
namespace {

using Stage = Prospect::Stage;

/// The factor on the gain of a point that is expected to compile to code that has been seen.
constexpr double kLikelyTwin = 0.02;

/// What a trial takes beside its launch: loading the variant, and resetting and checking its outputs.
constexpr double kLaunchOverheadMs = 1.5;

}  // namespace

double Prospect::compile_ms_left() const {
  return stage >= Stage::waiting ? 0 : std::max(compile_ms - compiled_for, 0.15 * compiled_for);
}

Prospects::Prospects(const Space& space, const StrategyOptions& options)
    : space_(space),
      roughness_(options.trials ? 1.1 : 1.5),
      beside_best_(options.trials ? 1.5 : 2.4),
      features_(space, options),
      speeds_(features_, !features_.priors_best().empty()),
      costs_(space),
      twins_(space) {}

void Prospects::take(const Point& point) {
  taken_.insert(point);
  const auto [entry, unrated] = prospects_.try_emplace(point);
  entry->second.stage = Stage::compiling;
  if (unrated) forecast_.reset();
  if (forecast_) forecast_->await(entry->second.index);
}

void Prospects::note(const Point& point, const Build& build) {
  Prospect& prospect = prospects_.at(point);
  prospect.stage = Stage::waiting;
  prospect.build = build;
  twins_.add(point, build.code);
  costs_.add(point, build.cost);
}

bool Prospects::tell(const Point& point, const Observation& observation) {
  const auto node = prospects_.extract(point);
  const Prospect prospect = node ? node.mapped() : Prospect();
  if (prospect.stage < Stage::waiting) costs_.add(point, observation.cost);
  if (prospect.run_ms > 0 && observation.time && trials_[0].second.time) {
    constexpr double kWorst = 0.3, kMemory = 16;
    const double surprise = *trials_[0].second.time / *observation.time - prospect.speed;
    handicaps_.learn(prospect.build, best_build_, surprise);
    squared_surprise_ += (std::pow(std::clamp(surprise, -kWorst, kWorst), 2) - squared_surprise_) / kMemory;
  }

  std::erase_if(trials_, [&](const auto& entry) { return entry.first == point; });
  const auto place = std::ranges::partition_point(trials_, [&](const auto& entry) {
    return entry.second.time.value_or(HUGE_VAL) <= observation.time.value_or(HUGE_VAL);
  });
  if (place == trials_.begin()) best_build_ = prospect.build;
  trials_.emplace(place, point, observation);
  forecast_.reset();
  return prospect.build.code.empty() || told_codes_.insert(prospect.build.code).second;
}

void Prospects::withdraw(const Point& point) {
  const Prospect prospect = prospects_.extract(point).mapped();
  if (prospect.compiled_for > prospect.compile_ms)
    costs_.add(point, prospect.compiled_for + prospect.compile_ms_left());
  taken_.erase(point);
}

std::size_t Prospects::count(Stage stage) const {
  return static_cast<std::size_t>(
      std::ranges::count_if(prospects_, [&](const auto& entry) { return entry.second.stage == stage; }));
}

/// Keeps the fresh points that were rated highest, adds the neighbours of the first few, and draws new ones.
void Prospects::renew_fresh(Random& random) {
  constexpr std::size_t kKept = 40, kClimbs = 2;
  std::vector<std::pair<double, Point>> earlier;
  for (const auto& [point, prospect] : prospects_)
    if (prospect.stage == Stage::fresh) earlier.emplace_back(gain(prospect, 2), point);
  std::ranges::sort(earlier, std::greater());
  std::erase_if(prospects_, [](const auto& entry) { return entry.second.stage == Stage::fresh; });

  std::set<Point> fresh = candidates(space_, trials_, random);
  if (std::exchange(surrounded_, trials_[0].first) != trials_[0].first)
    surroundings_ = surroundings(space_, surrounded_, random);
  fresh.insert(surroundings_.begin(), surroundings_.end());
  fresh.insert(features_.priors_best().begin(), features_.priors_best().end());
  for (std::size_t i = 0; i < std::min(earlier.size(), kKept); ++i) {
    if (i < kClimbs) add_neighbours(space_, earlier[i].second, random, fresh);
    fresh.insert(earlier[i].second);
  }
  for (const Point& point : fresh)
    if (!taken_.contains(point) && features_.launch_of(point).fits) prospects_.try_emplace(point);
}

bool Prospects::rate(Random& random) {
  constexpr std::size_t kFewestTrials = 4;
  if (trials_.size() < kFewestTrials || !trials_[0].second.time) return false;
  if (forecast_) return true;
  renew_fresh(random);
  if (std::exchange(fitted_, trials_.size()) != trials_.size())
    fit_speeds(speeds_, trials_, !features_.priors_best().empty());
  forecast_.emplace(speeds_, mapped(prospects_, [](const auto& entry) { return entry.first; }));

  // What hardware favours is a guess, which gives way to the trials.
  constexpr double kFirstBias = 2.5, kTrialsToHalve = 81;
  const double bias = kFirstBias / (1 + static_cast<double>(trials_.size()) / kTrialsToHalve);
  const auto& [best, observation] = trials_[0];
  constexpr std::size_t kLeaders = 4;
  const auto leaders = std::span(trials_).first(std::min(kLeaders, trials_.size()));
  std::size_t index = 0;
  for (auto& [point, prospect] : prospects_) {
    prospect.index = index++;
    prospect.speed = forecast_->mean(prospect.index);
    prospect.deviation = forecast_->deviation(prospect.index);
    prospect.compile_ms = costs_.knows_nothing() ? 0 : costs_.predict(point);
    prospect.run_ms =
        kLaunchOverheadMs + *observation.time / std::clamp(prospect.speed - prospect.deviation, 0.1, 1.0);
    prospect.favour =
        std::exp(-bias * features_.oddness(point)) * (features_.steps(point, best) == 1 ? beside_best_ : 1);
    prospect.beside_leader = std::ranges::any_of(leaders, [&, &point = point](const auto& leader) {
      return features_.steps(point, leader.first) == 1;
    });
    prospect.likely_twin = prospect.stage == Stage::fresh && twins_.suspects(point);
    if (prospect.likely_twin) prospect.favour *= kLikelyTwin;
  }
  for (const auto& [point, prospect] : prospects_)
    if (prospect.stage == Stage::compiling || prospect.stage == Stage::timing)
      forecast_->await(prospect.index);
  return true;
}

double Prospects::gain_at(const Prospect& prospect, double deviation) const {
  const double handicap = prospect.stage >= Stage::waiting ? handicaps_.of(prospect.build, best_build_) : 0;
  // A few registers more or less change a time in ways that no model of the parameters foresees. Its errors
  // so far tell how rough this kernel is.
  return prospect.favour *
         expected_gain(prospect.speed + handicap,
                       std::hypot(deviation, 0.005, roughness_ * std::sqrt(squared_surprise_)));
}

}  // namespace autotune::tuner
