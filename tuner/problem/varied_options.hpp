// Compiler options that follow a parameter, such as "--maxrregcount={REGISTERS}".
#pragma once

#include "tuner/problem/spec.hpp"

namespace autotune::tuner {

/// Braces in a macro or a path are plain text.
bool is_varied_option(const std::string& written);

/// Refuses a name in braces that is no parameter, and a value that gives an option which cannot vary.
void check_varied_options(const Spec& spec, const std::string& origin);

/// What the spec's varied options come to with `config`.
std::vector<std::string> varied_options(const Spec& spec, const Config& config);

bool is_in_an_option(const Spec& spec, const Parameter& parameter);

}  // namespace autotune::tuner
