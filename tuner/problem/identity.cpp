#include "tuner/problem/identity.hpp"

#include "base/fail.hpp"
#include "jit/source/scanner.hpp"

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
  std::vector<std::string> names;
  names.reserve(spec.slot_count());
  for (const Parameter& parameter : spec.parameters) names.push_back(parameter.name);
  names.insert(names.end(), spec.size_names.begin(), spec.size_names.end());
  names.insert(names.end(), {"sm_count", "cc", "max_shared", "blocks_per_sm", "element index"});
  for (const Argument& argument : spec.arguments) names.push_back(alignment_name(argument.name));
  return names;
}

/// Adds the parts of a spec to a key, by names or, as format 1 did, by the numbers of enums.
class SpecKey {
 public:
  SpecKey(std::string_view kind, const Spec& spec, bool by_name)
      : key(kind), by_name_(by_name), names_(by_name ? slot_names(spec) : std::vector<std::string>()) {}

  void add(std::string_view label, const Expression& expression) {
    key.add(label, by_name_ ? expression.canonical(names_) : expression.format_1_form());
  }

  void add(const LaunchRules& rules) {
    for (const Shape* shape : {&rules.block, &rules.grid, &rules.cluster})
      for (const Expression& extent : *shape) add("extent", extent);
    add("shared", rules.shared);
    if (rules.cooperative) key.add("cooperative", 1);
  }

  void add(const Argument& argument) {
    constexpr std::array<std::string_view, 6> kFills{"unspecified", "constant", "random",
                                                     "generated",   "npy",      "raw"};
    const Tolerance& tolerance = argument.tolerance;
    key.add("argument", argument.name).add("type", argument.type.name());
    key.add("access", word(argument.access, kAccessNames));
    argument.size ? add("size", *argument.size) : static_cast<void>(key.add("size", ""));
    key.add("symbol", argument.symbol ? 1 : 0);
    key.add("tolerance",
            fmt::format("{} {}", tolerance.relative.value_or(-1), tolerance.absolute.value_or(-1)));
    if (by_name_)
      key.add("compare", word(tolerance.compare, kCompareNames))
          .add("mismatches", fmt::format("{}", tolerance.mismatches));
    for (const Field& field : argument.fields) {
      key.add("field", field.type.name());
      add("value", field.value);
    }
    for (const Fill* fill : {&argument.fill, &argument.expected}) {
      key.add("fill", word(fill->kind, kFills));
      add("from", fill->value);
      add("to", fill->high);
      key.add("file", fill->file.filename().string());
    }
    if (argument.texture) add(*argument.texture);
  }

  void add_space(const Parameter& parameter) {
    key.add("parameter", parameter.name);
    add("values", parameter.values);
    key.add("default", parameter.preferred ? parameter.preferred->repr() : "");
  }

  cache::KeyBuilder key;

 private:
  template <class Enum>
  [[nodiscard]] std::string word(Enum value, std::span<const std::string_view> words) const {
    const auto index = static_cast<std::size_t>(value);
    return by_name_ ? std::string(words[index]) : std::to_string(index);
  }

  void add(const TextureRules& texture) {
    for (const Expression& extent : texture.extents) add("texels", extent);
    const auto& [array, interpolated, address, normalized, as_float] = texture.sampling;
    key.add("sampling", fmt::format("{} {} {} {} {}", array, interpolated, word(address, jit::kAddressNames),
                                    normalized, as_float));
  }

  bool by_name_;
  std::vector<std::string> names_;
};

/// The default value of `parameter`, or all its values where they follow the device or the sizes.
Expression default_of(const Parameter& parameter) {
  if (parameter.preferred) return Expression(*parameter.preferred);
  if (!parameter.values.slots().empty()) return parameter.values;
  const Value values = parameter.values.evaluate({});
  return Expression(values.is_list() && !values.list().empty() ? values.list()[0] : values);
}

}  // namespace

std::string code_digest(const Spec& spec, const jit::Recipe& common) {
  SpecKey parts("code 2", spec, true);
  cache::KeyBuilder& key = parts.key;
  for (const jit::SourceFile& file : common.sources->files)
    key.add("file", cache::digest(tokens_of(file.text)));
  for (const auto& [name, index] : common.sources->aliases)
    key.add("alias", name).add("of", static_cast<std::int64_t>(index));
  key.add("constants", common.prelude).add("kernel", spec.kernel).add("target", spec.target);
  for (const std::string& option : spec.options) key.add("option", option);
  key.add("reference", spec.reference);
  for (const Parameter& parameter : spec.parameters) {
    key.add("parameter", parameter.name);
    // Without a reference kernel, the default configuration says what is right.
    if (spec.reference.empty()) parts.add("default", default_of(parameter));
  }
  for (const std::string& name : spec.size_names) key.add("size", name);
  for (const Argument& argument : spec.arguments) parts.add(argument);
  parts.add(spec.launch);
  parts.add(spec.reference_launch);
  return key.finish();
}

std::string space_digest(const Spec& spec) {
  SpecKey parts("space 2", spec, true);
  for (const Parameter& parameter : spec.parameters) parts.add_space(parameter);
  for (const Expression& constraint : spec.constraints) parts.add("constraint", constraint);
  return parts.key.finish();
}

std::string format_1_digest(const Spec& spec, const jit::Recipe& common) {
  for (const Argument& argument : spec.arguments)
    if (argument.tolerance.compare != Compare::elements || argument.tolerance.mismatches > 0) return {};
  SpecKey parts("kernel 1", spec, false);
  parts.key.add("recipe", common.digest()).add("reference", spec.reference);
  for (const Parameter& parameter : spec.parameters) parts.add_space(parameter);
  for (const std::string& name : spec.size_names) parts.key.add("size", name);
  for (const Expression& constraint : spec.constraints) parts.add("constraint", constraint);
  for (const Argument& argument : spec.arguments) parts.add(argument);
  parts.add(spec.launch);
  parts.add(spec.reference_launch);
  for (const Sizes& sizes : spec.verify_sizes) parts.key.add("verify", sizes_text(spec, sizes));
  if (spec.verify_misaligned) parts.key.add("misaligned", 1);
  return parts.key.finish();
}

}  // namespace autotune::tuner
