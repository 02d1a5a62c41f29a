#include "jit/translation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "jit/libraries.hpp"
#include "jit/scanner.hpp"

namespace autotune::jit {
namespace {

/// Whether a macro of this name may be meant for the toolkit's headers.
bool configures_toolkit(std::string_view name) {
  for (const std::string_view start : {"_CG_", "__CUDA", "_CCCL", "_LIBCUDACXX", "CCCL_", "LIBCUDACXX_",
                                       "CUB_", "THRUST_", "CUDA_NO_", "CUDA_FORCE_", "NDEBUG", "QUALIFIERS"})
    if (name.starts_with(start)) return true;
  return false;
}

/// Whether the condition at `index` is an include guard's, or asks for a CUDA compiler.
bool always_holds(const std::vector<Directive>& directives, std::size_t index) {
  const Directive& test = directives[index];
  if (test.kind() == "ifdef")
    return is_any_of(test.subject(), {"__CUDACC__", "__CUDACC_RTC__", "__cplusplus"});
  return test.kind() == "ifndef" && index + 1 < directives.size() &&
         directives[index + 1].kind() == "define" && directives[index + 1].subject() == test.subject();
}

/// Makes the log show the user's own file name and line numbers.
std::string placing(const SourceFile& file) {
  std::string name = file.name;
  std::replace_if(
      name.begin(), name.end(), [](char c) { return c == '"' || c == '\\' || c == '\n'; }, '_');
  return fmt::format("#line 1 \"{}\"\n", name);
}

/// Macros by name, each with its #define.
using Macros = std::map<std::string_view, std::string_view>;

std::string hiding(const Macros& macros) {
  std::string text;
  for (const auto& macro : macros) text += fmt::format("#undef {}\n", macro.first);
  return text;
}

/// NVRTC has no #pragma pop_macro.
std::string restoring(const Macros& macros) {
  std::string text = hiding(macros);
  for (const auto& macro : macros) text += fmt::format("{}\n", macro.second);
  return text;
}

/// What takes the place of a member that is left out. A class that lost its constructors could be laid out
/// differently, and could be created without one having run.
std::string stand_in(const Declaration& member, std::size_t index) {
  const auto is_specifier = [](std::string_view word) {
    return is_any_of(word, {"explicit", "inline", "__host__", "__forceinline__", "template"});
  };
  const std::string_view name = member.head.back();
  if (name == "operator" || !std::all_of(member.head.begin(), member.head.end() - 1, is_specifier)) return {};
  const Tokens rest(std::find(member.tokens.begin(), member.tokens.end(), name) + 1, member.tokens.end());
  // A __shared__ or __constant__ object may have an empty one.
  if (rest == Tokens{"(", ")", "{", "}"} || rest == Tokens{"(", "void", ")", "{", "}"})
    return fmt::format("__device__ {}() {{}}", name);
  return fmt::format("__device__ {}(char (&)[{}], char (&)[1]);", name, index + 1);
}

/// Changes to a file that keep the numbers of its lines.
class Edits {
 public:
  explicit Edits(std::string_view text) : text_(text) {}

  /// `part` is a view into the file. Text that ends with a newline gets lines of its own.
  void replace(std::string_view part, std::string with = {}) {
    edits_.emplace(std::pair(part.data(), part.size()), std::move(with));
  }

  [[nodiscard]] std::string apply() const {
    std::string edited;
    const char* copied = text_.data();
    std::ptrdiff_t line = 1;
    for (const auto& [part, with] : edits_) {
      const char* const end = part.first + part.second;
      line += std::count(copied, end, '\n');
      edited.append(copied, part.first);
      if (with.ends_with('\n'))
        edited += fmt::format("\n{}#line {}\n", with, line);
      else
        edited += with + std::string(static_cast<std::size_t>(std::count(part.first, end, '\n')), '\n');
      copied = end;
    }
    return edited.append(copied, text_.data() + text_.size());
  }

