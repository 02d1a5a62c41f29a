#include "cli/command.hpp"
#include "tuner/spec/json_values.hpp"

namespace autotune::cli {
namespace {

std::string argument_text(const tuner::Argument& argument) {
  if (!argument.is_buffer())
    return fmt::format("{} {}", argument.is_struct ? "struct" : argument.fields[0].type.name(),
                       argument.name);
  return fmt::format("{}{} {}[{}]", argument.written() ? "" : "const ", argument.type.name(), argument.name,
                     argument.size->text());
}

int run_kernels(const Invocation& call) {
  for (const std::string& name : tuner::bundled_names()) {
    const tuner::Spec spec = tuner::load_spec(name).spec;
    std::vector<std::string> arguments, constants;
    json::object constants_json;
    for (const tuner::Argument& argument : spec.arguments) arguments.push_back(argument_text(argument));
    for (const auto& [constant, value] : spec.constants) {
      constants.push_back(constant + "=" + value.repr());
      constants_json[constant] = tuner::to_json(value);
    }
    if (call.has("json")) {
      call.terminal.object({{"name", name},
                            {"description", spec.description},
                            {"args", json::array(arguments.begin(), arguments.end())},
                            {"problem", tuner::sizes_json(spec, spec.default_sizes)},
                            {"constants", constants_json}});
      continue;
    }
    call.terminal.line(fmt::format("{}: {}", name, spec.description));
    call.terminal.table(
        {{"arguments", fmt::format("{}", fmt::join(arguments, ", "))},
         {"problem", tuner::sizes_text(spec, spec.default_sizes)},
         constants.empty() ? Row() : Row{"constants", fmt::format("{}", fmt::join(constants, " "))}});
  }
  return 0;
}

}  // namespace

const Command kKernels{"kernels", "", "list the bundled kernels", [](po::options_description&) {},
                       run_kernels};

}  // namespace autotune::cli
