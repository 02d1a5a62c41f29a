#pragma once

#include <autotune/host_arguments.hpp>

#include "runtime/foreground.hpp"
#include "tuner/measure/workload.hpp"

namespace autotune::runtime {

/// A reference or a judge of the application.
struct Callback {
  tuner::CallbackName name;
  std::function<std::string(const HostArguments&)> function;  ///< A reference returns nothing.

  /// Gives `copy`, which is a Snapshot's, the reference's outputs as its expected data, or else the judge.
  /// The judge runs through `foreground`, which must outlive that use of `copy`.
  void apply(const tuner::Spec& spec, tuner::Workload& copy, Foreground& foreground) const;
};

}  // namespace autotune::runtime
