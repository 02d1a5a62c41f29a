// The digest under which cache format 1 stored a kernel. Such caches must keep opening, so it never changes.
#include "base/fail.hpp"
#include "tuner/problem/identity.hpp"

namespace autotune::tuner {
namespace {

template <class Enum>
std::string number_of(Enum value) {
  return std::to_string(static_cast<int>(value));
}

/// Whether a spec could have had this argument at the time.
bool is_of_format_1(const Argument& argument) {
  if (const BufferArgument* buffer = argument.buffer())
    return buffer->tolerance.compare == Compare::elements && buffer->tolerance.mismatches == 0 &&
           !buffer->optional && !argument.within && !argument.is_table() && argument.array->axes.empty();
  return argument.scalar() != nullptr || std::holds_alternative<StructArgument>(argument.kind) ||
         std::holds_alternative<TextureArgument>(argument.kind);
}

void add_format_1(cache::KeyBuilder& key, const LaunchRules& rules) {
  for (const Shape* shape : {&rules.block, &rules.grid, &rules.cluster})
    for (const Expression& extent : *shape) key.add("extent", extent.format_1_form());
  key.add("shared", rules.shared.format_1_form());
  if (rules.cooperative) key.add("cooperative", 1);
}

/// Every kind had all the members of a buffer, and a texture had its handle as a field.
void add_format_1(cache::KeyBuilder& key, const Argument& argument) {
  const Array array = argument.array.value_or(Array());
  const BufferArgument buffer = argument.is_buffer() ? *argument.buffer() : BufferArgument();
  const auto* texture = std::get_if<TextureArgument>(&argument.kind);
  key.add("argument", argument.name).add("type", array.type.name()).add("access", number_of(buffer.access));
  key.add("size", argument.is_buffer() ? array.extents[0].format_1_form() : "")
      .add("symbol", buffer.symbol ? 1 : 0);
  key.add("tolerance", fmt::format("{} {}", buffer.tolerance.relative.value_or(-1),
                                   buffer.tolerance.absolute.value_or(-1)));
  for (const Field& field : argument.fields)
    key.add("field", field.type.name()).add("value", field.value.format_1_form());
  if (texture != nullptr) key.add("field", "uint64").add("value", Expression().format_1_form());
  for (const Fill* fill : {&array.fill, &array.expected}) {
    key.add("fill", number_of(fill->kind)).add("from", fill->value.format_1_form());
    key.add("to", fill->high.format_1_form()).add("file", fill->file.filename().string());
  }
  if (texture == nullptr) return;
  for (const Expression& extent : array.extents) key.add("texels", extent.format_1_form());
  const auto& [in_array, interpolated, address, normalized, as_float] = texture->sampling;
  key.add("sampling",
          fmt::format("{} {} {} {} {}", in_array, interpolated, number_of(address), normalized, as_float));
}

}  // namespace

std::string format_1_digest(const Spec& spec, const jit::Recipe& common) {
  const auto is_plain = [&](const Step* step) { return spec.is_plain(*step); };
  if (spec.steps.size() > 1 || !std::ranges::all_of(spec.all_steps(), is_plain) ||
      !std::ranges::all_of(spec.arguments, is_of_format_1))
    return {};
  cache::KeyBuilder key("kernel 1");
  key.add("recipe", common.digest()).add("reference", spec.reference ? spec.reference->kernel : "");
  for (const Parameter& parameter : spec.parameters) {
    key.add("parameter", parameter.name).add("values", parameter.values.format_1_form());
    key.add("default", parameter.preferred ? parameter.preferred->repr() : "");
  }
  for (const std::string& name : spec.size_names) key.add("size", name);
  for (const Expression& constraint : spec.constraints) key.add("constraint", constraint.format_1_form());
  for (const Argument& argument : spec.arguments) add_format_1(key, argument);
  add_format_1(key, spec.steps[0].launch);
  // A missing reference had a launch all the same: the kernel's without clusters, or an empty one for T1,
  // which alone has extra macros.
  LaunchRules reference = spec.extra_macros.empty() ? spec.all_steps().back()->launch : LaunchRules();
  if (!spec.reference) reference.cluster = unit_shape();
  add_format_1(key, reference);
  for (const Sizes& sizes : spec.verify_sizes) key.add("verify", sizes_text(spec, sizes));
  if (spec.verify_misaligned) key.add("misaligned", 1);
  return key.finish();
}

}  // namespace autotune::tuner
