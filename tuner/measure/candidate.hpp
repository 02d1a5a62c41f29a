// From a configuration to the plan that a worker runs.
#pragma once

#include "tuner/measure/builder.hpp"
#include "tuner/measure/gpu.hpp"
#include "tuner/problem/program.hpp"

namespace autotune::tuner {

/// A configuration, with the binary of each step that it runs at one case.
struct Candidate {
  struct Built {
    const Step* step = nullptr;
    SharedBinary binary;
  };

  Config config;
  std::vector<Built> steps;

  /// Gives `trial` the compilers' figures, and fails it unless each step has compiled and fits. Returns how
  /// to launch them.
  std::vector<jit::Geometry> assess(const Binding& binding, Trial& trial) const;
};

/// Builds candidates of one program on a Builder. Both must outlive the requests.
struct CandidateBuilder {
  const Program& program;
  Builder& builder;

  /// `done` is called from the loop once all of `steps` are built, of which there must be one at least. The
  /// loop throws an input Error if a kernel does not take its step's operands.
  std::vector<Builder::Ticket> build(const Binding& binding, const Config& config, const Steps& steps,
                                     std::function<void(Candidate)> done) const;

  /// Runs the loop until it is built.
  [[nodiscard]] Candidate build_now(const Binding& binding, const Config& config, const Steps& steps) const;
};

/// Empty, with the reason in `trial`, if `candidate` did not compile or does not fit.
std::optional<Plan> make_plan(Gpu& gpu, const Binding& binding, Candidate candidate, Trial& trial);

/// A digest that two candidates share only if they launch the same code in the same way at this problem.
/// Empty where that cannot be told, as for PTX.
std::string fingerprint(const Binding& binding, const Candidate& candidate);

}  // namespace autotune::tuner
