// What the default configuration shows about a copy of a call's arguments, before anything else runs on it.
#pragma once

#include "tuner/measure/reference.hpp"

namespace autotune::tuner {

/// Runs `candidate` on the workload of `stage`.
///
/// With `doubt_lengths`, it throws an input Error if the kernel reaches beyond a buffer, or writes between
/// its rows. Under a judge, it poisons each output whose first contents make no difference, since those may
/// be an earlier launch's result.
void rehearse(Gpu& gpu, const Binding& binding, const Candidate& candidate, Stage& stage, bool doubt_lengths);

}  // namespace autotune::tuner
