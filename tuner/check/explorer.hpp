#pragma once

#include "tuner/check/checker.hpp"
#include "tuner/check/shapes.hpp"

namespace autotune::tuner {

/// A kind of launch that a configuration cannot serve, and for which a fallback is worth looking.
struct Gap {
  Case example;
  std::int64_t need = 0;  ///< The multiple, the bound or the alignment in elements that it needs.
  bool failed = false;    ///< It failed there, as against being ruled out by a constraint.
};

/// Finds how far one configuration is right, by probes that lead away from the own case of a Checker.
///
/// Each line of probes runs from the easy to the hard, and ends at its first failure. So a pass that is
/// harder than a failure is rare, and few probes fault. Sizes are probed in pairs, a round one and a ragged
/// one, since kernels often have a path for each.
class Explorer {
 public:
  Explorer(Checker& checker, Config config, bool thorough);

  /// The configuration must have passed at the own case.
  std::vector<Gap> explore() &&;

 private:
  using Axes = std::vector<bool>;  ///< Which sizes a ladder changes.

  /// One step of a ladder, which is a line of probes at rising or falling sizes.
  struct Rung {
    Sizes round;
    Sizes ragged;
    double bytes = 0;
    double kernel_ms = 0;
  };

  // In explorer.cpp.
  std::vector<Gap> probe_all() &&;
  [[nodiscard]] bool is_on_route(const Case& wanted) const;
  Attempt attempt(const std::optional<Case>& wanted);
  std::optional<Case> case_at(const Sizes& sizes);
  [[nodiscard]] bool allowed(const std::optional<Case>& wanted) const;
  [[nodiscard]] bool may_refine() const;
  [[nodiscard]] double cost_ms(const DataSize& data, double kernel_ms) const;
  [[nodiscard]] std::optional<DataSize> data_size_at(const Sizes& sizes) const;

  // In explorer_sizes.cpp.
  [[nodiscard]] Sizes ragged_near_own(const Sizes& divisors) const;
  Sizes stated_divisors();
  void find_divisors();
  void refine_divisor(std::size_t axis, std::int64_t finest);
  Attempt try_rung(Rung& rung);
  [[nodiscard]] Rung rung_at(const Sizes& round, const Axes& axes, bool above) const;
  bool descend(Rung& last, const Axes& axes);
  void probe_small_sizes();
  [[nodiscard]] bool is_cheap(const Rung& from, const Sizes& to, bool essential);
  Rung ascend(Rung last, const Axes& axes, const std::vector<Sizes>& ladder, bool essential = false);
  void probe_large_sizes();
  void probe_mixed_sizes();
  void probe_ends();

  // In explorer_traits.cpp.
  void choose_bases();
  template <class Change>
  Attempt at_bases(const Change& change);
  [[nodiscard]] bool is_like_a_stride(std::size_t trait) const;
  void apply_learnt(Case& wanted) const;
  [[nodiscard]] std::int64_t element_alignment(std::size_t trait) const;
  Attempt try_alignments(const std::vector<std::int64_t>& alignments);
  bool probe_common_alignment();
  void probe_alignments();
  void probe_optional_buffers();
  void probe_integer(std::size_t trait);
  void probe_traits();

  Checker& checker_;
  const Spec& spec_;
  Config config_;
  bool thorough_;
  Guard known_;  ///< What the probes of earlier runs cover, which need not be probed again.
  std::optional<std::uint64_t> route_;  ///< If set, no probe leaves this route.
  Sizes own_;
  std::vector<Trait> traits_;
  RaggedSizes ragged_;
  std::vector<std::int64_t> numbers_;

  Sizes divisors_;  ///< For each size, the least number of which it may be any multiple.
  bool needs_full_alignment_ = false;
  bool has_wide_accesses_ = false;  ///< It has faulted on a misaligned pointer, and each fault is slow.
  /// For each trait, the least alignment or divisor that has passed; 0 if none has.
  std::vector<std::int64_t> learnt_;
  std::vector<Rung> rungs_;   ///< Those that passed; the first is at the own sizes.
  std::vector<Sizes> bases_;  ///< The sizes at which alignments and integers are probed.
  std::vector<Case> passes_;
  std::vector<Gap> gaps_;

  std::size_t faults_ = 0;
  Clock::time_point start_ = Clock::now();
  double own_ms_ = 0;
  double growth_ms_ = 0;  ///< What the large probes have cost so far.
  std::optional<double> memory_;
};

}  // namespace autotune::tuner
