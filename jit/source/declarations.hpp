#pragma once

#include "jit/source/outline.hpp"

namespace autotune::jit {

inline bool opens(std::string_view token) { return token == "(" || token == "[" || token == "{"; }
inline bool closes(std::string_view token) { return token == ")" || token == "]" || token == "}"; }

/// The brackets of `tokens` must pair up. The names of the namespaces that they open are added to
/// `namespaces`.
std::vector<Declaration> read_declarations(const Tokens& tokens, Tokens& namespaces);

}  // namespace autotune::jit
