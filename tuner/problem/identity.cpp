#include "tuner/problem/identity.hpp"

#include "base/fail.hpp"
#include "jit/source/scanner.hpp"
#include "tuner/problem/entry.hpp"

namespace autotune::tuner {
namespace {

/// `text` without its comments, and with only the blanks that can change its meaning.
std::string tokens_of(std::string_view text) {
  std::string tokens;
  jit::Scanner scanner(text);
  bool in_directive = false;
  for (std::string_view before, token = scanner.next(); !token.empty();
       before = token, token = scanner.next()) {
    if (token == "__LINE__" || token == "__builtin_LINE") return std::string(text);
    const bool starts_line = before.empty() || scanner.line_ended();
    if (starts_line && (in_directive || token == "#")) tokens += '\n';
    if (starts_line) in_directive = token == "#";
    const bool apart = !before.empty() && before.data() + before.size() != token.data();
    // Two words or two marks may be one token when they touch, and "F (" in a directive is not "F(".
    if (apart && (in_directive || is_identifier_char(before.back()) == is_identifier_char(token.front())) &&
        !tokens.ends_with('\n'))
      tokens += ' ';
    tokens += token;
  }
  return tokens;
}

std::vector<std::string> slot_names(const Spec& spec) {
  std::vector<std::string> names = mapped(spec.parameters, &Parameter::name);
  names.insert(names.end(), spec.size_names.begin(), spec.size_names.end());
  names.insert(names.end(), {"sm_count", "cc", "max_shared", "blocks_per_sm", "element index"});
  for (const Argument& argument : spec.arguments) names.push_back(alignment_name(argument.name));
  return names;
}

/// Adds the parts of a spec to a key. It takes in names and never the numbers of enums, which may change.
class SpecKey {
 public:
  SpecKey(std::string_view kind, const Spec& spec) : key(kind), names_(slot_names(spec)) {}

  void add(std::string_view label, const Expression& expression) {
    key.add(label, expression.canonical(names_));
  }

  void add(const Step& step) {
    key.add("kernel", step.kernel).add("cooperative", step.launch.cooperative ? 1 : 0);
    for (const Expression& expression : step.launch.all()) add("launch", expression);
    key.add("operands", fmt::format("{}", fmt::join(step.operands, " ")))
        .add("dependent", step.dependent ? 1 : 0);
    add("when", step.when);
  }

  void add(const Argument& argument) {
    constexpr std::array<std::string_view, 7> kFills{"unspecified", "constant", "random", "generated",
                                                     "npy",         "raw",      "normal"};
    argument.digest(key.add("argument", argument.name));
    for (const Field& field : argument.fields) {
      key.add("field", field.type.name()).add("at", field.offset);
      add("value", field.value);
    }
    if (!argument.array) return;
    key.add("type", argument.array->type.name());
    for (const Expression& extent : argument.array->extents)
      if (!argument.has_any_size()) add("extent", extent);
    if (argument.array->pointers) add("pointers", *argument.array->pointers);
    if (argument.within) key.add("at", argument.within->offset);
    for (const Fill* fill : {&argument.array->fill, &argument.array->expected}) {
      key.add("fill", word_for(fill->kind, kFills)).add("file", fill->file.filename().string());
      add("from", fill->value);
      add("to", fill->high);
    }
  }

  cache::KeyBuilder key;

 private:
  std::vector<std::string> names_;
};

}  // namespace

Expression default_of(const Parameter& parameter) {
  if (parameter.preferred) return Expression(*parameter.preferred);
  if (!parameter.values.slots().empty()) return parameter.values;
  const Value values = parameter.values.evaluate({});
  return Expression(values.is_list() && !values.list().empty() ? values.list()[0] : values);
}

std::string code_digest(const Spec& spec, const jit::Recipe& common) {
  SpecKey parts("code 2", spec);
  cache::KeyBuilder& key = parts.key;
  for (const jit::SourceFile& file : common.sources->files)
    key.add("file", cache::digest(tokens_of(file.text)));
  for (const auto& [name, index] : common.sources->aliases)
    key.add("alias", name).add("of", static_cast<std::int64_t>(index));
  key.add("constants", common.prelude).add("target", spec.target);
  if (!spec.compiler.empty()) key.add("compiler", spec.compiler);
  for (const std::string& option : spec.options) key.add("option", option);
  for (const std::string& option : spec.varied_options) key.add("varied option", option);
  for (const Parameter& parameter : spec.parameters) {
    key.add("parameter", parameter.name);
    // Without a reference kernel, the default configuration says what is right.
    if (!spec.reference) parts.add("default", default_of(parameter));
  }
  for (const std::string& name : spec.size_names) key.add("size", name);
  for (const Argument& argument : spec.arguments) parts.add(argument);
  for (const Local& local : spec.locals) {
    parts.add(local);
    local.digest_making(key);
  }
  for (const Step& step : spec.steps) parts.add(step);
  key.add("reference", spec.reference ? 1 : 0);
  if (spec.reference) parts.add(*spec.reference);
  return key.finish();
}

std::string space_digest(const Spec& spec) {
  SpecKey parts("space 2", spec);
  for (const Parameter& parameter : spec.parameters) {
    parts.key.add("parameter", parameter.name)
        .add("default", parameter.preferred ? parameter.preferred->repr() : "");
    parts.add("values", parameter.values);
  }
  for (const Expression& constraint : spec.constraints) parts.add("constraint", constraint);
  return parts.key.finish();
}

}  // namespace autotune::tuner
