#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace autotune::jit {

class DeviceMemory;
struct Driver;

/// The bytes that a kernel gets for an object of the driver's, and the object that keeps them valid.
using MadeHandle = std::pair<std::string, std::shared_ptr<void>>;

/// Where a texture's texels lie, and how they are read.
struct Sampling {
  enum class Address { wrap, clamp, mirror, border };  ///< In the order of CUaddress_mode.

  bool array = false;  ///< In a CUDA array, or else in linear memory, which in 2-D is pitched.
  bool interpolated = false;
  Address address = Address::clamp;
  bool normalized = false;  ///< Coordinates run from 0 to 1.
  bool as_float = false;    ///< Integers are read as fractions of their range.
};

inline constexpr std::array<std::string_view, 4> kAddressNames{"wrap", "clamp", "mirror", "border"};

/// All that makes a texture object, besides its texels.
struct TextureLayout {
  enum class Channel { signed_integer, unsigned_integer, floating };

  std::vector<std::uint64_t> extents;  ///< One to three, the width first; none is 0.
  Channel channel = Channel::floating;
  int channel_bytes = 4;
  int channels = 1;
  Sampling sampling;

  [[nodiscard]] std::uint64_t extent(std::size_t axis) const {
    return axis < extents.size() ? extents[axis] : 1;
  }
  [[nodiscard]] std::uint64_t row_bytes() const {
    return extent(0) * static_cast<std::uint64_t>(channel_bytes * channels);
  }
  [[nodiscard]] std::uint64_t bytes() const { return row_bytes() * extent(1) * extent(2); }

  [[nodiscard]] MadeHandle make(const Driver& driver, DeviceMemory texels, const std::string& name) const;
};

}  // namespace autotune::jit
