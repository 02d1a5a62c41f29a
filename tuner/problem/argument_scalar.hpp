#pragma once

#include "tuner/problem/argument_parts.hpp"

namespace autotune::tuner {

/// A number or a vector such as float4, passed by value. It is its argument's only field.
struct ScalarArgument {
  static bool is_meant_by(const Entry& /*entry*/) { return true; }
  void read(const Entry& entry, const ArgumentReader& reader, Argument& argument);
  [[nodiscard]] std::string declaration(const Argument& argument) const;
  [[nodiscard]] std::string mismatch(const Argument& argument, const jit::KernelParameter& parameter) const;
  [[nodiscard]] std::optional<PassedNumber> number(const Argument& argument) const;
  void digest(cache::KeyBuilder& /*key*/) const {}
};

}  // namespace autotune::tuner
