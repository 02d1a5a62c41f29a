#pragma once

#include "tuner/problem/binding.hpp"
#include "tuner/search/group.hpp"

namespace autotune::tuner {

inline constexpr std::size_t kMaxValues = 100'000;  ///< Of all parameters together.

/// The configurations that meet a spec's constraints. Immutable.
class Space {
 public:
  explicit Space(const Binding& binding);

  /// Exactly these points, of which there must be one at least.
  Space(std::vector<Dimension> dimensions, const std::vector<Point>& points);

  [[nodiscard]] const std::vector<Dimension>& dimensions() const { return dimensions_; }

  /// The count before the constraints, which can pass 2^64.
  [[nodiscard]] long double total() const;

  /// The count after the constraints; empty if there are too many to count.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }

  /// Needs a counted space.
  [[nodiscard]] Point at(std::uint64_t index) const;

  /// Uniform in a counted space. Empty if no valid point was found.
  [[nodiscard]] std::optional<Point> sample(Random& random) const;

  [[nodiscard]] bool contains(const Point& point) const;
  [[nodiscard]] Config config(const Point& point) const;

  /// Empty unless `config` is valid here.
  [[nodiscard]] std::optional<Point> find(const Config& config) const;

  /// The spec's default, or the valid point nearest to it. Throws an input Error if the space is empty.
  [[nodiscard]] Point default_point() const;

  /// The invalid configurations that are at least as near to the spec's default as `default_point`. At other
  /// sizes one of them may be valid, and take its place. Of over 1,024 it gives the nearest.
  [[nodiscard]] std::vector<Config> rivals_of_default() const;

 private:
  void make_groups(const std::vector<Expression>& constraints);
  void count();

  std::vector<Dimension> dimensions_;
  std::vector<Group> groups_;
  std::optional<std::uint64_t> size_;
  Point preferred_;
  bool impossible_ = false;  ///< A constraint fails whatever the parameters are.
  std::string when_empty_;
};

/// The values of each parameter, without repeats.
std::vector<Dimension> dimensions_of(const Binding& binding);

/// The default that the spec states, whether or not it meets the constraints here.
Config stated_default(const Binding& binding);

/// The stated default, or else the valid configuration nearest to it. Throws an input Error if there is none.
Config default_config(const Binding& binding);

/// Judged by the first value of each parameter. The constraints are not asked, since they may fail at 0.
Work work_of(const Binding& binding);

/// `config` with `settings` changed. Throws an input Error unless the result lies in the space.
Config choose_config(const Binding& binding, Config config, const Settings& settings);

}  // namespace autotune::tuner
