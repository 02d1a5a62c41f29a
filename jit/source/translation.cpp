#include "jit/source/translation.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/text.hpp"
#include "jit/source/constants.hpp"
#include "jit/source/fragments.hpp"
#include "jit/source/headers.hpp"
#include "jit/source/includes.hpp"
#include "jit/source/overloads.hpp"
#include "jit/source/standard_library.hpp"

namespace autotune::jit {
namespace {

/// Makes the log show the user's own file name and line numbers.
std::string line_directive(const SourceFile& file) {
  std::string name = file.name;
  std::ranges::replace_if(
      name, [](char c) { return c == '"' || c == '\\' || c == '\n'; }, '_');
  return fmt::format("#line 1 \"{}\"\n", name);
}

bool makes_all_device_code(std::string_view option) {
  return option == "-default-device" || option == "--device-as-default-execution-space";
}

class Translator {
 public:
  Translator(const Recipe& recipe, bool verbatim)
      : recipe_(recipe), files_(recipe.sources->files), verbatim_(verbatim) {
    for (const SourceFile& file : files_) outlines_.push_back(outline_of(file.text));
    link_fragments(outlines_, *recipe.sources);
    read_parameters();
    outside_ = fmt::format("{}\n{}\n{}\n{}", recipe.prelude, recipe.kernel, fmt::join(recipe.symbols, " "),
                           fmt::join(recipe.options, "\n"));
    const bool keep_all = verbatim || std::ranges::any_of(recipe.options, makes_all_device_code);
    code_ = find_device_code(outlines_, outside_, keep_all);
    // The driver's header, which a kernel needs for CUtensorMap, declares host functions.
    result_.has_plain_functions =
        (code_.has_plain_functions || !is_unused_header("cuda.h", code_)) && !keep_all;
  }

  Translation run() && {
    const Includes includes(outlines_, code_, verbatim_);
    for (std::size_t file = 0; file < files_.size(); ++file) translate_file(file, includes);
    for (const auto& [name, index] : recipe_.sources->aliases)
      result_.headers[name] = fmt::format("#include \"{}\"\n", virtual_path(index));

    StandardLibrary library = verbatim_ ? StandardLibrary() : standard_library(code_, own_names());
    if (!verbatim_) append(library.headers, thrust_headers(code_));
    if (!toolkit_is_configured_) result_.opening = includes.opening();
    for (const std::string& header : library.headers) result_.opening += fmt::format("#include {}\n", header);
    result_.needs_toolkit |= !result_.opening.empty();
    if (result_.needs_toolkit) result_.headers.merge(substitute_headers(code_, verbatim_));
    if (!result_.opening.empty() && !verbatim_) result_.opening.insert(0, macros_to_trim_headers(code_));
    result_.rest =
        fmt::format("#line 1 \"(standard library)\"\n{}#line 1 \"(parameters)\"\n{}#include \"{}\"\n",
                    library.declarations, recipe_.prelude, virtual_path(0));
    // Parameters that became constants are defined again, since the kernel's name may need them as macros.
    result_.rest += lines_to_hide(overridden_);
    for (const auto& macro : overridden_) result_.rest += fmt::format("{}\n", macro.second);
    result_.host_names.insert(code_.host_names.begin(), code_.host_names.end());
    return std::move(result_);
  }

 private:
  void read_parameters() {
    for (const Directive& directive : outline_of(recipe_.prelude).directives) {
      toolkit_is_configured_ |= configures_toolkit(directive.subject());
      if (!configures_toolkit(directive.subject()))
        parameters_[directive.subject()] = text_of(directive.tokens);
    }
    // A source that undefines a parameter keeps its own definitions of it.
    for (const Outline& outline : outlines_)
      for (const Directive& directive : outline.directives)
        if (directive.kind() == "undef") parameters_.erase(directive.subject());
  }

  void translate_file(std::size_t file, const Includes& includes) {
    Edits edits(files_[file].text);
    result_.needs_toolkit |= includes.edit(file, parameters_, edits);
    for (const Directive& directive : outlines_[file].directives) edit(directive, edits);
    for (const Declaration& declared : outlines_[file].declarations) edit(declared, false, edits);
    includes.guard_conditions(file, undefined_by_options(), edits);
    result_.headers[virtual_path(file)] = line_directive(files_[file]) + edits.apply() + "\n";
  }

