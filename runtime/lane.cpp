#include "runtime/lane.hpp"

#include <algorithm>

namespace autotune::runtime {
namespace {

/// The corner that leaves the largest part of the class on its inner side.
const tuner::Sizes& best_corner(const std::vector<tuner::Sizes>& corners,
                                const std::vector<tuner::SizeRange>& ranges, bool high) {
  return *std::ranges::max_element(corners, {}, [&](const tuner::Sizes& corner) {
    double volume = 1;
    for (std::size_t i = 0; i < corner.size(); ++i) {
      const std::int64_t inside = high ? std::min(corner[i], ranges[i].high) - ranges[i].low
                                       : ranges[i].high - std::max(corner[i], ranges[i].low);
      volume *= std::max(0.0, static_cast<double>(inside) + 1);
    }
    return volume;
  });
}

}  // namespace

bool Lane::add(bool of_size, std::size_t index, std::int64_t divisor, std::uint64_t least,
               std::uint64_t most) {
  tests_.push_back({least, most - least, static_cast<std::uint32_t>(divisor - 1),
                    static_cast<std::uint16_t>(index), of_size});
  return least <= most && divisor <= INT32_MAX && std::has_single_bit(static_cast<std::uint64_t>(divisor));
}

Lane::Lane(const tuner::Binding& binding, const tuner::Guard& guard) {
  const tuner::Spec& spec = binding.spec();
  const tuner::Envelope* envelope =
      guard.ties_integers() || guard.routes().vary() ? nullptr : guard.envelope({binding.sizes()});
  if (envelope == nullptr) return;
  const std::vector<tuner::SizeRange> ranges = tuner::class_of(spec, binding.sizes());
  const tuner::Sizes &low = best_corner(envelope->lows, ranges, false),
                     &high = best_corner(envelope->highs, ranges, true);
  open_ = true;
  for (std::size_t i = 0; i < ranges.size(); ++i)
    if (envelope->divisors[i] > 1 || low[i] > ranges[i].low || high[i] < ranges[i].high)
      open_ &= add(true, i, envelope->divisors[i], static_cast<std::uint64_t>(low[i]),
                   static_cast<std::uint64_t>(high[i]));

  const std::vector<tuner::Trait> traits = tuner::traits_of(spec);
  for (std::size_t i = 0; i < traits.size(); ++i) {
    const tuner::Argument& argument = spec.arguments[traits[i].argument];
    const std::int64_t divisor = envelope->trait_divisors[i];
    // A null buffer makes a call unusual, and the Signature has refused one that is not aligned to its type.
    const bool may_be_zero = traits[i].is_alignment() || envelope->trait_may_be_zero[i] != 0;
    if (may_be_zero && divisor == (traits[i].is_alignment() ? traits[i].type.alignment() : 1)) continue;
    const bool only_zero = divisor == 0 && !traits[i].is_alignment();
    open_ &= (traits[i].is_alignment() || argument.scalar() != nullptr) &&
             add(false, traits[i].argument, only_zero ? 1 : divisor, may_be_zero ? 0 : 1,
                 only_zero ? 0 : UINT64_MAX);
  }
}

}  // namespace autotune::runtime
