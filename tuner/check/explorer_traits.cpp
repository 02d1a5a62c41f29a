// An Explorer's probes of alignments, null buffers and integer arguments.
#include <algorithm>
#include <numeric>

#include "tuner/check/explorer.hpp"

namespace autotune::tuner {

/// Traits are probed at one rung, round and ragged: the largest that is quick, since with one row or less
/// than a block a kernel may never come to what it needs.
void Explorer::choose_bases() {
  constexpr double kQuickBytes = 16 << 20, kQuickMs = 2;
  const auto merit = [&](const Rung& rung) {
    const bool quick = rung.bytes <= kQuickBytes && rung.kernel_ms <= kQuickMs &&
                       cost_ms(data_size_at(rung.round).value_or(DataSize()), 0) <= 5 * kQuickMs;
    const auto ones = std::ranges::count(rung.round, 1) + std::ranges::count(rung.ragged, 1);
    return std::tuple(-ones, quick, quick ? rung.bytes : -rung.bytes);
  };
  const Rung& base = *std::ranges::max_element(rungs_, {}, merit);
  bases_ = {base.round};
  if (base.ragged != base.round) bases_.push_back(base.ragged);
}

/// Probes at each base, with what has been learnt and then `change`, until one does not pass.
template <class Change>
Attempt Explorer::at_bases(const Change& change) {
  Attempt found;
  for (const Sizes& sizes : bases_) {
    std::optional<Case> wanted = case_at(sizes);
    if (wanted) {
      apply_learnt(*wanted);
      change(*wanted);
    }
    if (!(found = attempt(wanted)).passed()) break;
  }
  return found;
}

/// Such an integer is probed above the spec's value, since rows would overlap below it.
bool Explorer::is_like_a_stride(std::size_t trait) const {
  return !traits_[trait].follows.empty() && checker_.generates();
}

void Explorer::apply_learnt(Case& wanted) const {
  for (std::size_t i = 0; i < traits_.size(); ++i) {
    std::int64_t& value = wanted.traits[i];
    if (learnt_[i] == 0 || (traits_[i].is_alignment() && value == 0)) continue;
    if (is_like_a_stride(i)) value *= 2;
    if (traits_[i].is_alignment())
      value = learnt_[i];
    else if (learnt_[i] == 1)
      value = value > 1 ? value - 1 : value < -1 ? value + 1 : 1;  // A neighbour shares no factor with it.
    else
      value = ragged_.ragged_below(value - 1, learnt_[i]);
  }
}

std::int64_t Explorer::element_alignment(std::size_t trait) const { return traits_[trait].type.alignment(); }

/// An alignment of 0 leaves that buffer as it usually is.
Attempt Explorer::try_alignments(const std::vector<std::int64_t>& alignments) {
  const std::vector<std::int64_t> before = std::exchange(learnt_, alignments);
  Attempt found = at_bases([](Case&) {});
  learnt_ = before;
  return found;
}

/// Whether all buffers may be aligned to 16 bytes. If not, it finds what they need.
bool Explorer::probe_common_alignment() {
  for (std::int64_t alignment = needs_full_alignment_ ? kFullAlignment / 2 : 16;
       alignment >= 16 && may_refine();) {
    std::vector<std::int64_t> common(traits_.size());
    for (std::size_t i = 0; i < traits_.size(); ++i) common[i] = traits_[i].is_alignment() ? alignment : 0;
    const Attempt found = try_alignments(common);
    if (found.passed()) learnt_ = common;
    if (found.passed() && alignment == 16) return true;
    if (!found.passed() && std::exchange(needs_full_alignment_, true)) break;
    alignment = found.passed() ? alignment / 2 : kFullAlignment / 2;
  }
  return false;
}

/// Each buffer is misaligned alone first, since a kernel may look at one pointer and take it for all.
void Explorer::probe_alignments() {
  const bool widest_does = probe_common_alignment();
  const std::size_t faults = faults_;
  std::vector<std::int64_t> least = learnt_, all_least(traits_.size());
  std::int64_t need = 0;
  for (std::size_t i = 0; i < traits_.size(); ++i) {
    if (!traits_[i].is_alignment()) continue;
    const std::int64_t element = all_least[i] = element_alignment(i);
    // Once a fault has shown a need, only the widths that the parameters suggest are worth another.
    for (std::int64_t alignment = element; alignment < 16 && may_refine(); alignment *= 2) {
      if ((faults_ > faults || has_wide_accesses_) &&
          (alignment == element || !std::ranges::binary_search(numbers_, alignment / element)))
        continue;
      std::vector<std::int64_t> alone(traits_.size());
      alone[i] = alignment;
      const Attempt found = try_alignments(alone);
      if (!found.passed()) continue;
      least[i] = alignment;
      break;
    }
    if (least[i] != element) need = std::max(need, (least[i] > 0 ? least[i] : kFullAlignment) / element);
  }
  // This probe is never skipped, since the guard would take the passes above to cover it.
  if (least != learnt_ && try_alignments(least).passed()) learnt_ = least;
  std::optional<Case> wanted = case_at(bases_.front());
  if (!wanted || (need == 0 && widest_does)) return;
  for (std::size_t i = 0; i < traits_.size(); ++i)
    if (traits_[i].is_alignment() && wanted->traits[i] != 0) wanted->traits[i] = all_least[i];
  gaps_.insert(gaps_.begin(), {*wanted, need, allowed(wanted)});
}

void Explorer::probe_integer(std::size_t trait) {
  std::int64_t divisor = 0;
  for (const Case& pass : passes_)
    if (pass.sizes == own_ || !contains(pass.sizes, 1))
      divisor = std::gcd(divisor, pass.traits[trait] % INT64_MAX);
  const auto try_divisor = [&](std::int64_t finer) {
    const std::int64_t before = std::exchange(learnt_[trait], finer);
    Attempt found = may_refine() ? at_bases([](Case&) {}) : Attempt();
    if (found.passed()) divisor = finer;
    if (!found.passed()) learnt_[trait] = before;
    return found;
  };
  if (is_like_a_stride(trait)) {
    // So far it has been round or ragged only together with its sizes.
    if (at_bases([&](Case& wanted) { wanted.traits[trait] *= 2; }).failed() || !try_divisor(1).failed())
      return;
    if (divisor == 1) divisor = case_at(bases_.front()).value().traits[trait] % INT64_MAX;
  } else if (divisor == 1 || !try_divisor(1).failed()) {
    return;
  }
  for (const std::int64_t prime : prime_factors(divisor))
    while (divisor % prime == 0 && divisor > prime && try_divisor(divisor / prime).passed()) continue;
}

/// A pass without one buffer and a pass without another would vouch for a launch without both, so the sets
/// are probed too: each of them for a few buffers, and else the whole.
void Explorer::probe_optional_buffers() {
  constexpr std::size_t kFew = 4;
  std::vector<std::size_t> optional;
  for (std::size_t i = 0; i < traits_.size(); ++i)
    if (const Argument& argument = spec_.arguments[traits_[i].argument];
        argument.is_optional() && !argument.is_absent())
      optional.push_back(i);
  const std::size_t count = optional.size(), sets = count <= kFew ? (std::size_t{1} << count) - 1 : count + 1;
  for (std::size_t set = sets; set > 0; --set)
    at_bases([&](Case& wanted) {
      for (std::size_t i = 0; i < count; ++i) {
        const bool changes = count <= kFew ? (set >> i & 1) != 0 : set == sets || set == i + 1;
        std::int64_t& alignment = wanted.traits[optional[i]];
        if (changes) alignment = alignment != 0 ? 0 : needs_full_alignment_ ? kFullAlignment : kSnug;
      }
    });
}

void Explorer::probe_traits() {
  choose_bases();
  probe_alignments();
  for (std::size_t i = 0; i < traits_.size(); ++i)
    if (!traits_[i].is_alignment()) probe_integer(i);

  // A kernel that peels off a misaligned head may go wrong where there is less than a head.
  const Rung& smallest = *std::ranges::min_element(rungs_, {}, &Rung::bytes);
  for (const Sizes& sizes : {smallest.round, smallest.ragged})
    if (std::optional<Case> wanted = case_at(sizes); wanted && !contains(bases_, sizes)) {
      apply_learnt(*wanted);
      if (!attempt(wanted).passed()) break;
    }

  probe_optional_buffers();
  // Any other buffer is null only where it is empty, and all empty ones are probed at once.
  at_bases([&](Case& wanted) {
    const Binding binding(spec_, checker_.tools().gpu.device(), wanted.sizes);
    for (std::size_t i = 0; i < traits_.size(); ++i)
      if (const Argument& argument = spec_.arguments[traits_[i].argument];
          traits_[i].is_alignment() && !argument.is_absent() && binding.elements(argument) == 0)
        wanted.traits[i] = wanted.traits[i] == 0 ? element_alignment(i) : 0;
  });
  for (std::size_t i = 0; i < traits_.size(); ++i)
    if (!traits_[i].is_alignment() && may_refine()) at_bases([&](Case& wanted) { wanted.traits[i] = 0; });
}

}  // namespace autotune::tuner
