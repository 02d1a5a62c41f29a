#include "tuner/measure/rules.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace autotune::tuner {
namespace {

/// The timer's jitter, which is most of the difference between very short kernels.
constexpr double kJitterMs = 0.001;

}  // namespace

double typical_time(std::vector<double> times) {
  std::ranges::sort(times);
  if (times.size() <= 2) return times.front();  // Disturbances only ever add time.
  const auto cut = static_cast<std::ptrdiff_t>((times.size() + 1) / 4);
  return std::accumulate(times.begin() + cut, times.end() - cut, 0.0) /
         (static_cast<double>(times.size()) - 2 * static_cast<double>(cut));
}

std::vector<double> means_of_pairs(const std::vector<double>& times) {
  std::vector<double> means(times.size() / 2);
  for (std::size_t i = 0; i < means.size(); ++i) means[i] = (times[2 * i] + times[2 * i + 1]) / 2;
  return means;
}

std::optional<double> uncertainty_of(std::vector<double> times) {
  if (times.size() < 4) return std::nullopt;
  std::ranges::sort(times);
  // For a normal spread, the middle half spans 1.35 deviations, and its mean is 1.1 times as unsure as that
  // of all.
  const std::size_t cut = (times.size() - 1) / 4;
  return 1.1 / 1.35 * (times[times.size() - 1 - cut] - times[cut]) /
         std::sqrt(static_cast<double>(times.size()));
}

int further_launches(double first, double best) {
  // Long kernels vary little, and cost much. The longest get their second launch in the finals.
  if (first > 1) return first < 10 && first < 1.1 * best ? 1 : 0;
  if (first > 1.3 * best + 4 * kJitterMs) return 0;
  return first > 0.2 ? 2 : 4;
}

bool is_finalist(std::size_t rank, double time, double best) {
  if (best > 1) return rank < (best > 10 ? 3 : 6) && time <= best * (rank < 3 ? 1.1 : 1.02);
  return rank < 12 && time <= best * (rank < 3 ? 1.15 : 1.06) + kJitterMs;
}

int launches_a_round(double time) { return static_cast<int>(std::clamp(0.5 / time, 1.0, 6.0)); }

bool stays_in(double time, double best, int rounds) {
  return rounds < 2 || time <= best * (1.005 + 0.05 / rounds) + kJitterMs / (2 * rounds);
}

bool finals_over(int rounds, double elapsed, std::size_t left) {
  return rounds >= 8 || (rounds >= 2 && (left <= 1 || elapsed > 50));
}

int launches_in_a_field(double time, int rounds) {
  return 2 * static_cast<int>(std::clamp(0.2 / time, 1.0, rounds == 1 ? 8.0 : 16.0));
}

bool is_settled(double time, std::optional<double> uncertainty, double limit, int rounds) {
  if (!uncertainty) return rounds >= 2 && time > 1.05 * limit;
  return time - 2 * *uncertainty > limit || (rounds >= 2 && *uncertainty <= 0.005 * time);
}

bool field_over(int rounds, double elapsed) { return rounds > 16 || (rounds > 2 && elapsed > 70); }

bool is_tie(double time, double best) { return time <= 1.003 * best; }

bool keeps_order(const std::vector<double>& times) {
  double slowest = 0;
  for (const double time : times) {
    if (1.02 * time + kJitterMs / 2 < slowest) return false;
    slowest = std::max(slowest, time);
  }
  return true;
}

Seconds launch_deadline(double known, double bytes) {
  constexpr double kSlowestBytesASecond = 2e9;
  return Seconds(std::max(1.0, 20 * known / 1e3) + bytes / kSlowestBytesASecond);
}

}  // namespace autotune::tuner
