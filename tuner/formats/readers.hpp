#pragma once

#include "tuner/problem/entry.hpp"

// Each of these throws an input Error with the file, the place and the cause. Files that a spec names are
// relative to its own.
namespace autotune::tuner {

Document parse_toml(const std::string& text, const std::string& file);

/// The key that holds the version of a spec's form. It tells autotune's own JSON from T1.
inline constexpr const char* kFormKey = "autotune";

/// Reads autotune's own form, from TOML or JSON. `constants` replace the values of the spec's [constants].
/// A `stored` one comes from a cache or a capture, where nobody can move a key that only looks misplaced.
Spec read_own_spec(const Document& document, const Settings& constants, bool stored);

Spec read_t1_spec(Document document);

}  // namespace autotune::tuner
