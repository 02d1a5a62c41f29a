#include "tuner/select/selector.hpp"

#include <algorithm>
#include <cmath>

#include "tuner/problem/classes.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/search/sweeps.hpp"
#include "tuner/select/lessons.hpp"

namespace autotune::tuner {
namespace {

/// How a winner stands to one class of sizes on one GPU.
struct Placed {
  const Knowledge::Winner* winner;
  Origin origin;
  double
      distance;  ///< In doublings of a size. All sizes of a class have the same, and so make the same choice.

  bool operator<(const Placed& other) const {
    return std::tie(distance, winner) < std::tie(other.distance, other.winner);
  }
};

class Placer {
 public:
  Placer(const Program& program, const cache::TuningKey& key, const Binding& binding)
      : space_(program.space()),
        aim_(program.spec().objective),
        objective_(aim_.name()),
        key_(key),
        ranges_(class_of(binding.spec(), binding.sizes())) {
    for (const SizeRange& range : ranges_)
      logarithms_.push_back(std::log2(static_cast<double>(range.high) + 1));
  }

  Placed operator()(const Knowledge::Winner& winner) const {
    const cache::WinnerRecord& record = winner.record;
    const double remoteness = record.remoteness(key_);
    const bool same_aim = record.key.tag == key_.tag && record.key.meter == key_.meter &&
                          record.objective == objective_,
               same_space = record.space == space_;
    double distance = remoteness + (same_aim ? 0 : 1) + (same_space ? 0 : 0.2);
    bool same_class = same_aim;
    for (std::size_t i = 0; i < ranges_.size(); ++i) {
      const auto [low, high] = ranges_[i];
      const std::int64_t size = winner.sizes[i];
      distance += std::abs(winner.logarithms[i] - logarithms_[i]) / 1e4;
      if (ranges_[i].holds(size)) continue;
      distance += std::max(1, std::abs(size_class(size) - size_class(std::clamp(size, low, high))));
      same_class = false;
    }
    return {&winner,
            remoteness >= cache::WinnerRecord::kOtherDriver                      ? Origin::other_gpu
            : !same_class                                                        ? Origin::other_size
            : record.provisional || !same_space || aim_.has_other_shapes(record) ? Origin::provisional
                                                                                 : Origin::exact,
            distance};
  }

