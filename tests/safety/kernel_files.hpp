#pragma once

#include "base/embedded.hpp"

namespace autotune {

/// The files of tests/safety/kernels/, and tests/support/planted.cuh.
std::span<const EmbeddedFile> safety_kernel_files();

}  // namespace autotune
