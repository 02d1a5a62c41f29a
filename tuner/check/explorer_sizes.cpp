// An Explorer's probes at ragged, small and large sizes.
#include <algorithm>

#include "tuner/check/explorer.hpp"
#include "tuner/problem/classes.hpp"

namespace autotune::tuner {
namespace {

using Result = Attempt::Result;

constexpr double kSmallBytes = 64 << 20;

/// Whether a line of probes ends here. A reference that merely has nothing to show does not end it.
bool ends_line(const Attempt& found) { return found.failed() || found.faulted; }

std::int64_t power_of_two_below(std::int64_t number) {
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(number, 1))));
}

std::vector<bool> only(std::size_t axis, std::size_t count) {
  std::vector<bool> axes(count);
  axes[axis] = true;
  return axes;
}

/// The multiples of `divisor` between two sizes at which a need may begin, the least first.
std::vector<std::int64_t> likely_bounds(std::vector<std::int64_t> numbers, std::int64_t low,
                                        std::int64_t high, std::int64_t divisor) {
  for (std::int64_t power = power_of_two_below(high); power > low; power /= 2) numbers.push_back(power);
  std::erase_if(
      numbers, [&](std::int64_t number) { return number <= low || number >= high || number % divisor != 0; });
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

}  // namespace

Sizes Explorer::ragged_near_own(const Sizes& divisors) const {
  Sizes sizes = own_;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (divisors[i] == own_[i]) continue;
    sizes[i] = ragged_.ragged_below(own_[i], divisors[i]);
    // With one row, nothing would show of what a stride needs.
    if (sizes[i] == 1 && checker_.generates()) sizes[i] = ragged_.ragged_above(own_[i], 1);
  }
  return ragged_.with_room(sizes, divisors, true);
}

/// The finest divisors that the constraints allow. One sweep may not do, where they tie two sizes together.
Sizes Explorer::stated_divisors() {
  Sizes divisors = own_;
  for (std::int64_t& divisor : divisors) divisor = std::min<std::int64_t>(divisor, 1);
  if (allowed(case_at(ragged_near_own(divisors)))) return divisors;
  divisors = own_;
  for (std::size_t step = 0; step < 2 * own_.size(); ++step) {
    const std::size_t axis = step % own_.size();
    for (const std::int64_t divisor : divisors_of(divisors[axis])) {
      Sizes finer = divisors;
      finer[axis] = std::min(divisor, divisors[axis]);
      if (finer != divisors && !allowed(case_at(ragged_near_own(finer)))) continue;
      divisors = finer;
      break;
    }
  }
  return divisors;
}

void Explorer::find_divisors() {
  const Sizes finest = stated_divisors();
  if (finest == own_ && std::ranges::all_of(own_, [](std::int64_t size) { return size <= 1; })) return;
  Attempt found = attempt(case_at(ragged_near_own(finest)));
  // A ragged buffer at the edge of its memory is less aligned than a round one, and that may be the cause.
  if (found.failed() && !found.faulted && !std::exchange(needs_full_alignment_, true))
    needs_full_alignment_ = (found = attempt(case_at(ragged_near_own(finest)))).passed();
  if (found.passed()) divisors_ = finest;
  for (std::size_t axis = 0; axis < own_.size() && !found.passed(); ++axis)
    refine_divisor(axis, finest[axis]);
  rungs_.front().ragged = ragged_near_own(divisors_);

  // What a constraint keeps from this configuration may suit another, at each step down to 1.
  Sizes finer = divisors_;
  const std::size_t first = gaps_.size();
  for (std::size_t axis = 0; axis < own_.size(); ++axis)
    while (finer[axis] > 1) {
      finer[axis] /= prime_factors(finer[axis]).front();
      if (const auto wanted = case_at(ragged_near_own(finer)))
        gaps_.insert(gaps_.begin() + static_cast<std::ptrdiff_t>(first),
                     {*wanted, divisors_[axis], allowed(wanted)});
    }
  if (gaps_.size() > first + 1)
    gaps_.erase(std::remove_if(gaps_.begin() + static_cast<std::ptrdiff_t>(first) + 1, gaps_.end(),
                               std::mem_fn(&Gap::failed)),
                gaps_.end());
}

