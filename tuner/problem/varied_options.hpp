// Compiler options that follow a parameter, such as "--maxrregcount={REGISTERS}".
#pragma once

#include "tuner/problem/spec.hpp"

namespace autotune::tuner {

/// Adds those of `written` that follow a parameter to the spec, and returns the others. Braces in a macro or
/// a path are plain text.
std::vector<std::string> take_varied_options(Spec& spec, const std::vector<std::string>& written);

/// Refuses a name in braces that is no parameter, and a value that gives an option which cannot vary.
void check_varied_options(const Spec& spec, const std::string& origin);

/// What the spec's varied options come to with `config`.
std::vector<std::string> varied_options(const Spec& spec, const Config& config);

bool is_in_an_option(const Spec& spec, const Parameter& parameter);

}  // namespace autotune::tuner
