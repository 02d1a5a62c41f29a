// The stored form of a binary.
#pragma once

#include <optional>

#include "cache/key.hpp"

namespace autotune::cache {

/// Covers the key too, so that a whole row copied over another is caught.
std::string checksum(const BinaryKey& key, std::string_view report, std::string_view packed);

std::string pack(std::string_view image);

/// The image; empty if `packed` is not a compressed one.
std::optional<std::string> unpack(std::string_view packed);

}  // namespace autotune::cache
