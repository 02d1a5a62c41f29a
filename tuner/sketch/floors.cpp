#include "tuner/sketch/floors.hpp"

#include <cmath>
#include <set>

namespace autotune::tuner {
namespace {

using Floor = Pattern::Floor;
using Product = Pattern::Product;

constexpr std::size_t kMostOfAKind = 32;
constexpr double kLeastShare = 0x1p-12;  // No kernel needs a smaller one.

/// It is negative if the call lacked one of its sizes.
std::int64_t value_in(const LengthExample& example, const Product& product) {
  const bool known = std::ranges::all_of(product.sizes, [&](auto size) { return example.sizes[size] >= 0; });
  return known ? value_of(product, example.sizes.data()) : -1;
}

double least_share(const Product& product, std::span<const LengthExample> examples) {
  double least = HUGE_VAL;
  for (const LengthExample& example : examples)
    if (const std::int64_t value = value_in(example, product); value > 0)
      least = std::min(least, static_cast<double>(example.count) / static_cast<double>(value));
  return least;
}

/// To a power of two, or three quarters of one.
double rounded_down(double number) {
  int exponent = 0;
  const double fraction = std::frexp(number, &exponent);
  return std::ldexp(fraction < 0.75 ? 0.5 : 0.75, exponent);
}

/// From the second call on the shares are rounded, which bounds the count of rehearsals.
std::vector<Floor> shares(std::span<const Product> products, std::span<const LengthExample> examples) {
  std::vector<Floor> floors;
  for (const Product& product : products) {
    const double least = least_share(product, examples);
    const bool is_first = std::isinf(least_share(product, examples.subspan(1)));
    if (least > kLeastShare)
      floors.push_back({product, std::isinf(least) ? 1 : is_first ? least : rounded_down(least)});
  }
  std::ranges::stable_sort(floors, {}, [](const Floor& floor) {
    return floor.product.sizes.empty() ? 0 : std::abs(std::log(floor.share));
  });
  floors.resize(std::min(floors.size(), kMostOfAKind));
  return floors;
}

/// Those of a grid with a border that give the example's length exactly: `(n + 2) * (m + 2)`, and for a
/// single size its square and its cube.
std::vector<Floor> bordered_formulas_of(const Product& product, const LengthExample& example) {
  constexpr std::int64_t kMostPadding = 16;
  std::vector<Product> grids{product};
  if (const auto& sizes = product.sizes; sizes.size() == 1)
    grids = {{1, {sizes[0], sizes[0]}}, {1, {sizes[0], sizes[0], sizes[0]}}};
  const auto count = static_cast<double>(example.count);
  std::vector<Floor> found;
  for (const Product& grid : grids)
    for (std::int64_t padding = 1; padding <= kMostPadding; ++padding)
      if (const double cells = padded_value_of(grid, example.sizes.data(), padding);
          cells <= count && std::fmod(count, cells) == 0)
        found.push_back({grid, count / cells, {0}, padding});
  return found;
}

/// Those that give the example's length exactly: `n + 64`, `2 * n + 1`, `(n + 1) * m` and `ceil_div(n, 256)`.
std::vector<Floor> formulas_of(const Product& product, const LengthExample& example) {
  const std::int64_t value = value_in(example, product);
  if (value <= 0 || product.sizes.empty()) return {};
  std::vector<Floor> found = bordered_formulas_of(product, example);
  for (std::int64_t divisor = 2; divisor <= std::min(value, std::int64_t{4096}); divisor *= 2)
    if ((value - 1) / divisor + 1 == example.count)
      found.push_back({product, 1 / static_cast<double>(divisor)});
  for (const std::int64_t times : std::set{std::int64_t{1}, example.count / value}) {
    const std::int64_t rest = example.count - times * value;
    if (times == 0 || rest < 0) continue;
    found.push_back({product, static_cast<double>(times), {rest}});
    for (std::size_t i = 0; rest > 0 && product.sizes.size() > 1 && i < product.sizes.size(); ++i) {
      Product others = product;
      others.sizes.erase(others.sizes.begin() + static_cast<std::ptrdiff_t>(i));
      if (rest % value_in(example, others) != 0) continue;
      others.factor = rest / value_in(example, others);
      found.push_back({product, static_cast<double>(times), others});
    }
  }
  return found;
}

/// For how many different values of its product the formula was exact; 0 if a call was below it.
std::size_t hits_of(const Floor& formula, std::span<const LengthExample> examples) {
  if (!has_always_held(formula, examples)) return 0;
  std::set<std::int64_t> hits;
  for (const LengthExample& example : examples)
    if (const std::int64_t value = value_in(example, formula.product);
        value >= 0 && example.count == formula.least(example.sizes.data()))
      hits.insert(value);
  return hits.size();
}

/// Any one length fits some formulas by chance. After the first call a new one must therefore have been
/// exact twice, or a size that grows at each call would have each call rehearsed.
std::vector<Floor> formulas(std::span<const Product> products, std::span<const LengthExample> examples) {
  std::vector<Floor> floors;
  for (const Product& product : products)
    for (const LengthExample* example : std::set{&examples.back(), &examples.front()})
      for (Floor& formula : formulas_of(product, *example)) {
        const std::size_t hits = hits_of(formula, examples);
        formula.likely =
            hits > 1 || (formula.share == 1 && (formula.extra.factor == 1 || formula.padding > 0));
        if (hits > (example == &examples.back() ? 0 : 1)) floors.push_back(std::move(formula));
      }
  std::ranges::stable_sort(floors, {},
                           [](const Floor& floor) { return std::pair(!floor.likely, floor.extra.factor); });
  floors.resize(std::min(floors.size(), kMostOfAKind));
  return floors;
}

}  // namespace

std::vector<Floor> find_floors(std::span<const Product> products, std::span<const LengthExample> examples) {
  std::vector<Floor> floors = shares(products, examples);
  std::ranges::move(formulas(products, examples), std::back_inserter(floors));
  return floors;
}

bool has_always_held(const Floor& floor, std::span<const LengthExample> examples) {
  return std::ranges::all_of(examples, [&](const LengthExample& example) {
    return value_in(example, floor.product) < 0 || example.count >= floor.least(example.sizes.data());
  });
}

}  // namespace autotune::tuner
