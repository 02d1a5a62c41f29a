// What a Dispatcher tells about its kernel, and the kernels that it derives.
#include "runtime/dispatcher.hpp"
#include "tuner/problem/json_values.hpp"

namespace autotune::runtime {

std::shared_ptr<Launchable> Dispatcher::varied(const std::function<void(Variation&)>& change) {
  Variation variation = variation_;
  change(variation);
  return services_->dispatcher(plain_ ? *plain_ : program_, std::move(variation), services_);
}

std::vector<ArgumentInfo> Dispatcher::arguments() const {
  std::vector<ArgumentInfo> all;
  for (const tuner::Argument& argument : program_.spec().arguments) {
    if (argument.within) continue;
    const tuner::Field* scalar = argument.scalar();
    const auto type = scalar != nullptr   ? scalar->type
                      : argument.number() ? std::optional(argument.number()->type)
                                          : std::nullopt;
    all.push_back({argument.name, argument.is_buffer() ? ArgumentInfo::Kind::buffer : kind_of(type),
                   argument.written(), argument.is_output()});
  }
  return all;
}

void Dispatcher::save_spec(const fs::path& /*path*/) {
  fail_input("{} was loaded from a spec, so there is none to save", program_.spec().name);
}

tuner::Runs Dispatcher::runs() {
  cache::Store& store = services_->store();
  const tuner::Objective& objective = program_.spec().objective;
  std::vector<cache::StoredTuning> tunings;
  const auto add = [&](const cache::TuningKey& key, std::optional<cache::WinnerRecord> winner) {
    if (key.tag != program_.tag() || std::ranges::count(tunings, key, &cache::StoredTuning::key) > 0) return;
    std::vector<cache::TrialRecord> trials = store.trials().at(key);
    if (winner || !trials.empty())
      tunings.push_back({key, program_.spec().name, std::move(winner), std::move(trials)});
  };
  for (const cache::WinnerRecord& winner : tuner::History(program_, store).winners())
    if (winner.space == program_.space() && winner.key.meter == objective.meter &&
        winner.objective == objective.name())
      add(winner.key, winner);
  const Lock lock(own_.mutex);
  own_.classes.for_each([&](const SizeClass& size_class) {
    add(program_.tuning_key(
            bind(size_class, tuner::parse_sizes(program_.spec(), size_class.problem).value())),
        {});
  });
  std::ranges::stable_sort(tunings, {}, [&](const cache::StoredTuning& tuning) {
    return tuner::parse_sizes(program_.spec(), tuning.key.problem);
  });
  return mapped(tunings, tuner::run_of);
}

}  // namespace autotune::runtime
