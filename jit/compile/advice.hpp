#pragma once

#include "jit/source/translation.hpp"

namespace autotune::jit {

/// Lines to add to the `log` of a failed compile, where it would puzzle someone who is used to nvcc.
std::string advice_on(const Translation& translation, std::string_view log);

/// Whether nvcc might compile what NVRTC has refused with `log`.
bool may_suit_nvcc(const Recipe& recipe, std::string_view log);

/// The first line of `log` that reports an error.
std::string first_error(std::string_view log);

/// The log for a source that both compilers have refused.
std::string both_logs(const std::string& of_nvrtc, const std::string& of_nvcc);

}  // namespace autotune::jit
