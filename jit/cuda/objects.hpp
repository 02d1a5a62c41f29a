// Objects that the driver makes of an array in GPU memory, and that a kernel takes by value.
#pragma once

#include <variant>

#include "jit/cuda/texture_layout.hpp"

namespace autotune::jit {

/// Describes such an object in plain data, so that a worker can make it. Each alternative has the members
/// `bytes` and `make`.
using ObjectLayout = std::variant<TextureLayout>;

/// The size of the array that it is made of.
inline std::uint64_t bytes_of(const ObjectLayout& layout) {
  return std::visit([](const auto& own) { return own.bytes(); }, layout);
}

}  // namespace autotune::jit
