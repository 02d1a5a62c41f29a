#pragma once

#include "tests/support/stand_in/state.hpp"

namespace autotune::stand_in {

/// Runs the kernel on the host if it is one of twins.cuh; false if it is not.
bool run_twin(CUctx_st& context, const CUfunc_st& function, void** arguments);

}  // namespace autotune::stand_in
