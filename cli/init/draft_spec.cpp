#include "cli/init/draft_spec.hpp"

#include <boost/json/parse.hpp>

#include "base/fail.hpp"
#include "cli/init/draft.hpp"
#include "jit/source/options.hpp"

namespace autotune::init {
namespace {

constexpr std::size_t kMaxMainFileBytes = std::size_t{16} << 20;
constexpr std::size_t kMaxCompiledConstants = 4;  // Each takes a compile.

/// Writes the text of a spec, and lists the lines that have a note.
class SpecWriter {
 public:
  void line(const std::string& text) { spec.text += text + "\n"; }

  void list(std::string_view key, std::string_view comment, const std::vector<SpecLine>& entries) {
    if (entries.empty()) return;
    line(fmt::format("\n# {}\n{} = [", comment, key));
    for (const SpecLine& entry : entries)
      noted("  " + entry.value + (entry.value.ends_with('[') ? "" : ","), entry);
    line("]");
  }

  void table(std::string_view key, std::string_view comment, const std::vector<SpecLine>& entries) {
    if (entries.empty()) return;
    line(fmt::format("\n# {}\n[{}]", comment, key));
    for (const SpecLine& entry : entries) noted(entry.key + " = " + entry.value, entry);
  }

  void noted(const std::string& text, const SpecLine& entry) {
    if (entry.note.empty()) return line(text);
    const bool todo = entry.value.find(kTodo) != std::string::npos;
    const auto above = static_cast<std::size_t>(std::ranges::count(spec.text, '\n'));
    (todo ? spec.todo : spec.check).push_back({above + 1, entry.key, printable(entry.note)});
    line(fmt::format("{}  # {}: {}", text, todo ? "TODO" : "CHECK", printable(entry.note)));
  }

