#pragma once

#include <string>
#include <vector>

#include "cli/init/build_flags.hpp"
#include "jit/compile/binary.hpp"
#include "jit/source/recipe.hpp"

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
  std::vector<DraftNote> todo;        ///< The spec is refused until these are filled in.
  std::vector<DraftNote> check;       ///< These are guesses.
  std::optional<jit::Binary> binary;  ///< Of the default configuration, if that could be tried.
};

struct DraftRequest {
  fs::path source;
  std::string kernel;  ///< It may be empty if there is just one.
  fs::path spec;       ///< The file that the text is meant for.
  BuildFlags flags;
  std::function<std::optional<jit::Binary>(const jit::Recipe&)>
      compile;  ///< Its result is empty without a compiler.
};

DraftedSpec draft_spec(const DraftRequest& request);

}  // namespace autotune::init
