#pragma once

#include "tuner/problem/binding.hpp"
#include "tuner/search/group.hpp"

namespace autotune::tuner {

inline constexpr std::size_t kMaxValues = 100'000;  ///< It limits the values of all parameters together.

/// The configurations that meet a spec's constraints. It never changes.
class Space {
 public:
  explicit Space(const Binding& binding);

  /// Makes a space of exactly these points, of which there must be at least one.
  Space(std::vector<Dimension> dimensions, const std::vector<Point>& points);

  [[nodiscard]] const std::vector<Dimension>& dimensions() const { return dimensions_; }

  /// Counts the configurations without the constraints. The count can pass 2^64.
  [[nodiscard]] long double total() const;

  /// Counts the configurations that meet the constraints, unless there are too many to count.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }

  /// The space must have a `size`.
  [[nodiscard]] Point at(std::uint64_t index) const;

  /// Draws a valid point, uniformly if the space has a `size`. Returns nothing if it found none.
  [[nodiscard]] std::optional<Point> sample(Random& random) const;

  [[nodiscard]] bool contains(const Point& point) const;
  [[nodiscard]] Config config(const Point& point) const;

  /// Returns nothing unless `config` is valid here.
  [[nodiscard]] std::optional<Point> find(const Config& config) const;

  /// The spec's default, or the valid point nearest to it. Throws an input Error if the space is empty.
  [[nodiscard]] Point default_point() const;

  /// The invalid configurations that are at least as near to the spec's default as `default_point`. At other
  /// sizes one of them may be valid, and take its place. It looks at the nearest 1,024 only.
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

/// Says what a launch has to do where a size is 0, judged by the first value of each parameter. The
/// constraints are not evaluated, since they may fail at 0.
Work work_of(const Binding& binding);

/// `config` with `settings` changed. Throws an input Error unless the result lies in the space.
Config choose_config(const Binding& binding, Config config, const Settings& settings);

}  // namespace autotune::tuner
