#pragma once

#include "jit/source/device_code.hpp"
#include "jit/source/edits.hpp"

namespace autotune::jit {

/// Whether a macro of this name may be meant for the toolkit's headers.
bool configures_toolkit(std::string_view name);

/// Decides what becomes of the #include lines of a source's files.
class Includes {
 public:
  /// With `verbatim`, only the standard library's headers are left out. `files` and `code` must outlive it.
  Includes(const std::vector<Outline>& files, const DeviceCode& code, bool verbatim);

  /// Includes those of the toolkit's headers that every configuration does.
  [[nodiscard]] std::string opening() const;

  /// Leaves out the headers that device code does not need, and hides `parameters` from the others. False if
  /// the file needs none of the toolkit's.
  bool edit(std::size_t file, const Macros& parameters, Edits& edits) const;

  /// A header that was passed over might have defined a macro. This makes it an error then for device code to
  /// depend on a macro's being undefined, except on those in `undefined`.
  void guard_conditions(std::size_t file, const Words& undefined, Edits& edits) const;

 private:
  struct Hoisting;
  void hoist(std::size_t file, int depth, Hoisting& hoisting) const;
  [[nodiscard]] bool is_needed(std::string_view header) const;

  const std::vector<Outline>& files_;
  const DeviceCode& code_;
  bool verbatim_;
  std::map<std::string, std::size_t, std::less<>> indices_;  ///< Of the files, by their names in includes.
};

}  // namespace autotune::jit
