#include "base/text.hpp"
#include "base/write_file.hpp"
#include "cli/commands/command.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/problem/program.hpp"

namespace autotune::cli {
namespace {

/// The declaration of `argument`, without the expression of its size if that is long.
std::string short_declaration(const tuner::Argument& argument) {
  constexpr std::size_t kLongestSize = 24;
  const std::string text = argument.declaration();
  const std::size_t bracket = std::min(text.find('['), text.size());
  return text.size() - bracket > kLongestSize + 2 ? text.substr(0, bracket) + "[...]" : text;
}

json::object kernel_json(const tuner::Spec& spec) {
  json::array arguments;
  json::object parameters, derived;
  for (const tuner::Argument& argument : spec.arguments) arguments.emplace_back(argument.declaration());
  for (const tuner::Parameter& parameter : spec.parameters)
    parameters[parameter.name] = parameter.values.text();
  for (const auto& [name, text] : spec.derived) derived[name] = text;
  return {{"name", spec.name},
          {"description", spec.description},
          {"args", arguments},
          {"problem", tuner::sizes_json(spec, spec.default_sizes)},
          {"constants", tuner::settings_json(spec.constants)},
          {"params", parameters},
          {"derived", derived}};
}

/// The list packs its items into lines. A kernel that is shown `in_full` has a line for each.
void print_kernel(Terminal& terminal, const tuner::Spec& spec, bool in_full) {
  constexpr std::size_t kWidth = 90;
  std::vector<Row> rows;
  std::string_view last_label;
  const auto add = [&](std::string_view label, const std::string& item) {
    const bool first = std::exchange(last_label, label) != label;
    if (!first && !in_full) rows.back()[1] += ',';
    if (first || in_full || rows.back()[1].size() + item.size() > kWidth)
      rows.push_back({std::string(first ? label : ""), item});
    else
      rows.back()[1] += ' ' + item;
  };
  for (const tuner::Argument& argument : spec.arguments)
    add("arguments", in_full ? argument.declaration() : short_declaration(argument));
  if (!spec.size_names.empty()) add("problem", tuner::sizes_text(spec, spec.default_sizes));
  for (const auto& [name, value] : spec.constants) add("constants", fmt::format("{}={}", name, value.repr()));
  if (in_full) {
    for (const tuner::Parameter& parameter : spec.parameters)
      add("parameters", fmt::format("{} in {}", parameter.name, parameter.values.text()));
    for (const auto& [name, text] : spec.derived) add("derived", fmt::format("{} = {}", name, text));
  }
  terminal.line(fmt::format("{}: {}", spec.name, spec.description));
  terminal.table(rows);
}

/// Writes the files that `folder` lacks, and none if one that it has differs. Returns the paths of all.
std::vector<std::string> copy_kernel(const tuner::Bundle& bundle, const fs::path& folder) {
  std::map<std::string, std::string> files = bundle.files;
  files.emplace(bundle.path, bundle.spec);
  std::vector<std::string> paths;
  std::vector<std::pair<fs::path, std::string_view>> missing;
  std::error_code error;
  for (const auto& [name, text] : files) {
    const fs::path path = folder / name;
    paths.push_back(path.string());
    if (!fs::exists(fs::symlink_status(path, error)))
      missing.emplace_back(path, text);
    else if (fs::file_size(path, error) != text.size() || read_file(path, text.size()) != text)
      fail_input(
          "{} exists and differs from the bundled file, so nothing was written; move it away, or copy "
          "to another folder",
          path.string());
  }
  if (fs::create_directories(folder, error); error)
    fail_input("--copy {}: cannot make this folder: {}", folder.string(), error.message());
  for (const auto& [path, text] : missing) write_file(path, text);
  return paths;
}

void run_copy(const Invocation& call) {
  if (call.has("set"))
    fail_input("--copy writes a kernel as it is bundled; leave out --set, and edit [constants] in the copy");
  const tuner::Program program(call.spec());
  const std::vector<std::string> paths = copy_kernel(program.bundle(), call.text("copy"));
  if (call.has("json"))
    call.terminal.object({{"name", program.spec().name}, {"files", json::array(paths.begin(), paths.end())}});
  else
    call.terminal.line(fmt::format("{}", fmt::join(paths, "\n")));
}

void add_kernels_flags(po::options_description& flags) {
  flags.add_options()("copy", word("DIR"), "write the kernel's spec, source and headers there, to edit");
  add_set_flag(flags);
}

int run_kernels(const Invocation& call) {
  const std::vector<std::string> names = tuner::bundled_names();
  const auto show = [&](const tuner::Spec& spec) {
    call.has("json") ? call.terminal.object(kernel_json(spec))
                     : print_kernel(call.terminal, spec, call.has("operand"));
  };
  if (!call.has("operand")) {
    for (const char* flag : {"copy", "set"})
      if (call.has(flag)) fail_input("--{} needs a kernel's NAME; `autotune kernels` lists them", flag);
    for (const std::string& name : names) show(tuner::load_spec(name).spec);
    return 0;
  }
  if (const std::string name = call.text("operand"); !contains(names, name))
    fail_input("there is no bundled kernel '{}'{}", shortened(name, 64), suggestion(name, names));
  call.has("copy") ? run_copy(call) : show(call.spec().spec);
  return 0;
}

}  // namespace

const Command kKernels{"kernels", "[NAME]", "list the bundled kernels, or show or copy one",
                       add_kernels_flags, run_kernels};

}  // namespace autotune::cli
