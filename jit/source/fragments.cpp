#include "jit/source/fragments.hpp"

#include <fmt/format.h>

#include "jit/source/declarations.hpp"
#include "jit/source/scanner.hpp"

namespace autotune::jit {
namespace {

/// The declaration in whose brackets or initialiser `place` lies, if there is one.
Declaration* declaration_around(Outline& file, const char* place) {
  const auto found = std::find_if(
      file.declarations.begin(), file.declarations.end(),
      [&](const Declaration& one) { return !one.head.empty() && one.tokens.back().data() > place; });
  if (found == file.declarations.end()) return nullptr;
  int depth = 0;
  std::string_view last;
  for (const std::string_view token : found->tokens) {
    if (token.data() > place) break;
    depth += opens(token) ? 1 : closes(token) ? -1 : 0;
    last = token;
  }
  return depth > 0 || last == "=" ? &*found : nullptr;
}

struct Inclusion {
  std::string_view line;
  std::size_t from = 0, file = 0;
  Declaration* around = nullptr;
};

std::vector<Inclusion> inclusions_in(std::vector<Outline>& files, const Sources& sources) {
  std::map<std::string, std::size_t, std::less<>> indices;
  for (std::size_t i = 0; i < files.size(); ++i) indices.emplace(fmt::format("\"{}\"", virtual_path(i)), i);
  std::vector<Inclusion> found;
  for (std::size_t from = 0; from < files.size(); ++from)
    for (const Directive& directive : files[from].directives) {
      if (directive.kind() != "include") continue;
      const std::string_view line = text_of(directive.tokens);
      Declaration* const around = declaration_around(files[from], line.data());
      if (const auto own = indices.find(directive.subject()); own != indices.end())
        found.push_back({line, from, own->second, around});
      if (directive.header().empty())
        for (const auto& alias : sources.aliases) found.push_back({line, from, alias.second, around});
    }
  return found;
}

void make_fragment(Outline& file) {
  Declaration whole{.is_fragment = true};
  for (const Declaration& part : file.declarations)
    whole.tokens.insert(whole.tokens.end(), part.tokens.begin(), part.tokens.end());
  file.declarations = {std::move(whole)};
}

}  // namespace

void link_fragments(std::vector<Outline>& files, const Sources& sources) {
  const std::vector<Inclusion> inclusions = inclusions_in(files, sources);
  std::multimap<std::size_t, std::size_t> at_file_scope;
  for (const Inclusion& one : inclusions)
    if (one.around == nullptr) at_file_scope.emplace(one.from, one.file);
  std::set<std::size_t> headers{0};
  for (std::vector<std::size_t> fresh{0}; !fresh.empty();) {
    const auto [first, last] = at_file_scope.equal_range(fresh.back());
    fresh.pop_back();
    for (auto one = first; one != last; ++one)
      if (headers.insert(one->second).second) fresh.push_back(one->second);
  }
  for (std::size_t i = 0; i < files.size(); ++i)
    if (!headers.contains(i)) make_fragment(files[i]);
  for (const Inclusion& one : inclusions) {
    if (headers.contains(one.file)) continue;
    Declaration* const around = headers.contains(one.from) ? one.around : files[one.from].declarations.data();
    around->fragments.emplace_back(one.line, files[one.file].declarations.data());
  }
}

}  // namespace autotune::jit
