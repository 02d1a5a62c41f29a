#pragma once

#include <map>

#include "jit/source/sources.hpp"
#include "tuner/problem/spec.hpp"

namespace autotune::tuner {

/// The texts from which a program can be made again when its files are gone.
struct Bundle {
  std::string path;  ///< The spec's path, which names it in messages and anchors the paths in it.
  std::string spec;
  Settings constants;
  /// The source and the user's headers, by the paths at which they were read.
  std::map<std::string, std::string> files;
  bool built_in = false;  ///< It is one of autotune's own kernels, which a later release may have rewritten.
  CallbackName callback;
};

/// A spec, and the way to read the files that it names.
struct LoadedSpec {
  Spec spec;
  Bundle bundle;  ///< Without its files yet.
  jit::FileReader read = jit::read_source_file;
};

/// One line of JSON.
std::string bundle_text(const Bundle& bundle);

/// Throws a std::exception if `text` is not what `bundle_text` writes.
Bundle parse_bundle(std::string_view text);

}  // namespace autotune::tuner
