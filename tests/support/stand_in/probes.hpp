#pragma once

#include <string_view>

namespace autotune::stand_in {

/// Runs one of the worker's own kernels on a GPU that others use for `load` percent of the time. Does
/// nothing if `name` is none of them.
void run_probe(std::string_view name, void** arguments, int load);

}  // namespace autotune::stand_in
