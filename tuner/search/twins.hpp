#pragma once

#include <map>

#include "tuner/search/space.hpp"

namespace autotune::tuner {

/// Learns which parameters do not change what is launched, from pairs of compiled points that differ in one
/// value. A parameter may matter only beside certain values of others, so the nearest pairs decide.
class Twins {
 public:
  explicit Twins(const Space& space) : dimensions_(space.dimensions().size()) {}

  /// `code` is as in Build.
  void add(const Point& point, const std::string& code);

  /// Whether `point` is likely to come to the code of a point that was added.
  [[nodiscard]] bool suspects(const Point& point) const;

 private:
  struct Pair {
    Point line;  ///< The values that the two points share.
    bool same = false;
  };

  struct Evidence {
    std::map<Point, std::string>
        code_by_line;  ///< That of the latest point on each line along this dimension.
    std::vector<Pair> pairs;
    std::size_t same = 0;  ///< Counts the pairs of twins.
  };

  std::vector<Evidence> dimensions_;
};

}  // namespace autotune::tuner
