#pragma once

#include "jit/source/device_code.hpp"
#include "jit/source/dialect.hpp"
#include "jit/source/edits.hpp"
#include "jit/source/host_macros.hpp"

namespace autotune::jit {

/// Whether a macro of this name may be meant for the toolkit's headers.
bool configures_toolkit(std::string_view name);

/// The lines that do what <assert.h> does each time that it is included.
std::string_view lines_to_renew_assert(Dialect dialect);

/// Decides what becomes of the #include lines of a source's files, and of the macros that they bring.
class Includes {
 public:
  /// `files` and `code` must outlive it. Names in `taken` are the source's own, and those in `given` the
  /// spec's.
  Includes(const std::vector<Outline>& files, const DeviceCode& code, Dialect dialect, const Words& taken,
           const Words& given);

  /// Those of the toolkit's headers which every configuration includes, in order and as #include spells them.
  [[nodiscard]] Tokens opening() const;

  /// All headers that it includes and that are not its own, without brackets or quotes.
  [[nodiscard]] const Words& foreign() const { return foreign_; }

  /// The lines that define the host's macros which the source has from its start.
  [[nodiscard]] std::string first_macros() const;

  /// Leaves out the headers that device code does not need, and hides `parameters` from the others. False if
  /// the file needs none of the toolkit's.
  bool edit(std::size_t file, const Macros& parameters, Edits& edits) const;

  /// A header that is left out or not found might have defined a macro. So after such a header, a condition
  /// around device code that tests an undefined macro becomes an error, unless that is among `undefined`.
  void guard_conditions(std::size_t file, const Words& undefined, Edits& edits) const;

 private:
  struct Opening;
  void add_to_opening(std::size_t file, int depth, Opening& opening) const;
  [[nodiscard]] bool is_needed(std::string_view header) const;
  [[nodiscard]] std::string macros_of(std::string_view header) const;

  const std::vector<Outline>& files_;
  const DeviceCode& code_;
  Dialect dialect_;
  Words foreign_;
  Words in_conditions_;  ///< The names that a condition tests, itself or through macros.
  std::map<const MacroGroup*, Tokens> host_macros_;  ///< Those that the source uses.
  bool sets_ndebug_ = false;
};

}  // namespace autotune::jit
