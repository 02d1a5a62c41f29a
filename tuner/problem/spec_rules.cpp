#include "tuner/problem/spec_rules.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"
#include "jit/cuda/target.hpp"
#include "jit/source/options.hpp"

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

bool is_named_like_a_stride(std::string_view name) {
  const std::string lower = lower_case(name);
  return lower.starts_with("ld") || lower.find("stride") != std::string::npos ||
         lower.find("pitch") != std::string::npos;
}

void check_macro_value(const Value& value, const std::string& origin) {
  if (value.is_list()) fail_input("{}: expected a number, a boolean or a string, found a list", origin);
  if (value.is_string() &&
      (value.string().find_first_of("\r\n") != std::string::npos || value.string().ends_with('\\')))
    fail_input("{}: a macro's value must be one line", origin);
}

void add_options(Spec& spec, const std::vector<std::string>& written, const fs::path& folder,
                 const std::string& origin) {
  for (const jit::Option& option : jit::parse_options(written)) {
    const std::string text = fmt::format("{}", fmt::join(option.written, " "));
    if (const std::string why = jit::objection_to(option); !why.empty())
      fail_input("{}: remove '{}': {}", origin, shortened(text, 100), why);
    if (is_any_of(option.name, {"I", "isystem", "include"}) && option.value.empty())
      fail_input("{}: '{}' needs a path", origin, text);
    if (spec.processor_option.empty()) spec.processor_option = jit::processor_option(option);
    if (option.name == "include") {
      // A header beside the spec goes before one beside the source.
      const fs::path beside = (folder / option.value).lexically_relative(spec.source.parent_path());
      spec.included_first.push_back(is_plain_file(folder / option.value) && !beside.empty() ? beside.string()
                                                                                            : option.value);
    } else if (option.name == "I" || option.name == "isystem") {
      spec.include_folders.push_back(folder / option.value);
    } else if (is_any_of(option.name, {"arch", "code", "gencode"})) {
      // Each GPU gets its own architecture. Only a suffix, as in sm_90a, asks for more.
      for (const std::string& word : split(option.value, ",=[]\"'"))
        if (const auto request = word.starts_with("sm_") || word.starts_with("compute_")
                                     ? jit::parse_target_request(word)
                                     : std::nullopt)
          spec.target = spec.target.empty() || spec.target == *request ? *request : "specific";
    } else if (option.name != "Xcompiler") {
      spec.options.push_back(text);
    }
  }
}

void check_dependencies(const Spec& spec) {
  const auto without_occupancy = [&](const Expression& expression) {
    for (const std::size_t slot : expression.slots())
      if (slot == spec.slot(Spec::blocks_per_sm)) expression.refuse("only a grid may use blocks_per_sm");
  };
  const auto without_alignment = [&](const Expression& expression) {
    for (const std::size_t slot : expression.slots())
      if (slot >= spec.alignment_slot(0))
        expression.refuse("only a constraint, a step's `when` or a local may use alignment and present");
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
                        "any configuration needs, or make it a workspace in `locals`",
                        spec.parameters[slot].name));
  };
  for (const Parameter& parameter : spec.parameters) for_all_configs(parameter.values);
  if (spec.bytes) for_all_configs(*spec.bytes);
  if (spec.flops) for_all_configs(*spec.flops);
  for (const Expression& constraint : spec.constraints) without_occupancy(constraint);
  for (const Local& local : spec.locals)
    for (const Field& field : local.fields) without_occupancy(field.value);
  for (const Step* step : spec.all_steps()) {
    const LaunchRules* rules = &step->launch;
    without_occupancy(step->when);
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