void Explorer::refine_divisor(std::size_t axis, std::int64_t finest) {
  const auto try_divisor = [&](std::int64_t divisor) {
    Sizes finer = divisors_;
    finer[axis] = divisor;
    const bool passed = may_refine() && attempt(case_at(ragged_near_own(finer))).passed();
    if (passed) divisors_ = finer;
    return passed;
  };
  if (divisors_[axis] == finest || try_divisor(finest)) return;
  // One fault is saved by taking a vector's width for the need once the probes have come down to it.
  const auto is_likely_need = [&] {
    return faults_ > 0 && divisors_[axis] <= 16 && !numbers_.empty() && divisors_[axis] == numbers_.front();
  };
  const std::vector<std::int64_t> primes = prime_factors(divisors_[axis] / finest);
  for (auto prime = primes.rbegin(); prime != primes.rend(); ++prime)
    while (divisors_[axis] / finest % *prime == 0 && !is_likely_need() &&
           try_divisor(divisors_[axis] / *prime))
      continue;
}

/// The ragged sizes lie on the side of the round ones on which passes are known already. So where only the
/// ragged probe fails, it fails among passes, and cannot be taken for the end of the range.
Explorer::Rung Explorer::rung_at(const Sizes& round, const Axes& axes, bool above) const {
  Rung rung{ragged_.with_room(round, divisors_, false), round};
  for (std::size_t i = 0; i < round.size(); ++i) {
    if (round[i] == divisors_[i]) continue;
    const bool up = above && axes[i] && round[i] < own_[i];
    rung.ragged[i] =
        up ? ragged_.ragged_above(round[i], divisors_[i]) : ragged_.ragged_below(round[i], divisors_[i]);
    if (up && rung.ragged[i] > own_[i]) rung.ragged[i] = round[i];
  }
  rung.ragged = ragged_.with_room(rung.ragged, divisors_, true);
  return rung;
}

Attempt Explorer::try_rung(Rung& rung) {
  Attempt round = attempt(case_at(rung.round));
  if (ends_line(round)) return round;
  Attempt ragged = attempt(case_at(rung.ragged));
  if (ends_line(ragged) || !round.passed()) return ragged;
  rung.bytes = data_size_at(rung.round).value_or(DataSize()).bytes;
  rung.kernel_ms = std::max(round.kernel_ms, ragged.kernel_ms);
  if (rung.kernel_ms == 0)
    rung.kernel_ms = own_ms_ * rung.bytes / std::max(rungs_.front().bytes, 1.0);  // It was known.
  if (ragged.passed()) rungs_.push_back(rung);
  return round;
}

/// Lowers the sizes of `axes` together, from `last`, which ends as the last rung that passed. False unless it
/// got to the bottom.
bool Explorer::descend(Rung& last, const Axes& axes) {
  Sizes sizes = last.round;
  for (bool passed = true; may_refine();) {
    const Sizes higher = sizes;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (!axes[i] || sizes[i] <= divisors_[i]) continue;
      const std::int64_t units = sizes[i] / divisors_[i];
      sizes[i] = divisors_[i] * power_of_two_below(units / (units > 4096 ? 8 : units > 4 ? 4 : 2));
    }
    if (sizes == higher) return passed;
    Rung rung = rung_at(sizes, axes, true);
    const Attempt found = try_rung(rung);
    passed = found.passed();
    if (passed) last = rung;
    if (!ends_line(found) && found.result != Result::ruled_out) continue;
    if (std::ranges::count(axes, true) == 1) {
      const auto axis = static_cast<std::size_t>(std::ranges::find(axes, true) - axes.begin());
      const auto bounds = likely_bounds(numbers_, sizes[axis], last.round[axis], divisors_[axis]);
      for (auto bound = bounds.rbegin(); bound != bounds.rend() && may_refine(); ++bound) {
        Sizes between = last.round;
        between[axis] = *bound;
        if (Rung nearer = rung_at(between, axes, true); try_rung(nearer).passed())
          last = nearer;
        else
          break;
      }
      if (const auto wanted = case_at(rung.round); wanted && found.result != Result::reference_failed)
        gaps_.push_back({*wanted, last.round[axis], found.failed()});
    }
    return false;
  }
  return false;
}

