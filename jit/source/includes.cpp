#include "jit/source/includes.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "jit/source/headers.hpp"

namespace autotune::jit {
namespace {

constexpr int kMaxIncludeDepth = 64;
constexpr std::string_view kMissingHeaderMacro = "__AUTOTUNE_MISSING_HEADER";

/// Whether the condition at `index` asks only for a CUDA compiler, or for the macro that it then defines.
bool always_holds(const std::vector<Directive>& directives, std::size_t index) {
  const Directive& test = directives[index];
  if (test.kind() == "ifdef") return among(test.subject(), "__CUDACC__ __CUDACC_RTC__ __cplusplus");
  return guards_default(directives, index);
}

/// The addresses of the tokens and directives in `file` that matter to device code. `files` counts all files.
std::set<const char*> places_for_device(const Outline& file, std::size_t files, const DeviceCode& code) {
  std::set<const char*> places;
  for (const Declaration& declared : file.declarations) {
    if (code.left_out.contains(&declared)) continue;
    for (const std::string_view token : declared.tokens) places.insert(token.data());
    for (const Declaration& member : declared.members)
      if (code.left_out.contains(&member))
        for (const std::string_view token : member.tokens) places.erase(token.data());
  }
  for (std::size_t i = 0; i < file.directives.size(); ++i) {
    const Directive& directive = file.directives[i];
    const std::string_view kind = directive.kind(), subject = directive.subject();
    const bool used = code.mentioned.contains(subject) ||
                      (code.tested.contains(subject) && !guards_default(file.directives, i - 1));
    if ((among(kind, "define undef") && used) || (kind == "pragma" && subject == "pack") ||
        directive.own_file(files))
      places.insert(directive.tokens[0].data());
  }
  return places;
}

/// The macros that a condition tests, but for the compiler's or the system's own and an include guard.
Words tested_macros(const std::vector<Directive>& directives, std::size_t index) {
  Words names;
  if (guards_default(directives, index) && directives[index + 1].tokens.size() == 3) return names;
  const Tokens& tokens = directives[index].tokens;
  for (std::size_t i = 2; i < tokens.size() && tokens[i] != "__has_include"; ++i)
    if (is_identifier(tokens[i]) && !tokens[i].starts_with('_') &&
        !among(tokens[i], "defined true false and or not WIN32 WIN64"))
      names.insert(tokens[i]);
  return names;
}

}  // namespace

bool configures_toolkit(std::string_view name) {
  return matches(
      name,
      "_CG_* __CUDA* _CCCL* _LIBCUDACXX* CCCL_* LIBCUDACXX_* CUB_* THRUST_* CUDA_NO_* CUDA_FORCE_* "
      "NDEBUG* QUALIFIERS*");
}

struct Includes::Opening {
  Tokens headers;
  std::set<std::size_t> visited;
  bool ended = false;  ///< The source has configured the toolkit, so later headers must stay where they are.
};

bool Includes::is_needed(std::string_view header) const {
  return !is_standard_header(header) && (verbatim_ || !is_unused_header(header, code_));
}

Tokens Includes::opening() const {
  Opening opening;
  add_to_opening(0, 0, opening);
  return opening.headers;
}

void Includes::add_to_opening(std::size_t file, int depth, Opening& opening) const {
  if (depth > kMaxIncludeDepth || !opening.visited.insert(file).second) return;
  const std::vector<Directive>& directives = files_[file].directives;
  std::vector<bool> certain{true};  // For each open #if, whether every configuration takes this branch.
  for (std::size_t i = 0; i < directives.size() && !opening.ended; ++i) {
    const std::string_view kind = directives[i].kind(), subject = directives[i].subject();
    if (kind.starts_with("if")) certain.push_back(certain.back() && always_holds(directives, i));
    if (kind.starts_with("el")) certain.back() = false;
    if (kind == "endif" && certain.size() > 1) certain.pop_back();
    opening.ended = among(kind, "define undef") && configures_toolkit(subject);
    const std::string_view header = directives[i].header();
    if (header.empty() || !certain.back()) continue;
    if (const auto own = directives[i].own_file(files_.size())) {
      add_to_opening(*own, depth + 1, opening);
    } else if (is_needed(header) && !has(opening.headers, subject)) {
      opening.headers.push_back(subject);
    }
  }
}

bool Includes::edit(std::size_t file, const Macros& parameters, Edits& edits) const {
  bool needs_toolkit = false;
  for (const Directive& directive : files_[file].directives) {
    const std::string_view subject = directive.subject(), header = directive.header();
    if (directive.kind() != "include" || directive.own_file(files_.size())) continue;
    const std::string_view line = text_of(directive.tokens);
    if (!header.empty() && !is_needed(header)) {
      edits.replace(line);
      continue;
    }
    needs_toolkit = true;
    // An include through a macro may need the parameters to form its name, and may be the user's own.
    if (header.empty()) continue;
    std::string before = lines_to_hide(parameters), after;
    // Beside host code, a missing <header> is most likely one that nvcc finds in the system's folders. A
    // missing "header" is the project's, which may hold anything.
    if (!verbatim_ && (is_sample_helper(header) || (!code_.left_out.empty() && subject.starts_with('<')))) {
      before += fmt::format("#if __has_include({})\n", subject);
      after = fmt::format("#else\n#warning {} is not found, and is taken for host code\n", subject);
      if (!is_sample_helper(header)) after += fmt::format("#define {}\n", kMissingHeaderMacro);
      after += "#endif\n";
    }
    edits.insert_before(line, before);
    edits.insert_after(line, after + lines_to_restore(parameters));
  }
  return needs_toolkit;
}

void Includes::guard_conditions(std::size_t file, const Words& undefined, Edits& edits) const {
  if (code_.left_out.empty()) return;
  const std::vector<Directive>& directives = files_[file].directives;
  const std::set<const char*> for_device = places_for_device(files_[file], files_.size(), code_);
  std::vector<std::pair<std::string_view, Words>> open;  // Each #if, and what it and its #elif lines test.
  for (std::size_t i = 0; i < directives.size(); ++i) {
    const std::string_view kind = directives[i].kind(), line = text_of(directives[i].tokens);
    if (kind.starts_with("if")) open.emplace_back(line, Words());
    if (open.empty()) continue;
    if (directives[i].is_condition()) open.back().second.merge(tested_macros(directives, i));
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
                kMissingHeaderMacro, name));
  }
}

}  // namespace autotune::jit
