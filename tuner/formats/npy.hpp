#pragma once

#include "base/files.hpp"
#include "tuner/expr/types.hpp"

namespace autotune::tuner {

/// Where the elements of a NumPy .npy file start. Throws an input Error, as a mistake at `origin`, unless
/// they are of the type `element` and in row-major order.
std::uint64_t npy_data_offset(const fs::path& path, const Type& element, const std::string& origin);

}  // namespace autotune::tuner