  DraftedSpec spec;
};

/// The path of `source` from the folder of `spec`. Links to folders are followed, since ".." does so too.
fs::path seen_from(const fs::path& spec, const fs::path& source) {
  std::error_code error;
  const fs::path folder =
      fs::relative(fs::absolute(source).parent_path(), fs::absolute(spec).parent_path(), error);
  return error ? fs::absolute(source) : (folder / source.filename()).lexically_normal();
}

/// The options of the spec. A macro that it sets as a parameter or a constant is not among them.
Strings options_of(const Draft& draft, const DraftRequest& request) {
  Strings options;
  for (const fs::path& folder : request.flags.include_folders)
    options.push_back(
        "-I" + seen_from(request.spec, folder.has_filename() ? folder : folder.parent_path()).string());
  for (const fs::path& header : request.flags.included_first)
    options.push_back("-include " +
                      (path_exists(header) ? seen_from(request.spec, header) : header).string());
  for (const std::string& text : request.flags.options)
    if (const jit::Option option = jit::parse_options({text}).at(0);
        option.name != "D" || !draft.knobs.contains(option.value.substr(0, option.value.find('='))))
      options.push_back(text);
  return options;
}

/// The default configuration, unless one of its values is still to be filled in.
std::optional<jit::Recipe> recipe_of(const Draft& draft, const DraftRequest& request,
                                     std::shared_ptr<jit::Sources> sources) {
  jit::Recipe recipe{.sources = std::move(sources), .kernel = draft.instance};
  for (const auto* lines : {&draft.constants, &draft.params})
    for (const SpecLine& line : *lines) {
      if (line.value == kTodo) return std::nullopt;
      const std::string value = line.value.starts_with('"') ? line.value.substr(1, line.value.size() - 2)
                                                            : split(line.value, "[,]").at(0);
      recipe.prelude += fmt::format("#define {} {}\n", line.key, value);
    }
  for (const std::string& option : options_of(draft, request))
    if (!option.starts_with("-I") && !option.starts_with("-include")) recipe.options.push_back(option);
  for (const fs::path& folder : request.flags.include_folders)
    recipe.include_folders.push_back(fs::absolute(folder));
  return recipe;
}

/// Asks the compiler for an integer, by having it spell the value in the type of a kernel's parameter.
std::string compile_constant(const DraftRequest& request, jit::Recipe recipe, const std::string& name) {
  recipe.prelude +=
      "template <long long> struct autotune_number;\n"
      "template <long long N> __global__ void autotune_constant(autotune_number<N>*) {}\n";
  recipe.kernel = fmt::format("autotune_constant<({})>", name);
  recipe.compiler = "nvrtc";
  const std::optional<jit::Binary> binary = request.compile(recipe);
  if (!binary || binary->parameters.size() != 1) return {};
  const Strings parts = split(binary->parameters[0].element(), "<>");
  const auto value = parts.size() == 2 ? integer_literal(parts[1]) : std::nullopt;
  return value ? std::to_string(*value) : "";
}

DraftedSpec write_spec(Draft& draft, const std::string& source, const Strings& options) {
  const auto is_output = [](const SpecLine& entry) {
    return entry.value.find("access =") != std::string::npos;
  };
  if (std::ranges::none_of(draft.args, is_output) && draft.spec_locals.empty())
    draft.args.push_back({"args", "{ name = " + kTodo + " }",
                          "no buffer seems to be written; give one access = \"out\", and remove this line"});
  SpecWriter out;
  out.spec.kernel = draft.instance;
  out.line("# Drafted by `autotune init`. Fill in each TODO, and look over each CHECK, which is a guess.");
  out.line(fmt::format("source = {}\nkernel = {}", toml_string(source), toml_string(draft.instance)));
  if (!draft.kernel.template_parameters.empty())
    out.line(
        "# NAME_TYPE or NAME_VALUE stands for the template parameter NAME. The source sees each as a macro,\n"
        "# so the suffix keeps it apart from other uses of NAME there.");
  const std::string listed = fmt::format("options = [{}]", joined(mapped(options, toml_string), ", "));
  if (draft.parsed.missing.empty() && !options.empty()) out.line(listed);
  if (!draft.parsed.missing.empty())
    out.noted(listed, {"options", "",
                       draft.parsed.missing_headers() +
                           ", so this draft knows nothing from there; give init its folder with -IFOLDER, "
                           "or make an empty header if only host code needs it"});
  out.list("constraints", "What every configuration must meet.", draft.constraints);
  if (draft.constraints.empty() && draft.params.size() > 1)
    out.line(fmt::format("\n# What the kernel assumes goes here, as in: constraints = [\"{} % {} == 0\"]",
                         (draft.sizes.empty() ? draft.params.back().key : draft.sizes.back()),
                         draft.params.front().key));
  out.list("args",
           "The arguments, in order. A size counts elements. A buffer with no fill holds random numbers.",
           draft.args);
  out.list("locals", "What autotune makes for each launch. launch.args says what the kernel gets.",
           draft.spec_locals);
  out.list("symbols", "Copied to the __constant__ variables of these names.", draft.symbols);
  out.table("constants", "Fixed values, which the source sees as macros. --set NAME=VALUE changes one.",
            draft.constants);
  out.table("problem",
            "The sizes to tune at; add any others that you need. --problem NAME=VALUE changes one.",
            draft.problem);
  out.table("params",
            "The values to try. The first ones are the default, whose outputs the others must match.",
            draft.params);
  if (draft.params.empty())
    out.line(
        "\n# Nothing was found to tune. List values under [params], and the source sees each as a macro.");
  if (!draft.fixed.empty())
    out.line("\n# Not tuned, since other values may change the result: " + joined(draft.fixed, ", ") +
             "\n# The lines of this file hold their values. To tune one, write its name there too.");
  out.table("launch", "Expressions of the names above.", draft.launch);
  return std::move(out.spec);
}

}  // namespace

std::string toml_list(std::optional<std::int64_t> first, std::vector<std::int64_t> values) {
  std::erase(values, first);
  if (first) values.insert(values.begin(), *first);
  return "[" + joined(values, ", ") + "]";
}

DraftedSpec draft_spec(const DraftRequest& request) {
  const fs::path& source = request.source;
  const auto sources = std::make_shared<jit::Sources>(jit::collect_sources(
      {.path = source,
       .text = read_text(source, kMaxMainFileBytes),
       .include_folders = request.flags.include_folders,
       .included_first = mapped(request.flags.included_first, [](const fs::path& header) {
         return (path_exists(header) ? fs::absolute(header) : header).string();
       })}));
  const std::string given = jit::macros_of_options(request.flags.options);
  const ParsedSource parsed(*sources, given);
  Draft draft(parsed, parsed.kernel(request.kernel, source.string(), "choose one with --kernel"));
  draft_knobs(draft);
  const std::optional<jit::Recipe> recipe = recipe_of(draft, request, sources);
  std::optional<jit::Binary> binary = recipe ? request.compile(*recipe) : std::nullopt;
  if (binary && binary->parameters.size() == draft.kernel.parameters.size())
    draft.compiled = binary->parameters;
  std::map<std::string, std::string> constants;
  if (binary && binary->ok())
    draft.compiled_constant = [&](const std::string& name) {
      if (!constants.contains(name) && constants.size() < kMaxCompiledConstants)
        constants[name] = compile_constant(request, *recipe, name);
      return constants.contains(name) ? constants[name] : "";
    };
  flatten_structs(draft);
  draft_sizes(draft);
  draft_launch(draft);
  draft_arguments(draft);
  draft_problem(draft);
  const std::string path = seen_from(request.spec, source).string();
  boost::json::error_code invalid;
  if (boost::json::parse(toml_string(path), invalid); invalid)
    fail_input("{}: a spec can name only a path that is UTF-8; rename the file", source.string());
  DraftedSpec spec = write_spec(draft, path, options_of(draft, request));
  spec.binary = std::move(binary);
  return spec;
}

}  // namespace autotune::init
