#pragma once

#include "jit/sources.hpp"
#include "tuner/spec/bundle.hpp"

namespace autotune::tuner {

/// A spec, and the way to read the files that it names.
struct LoadedSpec {
  Spec spec;
  Bundle bundle;  ///< Without its files yet.
  jit::FileReader read = jit::read_source_file;
};

/// `name` is a TOML file, a T1 file or a bundled kernel. It reads no source.
LoadedSpec load_spec(const std::string& name, const Settings& constants = {});

/// `source` stands for the file that the spec names. Its headers are read from the working folder.
LoadedSpec spec_from_text(const std::string& spec, const std::string& source, const Settings& constants);

/// It reads no file.
LoadedSpec load_bundle(Bundle bundle);

std::vector<std::string> bundled_names();

/// The spec's default sizes, with those that `given` names replaced.
Sizes choose_sizes(const Spec& spec, const Settings& given);

/// "BLOCK=256 UNROLL=4".
std::string config_text(const Spec& spec, const Config& config);
std::string sizes_text(const Spec& spec, const Sizes& sizes);

}  // namespace autotune::tuner
