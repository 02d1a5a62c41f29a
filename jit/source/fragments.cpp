#include "jit/source/fragments.hpp"

namespace autotune::jit {
namespace {

/// The declaration in whose brackets or initialiser `place` lies, if there is one.
Declaration* declaration_around(Outline& file, const char* place) {
  const auto found = std::ranges::find_if(file.declarations, [&](const Declaration& one) {
    return !one.head.empty() && one.tokens.back().data() > place;
  });
  if (found == file.declarations.end()) return nullptr;
  int depth = 0;
  std::size_t next = 0;
  for (; found->tokens[next].data() <= place; ++next) depth += nesting(found->tokens[next]);
  return depth > 0 || at(found->tokens, next - 1) == "=" ? &*found : nullptr;
}

/// An #include `line` in the file with the index `from`, which may bring in the one with the index `file`.
struct Inclusion {
  std::string_view line;
  std::size_t from = 0, file = 0;
  Declaration* around = nullptr;
};

std::vector<Inclusion> inclusions_in(std::vector<Outline>& files, const Sources& sources) {
  std::vector<Inclusion> found;
  for (std::size_t from = 0; from < files.size(); ++from)
    for (const Directive& directive : files[from].directives) {
      if (directive.kind() != "include") continue;
      const std::string_view line = text_of(directive.tokens);
      Declaration* const around = declaration_around(files[from], line.data());
      if (const auto own = directive.own_file(files.size())) found.push_back({line, from, *own, around});
      if (directive.header().empty())
        for (const auto& alias : sources.aliases) found.push_back({line, from, alias.second, around});
    }
  return found;
}

void make_fragment(Outline& file) {
  Declaration whole{.is_fragment = true};
  for (const Declaration& part : file.declarations) append(whole.tokens, part.tokens);
  file.declarations = {std::move(whole)};
}

}  // namespace

void link_fragments(std::vector<Outline>& files, const Sources& sources) {
  const std::vector<Inclusion> inclusions = inclusions_in(files, sources);
  std::map<std::size_t, std::vector<std::size_t>> at_file_scope;
  for (const Inclusion& one : inclusions)
    if (one.around == nullptr) at_file_scope[one.from].push_back(one.file);
  std::vector<bool> is_header(files.size());
  for (const std::size_t file : closure({0}, at_file_scope)) is_header[file] = true;
  for (std::size_t file = 0; file < files.size(); ++file)
    if (!is_header[file]) make_fragment(files[file]);
  for (const Inclusion& one : inclusions) {
    if (is_header[one.file]) continue;
    Declaration* const around = is_header[one.from] ? one.around : files[one.from].declarations.data();
    around->fragments.emplace_back(one.line, files[one.file].declarations.data());
  }
}

}  // namespace autotune::jit
