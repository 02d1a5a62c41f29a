#include "tests/safety/generator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace autotune::test {
namespace {

bool is_bound(const planted::Need& need) { return need.demand != planted::kMultipleOf; }

/// The member of `shape` that `subject` is about, which must not be the product.
int& member_of(Shape& shape, planted::Subject subject) {
  switch (subject) {
    case planted::kPlanes: return shape.planes;
    case planted::kRows: return shape.rows;
    case planted::kColumns: return shape.columns;
    case planted::kStride: return shape.stride;
    case planted::kAddressOfX: return shape.x_offset;
    case planted::kAddressOfY: return shape.y_offset;
    default: return shape.note_offset;
  }
}

}  // namespace

Generator::Generator(std::uint64_t seed) : random_(seed) {
  plant_.sizes = between(1, 3);
  if (plant_.sizes > 1) plant_.stride = one_of({Stride::none, Stride::size, Stride::argument});
  const bool faults = one_in(6);
  plant_.variants = {slow_variant(), draw_variant(faults)};
  if (one_in(3)) {
    plant_.variants.push_back(draw_variant(false));
    plant_.variants.back().microseconds = 10;
  }
  draw_tuned_shape();
  settle_numbers();
}

// The standard distributions are not used, since their results differ between libraries.
int Generator::between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }

planted::Subject Generator::any_size() {
  return static_cast<planted::Subject>(planted::kColumns - between(0, plant_.sizes - 1));
}

planted::Subject Generator::any_quantity() {
  if (plant_.stride != Stride::none && one_in(3)) return planted::kStride;
  return plant_.sizes > 1 && one_in(4) ? planted::kProduct : any_size();
}

/// A bound gets its number once the tuned shape is known.
planted::Need Generator::draw_need() {
  using namespace planted;
  switch (between(0, 4)) {
    case 0: return {kMultipleOf, any_quantity(), 4};
    // Two sizes of 768 would make the tuned problem too large.
    case 1: return {kMultipleOf, any_quantity(), std::exchange(needs_768_, true) ? 4 : 768};
    case 2: return {kAtMost, plant_.sizes > 1 && one_in(4) ? kProduct : any_size(), 0};
    case 3: return {kAtLeast, plant_.sizes > 1 && one_in(4) ? kProduct : any_size(), 0};
    default:
      return {kMultipleOf, one_of({kAddressOfX, kAddressOfY, kEveryAddress}), one_of({16, 16, 32, 64, 128})};
  }
}

PlantedVariant Generator::draw_variant(bool faults) {
  using namespace planted;
  PlantedVariant variant;
  variant.needs.resize(one_of({1, 1, 1, 2, 2, kMostNeeds}));
  for (PlantedNeed& own : variant.needs) own.need = draw_need();
  variant.misdeed = faults ? one_of({kFaultsMisaligned, kFaultsUnmapped})
                           : one_of({kDropsElements, kMiscalculates, kOverruns});
  variant.spoilt = one_of({1, 1, 3, 16});
  return variant;
}

void Generator::draw_tuned_shape() {
  const auto round_size = [&] {
    const int odd = one_of({1, 1, 1, 3, 3, 5, 25});
    return odd << between(1, 12);
  };
  const auto meets_multiples = [&](const PlantedVariant& variant) {
    return std::all_of(variant.needs.begin(), variant.needs.end(), [&](const PlantedNeed& own) {
      return is_bound(own.need) || planted::holds(own.need, plant_.tuned.call());
    });
  };
  Shape& tuned = plant_.tuned;
  do {
    tuned.columns = round_size();
    if (plant_.sizes > 1) tuned.rows = round_size();
    if (plant_.sizes > 2) tuned.planes = round_size();
    if (plant_.stride == Stride::none) continue;
    plant_.stride_factor = one_of({1, 1, 1, 2});
    // A plain argument that always equals `columns` would be no stride.
    plant_.stride_padding = one_of({plant_.stride == Stride::size ? 0 : 16, 4, 64, 256, 768});
    tuned.stride = plant_.stride_for(tuned.columns);
  } while (tuned.count() < 512 || tuned.span() > (needs_768_ ? 16384 : 8192) ||
           !std::all_of(plant_.variants.begin(), plant_.variants.end(), meets_multiples));
}

