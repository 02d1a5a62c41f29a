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

/// Under nvcc, the host's compiler answers these.
bool asks_compiler(std::string_view name) {
  return among(name, "__has_builtin __has_attribute __has_cpp_attribute");
}

/// The macros that a condition tests, itself or through those of `code`, but for an include guard.
Words tested_macros(const std::vector<Directive>& directives, std::size_t index, const DeviceCode& code) {
  Words names;
  if (guards_default(directives, index) && directives[index + 1].tokens.size() == 3) return names;
  const Tokens& tokens = directives[index].tokens;
  const Tokens direct = slice(tokens, 2, index_of(tokens, "__has_include"));
  // The other words in a macro's text may be its parameters.
  for (const std::string_view name : closure(direct, code.macros))
    if (has(direct, name) ? is_identifier(name) && !among(name, "defined true false and or not WIN32 WIN64")
                          : find_host_macro(name).group != nullptr || asks_compiler(name))
      names.insert(name);
  // Whether such a question can be asked at all is the same for both compilers.
  std::erase_if(names, [&](std::string_view name) {
    return asks_compiler(name) && has(direct, name) && !has_sequence(direct, {name, "("});
  });
  return names;
}

std::string doubt_macro(const MacroGroup& group) { return fmt::format("__AUTOTUNE_DOUBT_{}", group.name); }

/// The lines that refuse a condition on `name` if that is undefined, and a header might have defined it.
std::string guard_of(std::string_view name) {
  constexpr std::string_view kGuard =
      "#if {0} && !defined({1})\n#error device code depends on {2}, which {3}\n#endif\n";
  if (asks_compiler(name))
    return fmt::format(
        "#error device code depends on {0}, which NVRTC answers otherwise than nvcc. Install nvcc, or give "
        "the file a branch of its own for __CUDACC_RTC__\n",
        name);
  const auto [group, line] = find_host_macro(name);
  const bool is_always_there = group == macro_groups().data();
  if (is_always_there && !line.empty()) return {};
  if (group != nullptr)
    return fmt::format(kGuard, is_always_there ? "1" : doubt_macro(*group), name, public_name(name),
                       "a header that NVRTC cannot read may define. Include the header that is meant to, or "
                       "add a -D or -U to options");
  if (name.starts_with('_')) return {};
  return fmt::format(
      kGuard, fmt::format("defined({})", kMissingHeaderMacro), name, name,
      fmt::format("a header that is not found may define. Add -IFOLDER, -D{0}=VALUE or -U{0} to options",
                  name));
}

}  // namespace

bool configures_toolkit(std::string_view name) {
  return matches(
      name,
      "_CG_* __CUDA* _CCCL* _LIBCUDACXX* CCCL_* LIBCUDACXX_* CUB_* THRUST_* CUDA_NO_* CUDA_FORCE_* "
      "NDEBUG* QUALIFIERS*");
}

std::string_view lines_to_renew_assert(Dialect dialect) {
  if (dialect == Dialect::nvcc) return "#include <assert.h>\n";
  return "#undef assert\n#ifdef NDEBUG\n#define assert(e) static_cast<void>(0)\n#else\n"
         "#define assert(e) ((e) ? static_cast<void>(0) : __assertfail(#e, __FILE__, __LINE__, "
         "__PRETTY_FUNCTION__, 1))\n"
         "#endif\n";
}

Includes::Includes(const std::vector<Outline>& files, const DeviceCode& code, Dialect dialect,
                   const Words& taken, const Words& given)
    : files_(files), code_(code), dialect_(dialect) {
  for (const Outline& file : files)
    for (const Directive& directive : file.directives) {
      if (directive.is_condition())
        for (const std::string_view name : closure(slice(directive.tokens, 2), code.macros))
          in_conditions_.insert(name);
      if (!directive.header().empty() && !directive.own_file(files.size()))
        foreign_.insert(directive.header());
      sets_ndebug_ |= among(directive.kind(), "define undef") && directive.subject() == "NDEBUG";
    }
  Words names = in_conditions_;
  for (const std::string_view name : code.mentioned)
    if (name != public_name(name) || (dialect == Dialect::adapted && !taken.contains(name)))
      names.insert(name);
  for (const std::string_view name : names)
    if (const MacroGroup* group = find_host_macro(name).group;
        group != nullptr && dialect != Dialect::nvcc && !given.contains(name) &&
        (name != public_name(name) || private_name(name) == name))
      host_macros_[group].push_back(name);
}

