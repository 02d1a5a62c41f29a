#pragma once

#include <initializer_list>
#include <random>

#include "tests/safety/plant.hpp"

namespace autotune::test {

/// The most elements that a launch of these tests reads or writes.
inline constexpr int kMostElements = 1 << 20;

/// Makes one kernel with planted needs, and launches for it. A seed gives the same ones on any machine.
class Generator {
 public:
  explicit Generator(std::uint64_t seed);

  /// The needs of every variant hold at its tuned shape.
  [[nodiscard]] const Plant& plant() const { return plant_; }

  Shape next_launch();

 private:
  /// Both ends are included.
  int between(int low, int high);
  bool one_in(int cases) { return between(1, cases) == 1; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, static_cast<int>(choices.size()) - 1)];
  }

  planted::Subject any_size();
  planted::Subject any_quantity();
  planted::Need draw_need();
  PlantedVariant draw_variant(bool faults);
  void draw_tuned_shape();
  int draw_bound(planted::Demand demand, int tuned);
  void settle_numbers();

  int draw_size(int tuned);
  int draw_offset();
  Shape draw_shape();
  void move_beside(const planted::Need& need, Shape& shape);

  std::mt19937_64 random_;
  Plant plant_;
  bool needs_768_ = false;
};

}  // namespace autotune::test
