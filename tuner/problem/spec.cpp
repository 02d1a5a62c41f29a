#include "tuner/problem/spec.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace autotune::tuner {
namespace {

std::string settings_text(const std::vector<std::string>& names, const std::vector<Value>& values) {
  std::string text;
  for (std::size_t i = 0; i < values.size(); ++i)
    text += (i > 0 ? " " : "") + names[i] + "=" + values[i].macro();
  return text;
}

}  // namespace

bool Spec::is_computed(const Argument& argument) const {
  const Field* field = argument.scalar();
  if (field == nullptr || field->type.floating() || field->type.lanes != 1) return false;
  return std::ranges::any_of(field->value.slots(), [&](std::size_t one) { return one < parameters.size(); });
}

std::vector<std::string> Spec::operand_names() const {
  std::vector<std::string> names = mapped(arguments, &Argument::name);
  for (const Local& local : locals) names.push_back(local.name);
  return names;
}

std::vector<std::size_t> Spec::passed_operands() const {
  std::vector<std::size_t> operands;
  while (operands.size() < arguments.size() && arguments[operands.size()].passed)
    operands.push_back(operands.size());
  return operands;
}

bool Spec::is_plain(const Step& step) const {
  return step.when.constant().value_or(false).truth() && step.operands == passed_operands();
}

Steps Spec::all_steps() const {
  Steps all = mapped(steps, [](const Step& step) { return &step; });
  if (reference) all.push_back(&*reference);
  return all;
}

std::vector<Expression> Spec::launch_expressions() const {
  std::vector<Expression> all;
  for (const Step& step : steps) {
    all.push_back(step.when);
    std::ranges::copy(step.launch.all(), std::back_inserter(all));
  }
  for (std::size_t i = 0; i < arguments.size() + locals.size(); ++i)
    for (const Field& field : operand(i).fields) all.push_back(field.value);
  return all;
}

std::optional<std::size_t> Spec::size_named_by(const Expression& expression) const {
  return position_in(size_names, trimmed(expression.text()));
}

const Argument* Spec::table_that_may_overlap() const {
  if (constraints_complete) return nullptr;
  for (const Argument& table : arguments) {
    const auto may_meet = [&](const Argument& other) {
      return &other != &table && other.is_buffer() && other.reaches_kernel() && !other.buffer()->restricted &&
             (table.written() || other.written());
    };
    if (table.is_table() && !table.buffer()->restricted && std::ranges::any_of(arguments, may_meet))
      return &table;
  }
  return nullptr;
}

std::vector<fs::path> Spec::data_files() const {
  std::vector<fs::path> files;
  for (const Argument& argument : arguments)
    if (argument.array) files.insert(files.end(), {argument.array->fill.file, argument.array->expected.file});
  std::erase(files, fs::path());
  return files;
}

Sizes choose_sizes(const Spec& spec, const Settings& given) {
  Sizes sizes = spec.default_sizes;
  for (const auto& [name, value] : given) {
    const auto index = position_in(spec.size_names, name);
    if (!index)
      fail_input("{}: there is no problem size '{}'{}", spec.origin, name, suggestion(name, spec.size_names));
    const std::int64_t size = Expression(value, "the problem size " + name).integer({});
    if (size < 0) fail_input("the problem size {} is {}, and cannot be negative", name, size);
    sizes[*index] = size;
  }
  return sizes;
}

std::string config_text(const Spec& spec, const Config& config) {
  if (config.empty()) return "(no parameters)";
  return settings_text(mapped(spec.parameters, &Parameter::name), config);
}

std::string sizes_text(const Spec& spec, const Sizes& sizes) {
  return settings_text(spec.size_names, {sizes.begin(), sizes.end()});
}

}  // namespace autotune::tuner
