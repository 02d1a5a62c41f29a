#include "cli/init/draft_spec.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/string_view.hpp>

#include "base/fail.hpp"
#include "cli/init/draft.hpp"

namespace autotune::init {
namespace {

constexpr std::size_t kMaxMainFileBytes = std::size_t{16} << 20;

/// Text of the source, made fit for a comment and a terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

std::string missing_headers(const ParsedSource& parsed) {
  return "could not find " + printable(shortened(joined(parsed.missing, ", "), 200));
}

const FunctionDefinition& choose_kernel(const ParsedSource& parsed, const std::string& wanted,
                                        const fs::path& source) {
  Strings names, matching;
  const FunctionDefinition* chosen = nullptr;
  for (const FunctionDefinition& function : parsed.functions) {
    const std::string name = function.is_kernel ? function.qualified_name() : "";
    if (name.empty() || has(names, name)) continue;
    if (name == wanted) return function;
    names.push_back(name);
    if (!wanted.empty() && !name.ends_with("::" + wanted)) continue;
    matching.push_back(name);
    chosen = &function;
  }
  if (names.empty())
    fail_input("{}: no __global__ function is defined here or in a header that it includes with quotes{}",
               source.string(),
               parsed.missing.empty()
                   ? ""
                   : "; " + missing_headers(parsed) + ". If the kernel is in a header, name that file");
  if (chosen == nullptr)
    fail_input("{}: there is no kernel '{}'{}", source.string(), shortened(wanted, 64),
               suggestion(wanted, names));
  if (matching.size() > 1)
    fail_input("{} has {} kernels; choose one with --kernel: {}", source.string(), matching.size(),
               joined(matching, ", "));
  return *chosen;
}

/// Writes the text of a spec, and lists the lines that have a note.
class SpecWriter {
 public:
  void line(const std::string& text) { spec.text += text + "\n"; }

  void list(std::string_view key, std::string_view comment, const std::vector<SpecLine>& entries) {
    if (entries.empty()) return;
    line(fmt::format("\n# {}\n{} = [", comment, key));
    for (const SpecLine& entry : entries) noted("  " + entry.value + ",", entry);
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

DraftedSpec write_spec(Draft& draft, const std::string& source) {
  const auto is_output = [](const SpecLine& entry) {
    return entry.value.find("access =") != std::string::npos;
  };
  if (std::ranges::none_of(draft.args, is_output))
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
  if (!draft.parsed.missing.empty())
    out.noted("options = []", {"options", "",
                               missing_headers(draft.parsed) +
                                   ", so this draft knows nothing from there; add \"-IFOLDER\", relative to "
                                   "this file, or make an empty header if only host code needs it"});
  out.list("constraints", "What every configuration must meet.", draft.constraints);
  if (draft.constraints.empty() && draft.params.size() > 1)
    out.line(fmt::format("\n# What the kernel assumes goes here, as in: constraints = [\"{} % {} == 0\"]",
                         (draft.sizes.empty() ? draft.params.back().key : draft.sizes.back()),
                         draft.params.front().key));
  out.list("args",
           "The arguments, in order. A size counts elements. A buffer with no fill holds random numbers.",
           draft.args);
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
    out.line("\n# Not tuned, since other values may change the result: " + joined(draft.fixed, ", "));
  out.table("launch", "Expressions of the names above.", draft.launch);
  return std::move(out.spec);
}

}  // namespace

std::string toml_string(std::string_view text) {
  std::string escaped;  // TOML has JSON's escapes, and needs one for DEL too.
  for (const char c : boost::json::serialize(boost::json::string_view(text.data(), text.size())))
    escaped += c == '\x7f' ? "\\u007f" : std::string(1, c);
  return escaped;
}

std::string toml_list(std::optional<std::int64_t> first, std::vector<std::int64_t> values) {
  std::erase(values, first);
  if (first) values.insert(values.begin(), *first);
  return "[" + joined(values, ", ") + "]";
}

DraftedSpec draft_spec(const fs::path& source, const std::string& kernel, const fs::path& spec) {
  const jit::Sources sources = jit::collect_sources({source, read_text(source, kMaxMainFileBytes)});
  const ParsedSource parsed(sources);
  Draft draft(parsed, choose_kernel(parsed, kernel, source));
  draft_knobs(draft);
  draft_sizes(draft);
  draft_launch(draft);
  draft_arguments(draft);
  draft_problem(draft);
  const std::string path = seen_from(spec, source).string();
  boost::json::error_code invalid;
  if (boost::json::parse(toml_string(path), invalid); invalid)
    fail_input("{}: a spec can name only a path that is UTF-8; rename the file", source.string());
  return write_spec(draft, path);
}

}  // namespace autotune::init
