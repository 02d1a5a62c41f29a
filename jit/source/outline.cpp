#include "jit/source/outline.hpp"

#include "jit/source/scanner.hpp"
#include "jit/source/sources.hpp"

namespace autotune::jit {
namespace {

/// Gives each function those of the `unread` tokens that stand inside it, unless they may begin a function
/// for the device. The tokens that are left become one more declaration.
void add_unread(const Tokens& unread, std::vector<Declaration>& declarations) {
  const auto earlier = [](std::string_view a, std::string_view b) { return a.data() < b.data(); };
  Tokens rest;
  auto next = unread.begin();
  for (Declaration& declared : declarations) {
    const auto first = std::lower_bound(next, unread.end(), declared.tokens.front(), earlier);
    const auto last = std::lower_bound(first, unread.end(), declared.tokens.back(), earlier);
    if (declared.kind != Declaration::Kind::function || has_any({first, last}, "__device__ __global__"))
      continue;
    rest.insert(rest.end(), next, first);
    const auto added = declared.tokens.insert(declared.tokens.end(), first, last);
    std::inplace_merge(declared.tokens.begin(), added, declared.tokens.end(), earlier);
    next = last;
  }
  rest.insert(rest.end(), next, unread.end());
  declarations.push_back({.tokens = std::move(rest)});
}

bool brackets_pair_up(const Tokens& tokens) {
  int depth = 0;
  for (const std::string_view token : tokens)
    if ((depth += nesting(token)) < 0) return false;
  return depth == 0;
}

}  // namespace

std::string_view Directive::header() const {
  return kind() == "include" && is_header_name(subject()) ? subject().substr(1, subject().size() - 2) : "";
}

std::optional<std::size_t> Directive::own_file(std::size_t count) const {
  const auto index = to_number<std::size_t>(header().substr(header().rfind('/') + 1));
  return index && *index < count && header() == virtual_path(*index) ? index : std::nullopt;
}

bool guards_default(const std::vector<Directive>& directives, std::size_t index) {
  if (index >= directives.size() - 1 || directives[index + 1].kind() != "define") return false;
  const std::string_view name = directives[index + 1].subject();
  Tokens test = directives[index].tokens;
  std::erase_if(test, [](std::string_view token) { return among(token, "( )"); });
  return test == Tokens{"#", "ifndef", name} || test == Tokens{"#", "if", "!", "defined", name};
}

std::vector<Tokens> split_at_directives(std::string_view text) {
  std::vector<Tokens> pieces;
  Scanner scanner(text);
  bool in_directive = false;
  for (std::string_view token; !(token = scanner.next(in_directive && token == "include")).empty();) {
    if (pieces.empty() || (in_directive ? scanner.line_ended() : token == "#")) {
      pieces.emplace_back();
      in_directive = token == "#";
    }
    pieces.back().push_back(token);
  }
  return pieces;
}

Outline outline_of(std::string_view text) {
  std::vector<Directive> directives;
  Tokens code, of_first_branches, of_other_branches;
  int open_ifs = 0, first_in_else = 0;  // The depth of the outermost #if that is past its first branch, or 0.
  for (Tokens& piece : split_at_directives(text)) {
    if (piece[0] != "#") {
      append(code, piece);
      append(first_in_else == 0 ? of_first_branches : of_other_branches, piece);
      continue;
    }
    const std::string_view kind = directives.emplace_back(Directive{std::move(piece)}).kind();
    if (kind.starts_with("if")) ++open_ifs;
    if (kind.starts_with("el") && first_in_else == 0) first_in_else = open_ifs;
    if (kind == "endif" && open_ifs-- == first_in_else) first_in_else = 0;
  }
  Outline outline;
  if (brackets_pair_up(code)) {
    outline = outline_of_code(code);
  } else if (brackets_pair_up(of_first_branches)) {
    outline = outline_of_code(of_first_branches);
    add_unread(of_other_branches, outline.declarations);
  } else {
    outline.declarations.push_back({.tokens = std::move(code)});
  }
  outline.directives = std::move(directives);
  return outline;
}

}  // namespace autotune::jit
