#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>

#include "base/text.hpp"
#include "jit/source/tokens.hpp"

// Ways to look at C++ code. Here a number, an operator or a built-in such as `blockIdx.x` is one token.
namespace autotune::parse {

using jit::among, jit::at, jit::closure, jit::Definitions, jit::find_outside, jit::has, jit::has_any,
    jit::index_of, jit::inside, jit::matches, jit::partner, jit::past, jit::slice, jit::Tokens, jit::Words;

/// Names or expressions of a spec. Unlike tokens, they own their text.
using Strings = std::vector<std::string>;

std::string joined(const auto& list, std::string_view separator) {
  return fmt::format("{}", fmt::join(list, separator));
}

/// A name such as "blockIdx.y", where the axes count from 0.
inline std::string along(std::string_view name, std::size_t axis) {
  return fmt::format("{}.{}", name, "xyz"[axis]);
}

/// The tokens that `name` stands for. There are none if it has no definition.
const Tokens& definition(const Definitions& definitions, std::string_view name);

/// Every index at which `token` stands in `code`.
std::vector<std::size_t> positions(const Tokens& code, std::string_view token);

/// The items of a list of parameters or arguments.
std::vector<Tokens> split_list(const Tokens& tokens);

/// `code` without its casts to numbers and pointers.
Tokens without_casts(const Tokens& code);

/// Whether a part of `name`, such as "rows" in "numRows" or "NUM_ROWS", is among the lower-case `words`.
bool sounds_like(std::string_view name, std::string_view words);

/// The value of a literal such as "256u" or "0x20".
std::optional<std::int64_t> integer_literal(std::string_view token);

/// Text of the source, made fit for a comment and a terminal.
std::string printable(std::string text);

std::string toml_string(std::string_view text);

}  // namespace autotune::parse
