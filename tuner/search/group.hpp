#pragma once

#include <optional>
#include <random>
#include <vector>

#include "tuner/expr/formula.hpp"

namespace autotune::tuner {

/// For each dimension of a space, an index into its values.
using Point = std::vector<std::uint32_t>;

using Random = std::mt19937_64;

/// Draws a number below `count`. Unlike the standard distributions, it gives the same numbers with every
/// standard library.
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
  struct ListingBudget {
    double work = 2e8;  ///< The unit is one term of an integer constraint. This takes about 0.5 s.
    double combinations = 8e6;
  };

  /// Lists the valid combinations of the dimensions `members`, unless there are too many. The constraints
  /// read dimension N from slot N.
  Group(const std::vector<Dimension>& all, std::vector<std::size_t> members,
        std::vector<Expression> constraints, ListingBudget& budget);

  /// Makes one group of all dimensions, in which only `points` are valid.
  Group(const std::vector<Dimension>& all, const std::vector<Point>& points);

  /// Returns nothing if there were too many combinations to list.
  [[nodiscard]] std::optional<std::uint64_t> size() const;

  /// Sets the combination that has this `index`. The group must be listed.
  void set(std::uint64_t index, Point& point) const;

  /// Sets a random valid combination. Returns false if it found none within `share` of the usual work.
  bool sample(Random& random, Point& point, double share = 1) const;

  [[nodiscard]] bool contains(const Point& point) const;

  /// Moves to the valid combination that is fewest steps away. Returns false if it found none.
  bool move_to_nearest(Point& point, double share) const;

 private:
  friend class GroupWalker;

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
  /// The valid combinations in rising order, each as a number that has one digit for each level.
  std::vector<std::uint64_t> ranks_;
};

}  // namespace autotune::tuner
