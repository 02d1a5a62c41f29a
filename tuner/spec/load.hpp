#pragma once

#include "jit/sources.hpp"
#include "tuner/spec/spec.hpp"

namespace autotune::tuner {

/// A spec, and the way to read the files that it names.
struct LoadedSpec {
  Spec spec;
  jit::FileReader read = jit::read_source_file;
};

/// `name` is a TOML file, a T1 file or a bundled kernel. It reads no source.
LoadedSpec load_spec(const std::string& name, const Settings& constants = {});

std::vector<std::string> bundled_names();

/// The spec's default sizes, with those that `given` names replaced.
Sizes choose_sizes(const Spec& spec, const Settings& given);

/// "BLOCK=256 UNROLL=4".
std::string config_text(const Spec& spec, const Config& config);
std::string sizes_text(const Spec& spec, const Sizes& sizes);

}  // namespace autotune::tuner
