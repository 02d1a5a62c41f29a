#include "jit/source/translation.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/text.hpp"
#include "jit/source/fragments.hpp"
#include "jit/source/headers.hpp"
#include "jit/source/includes.hpp"
#include "jit/source/options.hpp"
#include "jit/source/overloads.hpp"
#include "jit/source/parameters.hpp"
#include "jit/source/scanner.hpp"
#include "jit/source/simplification.hpp"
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

/// The text beside the files that may name things: the parameters, the kernel, its symbols and the options.
std::string text_outside(const Recipe& recipe) {
  return fmt::format("{}\n{}\n{}\n{}", recipe.prelude, recipe.kernel, fmt::join(recipe.symbols, " "),
                     macros_of_options(recipe.options));
}

/// The macros of a prelude that replace the source's own, and that the toolkit's headers must not see.
Macros parameters_in(std::string_view prelude) {
  Macros parameters;
  for (const Tokens& line : split_at_directives(prelude))
    if (line[0] == "#" && !configures_toolkit(at(line, 2))) parameters[at(line, 2)] = text_of(line);
  return parameters;
}

}  // namespace

/// What is learnt by reading the source. Its parts point into each other, so it stays where it is.
struct Translator::Analysis : boost::noncopyable {
  Analysis(const Recipe& recipe, Dialect chosen)
      : sources(recipe.sources),
        dialect(chosen),
        prelude(recipe.prelude),
        from_options(macros_of_options(recipe.options)),
        outside(text_outside(recipe)) {
    Words defined, parameters;
    for (const Tokens& line : split_at_directives(prelude))
      if (line[0] == "#") defined.insert(at(line, 2));
    for (const auto& parameter : parameters_in(prelude)) parameters.insert(parameter.first);
    const bool keep_all =
        dialect == Dialect::verbatim ||
        std::ranges::count(parse_options(recipe.options), "default-device", &Option::name) > 0;
    texts = dialect == Dialect::nvcc
                ? mapped(sources->files, &SourceFile::text)
                : simplified(*sources, defined, recipe.options, dialect == Dialect::adapted);
    for (const std::string& text : texts) outlines.push_back(outline_of(text));
    link_fragments(outlines, *sources);
    code = find_device_code(outlines, outside, keep_all);
    uses.emplace(outlines, code, parameters, recipe.kernel);
    for (const Tokens& line : split_at_directives(from_options)) given.insert(at(line, 2));
    given.insert(defined.begin(), defined.end());
    const Words taken = own_names(defined);
    includes.emplace(outlines, code, dialect, taken, given);
    for (std::size_t file = 0; file < texts.size(); ++file) common_edits.push_back(edits_for_all(file));

    // The driver's header, which a kernel needs for CUtensorMap, declares host functions.
    common.has_plain_functions = (code.has_plain_functions || !is_unused_header("cuda.h", code)) && !keep_all;
    common.has_wide_integers = has_any({"__int128", "__int128_t", "__uint128_t"}, code.mentioned);
    common.has_host_integers = dialect == Dialect::adapted;
    common.host_names.insert(code.host_names.begin(), code.host_names.end());
    for (const auto& [name, index] : sources->aliases)
      common.headers[name] = fmt::format("#include \"{}\"\n", virtual_path(index));
    if (dialect == Dialect::nvcc) {
      const std::vector<std::string> path = split(recipe.kernel.substr(0, recipe.kernel.find('<')), ": ");
      if (!path.empty() && code.host_names.contains(path.back())) overloaded = path.back();
      return;
    }

    // A parameter that is meant for the toolkit's headers must stand before them.
    const Tokens headers = defined.size() > parameters.size() ? Tokens() : includes->opening();
    write_opening(headers, taken);
    if (dialect == Dialect::adapted)
      common.footprint = footprint_of(recipe, outlines, code, {headers.begin(), headers.end()});
  }

