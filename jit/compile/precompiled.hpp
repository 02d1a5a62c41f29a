#pragma once

#include "jit/compile/nvrtc.hpp"
#include "jit/source/translation.hpp"

namespace autotune::jit {

/// Ends the part of a program that can be precompiled.
inline constexpr std::string_view kEndOfOpening = "#pragma nv_hdrstop\n";

/// The latest precompiled opening of this process; NVRTC cannot use another process's. For one thread at a
/// time. Its file has no name once it is made, so it ends with the process.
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
