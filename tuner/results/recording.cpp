#include "tuner/results/recording.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"

namespace autotune::tuner {

bool Recorder::Rising::operator()(const Value& a, const Value& b) const {
  if (a.is_number() != b.is_number()) return a.is_number();
  if (a.is_integer() && b.is_integer()) return a.integer() < b.integer();
  return a.is_number() ? a.real() < b.real() : a.repr() < b.repr();
}

Recorder::Recorder(std::string origin, const std::vector<std::string>& names)
    : unsorted_{std::move(origin)}, indices_(names.size()) {
  if (names.size() > kMaxNames)
    fail_input("{}: has {} parameters, over the limit of {}", unsorted_.origin, names.size(), kMaxNames);
  for (const std::string& name : names) unsorted_.dimensions.push_back({name, {}});
}

bool Recorder::add(const Config& config, const Recorded& measurement) {
  Point point(config.size());
  for (std::size_t d = 0; d < config.size(); ++d) {
    if (!config[d].is_number() && config[d].repr().size() > 1024)
      fail_input("{}: a value of {} is over the limit of 1 KiB", unsorted_.origin,
                 shortened(unsorted_.dimensions[d].name, 64));
    point[d] =
        indices_[d].try_emplace(config[d], static_cast<std::uint32_t>(indices_[d].size())).first->second;
  }
  const auto [entry, added] = unsorted_.measurements.try_emplace(std::move(point), measurement);
  const std::optional<double> kept = entry->second.time_ms;
  if (measurement.time_ms && (!kept || *measurement.time_ms < *kept)) entry->second = measurement;
  return added;
}

Recording Recorder::finish() const {
  Recording recording{unsorted_.origin, unsorted_.dimensions};
  std::vector<std::vector<std::uint32_t>> places(indices_.size());
  for (std::size_t d = 0; d < indices_.size(); ++d) {
    std::vector<Value>& values = recording.dimensions[d].values;
    places[d].resize(indices_[d].size());
    for (const auto& [value, index] : indices_[d]) {
      places[d][index] = static_cast<std::uint32_t>(values.size());
      values.push_back(value);
    }
  }
  for (const auto& [unsorted, measurement] : unsorted_.measurements) {
    Point point = unsorted;
    for (std::size_t d = 0; d < point.size(); ++d) point[d] = places[d][point[d]];
    recording.measurements.emplace(std::move(point), measurement);
  }
  return recording;
}

}  // namespace autotune::tuner