  /// The edits of a file that are the same for every configuration.
  [[nodiscard]] Edits edits_for_all(std::size_t file) const {
    Edits edits(texts[file]);
    includes->guard_conditions(file, given, edits);
    // A #line in a group that is skipped does not count, so the number is set again after each.
    for (const Directive& directive : outlines[file].directives)
      if (directive.kind().starts_with("el") || directive.kind() == "endif")
        edits.insert_after(text_of(directive.tokens), "\n");
    for (const auto& [place, cause] : code.refusals)
      if (dialect != Dialect::nvcc && edits.covers(place))
        edits.insert_before(place, fmt::format("#error {}\n", cause));
    return edits;
  }

  void write_opening(const Tokens& headers, const Words& taken) {
    const bool adapted = dialect == Dialect::adapted;
    // Each include stays where it is too, so that a missing header is reported there. NVRTC precompiles
    // nothing after a #line.
    for (const std::string_view header : headers)
      common.opening += fmt::format("#if __has_include({0})\n#include {0}\n#endif\n", header);
    StandardLibrary library = adapted ? standard_library(code, taken) : StandardLibrary();
    if (adapted) append(library.headers, implied_headers(code, includes->foreign(), taken));
    for (const std::string& header : library.headers) common.opening += fmt::format("#include {}\n", header);
    common.library = "#line 1 \"(standard library)\"\n" + includes->first_macros() + library.declarations;
    if (common.opening.empty()) return;
    common.needs_toolkit = true;
    common.headers.merge(substitute_headers(code, !adapted));
    if (adapted) common.opening.insert(0, macros_to_trim_headers(code));
  }

  /// What the source defines for itself, as one written for NVRTC does with the standard library's names.
  [[nodiscard]] Words own_names(Words names) const {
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
        // The source's overloads of a function stand beside the library's.
        if (!code.left_out.contains(&declared) && !declared.head.empty() && declared.head.back() != "std" &&
            !has_sequence(declared.head, {"using", "std"}) && !is_math_function(declared.head.back()))
          names.insert(declared.head.back());
    }
    if (opens_std && !includes_standard) names.insert("std");
    return names;
  }

  std::shared_ptr<const Sources> sources;
  Dialect dialect;
  std::string prelude, from_options, outside;
  std::vector<std::string> texts;  ///< Those of the files, as they are outlined.
  std::vector<Outline> outlines;
  Words given;             ///< The macros that the spec defines or undefines.
  std::string overloaded;  ///< For nvcc, the kernel's name if a host function has it too.
  DeviceCode code;
  std::optional<ParameterUses> uses;
  std::optional<Includes> includes;
  std::vector<Edits> common_edits;
  Translation common;
};

/// Writes the text of one configuration.
class Translator::Rewriter {
 public:
  Rewriter(const Analysis& analysis, const Recipe& recipe)
      : analysis_(analysis),
        code_(analysis.code),
        prelude_(analysis.uses->adapt(recipe.prelude)),
        parameters_(parameters_in(prelude_)),
        result_(analysis.common) {}

  Translation run() && {
    const Dialect dialect = analysis_.dialect;
    for (std::size_t file = 0; file < analysis_.texts.size(); ++file) translate_file(file);
    if (result_.needs_toolkit && result_.opening.empty() && dialect != Dialect::nvcc)
      result_.headers.merge(substitute_headers(code_, dialect == Dialect::verbatim));
    result_.rest = fmt::format("#line 1 \"(parameters)\"\n{}{}#include \"{}\"\n", prelude_,
                               analysis_.given.contains("NDEBUG") ? lines_to_renew_assert(dialect) : "",
                               virtual_path(0));
    // Parameters that have ended are defined again, since the kernel's name may need them as macros.
    for (const std::string_view name : analysis_.uses->retired())
      result_.rest += fmt::format("#undef {}\n{}\n", name, parameters_.at(name));
    return std::move(result_);
  }

