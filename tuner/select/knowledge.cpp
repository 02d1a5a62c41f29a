#include "tuner/select/knowledge.hpp"

#include <algorithm>
#include <cmath>

#include "tuner/problem/classes.hpp"
#include "tuner/problem/json_values.hpp"

namespace autotune::tuner {
namespace {

std::vector<int> powers_of_two(const Sizes& sizes) {
  std::vector<int> powers(sizes.size());
  std::ranges::transform(sizes, powers.begin(), size_class);
  return powers;
}

}  // namespace

std::vector<Knowledge::Winner> Knowledge::parsed(std::vector<cache::WinnerRecord> records) {
  std::vector<Winner> found;
  found.reserve(records.size());
  for (cache::WinnerRecord& record : records) {
    auto sizes = parse_sizes(history_.program().spec(), record.key.problem);
    if (!sizes) continue;
    std::vector<double> logarithms(sizes->size());
    std::ranges::transform(*sizes, logarithms.begin(),
                           [](std::int64_t size) { return std::log2(static_cast<double>(size) + 1); });
    const std::size_t number =
        config_numbers_.try_emplace(record.config, config_numbers_.size()).first->second;
    found.push_back({std::move(record), std::move(*sizes), std::move(logarithms), number});
  }
  return found;
}

const std::vector<Knowledge::Winner>& Knowledge::winners() {
  if (winners_) return *winners_;
  winners_ = parsed(history_.winners());
  for (const Winner& winner : *winners_) by_class_.emplace(powers_of_two(winner.sizes), &winner);
  return *winners_;
}

std::vector<Knowledge::Winner> Knowledge::winners_near(const Sizes& sizes) {
  if (!winners_ && !history_.frozen()) return parsed(history_.winners_near(sizes));
  winners();
  std::vector<Winner> found;
  for (auto [entry, end] = by_class_.equal_range(powers_of_two(sizes)); entry != end; ++entry)
    found.push_back(*entry->second);
  return found;
}

std::shared_ptr<const Guard> Knowledge::guard(const Config& config, const jit::Device& device, bool trusted) {
  const Spec& spec = history_.program().spec();
  const std::tuple key(config_text(spec, config), device.describe(), trusted);
  if (const auto known = guards_.find(key); known != guards_.end()) return known->second.guard;
  std::vector<Check> checks = history_.checks(config, device, spec.constraints_complete);
  std::erase_if(checks, [&](const Check& check) {
    return trusted && check.failed() && !check.by_sanitizer() &&
           !bind_case(spec, device, check.at).allows(config);
  });
  auto made = std::make_shared<Guard>(spec, std::move(checks), Routes(spec, device, config));
  if (for_launches_) made->keep_only_failures();
  guards_.emplace(key, MadeGuard{config, device, trusted, made});
  return made;
}

std::vector<Knowledge::MadeGuard> Knowledge::guards() const {
  return mapped(guards_, [](const auto& entry) { return entry.second; });
}

}  // namespace autotune::tuner