void Explorer::probe_small_sizes() {
  const std::size_t count = own_.size();
  Rung last = rungs_.front();
  const bool at_bottom = descend(last, Axes(count, true));
  for (std::size_t axis = 0; axis < count && count > 1; ++axis) {
    if (!at_bottom) {
      descend(last, only(axis, count));
      continue;
    }
    // One size may be small while the others are not.
    Sizes thin = own_;
    thin[axis] = divisors_[axis];
    if (thin != own_) attempt(case_at(ragged_.with_room(thin, divisors_, false)));
  }
}

/// A small problem may grow until a probe takes a tenth of a second. A large one has a small allowance in
/// all, since it covers much already. The top of its own class is `essential`, and needs only the memory.
bool Explorer::is_cheap(const Rung& from, const Sizes& to, bool essential) {
  constexpr double kMostBytes = 2.25 * (1 << 30), kMostMs = 100, kAllowanceMs = 60;
  const std::optional<DataSize> data = data_size_at(to);
  if (!data || !may_refine()) return false;
  if (!memory_) memory_ = static_cast<double>(checker_.tools().gpu.available_memory());
  // Outputs have copies, and most of the memory is left to others.
  if (data->bytes > std::max(*memory_ / 8, rungs_.front().bytes)) return false;
  const double growth = growth_between(from.round, to);
  const double cost =
      cost_ms(*data, from.kernel_ms * std::max(growth, data->bytes / std::max(from.bytes, 1.0)));
  if (essential) return cost < 10 * kMostMs + 4 * own_ms_;
  if (data->bytes > kMostBytes) return false;
  if (rungs_.front().bytes <= kSmallBytes) return cost <= kMostMs;
  if (growth_ms_ + 2 * cost > kAllowanceMs) return false;
  growth_ms_ += 2 * cost;
  return true;
}

/// Returns the last rung that passed.
Explorer::Rung Explorer::ascend(Rung last, const Axes& axes, const std::vector<Sizes>& ladder,
                                bool essential) {
  for (const Sizes& sizes : ladder) {
    Rung rung = rung_at(sizes, axes, false);
    if (rung.round == last.round) continue;
    if (!is_cheap(last, rung.round, essential)) break;
    const Attempt found = try_rung(rung);
    if (found.passed()) last = rung;
    if (!ends_line(found) && found.result != Result::ruled_out) continue;
    if (std::ranges::count(axes, true) != 1) break;
    const auto axis = static_cast<std::size_t>(std::ranges::find(axes, true) - axes.begin());
    for (const std::int64_t bound : likely_bounds(numbers_, last.round[axis], sizes[axis], divisors_[axis])) {
      Sizes between = sizes;
      between[axis] = bound;
      Rung nearer = rung_at(between, axes, false);
      if (!may_refine() || !try_rung(nearer).passed()) break;
      last = nearer;
    }
    if (const auto wanted = case_at(rung.round); wanted && found.result != Result::reference_failed)
      gaps_.push_back({*wanted, last.round[axis], found.failed()});
    break;
  }
  return last;
}

