#pragma once

#include <map>

#include "jit/source/outline.hpp"

namespace autotune::jit {

/// Tells whom a declaration is meant for. In doubt it is not the host: what stays in error is reported by the
/// compiler, while a missing overload or specialisation may change a result unnoticed.
class Classifier {
 public:
  using Definitions = std::multimap<std::string_view, const Tokens*>;

  /// `outside` are the tokens of the parameters and options, which may define macros too.
  Classifier(const std::vector<Outline>& files, const Tokens& outside);

  [[nodiscard]] bool for_device(const Declaration& declared) const;
  [[nodiscard]] bool for_host(const Declaration& declared, bool is_member) const;
  [[nodiscard]] bool is_kernel(const Declaration& declared) const;

  /// Whether it can go unless device code names it. `host_macros` are those that name host code.
  [[nodiscard]] bool is_optional(const Declaration& declared, const Words& host_macros) const;

  /// The namespace without whose name device code cannot reach `declared`, if there is one: a host library's.
  [[nodiscard]] std::string_view gate(const Declaration& declared) const;

  [[nodiscard]] const Definitions& macros() const { return macros_; }
  [[nodiscard]] Words macros_that_name(const Words& names) const;

 private:
  void classify_macros(const Tokens& outside);
  void note_names(const Declaration& declared);

  /// It looks like a function, but is the use of a macro, which may stand for anything.
  [[nodiscard]] bool is_macro_use(const Declaration& declared) const;

  [[nodiscard]] std::string_view namespace_of(const Declaration& declared) const;

  Words namespaces_;
  Words host_namespaces_;  ///< The outermost ones that hold no device code.
  Definitions macros_;
  Words device_macros_;
  Words kernel_marks_;      ///< __global__, and the macros that hold it.
  Words declaring_macros_;  ///< Those that begin a type or a constant.
  Words own_templates_;
  Words device_functions_;
};

}  // namespace autotune::jit
