// A Guard in words.
#pragma once

#include "tuner/select/guard.hpp"

namespace autotune::tuner {

/// Something that the checks have shown a configuration to need, such as a size that is a multiple of 4.
struct Lesson {
  std::string text;
  std::string constraint;  ///< One that would state it in the spec; empty if none can.

  /// The text, and the offer of the constraint.
  [[nodiscard]] std::string sentence() const;
};

struct GuardReport {
  Config config;
  std::string covers;  ///< Where it may run.
  std::vector<Lesson> lessons;
  std::vector<std::string> checks;  ///< Those that it has had: "outputs", "probes" and the sanitizer's tools.
};

/// Describes `guard` for the cases that have the same overlaps and the same empty sizes as `at`.
GuardReport report_guard(const Binding& binding, const Config& config, const Guard& guard, const Case& at);

/// The failure for which `guard` vetoes `at`, as "at n=77: y[38] is 0, and should be 1".
std::string veto_reason(const Binding& binding, const Guard& guard, const Case& at);

}  // namespace autotune::tuner