 private:
  std::string_view text_;
  std::multimap<std::pair<const char*, std::size_t>, std::string> edits_;
};

class Translator {
 public:
  Translator(const Recipe& recipe, bool verbatim)
      : recipe_(recipe), files_(recipe.sources->files), verbatim_(verbatim) {
    const Outline prelude = outline_of(recipe.prelude);
    for (const Directive& directive : prelude.directives) {
      if (!configures_toolkit(directive.subject()))
        parameters_[directive.subject()] = text_of(directive.tokens);
      hoisting_ = hoisting_ && !configures_toolkit(directive.subject());
    }
    for (std::size_t i = 0; i < files_.size(); ++i) {
      outlines_.push_back(outline_of(files_[i].text));
      edits_.emplace_back(files_[i].text);
      indices_.emplace(fmt::format("\"{}\"", virtual_path(i)), i);
    }
    outside_ = fmt::format("{}\n{}\n{}\n{}", recipe.prelude, recipe.kernel, fmt::join(recipe.symbols, " "),
                           fmt::join(recipe.options, "\n"));
    const bool keep_all =
        verbatim || std::any_of(recipe.options.begin(), recipe.options.end(), [](const std::string& option) {
          return option == "-default-device" || option == "--device-as-default-execution-space";
        });
    code_ = find_device_code(outlines_, outside_, keep_all);
    result_.has_plain_functions = code_.has_plain_functions && !keep_all;
  }

