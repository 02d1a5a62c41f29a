#pragma once

#include "tuner/problem/argument_parts.hpp"

namespace autotune::tuner {

/// A texture object. Its array is its texels, and the kernel gets its handle.
struct TextureArgument {
  jit::Sampling sampling;

  static bool is_meant_by(const Entry& entry);
  void read(const Entry& entry, const ArgumentReader& reader, Argument& argument);
  [[nodiscard]] std::string declaration(const Argument& argument) const;
  [[nodiscard]] std::string mismatch(const Argument& argument, const jit::KernelParameter& parameter) const;
  void digest(cache::KeyBuilder& key) const;
  [[nodiscard]] std::optional<PassedNumber> number(const Argument& argument) const;
  [[nodiscard]] std::optional<jit::ObjectLayout> object(const Argument& argument,
                                                        const std::vector<std::uint64_t>& extents) const;
};

}  // namespace autotune::tuner