  void edit(const Directive& directive, Edits& edits) const {
    const std::string_view line = text_of(directive.tokens);
    if (directive.kind() == "define" && parameters_.contains(directive.subject())) edits.replace(line);
    // NVRTC does not define __NVCC__, and the toolkit's headers must not see it. A source that knows NVRTC
    // tells the two apart on purpose.
    if (!verbatim_ && directive.is_condition() && !code_.tested.contains("__CUDACC_RTC__") &&
        !code_.mentioned.contains("__CUDACC_RTC__"))
      for (const std::string_view token : directive.tokens)
        if (token == "__NVCC__") edits.replace(token, "__CUDACC__");
    // A #line in a group that is skipped does not count, so the number is set again after each.
    if (directive.kind().starts_with("el") || directive.kind() == "endif") edits.insert_after(line, "\n");
  }

  void edit(const Declaration& declared, bool is_member, Edits& edits) {
    const bool left_out = code_.left_out.contains(&declared);
    Macros shadowed;  // These parameters share a name with one of the template's own.
    if (!left_out || code_.kept_signatures.contains(&declared))
      for (const std::string_view name : declared.template_parameters)
        if (const auto macro = parameters_.find(name); macro != parameters_.end()) shadowed.insert(*macro);
    if (!shadowed.empty()) edits.insert_before(declared.tokens.front(), lines_to_hide(shadowed));
    if (left_out) leave_out(declared, is_member, code_, edits);
    const char* removed = nullptr;  // An include through a macro is listed for each file that it may name.
    for (const auto& [line, fragment] : declared.fragments)
      if (left_out && !code_.left_out.contains(fragment) &&
          std::exchange(removed, line.data()) != line.data())
        edits.replace(line);
    for (std::size_t i = 0; i < declared.members.size() && !left_out; ++i) {
      const Declaration& member = declared.members[i];
      if (code_.left_out.contains(&member) && !code_.kept_signatures.contains(&member))
        edits.insert_before(member.head.back(), placeholder_constructor(member, i));
      edit(member, true, edits);
    }
    if (!left_out && declared.members.empty())
      overridden_.merge(override_constants(declared, parameters_, edits));
    if (!shadowed.empty()) edits.insert_after(declared.tokens.back(), lines_to_restore(shadowed));
  }

  [[nodiscard]] Words undefined_by_options() const {
    Words names;
    for (const std::string_view option : recipe_.options)
      for (const std::string_view flag : {"-U", "--undefine-macro="})
        if (option.starts_with(flag)) names.insert(trimmed(option.substr(flag.size())));
    return names;
  }

  /// What the source defines for itself, as one written for NVRTC does with the standard library's names.
  [[nodiscard]] Words own_names() const {
    Words names;
    for (const auto& parameter : parameters_) names.insert(parameter.first);
    bool includes_standard = false, opens_std = false;
    for (const Outline& outline : outlines_) {
      opens_std |= has(outline.namespaces, "std");
      for (std::size_t i = 0; i < outline.directives.size(); ++i) {
        const Directive& directive = outline.directives[i];
        // Under nvcc, the standard library's M_PI comes before one that stands under #ifndef.
        if (directive.kind() == "define" && !guards_default(outline.directives, i - 1))
          names.insert(directive.subject());
        includes_standard |= is_standard_header(directive.header());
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
  std::string outside_;  ///< The parameters, names and options of the recipe. `code_` points into it.
  DeviceCode code_;
  Macros parameters_;
  Macros overridden_;                   ///< The parameters that the source declares as constants.
  bool toolkit_is_configured_ = false;  ///< A parameter is meant for the toolkit's headers to see.
  Translation result_;
};

}  // namespace

Translation translate(const Recipe& recipe) { return Translator(recipe, false).run(); }

Translation translate_verbatim(const Recipe& recipe) { return Translator(recipe, true).run(); }

}  // namespace autotune::jit
