#pragma once

#include "base/files.hpp"
#include "tuner/expr/types.hpp"

namespace autotune::tuner {

/// Where the elements of a NumPy .npy file start. Throws an input Error, as a mistake at `origin`, unless
/// they are of `type` and in row-major order.
std::uint64_t npy_data_offset(const fs::path& path, Scalar type, const std::string& origin);

}  // namespace autotune::tuner
