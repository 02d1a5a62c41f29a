#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace autotune::tuner::draft {

/// C++ tokens. Numbers, operators and built-ins such as "blockIdx.x" are one token each.
using Tokens = std::vector<std::string>;
using Definitions = std::map<std::string, Tokens, std::less<>>;

/// Empty outside `tokens`, so that a neighbour can be looked at without a check; 0 - 1 is outside too.
std::string_view at(const Tokens& tokens, std::size_t index);

Tokens slice(const Tokens& tokens, std::size_t begin, std::size_t end);
bool has(const Tokens& tokens, std::string_view token);
std::string joined(const Tokens& tokens, std::string_view separator);

/// Empty if `name` has no definition.
Tokens definition(const Definitions& definitions, std::string_view name);

/// `tokens`, and all that their definitions name, directly or not.
Tokens closure(Tokens tokens, const Definitions& definitions);

/// Such as "blockIdx.y".
std::string built_in(std::string_view name, std::size_t axis);

/// Whether `word` is one of the space-separated `words`.
bool among(std::string_view word, std::string_view words);

/// The index of the partner of the bracket at `index`, to either side; `tokens.size()` if it has none.
std::size_t partner(const Tokens& tokens, std::size_t index);

/// What stands between the bracket at `open` and its partner.
Tokens inside(const Tokens& tokens, std::size_t open);

/// The index of the first of `marks` from `begin` on that no bracket encloses, or of an unmatched closing
/// one.
std::size_t find_outside(const Tokens& tokens, std::size_t begin, std::string_view marks);

/// The items of a list of parameters or arguments.
std::vector<Tokens> split_list(const Tokens& tokens);

/// Drops casts to numbers and pointers.
Tokens without_casts(const Tokens& code);

/// Whether a word of `name`, as in "numRows" or "NUM_ROWS", is among the lower-case `words`.
bool sounds_like(std::string_view name, std::string_view words);

/// The value of a literal such as "256u" or "0x20".
std::optional<std::int64_t> integer_literal(std::string_view token);

}  // namespace autotune::tuner::draft
