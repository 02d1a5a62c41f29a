#pragma once

#include <cstddef>

namespace autotune::test {

/// How often this thread has allocated, in the program or in the library.
std::size_t allocations();

}  // namespace autotune::test
