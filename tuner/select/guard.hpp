#pragma once

#include "tuner/problem/routes.hpp"
#include "tuner/select/check.hpp"
#include "tuner/select/envelope.hpp"

namespace autotune::tuner {

/// What the checks of one configuration say about a case.
enum class Evidence {
  covered,  ///< Passes vouch for it.
  none,
  vetoed,  ///< It lies outside the passes in a way in which a failure did.
};

/// Where a configuration may run, as far as its checks show.
///
/// The passes make one Envelope, the roundest first, and one that would bring a failure inside stands for its
/// own sizes alone. Cases that differ in their overlaps, their routes, or in which sizes are 0, vouch
/// nothing for each other. Nor, once a failure has shown that it matters, do those that differ in whether
/// their integers are the spec's.
class Guard {
 public:
  Guard(const Spec& spec, std::vector<Check> checks, Routes routes);

  /// What the checks say about `at`. This allocates nothing, since launches call it.
  [[nodiscard]] Evidence judge(const CaseView& at) const;

  /// The largest envelope among cases of the kind of `at`; null if there is none.
  [[nodiscard]] const Envelope* envelope(const CaseView& at) const;

  /// Whether the configuration relies on an integer following the sizes as in the spec, as a stride may.
  [[nodiscard]] bool ties_integers() const { return !ties_.empty(); }

  [[nodiscard]] const Routes& routes() const { return routes_; }
  [[nodiscard]] const std::vector<Check>& checks() const { return checks_; }
  /// Drops the checks that did not fail, to save memory. `judge` answers as before.
  void keep_only_failures();
  [[nodiscard]] bool has_pass() const { return has_pass_; }
  [[nodiscard]] bool has_failure() const { return has_failure_; }

  /// A sanitizer's finding, which vetoes every case; null if there is none.
  [[nodiscard]] const Check* condemnation() const { return condemned_ ? &checks_[*condemned_] : nullptr; }

 private:
  struct Kind {
    std::uint64_t key = 0;
    std::vector<Envelope> envelopes;  ///< The largest, and then those of single passes.
    std::vector<Case> failures;
    Excess failed_by = 0;
  };

  void sort_checks(const Spec& spec);
  [[nodiscard]] bool is_untied(const CaseView& at) const;
  [[nodiscard]] std::uint64_t key_of(const CaseView& at) const;
  [[nodiscard]] const Kind* kind_of(const CaseView& at) const;
  [[nodiscard]] bool resembles(const Case& failure, const CaseView& at) const;

  std::vector<Check> checks_;
  Routes routes_;
  std::vector<Kind> kinds_;
  std::vector<char> is_alignment_;                     ///< For each trait.
  std::vector<std::pair<std::size_t, Formula>> ties_;  ///< A trait, and its value from the sizes.
  std::optional<std::size_t> condemned_;
  bool has_pass_ = false;
  bool has_failure_ = false;
};

/// Whether `guard` has been checked at every one of `verify.problems`. Format 1 kept no record of that.
bool has_listed_checks(const Spec& spec, const Guard& guard);

/// Whether the spec can make inputs of any size that stand for `data`. It cannot for a file, a
/// buffer of any size or a program's judge, nor for a caller's indices unless it says how they are filled.
bool can_generate(const Spec& spec, std::string_view data);

}  // namespace autotune::tuner
