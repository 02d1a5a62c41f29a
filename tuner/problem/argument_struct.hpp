#pragma once

#include "tuner/problem/argument_parts.hpp"

namespace autotune::tuner {

/// A struct, passed by value. Its numbers, those of the structs inside it too, are its argument's fields.
/// Each of its buffers is an argument of its own, which is `within` it.
struct StructArgument {
  static bool is_meant_by(const Entry& entry);
  void read(const Entry& entry, const ArgumentReader& reader, Argument& argument);
  [[nodiscard]] std::string declaration(const Argument& argument) const;
  [[nodiscard]] std::string mismatch(const Argument& argument, const jit::KernelParameter& parameter) const;
  void digest(cache::KeyBuilder& /*key*/) const {}
};

}  // namespace autotune::tuner
