#include "cli/init/draft.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/string_view.hpp>

#include "base/fail.hpp"
#include "cli/init/plan.hpp"

namespace autotune::tuner {
namespace draft {

/// TOML has JSON's escapes, and needs one for DEL too.
std::string toml_string(std::string_view text) {
  std::string escaped;
  for (const char c : boost::json::serialize(boost::json::string_view(text.data(), text.size())))
    escaped += c == '\x7f' ? "\\u007f" : std::string(1, c);
  return escaped;
}

std::string toml_expression(const std::string& expression) {
  return expression.empty() ? kTodo : toml_string(bare(expression));
}

namespace {

/// Text of the source, made fit for a comment and a terminal.
std::string printable(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

std::string missing_headers(const Outline& outline) {
  return outline.missing.empty()
             ? ""
             : "could not find " + printable(shortened(joined(outline.missing, ", "), 200));
}

const Function& choose_kernel(const Outline& outline, const std::string& wanted, const fs::path& source) {
  Tokens names, matching;
  const Function* chosen = nullptr;
  for (const Function& function : outline.functions) {
    const std::string name = function.scope + function.name;
    if (!function.is_kernel || has(names, name)) continue;
    if (name == wanted) return function;
    names.push_back(name);
    if (!wanted.empty() && !name.ends_with("::" + wanted)) continue;
    matching.push_back(name);
    chosen = &function;
  }
  if (names.empty())
    fail_input("{}: no __global__ function is defined here or in a header that it includes with quotes{}",
               source.string(),
               outline.missing.empty()
                   ? ""
                   : "; " + missing_headers(outline) + ". If the kernel is in a header, name that file");
  if (chosen == nullptr)
    fail_input("{}: there is no kernel '{}'{}", source.string(), shortened(wanted, 64),
               suggestion(wanted, names));
  if (matching.size() > 1)
    fail_input("{} has {} kernels; choose one with --kernel: {}", source.string(), matching.size(),
               joined(matching, ", "));
  return *chosen;
}

class Writer {
 public:
  void line(const std::string& text) { draft.text += text + "\n"; }

  void list(std::string_view key, std::string_view comment, const std::vector<Entry>& entries) {
    if (entries.empty()) return;
    line(fmt::format("\n# {}\n{} = [", comment, key));
    for (const Entry& entry : entries) noted("  " + entry.value + ",", entry);
    line("]");
  }

  void table(std::string_view key, std::string_view comment, const std::vector<Entry>& entries) {
    if (entries.empty()) return;
    line(fmt::format("\n# {}\n[{}]", comment, key));
    for (const Entry& entry : entries) noted(entry.key + " = " + entry.value, entry);
  }

  void noted(const std::string& text, const Entry& entry) {
    if (entry.note.empty()) return line(text);
    const bool todo = entry.value.find(kTodo) != std::string::npos;
    const auto above = static_cast<std::size_t>(std::count(draft.text.begin(), draft.text.end(), '\n'));
    (todo ? draft.todo : draft.check).push_back({above + 1, entry.key, printable(entry.note)});
    line(fmt::format("{}  # {}: {}", text, todo ? "TODO" : "CHECK", printable(entry.note)));
  }

  Draft draft;
};

/// Links among the folders are followed, since ".." does so. The source keeps its name.
fs::path seen_from(const fs::path& spec, const fs::path& source) {
  std::error_code error;
  const fs::path folder =
      fs::relative(fs::absolute(source).parent_path(), fs::absolute(spec).parent_path(), error);
  return error ? fs::absolute(source) : (folder / source.filename()).lexically_normal();
}

Draft write_spec(Plan& plan, const std::string& source) {
  const auto is_output = [](const Entry& entry) { return entry.value.find("access =") != std::string::npos; };
  if (std::none_of(plan.args.begin(), plan.args.end(), is_output))
    plan.args.push_back({"args", "{ name = " + kTodo + " }",
                         "no buffer seems to be written; give one access = \"out\", and remove this line"});
  Writer out;
  out.draft.kernel = plan.instance;
  out.line("# Drafted by `autotune init`. Fill in each TODO, and look over each CHECK, which is a guess.");
  out.line(fmt::format("source = {}\nkernel = {}", toml_string(source), toml_string(plan.instance)));
  if (!plan.kernel.template_parameters.empty())
    out.line(
        "# NAME_TYPE or NAME_VALUE stands for the template parameter NAME. The source sees each as a macro,\n"
        "# so the suffix keeps it apart from other uses of NAME there.");
  if (!plan.outline.missing.empty())
    out.noted("options = []", {"options", "",
                               missing_headers(plan.outline) +
                                   ", so this draft knows nothing from there; add \"-IFOLDER\", relative to "
                                   "this file, or make an empty header if only host code needs it"});
  out.list("constraints", "What every configuration must meet.", plan.constraints);
  if (plan.constraints.empty() && plan.params.size() > 1)
    out.line(fmt::format("\n# What the kernel assumes goes here, as in: constraints = [\"{} % {} == 0\"]",
                         (plan.sizes.empty() ? plan.params.back().key : plan.sizes.back()),
                         plan.params.front().key));
  out.list("args",
           "The arguments, in order. A size counts elements. A buffer with no fill holds random numbers.",
           plan.args);
  out.list("symbols", "Copied to the __constant__ variables of these names.", plan.symbols);
  out.table("constants", "Fixed values, which the source sees as macros. --set NAME=VALUE changes one.",
            plan.constants);
  out.table("problem",
            "The sizes to tune at; add any others that you need. --problem NAME=VALUE changes one.",
            plan.problem);
  out.table("params",
            "The values to try. The first ones are the default, whose outputs the others must match.",
            plan.params);
  if (plan.params.empty())
    out.line(
        "\n# Nothing was found to tune. List values under [params], and the source sees each as a macro.");
  if (!plan.fixed.empty())
    out.line("\n# Not tuned, since other values may change the result: " + joined(plan.fixed, ", "));
  out.table("launch", "Expressions of the names above.", plan.launch);
  return std::move(out.draft);
}

}  // namespace
}  // namespace draft

Draft draft_spec(const fs::path& source, const std::string& kernel, const fs::path& spec) {
  const draft::Outline outline = draft::read_outline(source);
  draft::Plan plan(outline, draft::choose_kernel(outline, kernel, source));
  draft::plan_knobs(plan);
  draft::plan_sizes(plan);
  draft::plan_launch(plan);
  draft::plan_arguments(plan);
  draft::plan_problem(plan);
  const std::string path = draft::seen_from(spec, source).string();
  boost::json::error_code invalid;
  if (boost::json::parse(draft::toml_string(path), invalid); invalid)
    fail_input("{}: a spec can name only a path that is UTF-8; rename the file", source.string());
  return draft::write_spec(plan, path);
}

}  // namespace autotune::tuner
