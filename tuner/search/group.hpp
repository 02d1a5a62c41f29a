#pragma once

#include <optional>
#include <random>
#include <vector>

#include "tuner/expr/formula.hpp"

namespace autotune::tuner {

/// For each dimension of a space, an index into its values.
using Point = std::vector<std::uint32_t>;

using Random = std::mt19937_64;

/// Uniform below `count`. Unlike the standard distributions, it repeats on every standard library.
inline std::uint64_t draw(Random& random, std::uint64_t count) { return random() % count; }

struct Dimension {
  std::string name;
  std::vector<Value> values;
};

/// Dimensions that constraints tie together. A space is the product of its groups, so it is held in the sum
/// of their sizes: 8 bytes for each valid combination of a group.
///
/// Its methods set and read only its own dimensions of a Point.
class Group {
 public:
  /// What the groups of one space may still spend on listing.
  struct Allowance {
    double work = 2e8;  ///< In terms of an integer constraint; about half a second.
    double combinations = 8e6;
  };

  /// The constraints read slot N for dimension N. Lists the combinations, unless there are too many.
  Group(const std::vector<Dimension>& all, std::vector<std::size_t> members,
        std::vector<Expression> constraints, Allowance& allowance);

  /// All dimensions, with just these combinations.
  Group(const std::vector<Dimension>& all, const std::vector<Point>& points);

  /// Empty if there are too many to list.
  [[nodiscard]] std::optional<std::uint64_t> size() const;

  /// Needs a listed group.
  void set(std::uint64_t index, Point& point) const;

  /// False if no combination was found with that `share` of the usual work.
  bool sample(Random& random, Point& point, double share = 1) const;

  [[nodiscard]] bool contains(const Point& point) const;

  /// Moves to the valid combination that is fewest steps away; false if none was found.
  bool repair(Point& point, double share) const;

 private:
  friend class Walker;

  /// A dimension, and the constraints that can be decided once it and those before it are bound.
  struct Level {
    std::size_t dimension = 0;
    std::vector<Value> values;
    std::vector<Formula> constraints;
  };

  void order_levels(const std::vector<Dimension>& all, std::vector<std::size_t> members,
                    std::vector<Expression> constraints);
  [[nodiscard]] std::uint64_t rank(const Point& point) const;

  std::size_t slot_count_;
  std::vector<Level> levels_;
  bool listed_ = false;
  std::vector<std::uint64_t> ranks_;  ///< Rising. A rank has a digit for each level, the first being highest.
};

}  // namespace autotune::tuner
