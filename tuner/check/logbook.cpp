#include "tuner/check/logbook.hpp"

namespace autotune::tuner {

const std::vector<Check>& Logbook::checks(const Config& config) {
  const auto [entry, first] = known_.try_emplace(config_text(history_.program().spec(), config));
  if (!first) return entry->second;
  entry->second = history_.checks(config, device_);
  for (const Check& check : entry->second)
    if (check.failed() && check.status != Status::timeout && check.method != Method::format_1)
      failures_.push_back(history_.record(config, device_, check));
  for (auto [added, end] = added_.equal_range(entry->first); added != end; ++added)
    entry->second.push_back(added->second);
  return entry->second;
}

void Logbook::add(const Config& config, Check check) {
  const Spec& spec = history_.program().spec();
  cache::CheckRecord record = history_.record(config, device_, check);
  if (const Log& log = store_.log())
    log("checked {} ({}) at {} by {}: {}{}{}", spec.name, config_text(spec, config),
        case_text(spec, device_, check.at), record.method, record.outcome, record.reason.empty() ? "" : ": ",
        record.reason);
  if (check.failed()) store_.checks().put({record});
  (check.failed() ? failures_ : unstored_).push_back(std::move(record));
  const std::string name = config_text(spec, config);
  const auto entry = known_.find(name);
  if (entry == known_.end()) {
    added_.emplace(name, std::move(check));
    return;
  }
  std::erase_if(entry->second, [&](const Check& earlier) {
    return earlier.status == Status::timeout && earlier.at == check.at && earlier.method == check.method;
  });
  entry->second.push_back(std::move(check));
}

void Logbook::store() {
  if (unstored_.empty()) return;
  // The passes must never be stored without the failures, and the file that had those may have been set
  // aside.
  std::vector<cache::CheckRecord> records = std::exchange(unstored_, {});
  records.insert(records.end(), failures_.begin(), failures_.end());
  store_.checks().put(std::move(records));
}

}  // namespace autotune::tuner
