#include "tuner/problem/program.hpp"

#include <algorithm>

#include <boost/algorithm/string/erase.hpp>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "jit/source/kernel_parts.hpp"
#include "jit/source/options.hpp"
#include "jit/source/parameters.hpp"
#include "tuner/problem/classes.hpp"
#include "tuner/problem/identity.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/problem/objective_reader.hpp"
#include "tuner/problem/spec_rules.hpp"
#include "tuner/problem/varied_options.hpp"

namespace autotune::tuner {
namespace {

bool has_booleans(const Spec& spec) {
  return std::ranges::any_of(spec.constants,
                             [](const auto& constant) { return constant.second.repr() == "False"; }) ||
         std::ranges::any_of(spec.parameters, [](const Parameter& parameter) {
           return lower_case(parameter.values.text()).find("false") != std::string::npos;
         });
}

/// Refuses a source that tests a macro which nvcc would get from the spec's option for the host's processor.
void check_processor_macros(const Spec& spec, const std::set<std::string, std::less<>>& identifiers) {
  if (spec.processor_option.empty()) return;
  const std::string given = jit::macros_of_options(spec.options);
  std::vector<std::string> open;
  for (const std::string& name : identifiers)
    if (jit::matches(
            name,
            "__AVX* __SSE3__ __SSSE3__ __SSE4* __FMA* __F16C__ __BMI* __AMX* __POPCNT__ __ARM_FEATURE_*") &&
        given.find("#undef " + name + "\n") == std::string::npos)
      open.push_back(name);
  if (!open.empty())
    fail_input(
        "{}: the source names {}, which the option {} may define. Add a -D or -U for each to the options, "
        "or remove that option if only host code needs them",
        spec.origin, fmt::join(open, ", "), spec.processor_option);
}

bool needs_runtime_declarations(const std::string& identifier) {
  const std::string lower = lower_case(identifier);
  return lower.starts_with("cu") || lower.starts_with("tex") || lower.starts_with("surf") ||
         identifier == "##";
}

std::string describe(const jit::KernelParameter& parameter) {
  return parameter.type.empty() ? fmt::format("{} bytes", parameter.bytes) : parameter.type;
}

}  // namespace

Program::Program(LoadedSpec loaded) : spec_(std::move(loaded.spec)), bundle_(std::move(loaded.bundle)) {
  if (!spec_.defect.empty()) fail_input("{}", spec_.defect);
  const auto read = [&](const fs::path& path) {
    auto contents = loaded.read(path);
    if (contents) bundle_.files.emplace(path.string(), *contents);
    return contents;
  };
  auto text = read(spec_.source);
  if (!text) fail_input("{}: there is no file {}", spec_.source_origin, spec_.source.string());

  jit::SourceRequest request{spec_.source, std::move(*text),    spec_.include_folders, spec_.options,
                             read,         spec_.included_first};
  for (const auto& constant : spec_.constants) request.macro_values.push_back(constant.second.macro());
  for (const Parameter& parameter : spec_.parameters) request.macro_values.push_back(parameter.values.text());
  jit::Recipe common{.sources = std::make_shared<jit::Sources>(jit::collect_sources(request)),
                     .kernel = spec_.steps[0].kernel,
                     .options = spec_.options,
                     .target_request = spec_.target,
                     .compiler = spec_.compiler};
  if (has_booleans(spec_)) switches_ = jit::switches_of(*common.sources);
  for (const auto& [name, value] : spec_.constants) common.prelude += definition(name, value);
  for (const fs::path& folder : spec_.include_folders) common.include_folders.push_back(fs::absolute(folder));
  for (const Argument& argument : spec_.arguments)
    if (argument.is_symbol()) common.symbols.push_back(argument.name);
  find_used_names(*common.sources);
  common.minimal =
      !common.sources->uses_toolkit && std::ranges::none_of(identifiers_, needs_runtime_declarations);
  check_processor_macros(spec_, identifiers_);
  identity_ = code_digest(spec_, common);
  space_ = space_digest(spec_);
  former_identity_ = format_1_digest(spec_, common);
  if (bundle_.callback) add_callback(bundle_.callback);

  const std::vector<bool> launch_only = launch_only_parameters();
  for (const Step* step : spec_.all_steps()) {
    common.kernel = step->kernel;
    steps_.push_back({common, launch_only});
  }
  if (spec_.steps.size() > 1) divide_among_steps();
}

std::string Program::definition(const std::string& name, const Value& value) const {
  // The translation must tell "off" from the number 0 where the source asks whether a macro is defined.
  return fmt::format("#define {} {}\n", name,
                     switches_.contains(name) && value.repr() == "False" ? "false" : value.macro());
}

std::string Program::text_beside_source() const {
  std::string text;
  for (const auto& constant : spec_.constants) text += constant.second.macro() + "\n";
  for (const std::string& option : spec_.options) text += option + "\n";
  // A parameter whose values are strings may bring in other names, as in "BLOCK / 2".
  for (const Parameter& parameter : spec_.parameters) {
    std::string values = parameter.values.text();
    std::ranges::replace_if(
        values, [](char c) { return c == '\'' || c == '"'; }, ' ');
    text += values + "\n";
  }
  return text;
}

void Program::find_used_names(const jit::Sources& sources) {
  for (const jit::SourceFile& file : sources.files) jit::collect_identifiers(file.text, identifiers_);
  jit::collect_identifiers(text_beside_source(), identifiers_);
  const bool pasting = identifiers_.contains("##");  // Then any name can be formed.
  for (const Step* step : spec_.all_steps()) {
    const std::string& kernel = step->kernel;
    const std::vector<std::string> words = split(kernel.substr(0, kernel.find('<')), ": ");
    if (!pasting && !words.empty() && !identifiers_.contains(words.back()) && !sources.uses_toolkit)
      fail_input("{}: there is no kernel '{}' in {}{}", spec_.origin, shortened(kernel, 200),
                 spec_.source.string(), suggestion(words.back(), {identifiers_.begin(), identifiers_.end()}));
    jit::collect_identifiers(kernel, identifiers_);
  }
}

/// A parameter that nothing names may be meant for a toolkit header, unless the launch or an option explains
/// it.
std::vector<bool> Program::launch_only_parameters() const {
  std::vector<bool> launch_only(spec_.parameters.size());
  for (const Expression& expression : spec_.launch_expressions())
    for (const std::size_t slot : expression.slots())
      if (slot < spec_.parameters.size()) launch_only[slot] = true;
  for (std::size_t i = 0; i < launch_only.size(); ++i)
    launch_only[i] = (launch_only[i] || is_in_an_option(spec_, spec_.parameters[i])) &&
                     !identifiers_.contains("##") && !identifiers_.contains(spec_.parameters[i].name);
  return launch_only;
}

/// Leaves each step its own part of the source, and the parameters that this part names.
void Program::divide_among_steps() {
  const std::shared_ptr<const jit::Sources> whole = steps_[0].recipe.sources;
  const std::vector<std::string> kernels = mapped(spec_.all_steps(), &Step::kernel);
  const std::string outside =
      fmt::format("{}{}", text_beside_source(), fmt::join(steps_[0].recipe.symbols, " "));
  const jit::KernelParts parts(*whole, kernels, outside);
  for (std::size_t first = 0; first < spec_.steps.size(); ++first)
    for (std::size_t second = first + 1; second < spec_.steps.size(); ++second)
      if (const std::string_view name = parts.shared_variable(first, second); !name.empty())
        shared_variables_.emplace(std::pair(first, second), name);
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    auto [sources, named] = parts.part_of(i);
    steps_[i].recipe.sources = std::make_shared<jit::Sources>(std::move(sources));
    for (std::size_t p = 0; p < spec_.parameters.size() && !named.contains("##"); ++p)
      if (const std::string& name = spec_.parameters[p].name; identifiers_.contains(name))
        steps_[i].unseen[p] = !named.contains(name);
  }
}

