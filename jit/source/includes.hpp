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
  Includes(const std::vector<Outline>& files, const DeviceCode& code, bool verbatim)
      : files_(files), code_(code), verbatim_(verbatim) {}

  /// Those of the toolkit's headers which every configuration includes, in order and as #include spells them.
  [[nodiscard]] Tokens opening() const;

  /// Leaves out the headers that device code does not need, and hides `parameters` from the others. False if
  /// the file needs none of the toolkit's.
  bool edit(std::size_t file, const Macros& parameters, Edits& edits) const;

  /// A header that is not found might have defined a macro. So if one is missing, a condition around device
  /// code that tests an undefined macro becomes an error, unless the user has listed it in `undefined`.
  void guard_conditions(std::size_t file, const Words& undefined, Edits& edits) const;

 private:
  struct Opening;
  void add_to_opening(std::size_t file, int depth, Opening& opening) const;
  [[nodiscard]] bool is_needed(std::string_view header) const;

  const std::vector<Outline>& files_;
  const DeviceCode& code_;
  bool verbatim_;
};

}  // namespace autotune::jit
