#pragma once

#include "jit/source/device_code.hpp"
#include "jit/source/edits.hpp"
#include "jit/source/sources.hpp"

// How a spec's parameters and constants enter a source. Each is a macro of the prelude, and takes the place
// of the source's own macro or constant of that name.
namespace autotune::jit {

/// The macros of which some condition asks only whether they are defined. One that merely supplies a default
/// or reports a missing macro does not count.
std::set<std::string> switches_of(const Sources& sources);

/// What a source does with each parameter. It points into the outlines.
class ParameterUses {
 public:
  /// `kernel` is the text of the kernel's name.
  ParameterUses(const std::vector<Outline>& files, const DeviceCode& code, const Words& names,
                std::string_view kernel);

  /// The prelude, with each value in the type and the sense that the source has for it.
  [[nodiscard]] std::string adapt(std::string_view prelude) const;

  /// The edits below take the macros of an adapted prelude. Each puts an #error where a use is ambiguous.
  void edit(const Directive& directive, const Macros& macros, Edits& edits) const;

  /// Where `declared` has a constant such as `const int TILE = 16`, gives it the parameter's value. It keeps
  /// its type and scope, and the macro ends there.
  void override_constants(const Declaration& declared, const Macros& macros, Edits& edits) const;

  /// The parameters whose macros may have ended by the end of the source.
  [[nodiscard]] const Words& retired() const { return retired_; }

 private:
  struct Constant {
    const Declaration* declared;
    std::string_view name;
    Tokens value;
    bool is_global;
  };

  struct Use {
    std::vector<Tokens> definitions;  ///< The bodies of the source's own macros of this name.
    std::vector<Constant> constants;
    const Directive* switched = nullptr;  ///< The first of its `switches_in`.
    bool has_value = false;               ///< Something reads its value.
    bool undefined = false;
    bool read_elsewhere = false;  ///< Device code reads it where none of `constants` is in scope.
  };

  void note(const Outline& file);
  void note(const Declaration& declared, const DeviceCode& code, bool is_member);

  std::map<std::string_view, Use> uses_;
  Words retired_;
};

/// Those of `macros` that `declared` has as a name of its own, such as a local variable's.
Macros declared_in(const Declaration& declared, const Macros& macros);

}  // namespace autotune::jit
