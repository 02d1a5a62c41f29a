#pragma once

#include <span>

#include "cli/commands/command.hpp"

namespace autotune::cli {

extern const Command kCompletion;

/// Answers the scripts that `completion` prints. `typed` is the command line after "autotune", up to the word
/// being completed. Prints "files", "folders" or "words", and then the words that fit besides, one a line.
void complete(std::span<const Command* const> commands, std::vector<std::string> typed, Terminal& terminal);

}  // namespace autotune::cli
