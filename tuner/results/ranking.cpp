#include "tuner/results/ranking.hpp"

#include <algorithm>
#include <cmath>

#include "tuner/search/sweeps.hpp"
#include "tuner/spec/json_values.hpp"

namespace autotune::tuner {

Ranking::Ranking(History history, const Program& program, const Binding& binding)
    : history_(std::move(history)), key_(program.tuning_key(binding)), spec_(program.spec()) {
  set_sources(history_.winners_in_class(program.class_key(binding.sizes())), binding);
  if (!sources_.empty()) nearest_ = sources_[0].origin;
  if (!has_own()) set_sources(history_.winners(key_.kernel), binding);
}

void Ranking::set_sources(const std::vector<cache::WinnerRecord>& winners, const Binding& binding) {
  sources_.clear();
  for (const cache::WinnerRecord& winner : winners) {
    const auto sizes = parse_sizes(spec_, winner.key.problem);
    if (!sizes) continue;
    // In doublings of a size. It depends on the class alone, so all sizes of a class make the same choice.
    double classes_away = 0, within_class = 0;
    for (std::size_t i = 0; i < sizes->size(); ++i) {
      const int own = size_class(binding.sizes()[i]);
      classes_away += std::abs(size_class((*sizes)[i]) - own);
      within_class += std::abs(std::log2(static_cast<double>((*sizes)[i]) + 1) - own) / 1e4;
    }
    cache::TuningKey key = winner.key;
    key.problem = key_.problem;
    const bool here = key == key_;
    const Origin origin = !here               ? Origin::other_gpu
                          : classes_away > 0  ? Origin::other_size
                          : winner.under_load ? Origin::provisional
                                              : Origin::exact;
    sources_.push_back({winner, origin, classes_away + within_class + winner.remoteness(key_)});
  }
  std::stable_sort(sources_.begin(), sources_.end(),
                   [](const Source& a, const Source& b) { return a.distance < b.distance; });
}

void Ranking::queue_winner(const Source& source) {
  auto config = parse_config(spec_, source.winner.config);
  if (!config) return;
  const bool own = source.origin <= Origin::provisional;
  queue_.push_back({std::move(*config), source.origin,
                    own ? std::optional(source.winner.time_ms) : std::nullopt, source.winner.compiler,
                    source.winner.key});
}

void Ranking::read_trials() {
  const auto source = std::find_if(sources_.begin(), sources_.end(),
                                   [](const Source& near) { return near.origin != Origin::other_gpu; });
  if (source == sources_.end()) return;
  std::vector<Trial> trials = from_records(spec_, history_.trials(source->winner.key));
  std::stable_sort(trials.begin(), trials.end(),
                   [](const Trial& a, const Trial& b) { return a.time_ms < b.time_ms; });
  const bool own = source->origin <= Origin::provisional;
  for (const Trial& trial : trials)
    if (trial.ok())
      queue_.push_back({trial.config, source->origin, own ? trial.time_ms : std::nullopt,
                        source->winner.compiler, source->winner.key});
  skip_unsound(trials);
}

/// Where nothing was right, the fault is as likely in the data that was tuned on as in the configurations.
void Ranking::skip_unsound(const std::vector<Trial>& trials) {
  if (std::none_of(trials.begin(), trials.end(), [](const Trial& trial) { return trial.ok(); })) return;
  for (const Trial& trial : trials)
    if (trial.status >= Status::crashed) seen_.insert(config_text(spec_, trial.config));
}

/// These depend on the launch's own sizes, so they are made anew for a size that all earlier ones have
/// failed.
void Ranking::queue_space(const Binding& binding) {
  constexpr std::size_t kLastResorts = 32;
  const Space space(binding);
  const Point baseline = space.default_point();
  queue_.push_back({space.config(baseline)});
  // What differs from the default in one parameter is the likeliest to be sound.
  for (std::size_t d = 0; d < baseline.size(); ++d) {
    Point point = baseline;
    for (point[d] = 0; point[d] < std::min<std::size_t>(space.dimensions()[d].values.size(), 8); ++point[d])
      if (space.contains(point)) queue_.push_back({space.config(point)});
  }
  RandomOrder order(space, 0);
  for (std::size_t i = 0; i < kLastResorts; ++i)
    if (const auto point = order.ask()) queue_.push_back({space.config(*point)});
}

bool Ranking::refill(const Binding& binding) {
  switch (stage_++) {
    case 0:
      if (has_own()) queue_winner(sources_[0]);
      return true;
    case 1:
      if (has_own()) {
        read_trials();
        set_sources(history_.winners(key_.kernel), binding);
      }
      for (const Source& source : sources_) queue_winner(source);
      if (has_own()) return true;
      read_trials();
      skip_unsound(from_records(spec_, history_.trials(key_)));  // Of a run that was interrupted.
      return true;
    default:
      if (stage_ > 3 && space_tried_at_ == binding.sizes()) return false;
      queue_space(binding);
      space_tried_at_ = binding.sizes();
      return true;
  }
}

std::optional<Proposal> Ranking::next(const Binding& binding) {
  do {
    for (; !queue_.empty(); queue_.pop_front())
      if (seen_.insert(config_text(spec_, queue_.front().config)).second) return queue_.front();
  } while (refill(binding));
  return std::nullopt;
}

}  // namespace autotune::tuner
