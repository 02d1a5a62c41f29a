#pragma once

#include "jit/source/outline.hpp"

namespace autotune::jit {

/// Tells whether a declaration is for the host or the device. In doubt it is not for the host: the compiler
/// reports what stays in error, but a missing overload or specialisation may change a result unnoticed.
class Classifier {
 public:
  /// `outside` are the tokens of the parameters and options, which may define macros too.
  Classifier(const std::vector<Outline>& files, const Tokens& outside);

  [[nodiscard]] bool for_device(const Declaration& declared) const;
  [[nodiscard]] bool for_host(const Declaration& declared, bool is_member) const;
  [[nodiscard]] bool is_kernel(const Declaration& declared) const {
    return has_any(declared.head, kernel_marks_);
  }

  /// Whether it may be left out unless device code names it. `host_macros` are those that name host code.
  [[nodiscard]] bool is_optional(const Declaration& declared, const Words& host_macros) const;

  /// The namespace without device code that `declared` belongs to, or else an empty name. Device code cannot
  /// reach the declaration without naming that namespace.
  [[nodiscard]] std::string_view host_namespace(const Declaration& declared) const;

  /// The tokens of every #define, by the macro's name.
  [[nodiscard]] const auto& macros() const { return macros_; }
  [[nodiscard]] Words macros_that_name(const Words& names) const;

 private:
  void classify_macros(const Tokens& outside);
  void note_names(const Declaration& declared);
  [[nodiscard]] std::string_view namespace_of(const Declaration& declared) const;

  /// Whether it looks like a function but is the use of a macro, which may stand for anything.
  [[nodiscard]] bool is_macro_use(const Declaration& declared) const;

  std::multimap<std::string_view, const Tokens*> macros_;
  Words namespaces_;
  Words host_namespaces_;   ///< The outermost namespaces that hold no device code.
  Words device_macros_;     ///< The macros that expand to a mark such as __device__, among other things.
  Words kernel_marks_;      ///< __global__, and the macros that hold it.
  Words declaring_macros_;  ///< The macros that begin a type or a constant.
  Words own_templates_;
  Words device_functions_;
};

}  // namespace autotune::jit