void Explorer::probe_large_sizes() {
  if (!checker_.generates() ||
      std::ranges::any_of(own_, [](std::int64_t size) { return size >= std::int64_t{1} << 50; }))
    return;
  const std::size_t count = own_.size();
  const Axes all(count, true);
  const auto scaled = [&](const Sizes& from, const Axes& axes, std::int64_t factor) {
    Sizes sizes = from;
    for (std::size_t i = 0; i < count; ++i)
      sizes[i] = axes[i] ? std::max(from[i], own_[i] * factor) : from[i];
    return sizes;
  };
  Sizes top = own_;
  for (std::size_t i = 0; i < count; ++i)
    if (divisors_[i] > 0) top[i] = power_of_two_class(own_[i]).high / divisors_[i] * divisors_[i];
  const Rung own = rungs_.front(), at_top = ascend(own, all, {top}, true);
  // A large problem's allowance first goes to the next class of each size.
  for (std::size_t axis = 0; axis < count && own.bytes > kSmallBytes; ++axis)
    ascend(own, only(axis, count), {scaled(own_, only(axis, count), 2)});

  for (std::size_t axis = 0; axis < count; ++axis) {
    const Axes axes = only(axis, count);
    // The other sizes stay at the top of their class where that costs little.
    const bool roomy = count == 1 || 64 * at_top.bytes <= 256 << 20;
    const Rung& from = roomy ? at_top : own;
    ascend(from, axes,
           {scaled(from.round, axes, 4), scaled(from.round, axes, 16), scaled(from.round, axes, 64)});
  }
  std::vector<Sizes> together;
  for (std::int64_t factor = 2; count > 1 && factor <= (count == 2 ? 8 : 4); factor *= 2)
    together.push_back(scaled(at_top.round, all, factor));
  ascend(at_top, all, together);
}

/// A kernel may take its fast path where one size is round, and forget another, such as the stride.
void Explorer::probe_mixed_sizes() {
  // Where a launch is slow, a pass at a quarter of each size does as well.
  constexpr double kSlowMs = 4;
  const auto passes_smaller = [&](std::size_t axis) {
    Sizes sizes = own_;
    for (std::size_t i = 0; i < sizes.size(); ++i)
      if (own_[i] >= 1024 && own_[i] / divisors_[i] % 4 == 0) sizes[i] /= 4;
    sizes[axis] = ragged_.ragged_above(sizes[axis], divisors_[axis]);
    return own_ms_ > kSlowMs && sizes[axis] < own_[axis] &&
           attempt(case_at(ragged_.with_room(sizes, divisors_, false))).passed();
  };
  for (std::size_t axis = 0; axis < own_.size() && own_.size() > 1; ++axis) {
    Sizes alone = own_;
    const auto fails_at = [&](std::int64_t divisor) {
      alone[axis] = divisor;
      return attempt(case_at(ragged_near_own(alone))).failed();
    };
    if (divisors_[axis] == own_[axis] || passes_smaller(axis) || !fails_at(divisors_[axis])) continue;
    const std::int64_t finest = std::exchange(divisors_[axis], own_[axis]);
    const std::vector<std::int64_t> divisors = divisors_of(own_[axis]);
    for (auto next = divisors.rbegin() + 1; *next > finest; ++next) {
      if (divisors_[axis] % *next != 0 || *next % finest != 0) continue;
      if (!may_refine() || fails_at(*next)) break;
      divisors_[axis] = *next;
    }
    rungs_.front().ragged = ragged_near_own(divisors_);
  }
}

/// A failure may lie outside the passes in two ways at once, and leave one of them open. So the guard is
/// tried at its ends on the line of each size through the own case, until it holds there.
void Explorer::probe_ends() {
  for (std::ptrdiff_t seen = 0; own_.size() > 1;) {
    const Guard guard = checker_.tools().logbook.guard(config_);
    // A timeout is tried again each time, and so would never end this.
    const std::ptrdiff_t failures = std::ranges::count_if(
        guard.checks(), [](const Check& check) { return check.failed() && check.status != Status::timeout; });
    if (std::exchange(seen, failures) >= failures) return;
    const Envelope* envelope = guard.envelope(checker_.own_case().view());
    for (std::size_t axis = 0; envelope != nullptr && axis < own_.size(); ++axis)
      for (const std::int64_t end : {envelope->least(axis), envelope->most(axis)}) {
        Sizes sizes = own_;
        sizes[axis] = end;
        sizes = ragged_.with_room(sizes, divisors_, false);
        if (end <= own_[axis] || is_cheap(rungs_.front(), sizes, true)) attempt(case_at(sizes));
      }
  }
}

}  // namespace autotune::tuner