void Program::check_together(const Steps& steps) const {
  for (const auto& [numbers, name] : shared_variables_)
    if (const Step& first = spec_.steps[numbers.first], &second = spec_.steps[numbers.second];
        std::ranges::count(steps, first.number, &Step::number) > 0 &&
        std::ranges::count(steps, second.number, &Step::number) > 0)
      fail_input(
          "{}: the steps {} and {} both use '{}', and each would get a copy of its own of the GPU memory "
          "behind that. Pass them a workspace in its place, or declare it const or __constant__ if neither "
          "writes it",
          spec_.origin, first.kernel, second.kernel, name);
}

jit::Recipe Program::recipe(const Step& step, const Binding& binding, const Config& config) const {
  const StepCode& code = steps_[step.number];
  jit::Recipe recipe = code.recipe;
  for (std::size_t i = 0; i < config.size(); ++i) {
    const Parameter& parameter = spec_.parameters[i];
    if (code.unseen[i]) continue;
    recipe.prelude += parameter.as_constant
                          ? fmt::format("constexpr int {} = {};\n", parameter.name, config[i].macro())
                          : definition(parameter.name, config[i]);
  }
  for (const auto& [name, expression] : spec_.extra_macros)
    if (identifiers_.contains(name))
      recipe.prelude += definition(name, expression.integer(binding.slots(config)));
  if (step.number == spec_.steps.size())
    recipe.prelude += definition("AUTOTUNE_REFERENCE", 1);
  else if (!spec_.varied_options.empty())
    append(recipe.options, varied_options(spec_, config));
  return recipe;
}

std::vector<jit::Recipe> Program::possible_recipes(const Binding& binding, const Config& config) const {
  return mapped(binding.possible_steps(config),
                [&](const Step* step) { return recipe(*step, binding, config); });
}

Program Program::with_tag(std::string tag) const {
  constexpr std::size_t kLongestTag = 256;
  if (tag.size() > kLongestTag) fail_input("{}: a tag has at most {} bytes", spec_.name, kLongestTag);
  Program tagged = *this;
  tagged.tag_ = std::move(tag);
  return tagged;
}