 private:
  void translate_file(std::size_t file) {
    const Outline& outline = analysis_.outlines[file];
    Edits edits = analysis_.common_edits[file];
    result_.needs_toolkit |= analysis_.includes->edit(file, parameters_, edits);
    for (const Directive& directive : outline.directives) analysis_.uses->edit(directive, parameters_, edits);
    for (const Declaration& declared : outline.declarations) edit(declared, false, edits);
    result_.headers[virtual_path(file)] =
        line_directive(analysis_.sources->files[file]) + edits.apply() + "\n";
  }

  /// The parameters that share a name with something of `declared`'s own.
  [[nodiscard]] Macros shadowed_in(const Declaration& declared, bool is_host_code) const {
    Macros shadowed =
        is_host_code && analysis_.dialect == Dialect::nvcc ? declared_in(declared, parameters_) : Macros();
    if (!is_host_code || analysis_.dialect == Dialect::nvcc || code_.kept_signatures.contains(&declared))
      for (const std::string_view name : declared.template_parameters)
        if (const auto macro = parameters_.find(name); macro != parameters_.end()) shadowed.insert(*macro);
    return shadowed;
  }

  void edit(const Declaration& declared, bool is_member, Edits& edits) {
    const bool is_host_code = code_.left_out.contains(&declared);
    const Macros shadowed = shadowed_in(declared, is_host_code);
    if (!shadowed.empty()) edits.insert_before(declared.tokens.front(), lines_to_hide(shadowed));
    if (analysis_.dialect == Dialect::adapted) remove_host_code(declared, is_member, edits);
    if (analysis_.dialect == Dialect::nvcc && is_host_code) rename_overloads(declared, edits);
    if (!is_host_code) {
      for (const Declaration& member : declared.members) edit(member, true, edits);
      analysis_.uses->override_constants(declared, parameters_, edits);
    }
    if (!shadowed.empty()) edits.insert_after(declared.tokens.back(), lines_to_restore(shadowed));
  }

  /// The kernel's name alone must find it, so a host function of that name gets another, as do its calls.
  void rename_overloads(const Declaration& declared, Edits& edits) const {
    const Tokens& tokens = declared.tokens;
    for (std::size_t i = 0; i < tokens.size() && !analysis_.overloaded.empty(); ++i)
      if (tokens[i] == analysis_.overloaded && !has(declared.head, "__global__") &&
          at(tokens,
             (at(tokens, i + 1) == "<" && at(tokens, i + 2) != "<" ? partner(tokens, i + 1) : i) + 1) == "(")
        edits.insert_before(tokens[i], "autotune_host_");
  }

  void remove_host_code(const Declaration& declared, bool is_member, Edits& edits) const {
    for (const std::string_view token : declared.head)
      if (token == "__host__" && code_.defaulted.contains(&declared)) edits.replace(token);
    if (!code_.left_out.contains(&declared)) {
      for (std::size_t i = 0; i < declared.members.size(); ++i)
        if (const Declaration& member = declared.members[i];
            code_.left_out.contains(&member) && !code_.kept_signatures.contains(&member))
          edits.insert_before(member.tokens.front(), placeholder_member(member, i));
      return;
    }
    leave_out(declared, is_member, code_, edits);
    const char* removed = nullptr;  // An include through a macro is listed for each file that it may name.
    for (const auto& [line, fragment] : declared.fragments)
      if (!code_.left_out.contains(fragment) && std::exchange(removed, line.data()) != line.data())
        edits.replace(line);
  }

  const Analysis& analysis_;
  const DeviceCode& code_;
  std::string prelude_;
  Macros parameters_;
  Translation result_;
};

Translator::Translator(const Recipe& recipe, Dialect dialect)
    : analysis_(std::make_shared<Analysis>(recipe, dialect)) {}

std::string Translator::key(const Recipe& recipe) {
  const std::string outside = text_outside(recipe);
  std::string key = fmt::format("{} {}", fmt::ptr(recipe.sources.get()), fmt::join(recipe.options, " "));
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

Translation translate(const Recipe& recipe, Dialect dialect) {
  return Translator(recipe, dialect).translate(recipe);
}

}  // namespace autotune::jit
