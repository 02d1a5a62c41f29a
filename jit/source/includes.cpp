#include "jit/source/includes.hpp"

#include <fmt/format.h>

#include "jit/source/headers.hpp"
#include "jit/source/scanner.hpp"
#include "jit/source/sources.hpp"

namespace autotune::jit {
namespace {

constexpr std::string_view kPassedOver = "__AUTOTUNE_MISSING_HEADER";

/// Whether the condition at `index` asks for a CUDA compiler, or only for the macro that it goes on to
/// define.
bool always_holds(const std::vector<Directive>& directives, std::size_t index) {
  const Directive& test = directives[index];
  if (test.kind() == "ifdef")
    return is_any_of(test.subject(), {"__CUDACC__", "__CUDACC_RTC__", "__cplusplus"});
  return !default_given(directives, index).empty();
}

void add_staying_tokens(const Declaration& declared, const DeviceCode& code, std::set<const char*>& places) {
  if (code.left_out.contains(&declared)) return;
  for (const std::string_view token : declared.tokens) places.insert(token.data());
  for (const Declaration& member : declared.members)
    if (code.left_out.contains(&member))
      for (const std::string_view token : member.tokens) places.erase(token.data());
}

/// The macros that a condition tests, but for the compiler's or the system's own and an include guard.
Words tested_macros(const std::vector<Directive>& directives, std::size_t index) {
  Words names;
  if (!default_given(directives, index).empty() && directives[index + 1].tokens.size() == 3) return names;
  const Tokens& tokens = directives[index].tokens;
  for (std::size_t i = 2; i < tokens.size() && tokens[i] != "__has_include"; ++i)
    if (is_identifier(tokens[i]) && !tokens[i].starts_with('_') &&
        !is_any_of(tokens[i], {"defined", "true", "false", "and", "or", "not", "WIN32", "WIN64"}))
      names.insert(tokens[i]);
  return names;
}

}  // namespace

bool configures_toolkit(std::string_view name) {
  for (const std::string_view start : {"_CG_", "__CUDA", "_CCCL", "_LIBCUDACXX", "CCCL_", "LIBCUDACXX_",
                                       "CUB_", "THRUST_", "CUDA_NO_", "CUDA_FORCE_", "NDEBUG", "QUALIFIERS"})
    if (name.starts_with(start)) return true;
  return false;
}

struct Includes::Hoisting {
  std::string opening;
  Words headers;
  std::set<std::size_t> visited;
  bool ended = false;
};

Includes::Includes(const std::vector<Outline>& files, const DeviceCode& code, bool verbatim)
    : files_(files), code_(code), verbatim_(verbatim) {
  for (std::size_t i = 0; i < files.size(); ++i) indices_.emplace(fmt::format("\"{}\"", virtual_path(i)), i);
}

bool Includes::is_needed(std::string_view header) const {
  return !is_standard_header(header) && (verbatim_ || !is_idle_header(header, code_));
}

std::string Includes::opening() const {
  Hoisting hoisting;
  hoist(0, 0, hoisting);
  return hoisting.opening;
}

void Includes::hoist(std::size_t file, int depth, Hoisting& hoisting) const {
  if (depth > 64 || !hoisting.visited.insert(file).second) return;
  const std::vector<Directive>& directives = files_[file].directives;
  std::vector<bool> certain{true};
  for (std::size_t i = 0; i < directives.size() && !hoisting.ended; ++i) {
    const std::string_view kind = directives[i].kind(), subject = directives[i].subject();
    if (kind.starts_with("if")) certain.push_back(certain.back() && always_holds(directives, i));
    if (kind.starts_with("el")) certain.back() = false;
    if (kind == "endif" && certain.size() > 1) certain.pop_back();
    hoisting.ended = (kind == "define" || kind == "undef") && configures_toolkit(subject);
    const std::string_view header = directives[i].header();
    if (header.empty() || !certain.back()) continue;
    if (const auto own = indices_.find(subject); own != indices_.end()) {
      hoist(own->second, depth + 1, hoisting);
    } else if (is_needed(header) && hoisting.headers.insert(subject).second) {
      // The include stays where it is too, so that a missing header is reported there. NVRTC precompiles
      // nothing after a #line.
      hoisting.opening += fmt::format("#if __has_include({0})\n#include {0}\n#endif\n", subject);
    }
  }
}

bool Includes::edit(std::size_t file, const Macros& parameters, Edits& edits) const {
  bool needs_toolkit = false;
  for (const Directive& directive : files_[file].directives) {
    const std::string_view subject = directive.subject(), header = directive.header();
    if (directive.kind() != "include" || indices_.contains(subject)) continue;
    const std::string_view line = text_of(directive.tokens);
    if (!header.empty() && !is_needed(header)) {
      edits.replace(line);
      continue;
    }
    needs_toolkit = true;
    // An include through a macro may need the parameters to form its name, and may be the user's own.
    if (header.empty()) continue;
    std::string before = hiding(parameters), after;
    // Beside host code, a missing <header> is most likely one that nvcc finds in the system's folders. A
    // missing "header" is the project's, which may hold anything.
    if (!verbatim_ && (is_sample_helper(header) || (!code_.left_out.empty() && subject.starts_with('<')))) {
      before += fmt::format("#if __has_include({})\n", subject);
      after = fmt::format("#else\n#warning {} is not found, and is taken for host code\n", subject);
      if (!is_sample_helper(header)) after += fmt::format("#define {}\n", kPassedOver);
      after += "#endif\n";
    }
    edits.insert_before(line, before);
    edits.insert_after(line, after + restoring(parameters));
  }
  return needs_toolkit;
}

void Includes::guard_conditions(std::size_t file, const Words& undefined, Edits& edits) const {
  if (code_.left_out.empty()) return;
  const std::vector<Directive>& directives = files_[file].directives;
  std::set<const char*> for_device;
  for (const Declaration& declared : files_[file].declarations)
    add_staying_tokens(declared, code_, for_device);
  std::vector<std::pair<std::string_view, Words>> open;  // Each #if, and what it and its #elif lines test.
  for (std::size_t i = 0; i < directives.size(); ++i) {
    const std::string_view kind = directives[i].kind(), line = text_of(directives[i].tokens);
    const std::string_view subject = directives[i].subject();
    const bool used =
        code_.mentioned.contains(subject) ||
        (code_.tested.contains(subject) && (i == 0 || default_given(directives, i - 1).empty()));
    if (is_any_of(kind, {"define", "undef"})
            ? used
            : (kind == "pragma" && subject == "pack") || indices_.contains(subject))
      for_device.insert(line.data());
    if (kind.starts_with("if")) open.emplace_back(line, Words());
    if (open.empty()) continue;
    if (kind.starts_with("if") || kind.starts_with("elif"))
      open.back().second.merge(tested_macros(directives, i));
    if (kind != "endif") continue;
    const auto [start, names] = std::move(open.back());
    open.pop_back();
    if (for_device.lower_bound(start.data()) == for_device.lower_bound(line.data())) continue;
    for (const std::string_view name : names)
      if (!undefined.contains(name))
        edits.insert_before(
            start,
            fmt::format(
                "#if defined({0}) && !defined({1})\n#error device code depends on {1}, which a header that "
                "is not found may define. Add -IFOLDER, -D{1}=VALUE or -U{1} to options\n#endif\n",
                kPassedOver, name));
  }
}

}  // namespace autotune::jit
