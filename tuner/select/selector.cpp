#include "tuner/select/selector.hpp"

#include <algorithm>
#include <cmath>

#include "tuner/search/sweeps.hpp"
#include "tuner/spec/classes.hpp"
#include "tuner/spec/json_values.hpp"

namespace autotune::tuner {
namespace {

/// A default that has never been right gives way to a reference kernel everywhere.
bool rules_out_default(const Guard& guard, const CaseView& at, bool has_reference) {
  return guard.has_failure() && ((has_reference && !guard.has_pass()) || guard.judge(at) == Evidence::vetoed);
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

Evidence Proposal::admission(const CaseView& at) const {
  const auto unless = [](bool vetoed) { return vetoed ? Evidence::vetoed : Evidence::covered; };
  switch (role) {
    case Role::checked: return guard->judge(at);
    case Role::trusted: return unless(guard->judge(at) == Evidence::vetoed);
    case Role::by_default: return unless(rules_out_default(*guard, at, has_reference));
    case Role::reference: return unless(!rules_out_default(*default_guard, at, true));
    default:
      return unless(guard->judge(at) == Evidence::vetoed ||
                    rules_out_default(*default_guard, at, has_reference));
  }
}

bool Proposal::unconditional() const {
  return role != Role::checked && !guard->has_failure() && !(default_guard && default_guard->has_failure());
}

Selector::Selector(std::shared_ptr<History> history, const Binding& binding)
    : history_(std::move(history)), spec_(binding.spec()), key_(history_->program().tuning_key(binding)) {
  for (const Parameter& parameter : spec_.parameters)
    fixed_values_.push_back(parameter.values.slots().empty() ? std::optional(parameter.values.evaluate({}))
                                                             : std::nullopt);
  // The cache's index knows only powers of two.
  if (spec_.dispatch.empty()) set_sources(history_->winners_near(binding.sizes()), binding);
  if (sources_.empty() || sources_[0].origin > Origin::provisional) set_sources(history_->winners(), binding);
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

void Selector::set_sources(const std::vector<cache::WinnerRecord>& winners, const Binding& binding) {
  const std::vector<SizeRange> own_class = class_of(spec_, binding.sizes());
  sources_.clear();
  for (const cache::WinnerRecord& winner : winners) {
    auto sizes = parse_sizes(spec_, winner.key.problem);
    if (!sizes) continue;
    // In doublings of a size. It depends on the class alone, so all sizes of a class make the same choice.
    double distance = winner.remoteness(key_);
    bool same_class = winner.key.tag == key_.tag;
    for (std::size_t i = 0; i < sizes->size(); ++i) {
      const auto [low, high] = own_class[i];
      const std::int64_t size = (*sizes)[i];
      if (!own_class[i].holds(size))
        distance += std::max(1, std::abs(size_class(size) - size_class(std::clamp(size, low, high))));
      distance +=
          std::abs(std::log2((static_cast<double>(size) + 1) / (static_cast<double>(high) + 1))) / 1e4;
      same_class = same_class && own_class[i].holds(size);
    }
    const bool same_space = winner.space == history_->program().space();
    distance += (winner.key.tag == key_.tag ? 0 : 1) + (same_space ? 0 : 0.2);
    const bool here = std::tie(winner.key.gpu, winner.key.cc, winner.key.sm_count, winner.key.driver) ==
                      std::tie(key_.gpu, key_.cc, key_.sm_count, key_.driver);
    const Origin origin = !here                              ? Origin::other_gpu
                          : !same_class                      ? Origin::other_size
                          : winner.under_load || !same_space ? Origin::provisional
                                                             : Origin::exact;
    sources_.push_back({winner, std::move(*sizes), origin, distance});
  }
  std::ranges::stable_sort(sources_, {}, &Source::distance);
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

void Selector::queue_fallbacks() {
  if (sources_.empty()) return;
  const Source& source = sources_[0];
  std::vector<Trial> trials = history_->trials(source.winner.key);
  std::erase_if(trials, [&](const Trial& trial) {
    return !trial.ok() || trial.config == default_ ||
           !(spec_.constraints_complete || history_->probed(trial.config));
  });
  std::ranges::stable_sort(trials, {}, &Trial::time_ms);
  for (Trial& trial : trials) {
    queue_from(source, std::move(trial.config), trial.time_ms);
    if (*trial.time_ms < source.winner.default_ms.value_or(HUGE_VAL)) continue;
    slower_than_default_.push_back(std::move(queue_.back()));
    queue_.pop_back();
  }
}

void Selector::queue_default() {
  queue_.push_back({.config = default_});
  std::ranges::move(slower_than_default_, std::back_inserter(queue_));
  if (!spec_.reference.empty())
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

bool Selector::refill(const Binding& binding) {
  switch (stage_++) {
    case 0:
      default_ = stated_default(binding);
      queue_winners(true);
      return true;
    case 1:
      if (has_own()) {
        queue_fallbacks();
        set_sources(history_->winners(), binding);
      }
      queue_winners(false);
      if (!has_own()) queue_fallbacks();
      queue_default();
      return true;
    default:
      if (stage_ > 3 && stand_ins_for_ == binding.slots()) return false;
      queue_stand_ins(binding);
      stand_ins_for_ = binding.slots();
      return true;
  }
}

/// A configuration that needs no evidence is not blamed for a failure where the constraints now rule it out.
std::shared_ptr<const Guard> Selector::guard_of(const Config& config, const Binding& binding, bool trusted) {
  std::shared_ptr<const Guard>& guard = guards_[{config_text(spec_, config), trusted}];
  if (guard) return guard;
  std::vector<Check> checks = history_->checks(config, binding.device(), spec_.constraints_complete);
  std::erase_if(checks, [&](const Check& check) {
    return trusted && check.failed() && !check.by_sanitizer() &&
           !bind_case(spec_, binding.device(), check.at).allows(config);
  });
  return guard = std::make_shared<Guard>(spec_, std::move(checks));
}

bool Selector::arm(Proposal& proposal, const Binding& binding) {
  if (!among_values(proposal.config)) return false;
  const Role role = proposal.role;
  proposal.has_reference = !spec_.reference.empty();
  proposal.guard = guard_of(proposal.config, binding, role != Role::checked);
  if (role >= Role::reference) proposal.default_guard = guard_of(default_, binding, true);
  if (role == Role::trusted && !proposal.guard->has_pass()) proposal.role = Role::checked;
  return role != Role::reference || proposal.guard->has_failure();
}

std::optional<Proposal> Selector::next(const Binding& binding) {
  // Another launch's stand-ins must not come before this one's own default.
  if (stage_ > 2 && stand_ins_for_ != binding.slots()) queue_.clear();
  do {
    while (!queue_.empty()) {
      Proposal proposal = std::move(queue_.front());
      queue_.pop_front();
      if (seen_.insert(name_of(spec_, proposal)).second && arm(proposal, binding)) return proposal;
    }
  } while (refill(binding));
  return std::nullopt;
}

}  // namespace autotune::tuner
