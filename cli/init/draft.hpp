#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"

namespace autotune::tuner {

/// A line of a drafted spec that needs the user's eye.
struct DraftNote {
  std::size_t line;
  std::string key;
  std::string text;
};

struct Draft {
  std::string kernel;
  std::string text;
  std::vector<DraftNote> todo;   ///< The spec is refused until these are filled in.
  std::vector<DraftNote> check;  ///< Guesses.
};

/// A commented spec, to be saved as `spec`, for a kernel of `source`. `kernel` may be empty if there is just
/// one.
Draft draft_spec(const fs::path& source, const std::string& kernel, const fs::path& spec);

}  // namespace autotune::tuner
