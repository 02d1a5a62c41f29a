#include "tuner/select/history.hpp"

#include <algorithm>

#include "tuner/problem/json_values.hpp"

namespace autotune::tuner {
namespace {

constexpr std::string_view kPassed = "passed", kVoid = "void";

/// Whether GPUs of one architecture may be launched differently, for their counts of multiprocessors.
bool follows_sm_count(const Spec& spec) {
  return std::ranges::any_of(spec.launch_expressions(), [&](const Expression& expression) {
    return std::ranges::binary_search(expression.slots(), spec.slot(Spec::sm_count));
  });
}

cache::TuningKey under(const std::string& digest, cache::TuningKey key) {
  key.kernel = digest;
  return key;
}

}  // namespace

bool stands_for(const cache::WinnerRecord& winner, const std::string& data) {
  // The spec's own data never displaces real data, and a tag is the user's word that all its data is alike.
  const bool real = winner.data.starts_with(kRealData);
  return winner.data == data || (real && (!data.starts_with(kRealData) || !winner.key.tag.empty()));
}

std::vector<std::string> History::digests() const {
  if (program_.former_identity().empty()) return {program_.identity()};
  return {program_.identity(), program_.former_identity()};
}

template <class Read>
auto History::gather(const Read& read) {
  // Another process may be moving rows from the former digest to the present one. In this order none is
  // missed.
  decltype(read(program_.identity())) former;
  if (!program_.former_identity().empty()) former = read(program_.former_identity());
  auto records = read(program_.identity());
  std::ranges::move(former, std::back_inserter(records));
  return records;
}

std::vector<cache::WinnerRecord> History::adopted(std::vector<cache::WinnerRecord> winners) const {
  std::set<std::tuple<cache::TuningKey, std::string, std::string>> seen;
  for (cache::WinnerRecord& winner : winners)
    if (std::exchange(winner.key.kernel, program_.identity()) != program_.identity())
      winner.space = program_.space();
  std::erase_if(winners, [&](const cache::WinnerRecord& winner) {
    return !seen.emplace(winner.key, winner.space, winner.objective).second;
  });
  return winners;
}

std::vector<cache::WinnerRecord> History::winners() {
  if (frozen_winners_) return *frozen_winners_;
  return adopted(gather([&](const std::string& digest) { return store_.winners().of_kernel(digest); }));
}

std::vector<cache::WinnerRecord> History::winners_near(const Sizes& sizes) {
  return adopted(gather([&](const std::string& digest) {
    return store_.winners().in_class(Program::class_key(digest, sizes));
  }));
}

std::optional<cache::WinnerRecord> History::winner(const cache::TuningKey& key) {
  const auto at_key = [&](const std::string& digest) { return store_.winners().at(under(digest, key)); };
  for (cache::WinnerRecord& winner : adopted(gather(at_key)))
    if (winner.space == program_.space() && winner.objective == program_.spec().objective.name())
      return std::move(winner);
  return std::nullopt;
}

std::vector<Trial> History::trials(const cache::TuningKey& key) {
  for (const std::string& digest : digests())
    if (const auto records = store_.trials().at(under(digest, key)); !records.empty())
      return from_records(program_.spec(), records);
  return {};
}

std::vector<Config> History::fallbacks(const cache::WinnerRecord& winner) {
  std::vector<Trial> all = trials(winner.key);
  if (const Objective& objective = program_.spec().objective; objective.limits_error())
    all = standings_of(objective, all);
  std::ranges::stable_sort(all, {}, &Trial::time_ms);
  std::vector<Config> configs;
  for (Trial& trial : all) {
    const std::string text = config_key(program_.spec(), trial.config);
    if (trial.ok() && text != winner.config && text != winner.default_config && probed(trial.config))
      configs.push_back(std::move(trial.config));
  }
  return configs;
}

void History::copy_trials_from_shared(const cache::TuningKey& key) {
  for (const std::string& digest : digests()) store_.trials().copy_from_shared(under(digest, key));
}

bool History::copy_winner_from_shared(const cache::TuningKey& key) {
  bool copied = false;
  for (const std::string& digest : digests()) {
    copied = store_.winners().copy_from_shared(under(digest, key)) || copied;
    store_.checks().copy_from_shared(digest);
  }
  return copied;
}

std::vector<cache::CheckRecord> History::check_records(const std::string& config) {
  if (const auto known = frozen_checks_.find(config); known != frozen_checks_.end()) return known->second;
  auto records = gather([&](const std::string& digest) { return store_.checks().of_config(digest, config); });
  // The data files may not be deployed, so a launch cannot hash them. It goes by the files last checked on.
  const std::string latest =
      program_.spec().data_files().empty() ? "" : store_.checks().latest_file_data(program_.identity());
  std::erase_if(records, [&](const cache::CheckRecord& record) {
    if (record.method == name_of(Method::format_1)) return !latest.empty() && record.outcome != kPassed;
    return record.data.starts_with(kFileData) && record.data != latest;
  });
  if (frozen_winners_) frozen_checks_[config] = records;
  return records;
}

std::vector<Check> History::checks(const Config& config, const jit::Device& device, bool anywhere) {
  const Spec& spec = program_.spec();
  const bool by_count = follows_sm_count(spec);
  std::vector<Check> checks;
  for (cache::CheckRecord& record : check_records(config_key(spec, config))) {
    if (!anywhere && (record.cc != device.cc || (by_count && record.sm_count != device.sm_count))) continue;
    auto at = parse_case(spec, device, record.problem, record.layout);
    const auto method = position_in<Method>(kMethodNames, record.method);
    const auto status =
        record.outcome == kPassed ? Status::ok : position_in<Status>(kStatusNames, record.outcome);
    if (at && method)
      checks.push_back({std::move(*at), *method, std::move(record.data), status, std::move(record.reason)});
  }
  return checks;
}

const std::vector<std::string>& History::probed_configs() {
  if (!probed_)
    probed_ = gather([&](const std::string& digest) { return store_.checks().probed_configs(digest); });
  return *probed_;
}

bool History::probed(const Config& config) {
  return std::ranges::count(probed_configs(), config_key(program_.spec(), config)) > 0;
}

void History::freeze() {
  frozen_winners_ = winners();
  for (const cache::WinnerRecord& winner : *frozen_winners_) check_records(winner.config);
  for (const std::string& config : probed_configs()) check_records(config);
}

cache::CheckRecord History::record(const Config& config, const jit::Device& device,
                                   const Check& check) const {
  const Spec& spec = program_.spec();
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return {.kernel = program_.identity(),
          .config = config_key(spec, config),
          .cc = device.cc,
          .sm_count = device.sm_count,
          .problem = sizes_key(spec, check.at.sizes),
          .layout = layout_text(spec, check.at),
          .data = check.data,
          .method = std::string(name_of(check.method)),
          .outcome = std::string(check.passed() ? kPassed
                                 : check.status ? name_of(*check.status)
                                                : kVoid),
          .reason = check.reason,
          .created = std::chrono::duration_cast<std::chrono::microseconds>(now).count()};
}

}  // namespace autotune::tuner
