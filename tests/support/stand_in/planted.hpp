#pragma once

#include "tests/support/stand_in/state.hpp"

namespace autotune::stand_in {

/// Plays a kernel of the family in planted.cuh. Returns false if `function` is not one of them.
bool run_planted(CUctx_st& context, const CUfunc_st& function, void** arguments);

}  // namespace autotune::stand_in
