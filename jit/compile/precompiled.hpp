#pragma once

#include "jit/compile/nvrtc.hpp"
#include "jit/source/translation.hpp"

namespace autotune::jit {

inline bool can_precompile(const Toolkit& toolkit) { return toolkit.version >= 12080; }

/// Ends the part of a program that can be precompiled.
inline constexpr std::string_view kEndOfOpening = "#pragma nv_hdrstop\n";

/// A text that is equal for the compiles that can use one precompiled opening.
std::string opening_key(const Translation& translation, const std::vector<std::string>& options);

/// The latest precompiled opening of this process. NVRTC can use it only here and in later forks of this
/// process. For one thread at a time. Its file has no name once it is made, so it ends with the last of them.
class PrecompiledOpening {
 public:
  /// The file is made in `folder`, which is created private if it is missing, and is the caller's to remove.
  explicit PrecompiledOpening(fs::path folder) : folder_(std::move(folder)) {}

  /// The options that make NVRTC use the precompiled opening, which is made now if need be. There are none if
  /// the opening is empty or cannot be precompiled.
  std::vector<std::string> options_to_use(const Nvrtc& api, const Translation& translation,
                                          std::vector<std::string> options);

 private:
  fs::path folder_;
  std::string key_;
  Descriptor file_;
};

}  // namespace autotune::jit
