#include "jit/source/kernel_parts.hpp"

#include <span>

#include "jit/source/scanner.hpp"

namespace autotune::jit {
namespace {

bool can_name(std::string_view token) { return token == "##" || is_identifier(token); }

Tokens nameable_in(const Tokens& tokens) {
  Words names;
  std::ranges::copy_if(tokens, std::inserter(names, names.end()), can_name);
  return {names.begin(), names.end()};
}

Tokens nameable_in(std::string_view text) {
  Tokens tokens;
  Scanner scanner(text);
  for (std::string_view token; !(token = scanner.next()).empty();)
    if (can_name(token)) tokens.push_back(token);
  return tokens;
}

/// Whether only its name can make a declaration matter.
bool is_found_by_name(const Declaration& declared) {
  return declared.kind != Declaration::Kind::other && !declared.names.empty() && !declared.is_fragment &&
         !has(declared.head, "operator");
}

/// Whether these directives, which stand inside a declaration, have no effect outside it.
bool are_self_contained(std::span<const Directive> directives) {
  int depth = 0;
  for (const Directive& directive : directives) {
    const std::string_view kind = directive.kind();
    if (kind.starts_with("if"))
      ++depth;
    else if (kind == "pragma" ? directive.subject() != "unroll"
                              : depth == 0 || !matches(kind, "el* endif error"))
      return false;
    if (kind == "endif") --depth;
  }
  return depth == 0;
}

std::span<const Directive> directives_inside(const Outline& file, const Declaration& declared) {
  const auto place_of = [&](std::string_view token) {
    return std::ranges::lower_bound(file.directives, token.data(), std::less(),
                                    [](const Directive& directive) { return directive.tokens[0].data(); });
  };
  return {place_of(declared.tokens.front()), place_of(declared.tokens.back())};
}

}  // namespace

KernelParts::KernelParts(const Sources& sources, const std::vector<std::string>& kernels,
                         std::string_view outside)
    : sources_(sources), always_(nameable_in(outside)) {
  for (const std::string& kernel : kernels) kernels_.push_back(nameable_in(kernel));
  for (const SourceFile& file : sources.files) outlines_.push_back(outline_of(file.text));
  for (const Outline& outline : outlines_)
    for (const Directive& directive : outline.directives)
      if (directive.kind() == "define") {
        append(macros_[directive.subject()], directive.tokens);
      } else if (directive.kind() == "include") {
        has_library_ |= !directive.own_file(outlines_.size());
      }
  append(always_, Tokens{"begin", "end", "get"});  // The language calls these without naming them.
  for (std::size_t file = 0; file < outlines_.size(); ++file) read_file(file);
}

void KernelParts::read_file(std::size_t file) {
  const Outline& outline = outlines_[file];
  std::set<const Directive*> owned;
  for (const Declaration& declared : outline.declarations) {
    if (declared.tokens.empty()) continue;
    append(changeable_, changeable_names(declared));
    Tokens mentioned = nameable_in(declared.tokens);
    const std::span<const Directive> inside = directives_inside(outline, declared);
    // In `KERNEL(name)(int n) {...}` the macro looks like the name, and any of the words may be it.
    const bool by_macro = std::ranges::any_of(declared.names, [&](std::string_view name) {
      return macros_.contains(name) ||
             std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
    });
    for (const Tokens& kernel : kernels_)
      for (const std::string_view name : kernel)
        if (by_macro && has(mentioned, name)) append(uses_[name], mentioned);
    if (!by_macro && is_found_by_name(declared) && are_self_contained(inside)) {
      removable_.push_back({file, &declared});
      for (const Directive& directive : inside) {
        owned.insert(&directive);
        append(mentioned, nameable_in(directive.tokens));
      }
    } else {
      append(always_, mentioned);
    }
    for (const std::string_view name : declared.names) append(uses_[name], mentioned);
    if (declared.kind == Declaration::Kind::function)
      for (const std::string_view name : mentioned) append(callers_[name], declared.names);
  }
  for (const Directive& directive : outline.directives)
    if (!owned.contains(&directive))
      append(directive.kind() == "define" ? uses_[directive.subject()] : always_,
             nameable_in(directive.tokens));
  append(always_, nameable_in(outline.namespaces));
}

Words KernelParts::reached_from(const Tokens& names) const {
  const Tokens reached = closure(names, uses_);
  return {reached.begin(), reached.end()};
}

KernelParts::Part KernelParts::part_of(std::size_t kernel) const {
  // The kernels may go, and so may the host code that launches one. What serves only them may go too, unless
  // a library could find it, as it finds an overload of `swap`.
  Tokens all_kernels;
  for (const Tokens& names : kernels_) append(all_kernels, names);
  const Tokens launching = closure(all_kernels, callers_);
  const Words served = has_library_ ? Words(launching.begin(), launching.end()) : reached_from(launching);
  Tokens roots = always_;
  append(roots, kernels_[kernel]);
  for (const auto& [file, declared] : removable_)
    if (!has_any(declared->names, served)) append(roots, declared->names);
  const Words needed = reached_from(nameable_in(roots));

  Part part{sources_, {needed.begin(), needed.end()}};
  if (needed.contains("##")) return part;  // Then any name can be formed.
  for (const auto& [file, declared] : removable_) {
    if (has_any(declared->names, needed)) continue;
    const std::string_view text = text_of(declared->tokens);
    const auto start =
        part.sources.files[file].text.begin() + (text.data() - sources_.files[file].text.data());
    std::replace_if(
        start, start + std::ssize(text), [](char c) { return c != '\n'; }, ' ');
  }
  part.sources.update_digest();
  return part;
}

Tokens KernelParts::changeable_names(const Declaration& declared) const {
  const auto can_change = [&](const Tokens& head) {
    const Tokens after_stars(std::ranges::find(head.rbegin(), head.rend(), "*").base(), head.end());
    return !has_any(closure(head, macros_), "constexpr __constant__ __shared__") &&
           !has(closure(after_stars, macros_), "const");
  };
  const Tokens& tokens = declared.tokens;
  // A static variable inside a function or a class goes by the name of that.
  for (std::size_t i = index_of(tokens, "{"); i < tokens.size(); ++i)
    if (const std::size_t end = tokens[i] == "static" ? find_outside(tokens, i, "; = {") : 0;
        end > 0 && !has(slice(tokens, i, end), "(") &&
        !among(at(tokens, i - 1), "const constexpr __shared__") && can_change(slice(tokens, i, end)))
      return declared.names;
  if (declared.kind == Declaration::Kind::function ||
      !has_any(closure(declared.head, macros_), "__device__ __managed__") || !can_change(declared.head))
    return {};
  Tokens names = declared.kind == Declaration::Kind::variable ? declared.names : Tokens();
  if (declared.kind == Declaration::Kind::type)  // As in `__device__ struct { ... } name;`.
    append(names, nameable_in(slice(tokens, past(tokens, index_of(tokens, "{")))));
  return names;
}

std::string_view KernelParts::shared_variable(std::size_t first, std::size_t second) const {
  const Words of_first = reached_from(kernels_[first]), of_second = reached_from(kernels_[second]);
  for (const std::string_view name : changeable_)
    if (of_first.contains(name) && of_second.contains(name)) return name;
  return {};
}

}  // namespace autotune::jit
