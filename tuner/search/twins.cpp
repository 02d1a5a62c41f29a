#include "tuner/search/twins.hpp"

#include <algorithm>
#include <numeric>

namespace autotune::tuner {
namespace {

Point line_through(Point point, std::size_t dimension) {
  point[dimension] = 0;
  return point;
}

}  // namespace

void Twins::add(const Point& point, const std::string& code) {
  if (code.empty()) return;
  for (std::size_t d = 0; d < point.size(); ++d) {
    Evidence& evidence = dimensions_[d];
    const auto [known, is_first] = evidence.code_by_line.try_emplace(line_through(point, d), code);
    if (is_first) continue;
    evidence.same += evidence.pairs.emplace_back(Pair{known->first, known->second == code}).same ? 1 : 0;
    known->second = code;
  }
}

bool Twins::suspects(const Point& point) const {
  constexpr std::size_t kWitnesses = 2;
  for (std::size_t d = 0; d < point.size(); ++d) {
    const Evidence& evidence = dimensions_[d];
    if (evidence.same < kWitnesses) continue;
    const Point line = line_through(point, d);
    if (!evidence.code_by_line.contains(line)) continue;
    // Of pairs that are equally near, those that differ come first.
    std::vector<std::pair<int, bool>> nearest = mapped(evidence.pairs, [&](const Pair& pair) {
      return std::pair(std::inner_product(line.begin(), line.end(), pair.line.begin(), 0, std::plus(),
                                          std::not_equal_to()),
                       pair.same);
    });
    std::ranges::partial_sort(nearest, nearest.begin() + kWitnesses);
    if (nearest[0].second && nearest[1].second) return true;
  }
  return false;
}

}  // namespace autotune::tuner
