#pragma once

#include <string>

#include "tests/support/script.hpp"

namespace autotune::test {

/// The kernels `axpy`, which follows its Script, and `axpy_reference`, which is always right. The macros
/// ADDS, FAULT, MICROS and ONLY_AT fill in the script. HUNGRY=1 takes over 100 registers a thread, and
/// SLOW_COMPILE=1 takes minutes to compile.
extern const char* const kScriptedSource;

/// kScriptedSource in which `axpy` takes a writable x, so that x can be a scratch buffer.
std::string scripted_source_with_writable_x();

/// A spec for kScriptedSource as "axpy.cu", with the given lines under [params] and further tables after
/// them. BLOCK is 128 unless `params` has it.
std::string scripted_spec(const std::string& params, const std::string& tables = "");

}  // namespace autotune::test
