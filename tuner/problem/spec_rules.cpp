#include "tuner/problem/spec_rules.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"

namespace autotune::tuner {

void define_name(Names& names, const std::string& name, Expression meaning, const std::string& origin) {
  if (!is_identifier(name))
    fail_input("{}: '{}' cannot be a name: use letters, digits and '_', as in C++", origin,
               shortened(name, 64));
  if (!names.emplace(name, std::move(meaning)).second)
    fail_input("{}: the name '{}' already stands for something else", origin, name);
}

Names device_names(const Spec& spec) {
  return {{"sm_count", Expression::slot(spec.slot(Spec::sm_count))},
          {"cc", Expression::slot(spec.slot(Spec::cc))},
          {"max_shared", Expression::slot(spec.slot(Spec::max_shared))},
          {"blocks_per_sm", Expression::slot(spec.slot(Spec::blocks_per_sm))}};
}

Names generator_names(const Spec& spec, Names names) {
  names.insert_or_assign("i", Expression::slot(spec.slot(Spec::element_index)));
  return names;
}

void check_macro_value(const Value& value, const std::string& origin) {
  if (value.is_list()) fail_input("{}: expected a number, a boolean or a string, found a list", origin);
  if (value.is_string() &&
      (value.string().find_first_of("\r\n") != std::string::npos || value.string().ends_with('\\')))
    fail_input("{}: a macro's value must be one line", origin);
}

void add_options(Spec& spec, const std::vector<std::string>& written, const fs::path& folder,
                 const std::string& origin) {
  for (std::size_t i = 0; i < written.size(); ++i) {
    const std::string_view option = trimmed(written[i]);
    if (option.starts_with("-arch") || option.starts_with("--gpu-architecture") ||
        option.starts_with("-gencode"))
      fail_input(
          "{}: remove '{}': autotune chooses the architecture for each GPU. For the instructions of a target "
          "such as sm_90a, write target = \"sm_90a\" in a TOML spec",
          origin, option);
    if (option.starts_with("-include=") || option.starts_with("-include ") ||
        option.starts_with("--pre-include"))
      fail_input("{}: replace '{}' with an #include in the source, so that edits to that file are noticed",
                 origin, option);
    const std::size_t flag = option.starts_with("-I") ? 2 : option.starts_with("--include-path") ? 14 : 0;
    if (flag == 0) {
      if (!option.empty()) spec.options.emplace_back(option);
      continue;
    }
    std::string_view path = trimmed(option.substr(flag));
    if (path.starts_with('=')) path.remove_prefix(1);
    if (path.empty() && i + 1 < written.size()) path = written[++i];
    spec.include_folders.push_back(folder / path);
  }
}

void check_dependencies(const Spec& spec) {
  const auto without_occupancy = [&](const Expression& expression) {
    for (const std::size_t slot : expression.slots())
      if (slot == spec.slot(Spec::blocks_per_sm)) expression.refuse("only a grid may use blocks_per_sm");
  };
  const auto without_alignment = [&](const Expression& expression) {
    for (const std::size_t slot : expression.slots())
      if (slot >= spec.alignment_slot(0)) expression.refuse("only a constraint may use alignment");
  };
  const auto before_compiling = [&](const Expression& expression) {
    without_occupancy(expression);
    without_alignment(expression);
  };
  const auto for_all_configs = [&](const Expression& expression) {
    before_compiling(expression);
    for (const std::size_t slot : expression.slots())
      if (slot < spec.parameters.size())
        expression.refuse(
            fmt::format("this is the same for every configuration, so it cannot use the parameter {}; "
                        "only an integer argument's value may. For a buffer's size, give the largest that "
                        "any configuration needs",
                        spec.parameters[slot].name));
  };
  for (const Parameter& parameter : spec.parameters) for_all_configs(parameter.values);
  if (spec.bytes) for_all_configs(*spec.bytes);
  if (spec.flops) for_all_configs(*spec.flops);
  for (const Expression& constraint : spec.constraints) without_occupancy(constraint);
  for (const LaunchRules* rules : {&spec.step.launch, &spec.reference_step().launch}) {
    for (const Expression& extent : rules->block) before_compiling(extent);
    for (const Expression& extent : rules->cluster) before_compiling(extent);
    for (const Expression& extent : rules->grid) without_alignment(extent);
    before_compiling(rules->shared);
  }
  for (const Argument& argument : spec.arguments) {
    for (const Field& field : argument.fields)
      spec.is_computed(argument) ? before_compiling(field.value) : for_all_configs(field.value);
    if (!argument.array) continue;
    for (const Expression& extent : argument.array->extents) for_all_configs(extent);
    for (const Fill* fill : {&argument.array->fill, &argument.array->expected}) {
      for_all_configs(fill->value);
      for_all_configs(fill->high);
    }
  }
}

}  // namespace autotune::tuner
