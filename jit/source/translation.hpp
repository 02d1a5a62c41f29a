#pragma once

#include <map>

#include "jit/source/dialect.hpp"
#include "jit/source/footprint.hpp"
#include "jit/source/recipe.hpp"

namespace autotune::jit {

/// A recipe's source, as a compiler gets it. The main file is `opening`, `library` and `rest`.
struct Translation {
  /// The toolkit's headers. It is the same for all of a kernel's configurations and has nothing of the
  /// user's in it, so it can be precompiled and never goes stale.
  std::string opening;
  std::string library;  ///< What stands in for the standard library.
  std::string rest;
  std::map<std::string, std::string> headers;
  bool needs_toolkit = false;
  bool has_host_integers = false;      ///< libcu++ is to have the host's integer types too.
  bool has_wide_integers = false;      ///< It names __int128, which NVRTC takes only with an option.
  bool has_plain_functions = false;    ///< Functions without __device__ are to count as device code.
  std::set<std::string> host_names;    ///< Functions and variables that were left out.
  std::optional<Footprint> footprint;  ///< Empty if it must have a program to itself.

  bool operator==(const Translation&) const = default;
};

/// Translates the recipes that have one `key`, and reads their source only once. Thread-safe.
class Translator {
 public:
  explicit Translator(const Recipe& recipe, Dialect dialect = Dialect::adapted);

  /// It is equal for recipes that share their Sources and differ at most in the numbers of their preludes.
  static std::string key(const Recipe& recipe);

  [[nodiscard]] Translation translate(const Recipe& recipe) const;

  /// What all of its translations share. That leaves out `rest` and the user's files.
  [[nodiscard]] const Translation& common() const;

 private:
  struct Analysis;
  class Rewriter;

  std::shared_ptr<const Analysis> analysis_;
};

/// In every dialect, the prelude's macros replace the source's own definitions, and are kept from the
/// toolkit's headers and from templates' parameters of the same name.
Translation translate(const Recipe& recipe, Dialect dialect = Dialect::adapted);

}  // namespace autotune::jit