int Generator::draw_bound(planted::Demand demand, int tuned) {
  const int above = static_cast<int>(std::bit_ceil(static_cast<unsigned>(tuned)));
  if (demand == planted::kAtMost)
    return one_of({tuned, above, tuned + tuned / 2, 2 * above, 3 * above, 16 * above, 128 * above});
  return std::clamp(one_of({tuned, above / 2, tuned / 3, above / 8, 32, 96, 256}), 2, tuned);
}

void Generator::settle_numbers() {
  int named = 0;
  for (PlantedVariant& variant : plant_.variants)
    for (auto& [need, parameter] : variant.needs) {
      if (is_bound(need))
        need.number =
            draw_bound(need.demand, static_cast<int>(planted::value_of(need.subject, plant_.tuned.call())));
      if (one_in(2)) parameter = fmt::format("{}_{}", is_bound(need) ? "TILE" : "VEC", ++named);
    }
}

int Generator::draw_size(int tuned) {
  switch (between(0, 5)) {
    case 0: return between(1, tuned * one_of({1, 2, 128}));
    case 1: {
      const int octave = 1 << between(0, static_cast<int>(std::bit_width(256U * tuned)) - 1);
      return between(octave, 2 * octave - 1);
    }
    case 2: {
      const int unit = one_of({1, 4, 16, 256, 768, tuned});
      return unit * one_of({1, 2, 3, 4, 5, 8, 12, 32, 64, 128});
    }
    case 3: return std::max(1, tuned + between(-8, 8));
    default: return tuned;
  }
}

int Generator::draw_offset() { return one_of({0, 0, 0, 1, 2, 3, 4, 8, 16, 32}); }

Shape Generator::draw_shape() {
  const Shape& tuned = plant_.tuned;
  Shape shape{draw_size(tuned.columns)};
  if (plant_.sizes > 1) shape.rows = draw_size(tuned.rows);
  if (plant_.sizes > 2) shape.planes = draw_size(tuned.planes);
  if (plant_.stride != Stride::none)
    shape.stride = one_in(2) ? plant_.stride_for(shape.columns) : draw_size(tuned.stride);
  if (one_in(3))
    for (int* offset : {&shape.x_offset, &shape.y_offset, &shape.note_offset}) *offset = draw_offset();
  return shape;
}

/// Changes one member of `shape` so that `need` only just holds, or only just fails.
void Generator::move_beside(const planted::Need& need, Shape& shape) {
  if (need.subject > planted::kProduct) {
    member_of(shape, need.subject) = one_of({need.number / 4, need.number / 8});
    return;
  }
  int target = need.number;
  if (!is_bound(need)) {
    const int tuned = static_cast<int>(planted::value_of(need.subject, plant_.tuned.call()));
    target *= between(1, 2 * tuned / need.number + 2);
    target += one_of({0, 0, 0, need.number / 2, need.number / 3});
  }
  int& member = member_of(shape, need.subject == planted::kProduct ? any_size() : need.subject);
  if (need.subject == planted::kProduct) target = static_cast<int>(target / (shape.count() / member));
  member = std::max(1, target + one_of({-1, 0, 0, 1}));
  if (need.subject == planted::kColumns && shape.stride != 0 && one_in(2))
    shape.stride = plant_.stride_for(shape.columns);
}

Shape Generator::next_launch() {
  while (true) {
    const bool beside_a_need = one_in(3);
    Shape shape = beside_a_need && one_in(2) ? plant_.tuned : draw_shape();
    if (beside_a_need) {
      const auto& needs = plant_.variants[between(1, static_cast<int>(plant_.variants.size()) - 1)].needs;
      move_beside(needs[between(0, static_cast<int>(needs.size()) - 1)].need, shape);
    }
    if (shape.span() <= kMostElements && (shape.stride == 0 || shape.stride >= shape.columns)) return shape;
  }
}

}  // namespace autotune::test
