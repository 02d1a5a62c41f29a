#pragma once

#include "jit/source/classifier.hpp"

namespace autotune::jit {

/// Knows which names device code cannot have: those of the host's libraries, and the types that are made of
/// them. Whatever names one cannot compile, so to leave it out loses nothing.
class HostOnly {
 public:
  HostOnly(const std::vector<Outline>& files, const Classifier& classifier);

  /// Whether `tokens` name such a type. No value of it can exist on the device.
  [[nodiscard]] bool in(const Tokens& tokens) const;

  /// The same, or whether they need any other function or name that NVRTC does not get.
  [[nodiscard]] bool in_code(const Tokens& tokens) const;

  /// Whether `declared` is such a type: an alias of one, or a class that has one as a base or a field.
  [[nodiscard]] bool is_type(const Declaration& declared) const { return types_.contains(&declared); }

 private:
  [[nodiscard]] bool is_made_of_one(const Declaration& declared) const;
  void note(const Declaration& declared, const Classifier& classifier, bool is_member);

  std::multimap<std::string_view, const Declaration*> definitions_;  ///< Of the types outside classes.
  std::set<const Declaration*> types_;
  Words names_;        ///< Those whose definitions are all among `types_`.
  Words other_types_;  ///< Template parameters and member types, which may share a name with one of those.
  Words host_functions_, other_functions_;
  bool uses_namespace_std_ = false;
};

/// Whether supplied/pytorch.cuh has `at::name` or `c10::name`.
inline bool is_supplied_in_pytorch(std::string_view name) {
  return among(name, "Half BFloat16 Float8_e4m3fn Float8_e5m2 acc_type opmath_type OpMathType ceil_div");
}

}  // namespace autotune::jit