Program Program::with_objective(Objective objective) const {
  Program aimed = *this;
  aimed.has_other_list_ |= objective.over != spec_.objective.over;
  aimed.spec_.objective = std::move(objective);
  return aimed;
}

Program Program::with_objective(std::string_view text) const {
  return with_objective(parse_objective(text, spec_, fmt::format("the objective '{}'", shortened(text, 60))));
}

Program Program::with_shapes(const std::vector<Sizes>& problems) const {
  Objective objective = spec_.objective;
  if (!objective.has_shapes() || problems.empty()) return *this;
  if (problems.size() > kMaxShapes)
    fail_input("{}: an objective has at most {} problems", spec_.origin, kMaxShapes);
  objective.over.clear();
  const std::vector<WeightedSizes>& listed = spec_.objective.over;
  for (const Sizes& sizes : problems) {
    if (std::ranges::count(objective.over, sizes, &WeightedSizes::sizes) > 0) continue;
    const auto weighted = std::ranges::find(listed, sizes, &WeightedSizes::sizes);
    objective.over.push_back(weighted != listed.end() ? *weighted : WeightedSizes{sizes});
  }
  return with_objective(std::move(objective));
}

void Program::add_callback(CallbackName callback) {
  if (callback.judges && !spec_.verify_sizes.empty())
    fail_input("{}: a judge sees only real launches, so remove verify.problems, or give a reference",
               spec_.name);
  for (std::string* digest : {&identity_, &former_identity_})
    *digest = cache::KeyBuilder("callback").add("code", *digest).add(callback.role(), callback.name).finish();
  spec_.callback = bundle_.callback = std::move(callback);
}

Program Program::with_callback(CallbackName callback) const {
  if (spec_.callback) fail_input("{} has a {} already", spec_.name, spec_.callback.role());
  Program checked = *this;
  checked.add_callback(std::move(callback));
  return checked;
}

Program Program::with_config(const Settings& chosen) const {
  Program fixed = *this;
  for (Parameter& parameter : fixed.spec_.parameters) parameter.values = default_of(parameter);
  const std::vector<std::string> names = mapped(spec_.parameters, &Parameter::name);
  for (const auto& [name, value] : chosen) {
    const auto index = position_in(names, name);
    if (!index) fail_input("{}: there is no parameter '{}'{}", spec_.name, name, suggestion(name, names));
    const Expression& listed = spec_.parameters[*index].values;
    const Value values = listed.slots().empty() ? listed.evaluate({}) : value;
    const std::vector<Value> known = values.is_list() ? values.list() : std::vector{values};
    const auto found = std::ranges::find_if(
        known, [&, &wanted = value](const Value& one) { return same_value(one, wanted); });
    if (found == known.end())
      fail_input("{}: {} is {}, and must be one of {}", spec_.name, name, value.repr(),
                 shortened(values.repr(), 200));
    check_macro_value(*found, name);
    fixed.spec_.parameters[*index].values = Expression(*found);
    fixed.spec_.parameters[*index].preferred.reset();
  }
  return fixed;
}

std::string Program::class_key(const std::string& identity, const Sizes& sizes) {
  cache::KeyBuilder key("size class 1");
  key.add("kernel", identity);
  for (const std::int64_t size : sizes) key.add("class", size_class(size));
  return key.finish();
}

cache::TuningKey Program::tuning_key(const Binding& binding) const {
  const jit::Device& device = binding.device();
  return {identity_,     device.name,
          device.cc,     device.sm_count,
          device.driver, sizes_key(spec_, binding.sizes()),
          tag_,          spec_.objective.meter};
}

void check_signature(const Spec& spec, const Step& step, const jit::Binary& binary) {
  const auto passed = step.operands.size();
  if (passed != binary.parameters.size()) {
    std::vector<std::string> types(binary.parameters.size());
    std::ranges::transform(binary.parameters, types.begin(), describe);
    fail_input("{}: the spec lists {} arguments, but the kernel takes {}: {}({})",
               !step.origin.empty() ? step.origin
               : passed == 0        ? spec.origin
                                    : spec.arguments[passed - 1].origin,
               passed, types.size(), step.kernel, fmt::join(types, ", "));
  }
  for (std::size_t i = 0; i < passed; ++i) {
    const Argument& argument = spec.operand(step.operands[i]);
    const jit::KernelParameter& parameter = binary.parameters[i];
    jit::KernelParameter judged = parameter;
    // One step may only read what another writes.
    if (spec.steps.size() > 1) boost::algorithm::erase_all(judged.type, " const");
    const std::string why = argument.bytes != parameter.bytes
                                ? fmt::format("{} bytes against {}", argument.bytes, parameter.bytes)
                            : parameter.type.empty() ? ""
                                                     : argument.mismatch(judged);
    if (!why.empty())
      fail_input("{}: the argument '{}' is `{}`, but parameter {} of {} is {}: {}", argument.origin,
                 argument.name, argument.declaration(), i + 1, step.kernel, describe(parameter), why);
  }
}

}  // namespace autotune::tuner
