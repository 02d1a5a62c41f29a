#include "jit/source/translation.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/text.hpp"
#include "jit/source/constants.hpp"
#include "jit/source/fragments.hpp"
#include "jit/source/headers.hpp"
#include "jit/source/includes.hpp"
#include "jit/source/overloads.hpp"
#include "jit/source/scanner.hpp"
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

/// The text beside the files that may name things: the parameters, the kernel, its symbols and the options.
std::string text_outside(const Recipe& recipe) {
  return fmt::format("{}\n{}\n{}\n{}", recipe.prelude, recipe.kernel, fmt::join(recipe.symbols, " "),
                     fmt::join(recipe.options, "\n"));
}

}  // namespace

/// What is learnt by reading the source. Its parts point into each other, so it stays where it is.
struct Translator::Analysis : boost::noncopyable {
  Analysis(const Recipe& recipe, bool as_written)
      : sources(recipe.sources), verbatim(as_written), outside(text_outside(recipe)) {
    for (const SourceFile& file : sources->files) outlines.push_back(outline_of(file.text));
    link_fragments(outlines, *sources);
    for (const Outline& outline : outlines)
      for (const Directive& directive : outline.directives)
        if (directive.kind() == "undef") undefined.insert(directive.subject());
    const bool keep_all = verbatim || std::ranges::any_of(recipe.options, makes_all_device_code);
    code = find_device_code(outlines, outside, keep_all);
    // The driver's header, which a kernel needs for CUtensorMap, declares host functions.
    common.has_plain_functions = (code.has_plain_functions || !is_unused_header("cuda.h", code)) && !keep_all;
    common.host_names.insert(code.host_names.begin(), code.host_names.end());
    for (const auto& [name, index] : sources->aliases)
      common.headers[name] = fmt::format("#include \"{}\"\n", virtual_path(index));

    // A parameter that is meant for the toolkit's headers must stand before them.
    const bool configured =
        std::ranges::any_of(outline_of(recipe.prelude).directives, configures_toolkit, &Directive::subject);
    const Tokens headers = configured ? Tokens() : Includes(outlines, code, verbatim).opening();
    write_opening(headers, parameters_of(recipe));
    if (!verbatim) common.footprint = footprint_of(recipe, outlines, code, {headers.begin(), headers.end()});
  }

  void write_opening(const Tokens& headers, const Macros& parameters) {
    // Each include stays where it is too, so that a missing header is reported there. NVRTC precompiles
    // nothing after a #line.
    for (const std::string_view header : headers)
      common.opening += fmt::format("#if __has_include({0})\n#include {0}\n#endif\n", header);
    StandardLibrary library = verbatim ? StandardLibrary() : standard_library(code, own_names(parameters));
    if (!verbatim) append(library.headers, thrust_headers(code));
    for (const std::string& header : library.headers) common.opening += fmt::format("#include {}\n", header);
    common.library = "#line 1 \"(standard library)\"\n" + library.declarations;
    if (common.opening.empty()) return;
    common.needs_toolkit = true;
    common.headers.merge(substitute_headers(code, verbatim));
    if (!verbatim) common.opening.insert(0, macros_to_trim_headers(code));
  }

  /// The macros of the prelude that replace the source's own, and that the toolkit's headers must not see.
  [[nodiscard]] Macros parameters_of(const Recipe& recipe) const {
    Macros parameters;
    // A source that undefines a parameter keeps its own definitions of it.
    for (const Directive& directive : outline_of(recipe.prelude).directives)
      if (!configures_toolkit(directive.subject()) && !undefined.contains(directive.subject()))
        parameters[directive.subject()] = text_of(directive.tokens);
    return parameters;
  }

  /// What the source defines for itself, as one written for NVRTC does with the standard library's names.
  [[nodiscard]] Words own_names(const Macros& parameters) const {
    Words names;
    for (const auto& parameter : parameters) names.insert(parameter.first);
    bool includes_standard = false, opens_std = false;
    for (const Outline& outline : outlines) {
      opens_std |= has(outline.namespaces, "std");
      for (std::size_t i = 0; i < outline.directives.size(); ++i) {
        const Directive& directive = outline.directives[i];
        // Under nvcc, the standard library's M_PI comes before one that stands under #ifndef.
        if (directive.kind() == "define" && !guards_default(outline.directives, i - 1))
          names.insert(directive.subject());
        includes_standard |= is_standard_header(directive.header());
      }
      for (const Declaration& declared : outline.declarations)
        if (!code.left_out.contains(&declared) && !declared.head.empty() && declared.head.back() != "std")
          names.insert(declared.head.back());
    }
    if (opens_std && !includes_standard) names.insert("std");
    return names;
  }

  std::shared_ptr<const Sources> sources;
  bool verbatim;
  std::string outside;
  std::vector<Outline> outlines;
  Words undefined;  ///< The macros for which the source has an #undef.
  DeviceCode code;
  Translation common;
};

/// Writes the text of one configuration.
class Translator::Rewriter {
 public:
  Rewriter(const Analysis& analysis, const Recipe& recipe)
      : recipe_(recipe),
        files_(analysis.sources->files),
        outlines_(analysis.outlines),
        code_(analysis.code),
        verbatim_(analysis.verbatim),
        parameters_(analysis.parameters_of(recipe)),
        result_(analysis.common) {}

  Translation run() && {
    const Includes includes(outlines_, code_, verbatim_);
    for (std::size_t file = 0; file < files_.size(); ++file) translate_file(file, includes);
    if (result_.needs_toolkit && result_.opening.empty())
      result_.headers.merge(substitute_headers(code_, verbatim_));
    result_.rest =
        fmt::format("#line 1 \"(parameters)\"\n{}#include \"{}\"\n", recipe_.prelude, virtual_path(0));
    // Parameters that became constants are defined again, since the kernel's name may need them as macros.
    result_.rest += lines_to_hide(overridden_);
    for (const auto& macro : overridden_) result_.rest += fmt::format("{}\n", macro.second);
    return std::move(result_);
  }

 private:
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

  const Recipe& recipe_;
  const std::vector<SourceFile>& files_;
  const std::vector<Outline>& outlines_;
  const DeviceCode& code_;
  bool verbatim_;
  Macros parameters_;
  Macros overridden_;  ///< The parameters that the source declares as constants.
  Translation result_;
};

Translator::Translator(const Recipe& recipe, bool verbatim)
    : analysis_(std::make_shared<Analysis>(recipe, verbatim)) {}

std::string Translator::key(const Recipe& recipe) {
  const std::string outside = text_outside(recipe);
  std::string key = fmt::format("{}", fmt::ptr(recipe.sources.get()));
  Scanner scanner(outside);
  for (std::string_view token; !(token = scanner.next()).empty();) {
    const bool is_number =
        token.data() < outside.data() + recipe.prelude.size() && token[0] >= '0' && token[0] <= '9';
    key.append(scanner.line_ended() ? "\n" : " ").append(is_number ? "0" : token);
  }
  return key;
}

Translation Translator::translate(const Recipe& recipe) const { return Rewriter(*analysis_, recipe).run(); }

const Translation& Translator::common() const { return analysis_->common; }

Translation translate(const Recipe& recipe) { return Translator(recipe).translate(recipe); }

Translation translate_verbatim(const Recipe& recipe) { return Translator(recipe, true).translate(recipe); }

}  // namespace autotune::jit