 private:
  const std::string& space_;
  const Objective& aim_;
  std::string objective_;
  const cache::TuningKey& key_;
  std::vector<SizeRange> ranges_;
  std::vector<double> logarithms_;
};

/// The class's own, the few nearest, and the nearest of each of the nearest configurations, in order. So a
/// class takes no more memory for the winners of all others.
std::vector<Placed> worth_keeping(std::vector<Placed>& all) {
  constexpr std::ptrdiff_t kNearest = 6, kMostConfigs = 16;
  std::vector<Placed> kept;
  std::vector<std::optional<Placed>> by_config;
  for (const Placed& placed : all) {
    if (placed.origin <= Origin::provisional) kept.push_back(placed);
    const std::size_t number = placed.winner->config_number;
    if (number >= by_config.size()) by_config.resize(number + 1);
    if (!by_config[number] || placed < *by_config[number]) by_config[number] = placed;
  }
  std::vector<Placed> leaders;
  for (const std::optional<Placed>& leader : by_config)
    if (leader) leaders.push_back(*leader);
  for (auto [list, most] : {std::pair(&all, kNearest), std::pair(&leaders, kMostConfigs)}) {
    const auto end = list->begin() + std::min(most, std::ssize(*list));
    std::partial_sort(list->begin(), end, list->end());
    kept.insert(kept.end(), list->begin(), end);
  }
  std::ranges::sort(kept, std::less());
  kept.erase(std::ranges::unique(kept, {}, &Placed::winner).begin(), kept.end());
  return kept;
}

/// Two proposals of one name admit the same launches.
std::string name_of(const Spec& spec, const Proposal& proposal) {
  std::string name =
      fmt::format("{} {}", config_text(spec, proposal.config), static_cast<int>(proposal.role));
  if (proposal.only_at) name += " at " + sizes_text(spec, *proposal.only_at);
  if (proposal.baseline) name += " for " + config_text(spec, *proposal.baseline);
  for (const Config& rival : proposal.rivals) name += " unless " + config_text(spec, rival);
  return name;
}

}  // namespace

const OriginText& text_of(Origin origin) {
  static constexpr std::array<OriginText, 6> kOrigins{{
      {"exact", "tuned on this GPU and driver, for this class of sizes"},
      {"provisional",
       "tuned here, but under load, after an accident, or among other parameter values or problems"},
      {"other_size", "borrowed from another class of sizes, tag or objective"},
      {"other_gpu", "borrowed from another GPU or driver"},
      {"spec_default", "the default from the spec, as no stored winner can be used"},
      {"reference", "the reference kernel, as the default is known to be wrong or too inexact"},
  }};
  return kOrigins[static_cast<std::size_t>(origin)];
}

Evidence Proposal::admission(const CaseView& at) const {
  const auto unless = [](bool vetoed) { return vetoed ? Evidence::vetoed : Evidence::covered; };
  // A default that has never been right gives way to a reference kernel everywhere.
  const auto rules_out_default = [&](const Guard& its) {
    return default_too_inexact ||
           (its.has_failure() && ((has_reference && !its.has_pass()) || its.judge(at) == Evidence::vetoed));
  };
  switch (role) {
    case Role::checked: return guard->judge(at);
    case Role::trusted: return unless(guard->judge(at) == Evidence::vetoed);
    case Role::by_default: return unless(rules_out_default(*guard));
    case Role::reference: return unless(!rules_out_default(*default_guard));
    default: return unless(guard->judge(at) == Evidence::vetoed || rules_out_default(*default_guard));
  }
}

bool Proposal::unconditional() const {
  return role != Role::checked && !default_too_inexact && !guard->has_failure() &&
         !(default_guard && default_guard->has_failure());
}

std::string Proposal::objection(const Binding& binding, const Case& at) const {
  return default_too_inexact ? "is beyond the limit on the error"
                             : "failed " + veto_reason(binding, *guard, at);
}

Selector::Selector(Knowledge& knowledge, const Binding& binding)
    : program_(knowledge.history().program()), spec_(binding.spec()), key_(program_.tuning_key(binding)) {
  for (const Parameter& parameter : spec_.parameters)
    fixed_values_.push_back(parameter.values.slots().empty() ? std::optional(parameter.values.evaluate({}))
                                                             : std::nullopt);
  // The cache's index knows only powers of two.
  if (spec_.dispatch.empty()) set_sources(knowledge.winners_near(binding.sizes()), binding);
  if (sources_.empty() || sources_[0].origin > Origin::provisional) set_sources(knowledge.winners(), binding);
  if (!sources_.empty()) nearest_ = sources_[0].origin;
}

bool Selector::tuned_on(const std::string& data, const std::optional<Sizes>& sizes) const {
  return std::ranges::any_of(sources_, [&](const Source& source) {
    return source.origin == Origin::exact && stands_for(source.winner, data) &&
           (!sizes || source.sizes == *sizes);
  });
}

bool Selector::among_values(const Config& config) const {
  return std::ranges::equal(
      fixed_values_, config, [](const std::optional<Value>& values, const Value& value) {
        const auto is_it = [&](const Value& known) { return same_value(known, value); };
        return !values || (values->is_list() ? std::ranges::any_of(values->list(), is_it) : is_it(*values));
      });
}

void Selector::set_sources(const std::vector<Knowledge::Winner>& winners, const Binding& binding) {
  const Placer place(program_, key_, binding);
  std::vector<Placed> all = mapped(winners, [&](const Knowledge::Winner& winner) { return place(winner); });
  if (spec_.objective.limits_error())  // The winner of another objective may be far less exact.
    std::erase_if(all, [name = spec_.objective.name()](const Placed& placed) {
      return placed.winner->record.objective != name;
    });
  sources_.clear();
  for (const auto& [winner, origin, distance] : worth_keeping(all))
    sources_.push_back({winner->record, winner->sizes, origin, distance});
}

Proposal& Selector::queue_from(const Source& source, Config config, std::optional<double> time_ms) {
  const Role role = config == default_           ? Role::by_default
                    : spec_.constraints_complete ? Role::trusted
                                                 : Role::checked;
  return queue_.emplace_back(
      Proposal{.config = std::move(config),
               .role = role,
               .origin = source.origin,
               .time_ms = source.origin <= Origin::provisional ? time_ms : std::nullopt,
               .compiler = source.winner.compiler,
               .tuned_at = source.winner.key});
}

void Selector::queue_winners(bool own_only) {
  const auto queue = [&](const Source& source, bool at_its_sizes) {
    auto config = parse_config(spec_, source.winner.config);
    if (!config) return;
    Proposal& proposal = queue_from(source, std::move(*config), source.winner.time_ms);
    proposal.winner = true;
    if (at_its_sizes) proposal.only_at = source.sizes;
  };
  const auto own = [&](const Source& source) { return source.origin <= Origin::provisional; };
  if (own_only)
    for (const Source& source : sources_)
      if (own(source) && source.sizes != sources_[0].sizes) queue(source, true);
  for (const Source& source : sources_)
    if (own(source) || !own_only) queue(source, false);
}

void Selector::queue_fallbacks(History& history) {
  if (sources_.empty()) return;
  const Source& source = sources_[0];
  const auto is_its_winner = [&](const std::string& config) { return config == source.winner.config; };
  if (!spec_.constraints_complete && std::ranges::all_of(history.probed_configs(), is_its_winner)) return;
  std::vector<Trial> trials = history.trials(source.winner.key);
  if (spec_.objective.limits_error()) trials = standings_of(spec_.objective, trials);
  std::erase_if(trials, [&](const Trial& trial) {
    return !trial.ok() || trial.config == default_ ||
           !(spec_.constraints_complete || history.probed(trial.config));
  });
  std::ranges::stable_sort(trials, {}, &Trial::time_ms);
  for (Trial& trial : trials) {
    queue_from(source, std::move(trial.config), trial.time_ms);
    if (*trial.time_ms < source.winner.default_ms.value_or(HUGE_VAL)) continue;
    slower_than_default_.push_back(std::move(queue_.back()));
    queue_.pop_back();
  }
}

bool Selector::default_is_too_inexact(History& history) {
  if (!spec_.objective.limits_error()) return false;
  if (!default_too_inexact_)
    default_too_inexact_ = is_too_inexact(
        spec_.objective, history.trials(sources_.empty() ? key_ : sources_[0].winner.key), default_);
  return *default_too_inexact_;
}

void Selector::queue_default() {
  queue_.push_back({.config = default_});
  std::ranges::move(slower_than_default_, std::back_inserter(queue_));
  if (spec_.reference)
    queue_.push_back({.config = default_, .role = Role::reference, .origin = Origin::reference});
}

/// These depend on the launch's own sizes, so they are made anew for one that all earlier ones have failed.
void Selector::queue_stand_ins(const Binding& binding) {
  constexpr std::size_t kAtRandom = 32;
  const Space space(binding);
  const Point baseline = space.default_point();
  const std::vector<Config> rivals = space.rivals_of_default();
  const auto queue = [&](Config config, Role role) {
    if (config != default_)
      queue_.push_back(
          {.config = std::move(config), .role = role, .baseline = space.config(baseline), .rivals = rivals});
  };
  queue(space.config(baseline), Role::repair);
  // What has been right somewhere, or differs from the default in one parameter, is the likeliest to be
  // sound.
  for (const Source& source : sources_)
    if (auto config = parse_config(spec_, source.winner.config)) queue(std::move(*config), Role::last_resort);
  for (std::size_t d = 0; d < baseline.size(); ++d) {
    Point point = baseline;
    for (point[d] = 0; point[d] < std::min<std::size_t>(space.dimensions()[d].values.size(), 8); ++point[d])
      if (space.contains(point) && point != baseline) queue(space.config(point), Role::last_resort);
  }
  RandomOrder order(space, 0);
  for (std::size_t i = 0; i < kAtRandom; ++i)
    if (const auto point = order.ask(); point && point != baseline)
      queue(space.config(*point), Role::last_resort);
}

bool Selector::refill(Knowledge& knowledge, const Binding& binding) {
  switch (stage_++) {
    case 0:
      default_ = stated_default(binding);
      queue_winners(true);
      return true;
    case 1:
      if (has_own()) queue_fallbacks(knowledge.history());
      return true;
    case 2:
      if (has_own()) set_sources(knowledge.winners(), binding);
      queue_winners(false);
      return true;
    case 3:
      if (!has_own()) queue_fallbacks(knowledge.history());
      queue_default();
      return true;
    default:
      if (stand_ins_for_ == binding.slots()) return false;
      queue_stand_ins(binding);
      stand_ins_for_ = binding.slots();
      return true;
  }
}

bool Selector::attach_guards(Knowledge& knowledge, Proposal& proposal, const Binding& binding) {
  if (!among_values(proposal.config)) return false;
  const Role role = proposal.role;
  if (role == Role::checked && spec_.table_that_may_overlap() != nullptr) return false;
  proposal.has_reference = spec_.reference.has_value();
  proposal.guard = knowledge.guard(proposal.config, binding.device(), role != Role::checked);
  if (role >= Role::reference) proposal.default_guard = knowledge.guard(default_, binding.device(), true);
  if (role == Role::trusted && !proposal.guard->has_pass()) proposal.role = Role::checked;
  // A default that has won at the very problem has kept to the limit there.
  proposal.default_too_inexact =
      role >= Role::by_default && !proposal.only_at && default_is_too_inexact(knowledge.history());
  return role != Role::reference || !proposal.unconditional();
}

std::optional<Proposal> Selector::next(Knowledge& knowledge, const Binding& binding) {
  // Another launch's stand-ins must not come before this one's own default.
  if (stand_ins_for_ && stand_ins_for_ != binding.slots()) queue_.clear();
  do {
    while (!queue_.empty()) {
      Proposal proposal = std::move(queue_.front());
      queue_.pop_front();
      if (seen_.insert(name_of(spec_, proposal)).second && attach_guards(knowledge, proposal, binding))
        return proposal;
    }
  } while (refill(knowledge, binding));
  return std::nullopt;
}

}  // namespace autotune::tuner