  Translation run() && {
    hoist_includes(0, 0);
    // A source that undefines a parameter has plans of its own for it.
    for (const Outline& outline : outlines_)
      for (const Directive& directive : outline.directives)
        if (directive.kind() == "undef") parameters_.erase(directive.subject());
    for (std::size_t file = 0; file < files_.size(); ++file) {
      for (const Directive& directive : outlines_[file].directives) edit(directive, edits_[file]);
      for (const Declaration& declared : outlines_[file].declarations) edit(declared, edits_[file]);
      result_.headers[virtual_path(file)] = placing(files_[file]) + edits_[file].apply() + "\n";
    }
    for (const auto& [name, index] : recipe_.sources->aliases)
      result_.headers[name] = fmt::format("#include \"{}\"\n", virtual_path(index));

    const StandardLibrary library = verbatim_ ? StandardLibrary() : standard_library(code_, own_names());
    for (const std::string& header : library.headers) result_.opening += fmt::format("#include {}\n", header);
    result_.needs_toolkit |= !result_.opening.empty();
    if (result_.needs_toolkit) result_.headers.merge(substitute_headers(code_, verbatim_));
    if (!result_.opening.empty() && !verbatim_) result_.opening.insert(0, lightening_macros(code_));
    result_.rest =
        fmt::format("#line 1 \"(standard library)\"\n{}#line 1 \"(parameters)\"\n{}#include \"{}\"\n",
                    library.declarations, recipe_.prelude, virtual_path(0));
    result_.host_names.insert(code_.host_names.begin(), code_.host_names.end());
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_needed(std::string_view quoted) const {
    const std::string_view header = quoted.substr(1, std::max<std::size_t>(quoted.size(), 2) - 2);
    return !is_standard_header(header) && (verbatim_ || !is_idle_header(header, code_));
  }

  /// Adds to the opening those of the toolkit's headers that every configuration includes.
  void hoist_includes(std::size_t file, int depth) {
    if (depth > 64 || !visited_.insert(file).second) return;
    const std::vector<Directive>& directives = outlines_[file].directives;
    std::vector<bool> certain{true};
    for (std::size_t i = 0; i < directives.size(); ++i) {
      const std::string_view kind = directives[i].kind(), subject = directives[i].subject();
      if (kind.starts_with("if")) certain.push_back(certain.back() && always_holds(directives, i));
      if (kind.starts_with("el")) certain.back() = false;
      if (kind == "endif" && certain.size() > 1) certain.pop_back();
      if ((kind == "define" || kind == "undef") && configures_toolkit(subject)) hoisting_ = false;
      if (kind != "include" || !certain.back() || !is_header_name(subject)) continue;
      if (const auto own = indices_.find(subject); own != indices_.end()) {
        hoist_includes(own->second, depth + 1);
      } else if (hoisting_ && is_needed(subject) && hoisted_.insert(subject).second) {
        // The include stays where it is too, so that a missing header is reported there. NVRTC precompiles
        // nothing after a #line.
        result_.opening += fmt::format("#if __has_include({0})\n#include {0}\n#endif\n", subject);
      }
    }
  }

  void edit(const Directive& directive, Edits& edits) {
    const std::string_view subject = directive.subject(), line = text_of(directive.tokens);
    if (directive.kind() == "define" && parameters_.contains(subject)) edits.replace(line);
    // A #line in a group that is skipped does not count, so the number is set again after each.
    if (directive.kind().starts_with("el") || directive.kind() == "endif")
      edits.replace(line.substr(line.size()), "\n");
    if (directive.kind() != "include" || indices_.contains(subject)) return;
    const bool named = is_header_name(subject);
    if (named && !is_needed(subject)) return edits.replace(line);
    result_.needs_toolkit = true;
    // An include through a macro may need the parameters to form its name, and may be the user's own.
    if (!named) return;
    std::string before = hiding(parameters_), after;
    // Beside host code, a missing <header> is most likely the host's. The log names it in case it is not.
    if (!code_.left_out.empty() && subject.starts_with('<')) {
      before += fmt::format("#if __has_include({})\n", subject);
      after = fmt::format("#else\n#warning {} is not found, and is taken for host code\n#endif\n", subject);
    }
    edits.replace(line.substr(0, 0), before);
    edits.replace(line.substr(line.size()), after + restoring(parameters_));
  }

  void edit(const Declaration& declared, Edits& edits) {
    if (code_.left_out.contains(&declared)) {
      for (const std::string_view token : declared.tokens) edits.replace(token);
      return;
    }
    Macros shadowed;
    for (const std::string_view name : declared.template_parameters)
      if (parameters_.contains(name)) shadowed[name] = parameters_[name];
    const std::string_view whole = declared.tokens.empty() ? "" : text_of(declared.tokens);
    if (!shadowed.empty()) edits.replace(whole.substr(0, 0), hiding(shadowed));
    for (std::size_t i = 0; i < declared.members.size(); ++i) {
      const Declaration& member = declared.members[i];
      if (code_.left_out.contains(&member))
        edits.replace(member.head.back().substr(0, 0), stand_in(member, i));
      edit(member, edits);
    }
    if (!shadowed.empty()) edits.replace(whole.substr(whole.size()), restoring(shadowed));
  }

  /// What the source defines for itself, as one written for NVRTC does with the standard library's names.
  [[nodiscard]] Words own_names() const {
    Words names;
    for (const auto& parameter : parameters_) names.insert(parameter.first);
    bool includes_standard = false, opens_std = false;
    for (const Outline& outline : outlines_) {
      opens_std |=
          std::find(outline.namespaces.begin(), outline.namespaces.end(), "std") != outline.namespaces.end();
      for (const Directive& directive : outline.directives) {
        if (directive.kind() == "define") names.insert(directive.subject());
        includes_standard |=
            directive.kind() == "include" && is_header_name(directive.subject()) &&
            is_standard_header(directive.subject().substr(1, directive.subject().size() - 2));
      }
      for (const Declaration& declared : outline.declarations)
        if (!code_.left_out.contains(&declared) && !declared.head.empty() && declared.head.back() != "std")
          names.insert(declared.head.back());
    }
    if (opens_std && !includes_standard) names.insert("std");
    return names;
  }

  const Recipe& recipe_;
  const std::vector<SourceFile>& files_;
  bool verbatim_;
  std::vector<Outline> outlines_;
  std::vector<Edits> edits_;
  std::map<std::string, std::size_t, std::less<>> indices_;  ///< Of the files, by their names in includes.
  std::string outside_;
  DeviceCode code_;
  Macros parameters_;
  Words hoisted_;
  std::set<std::size_t> visited_;
  bool hoisting_ = true;
  Translation result_;
};

}  // namespace

Translation translate(const Recipe& recipe) { return Translator(recipe, false).run(); }

Translation translate_verbatim(const Recipe& recipe) { return Translator(recipe, true).run(); }

}  // namespace autotune::jit
