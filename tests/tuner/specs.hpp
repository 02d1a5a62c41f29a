// Small specs for the tests of tuner/.
#pragma once

#include "tests/base/checks.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/problem/binding.hpp"

namespace autotune::tuner {

inline constexpr const char* kAxpy = R"toml(source = "axpy.cu"
kernel = "axpy"
constraints = ["BLOCK * UNROLL <= 512"]
args = [
  { name = "n", type = "int32" },
  { name = "a", type = "float", value = 2.5 },
  { name = "x", type = "T", size = "n" },
  { name = "y", type = "T", size = "n", access = "inout" },
]
[constants]
T = "float"
[problem]
n = 1_000
[params]
UNROLL = "[2**i for i in range(3)]"
BLOCK = [256, 64]
[launch]
block = "BLOCK"
grid = "ceil_div(n, BLOCK * UNROLL)"
)toml";

inline Spec toml(const std::string& text) { return parse_spec(text, "axpy.toml", {}); }
inline Spec axpy_with(std::string_view from, std::string_view to) { return toml(edited(kAxpy, from, to)); }

/// A spec with nothing but a space: the items of `constraints`, and the lines of [params].
inline Spec space_spec(const std::string& constraints, const std::string& params) {
  return toml("source = 's'\nkernel = 'k'\nlaunch = { block = 1, grid = 1 }\nconstraints = [" + constraints +
              "]\n[params]\n" + params);
}

inline Binding on_sm90(const Spec& spec) { return {spec, jit::absent_device("sm_90"), spec.default_sizes}; }

}  // namespace autotune::tuner
