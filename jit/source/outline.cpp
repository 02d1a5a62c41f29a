#include "jit/source/outline.hpp"

#include "jit/source/declarations.hpp"
#include "jit/source/scanner.hpp"

namespace autotune::jit {
namespace {

/// Adds to each function those of `tokens` that stand inside it, unless they may begin a function for the
/// device. Returns the others.
Tokens share_out(const Tokens& tokens, std::vector<Declaration>& declarations) {
  const auto earlier = [](std::string_view a, std::string_view b) { return a.data() < b.data(); };
  Tokens rest;
  auto next = tokens.begin();
  for (Declaration& declared : declarations) {
    const auto first = std::lower_bound(next, tokens.end(), declared.tokens.front(), earlier);
    const auto last = std::lower_bound(first, tokens.end(), declared.tokens.back(), earlier);
    if (declared.kind != Declaration::Kind::function || std::any_of(first, last, [](std::string_view word) {
          return is_any_of(word, {"__device__", "__global__"});
        }))
      continue;
    rest.insert(rest.end(), next, first);
    const auto added = declared.tokens.insert(declared.tokens.end(), first, last);
    std::inplace_merge(declared.tokens.begin(), added, declared.tokens.end(), earlier);
    next = last;
  }
  rest.insert(rest.end(), next, tokens.end());
  return rest;
}

bool pairs_up(const Tokens& tokens) {
  int depth = 0;
  for (const std::string_view token : tokens)
    if ((depth += opens(token) ? 1 : closes(token) ? -1 : 0) < 0) return false;
  return depth == 0;
}

}  // namespace

std::string_view Directive::header() const {
  return kind() == "include" && is_header_name(subject()) ? subject().substr(1, subject().size() - 2) : "";
}

std::string_view default_given(const std::vector<Directive>& directives, std::size_t index) {
  if (index + 1 >= directives.size() || directives[index + 1].kind() != "define") return {};
  const std::string_view name = directives[index + 1].subject();
  Tokens test = directives[index].tokens;
  std::erase_if(test, [](std::string_view token) { return token == "(" || token == ")"; });
  return test == Tokens{"#", "ifndef", name} || test == Tokens{"#", "if", "!", "defined", name} ? name : "";
}

Outline outline_of(std::string_view text) {
  Outline outline;
  Tokens code, of_first_branches, of_other_branches;
  Scanner scanner(text);
  int open_ifs = 0, first_in_else = 0;  // The outermost #if that is past its first branch, or 0.
  bool in_directive = false;
  for (std::string_view before, token; !(token = scanner.next(in_directive && before == "include")).empty();
       before = token) {
    in_directive = in_directive && !scanner.line_ended();
    if (!in_directive && token == "#") {
      in_directive = true;
      outline.directives.emplace_back();
    }
    if (!in_directive) {
      code.push_back(token);
      (first_in_else == 0 ? of_first_branches : of_other_branches).push_back(token);
      continue;
    }
    Tokens& directive = outline.directives.back().tokens;
    directive.push_back(token);
    if (directive.size() != 2) continue;
    if (token.starts_with("if")) ++open_ifs;
    if (token.starts_with("el") && first_in_else == 0) first_in_else = open_ifs;
    if (token == "endif" && open_ifs-- == first_in_else) first_in_else = 0;
  }
  if (pairs_up(code)) {
    outline.declarations = read_declarations(code, outline.namespaces);
  } else if (pairs_up(of_first_branches)) {
    outline.declarations = read_declarations(of_first_branches, outline.namespaces);
    Tokens rest = share_out(of_other_branches, outline.declarations);
    outline.declarations.push_back({.tokens = std::move(rest)});
  } else {
    outline.declarations.push_back({.tokens = std::move(code)});
  }
  return outline;
}

}  // namespace autotune::jit