std::string Includes::first_macros() const {
  Tokens names;
  // A macro that is only used must have come from somewhere. Whether one that is tested has, matters.
  for (const auto& [group, macros] : host_macros_)
    for (const std::string_view name : macros)
      if (group == macro_groups().data() ||
          (!in_conditions_.contains(name) && !among(group->name, "param posix")))
        names.push_back(name);
  return lines_to_define(names);
}

/// The lines that do to the host's macros what `header` does under nvcc.
std::string Includes::macros_of(std::string_view header) const {
  std::string lines(sets_ndebug_ && among(header, "assert.h cassert") ? lines_to_renew_assert(dialect_) : "");
  for (const auto& [group, names] : host_macros_)
    if (matches(header, group->headers))
      lines += lines_to_define(names);
    else if (may_define(header, *group) && !is_needed(header))
      lines += fmt::format("#define {} 1\n", doubt_macro(*group));
  return lines;
}

struct Includes::Opening {
  Tokens headers;
  std::set<std::size_t> visited;
  bool ended = false;  ///< The source has configured the toolkit, so later headers must stay where they are.
};

bool Includes::is_needed(std::string_view header) const {
  return dialect_ == Dialect::nvcc ||
         (!is_standard_header(header) && (dialect_ == Dialect::verbatim || !is_unused_header(header, code_)));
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
    needs_toolkit |= directive.is_condition() && has(directive.tokens, "__has_include");
    if (directive.kind() != "include" || directive.own_file(files_.size())) continue;
    const std::string_view line = text_of(directive.tokens);
    if (!header.empty() && !is_needed(header)) {
      edits.replace(line, macros_of(header));
      continue;
    }
    needs_toolkit = true;
    // An include through a macro may need the parameters to form its name, and may be the user's own.
    if (header.empty()) continue;
    std::string before = lines_to_hide(parameters), after;
    // Beside host code, a missing <header> is most likely one that nvcc finds in the system's folders. A
    // missing "header" is the project's, which may hold anything.
    if (dialect_ == Dialect::adapted &&
        (is_sample_helper(header) || (!code_.left_out.empty() && subject.starts_with('<')))) {
      before += fmt::format("#if __has_include({})\n", subject);
      after = fmt::format("#else\n#warning {} is not found, and is taken for host code\n", subject);
      if (!is_sample_helper(header)) after += fmt::format("#define {}\n", kMissingHeaderMacro);
      after += "#endif\n";
    }
    edits.insert_before(line, before);
    edits.insert_after(
        line, after + (dialect_ == Dialect::nvcc ? "" : macros_of(header)) + lines_to_restore(parameters));
  }
  return needs_toolkit;
}

void Includes::guard_conditions(std::size_t file, const Words& undefined, Edits& edits) const {
  if (dialect_ == Dialect::nvcc ||
      (code_.left_out.empty() && host_macros_.empty() && std::ranges::none_of(in_conditions_, asks_compiler)))
    return;
  const std::vector<Directive>& directives = files_[file].directives;
  std::optional<std::set<const char*>> for_device;
  const bool may_miss_one = !std::ranges::all_of(foreign_, is_known_header);
  // A file that knows NVRTC expects to have no standard library there.
  const bool knows_nvrtc =
      std::ranges::any_of(directives, [](const Directive& one) { return has(one.tokens, "__CUDACC_RTC__"); });
  std::vector<std::pair<std::string_view, Words>> open;  // Each #if, and what it and its #elif lines test.
  for (std::size_t i = 0; i < directives.size(); ++i) {
    const std::string_view kind = directives[i].kind(), line = text_of(directives[i].tokens);
    if (kind.starts_with("if")) open.emplace_back(line, Words());
    if (open.empty()) continue;
    if (directives[i].is_condition()) open.back().second.merge(tested_macros(directives, i, code_));
    if (kind != "endif") continue;
    const auto [start, names] = std::move(open.back());
    open.pop_back();
    std::string guards;
    for (const std::string_view name : names)
      if (!undefined.contains(public_name(name)) &&
          !(knows_nvrtc && (name.starts_with("__cpp_lib") || asks_compiler(name))) &&
          (may_miss_one || asks_compiler(name) || find_host_macro(name).group != nullptr))
        guards += guard_of(name);
    if (guards.empty()) continue;
    if (!for_device) for_device = places_for_device(files_[file], files_.size(), code_);
    if (for_device->lower_bound(start.data()) != for_device->lower_bound(line.data()))
      edits.insert_before(start, guards);
  }
}

}  // namespace autotune::jit
