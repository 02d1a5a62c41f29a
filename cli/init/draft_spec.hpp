#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"

namespace autotune::init {

/// A line of a drafted spec that needs the user's eye.
struct DraftNote {
  std::size_t line;
  std::string key;
  std::string text;
};

struct DraftedSpec {
  std::string kernel;
  std::string text;
  std::vector<DraftNote> todo;   ///< The spec is refused until these are filled in.
  std::vector<DraftNote> check;  ///< These are guesses.
};

/// Drafts the text of the file `spec` for a kernel of `source`. `kernel` may be empty if there is just one.
DraftedSpec draft_spec(const fs::path& source, const std::string& kernel, const fs::path& spec);

}  // namespace autotune::init
