// Reads the entries of a spec's `locals`.
#include <cstddef>

#include "tuner/problem/argument_reader.hpp"
#include "tuner/problem/struct_layout.hpp"

namespace autotune::tuner {
namespace {

Field number_at(std::size_t offset, Expression value) {
  return {.type = {{Scalar::signed_integer, 8, 0}},
          .offset = static_cast<std::int64_t>(offset),
          .value = std::move(value)};
}

std::size_t buffer_named(const Entry& entry, const Spec& spec) {
  const std::size_t index = operand_named(entry, spec);
  if (!spec.operand(index).is_buffer())
    entry.refuse(fmt::format("'{}' is neither a buffer nor a workspace", entry.string()));
  return index;
}

void read_workspace(const Entry& entry, const ArgumentReader& reader, Local& local) {
  entry.allow_only({"name", "type", "size", "shape", "strides", "value"});
  if (entry["value"] && entry["value"].value().truth())
    entry["value"].refuse("a workspace can only be cleared, with value = 0");
  const Array& array = local.array.emplace(reader.array_of(entry));
  local.kind = BufferArgument{.access = Access::scratch};
  local.making = WorkspaceLocal{array.type, entry.has("value")};
  local.fields = {number_at(WorkspaceLocal::kElementsAt, array.extents[0])};
  local.draft_bytes = 2 * WorkspaceLocal::kElementsAt;
}

jit::TensorMapFormat::Element map_element(Scalar type) {
  using Element = jit::TensorMapFormat::Element;
  const bool floating = type.family == Scalar::floating, has_sign = type.family == Scalar::signed_integer;
  switch (type.bytes) {
    case 1: return Element::uint8;
    case 2:
      return !floating ? Element::uint16 : type.fraction_bits == 10 ? Element::float16 : Element::bfloat16;
    case 4: return floating ? Element::float32 : has_sign ? Element::int32 : Element::uint32;
    default: return floating ? Element::float64 : has_sign ? Element::int64 : Element::uint64;
  }
}

/// The driver's order of the axes: from the last to the first, but with one whose stride is 1 in front.
std::vector<std::size_t> inner_axis_first(const std::vector<Axis>& axes) {
  std::vector<std::size_t> order;
  for (std::size_t i = axes.size(); i-- > 0;) order.push_back(i);
  const auto inner =
      std::ranges::find_if(order, [&](std::size_t i) { return axes[i].stride.constant() == Value(1); });
  if (inner != order.end()) std::rotate(order.begin(), inner, inner + 1);
  return order;
}

void read_tensor_map(const Entry& entry, const ArgumentReader& reader, Local& local) {
  using Layout = jit::TensorMapLayout;
  entry.allow_only({"name", "tensor_map"});
  const Entry map = entry["tensor_map"];
  map.allow_only({"of", "box", "swizzle", "l2_promotion", "outside", "shape", "strides"});
  const Spec& spec = reader.spec;
  const std::size_t of = buffer_named(map["of"], spec);
  const Array& array = *spec.operand(of).array;
  if (array.type.lanes != 1 || array.pointers)
    map["of"].refuse("a tensor map needs a buffer of single numbers, and not of vectors or pointers");
  std::vector<Axis> axes = reader.axes_of(map);
  if (axes.empty())
    axes = array.axes.empty() ? std::vector{Axis{array.extents[0], Expression(1)}} : array.axes;
  if (axes.size() > jit::kMaxTensorRank)
    map.refuse(fmt::format("it has {} axes, and a tensor map can have {}", axes.size(), jit::kMaxTensorRank));
  const std::vector<Entry> box = map["box"].items(kMaxRank);
  if (box.size() != axes.size())
    map["box"].refuse(fmt::format("expected {}, as in the shape of '{}'", counted(std::ssize(axes), "extent"),
                                  map["shape"] ? local.name : spec.operand(of).name));
  const bool nan_outside = map["outside"].choice({"zero", "nan"}, false);
  if (nan_outside && (!array.type.floating() || array.type.bytes() == 1))
    map["outside"].refuse("only floats of 16 bits or more can be filled with NaN");

  const auto add = [&](std::size_t offset, Expression value) {
    local.fields.push_back(number_at(jit::kTensorMapBytes + offset, std::move(value)));
  };
  std::size_t at = 0;
  for (const std::size_t axis : inner_axis_first(axes)) {
    add(offsetof(Layout, extents) + at, axes[axis].extent);
    add(offsetof(Layout, strides) + at, axes[axis].stride);
    add(offsetof(Layout, box) + at, box[axis].expression(reader.names));
    at += sizeof(std::int64_t);
  }
  if (map["shape"]) add(offsetof(Layout, room), array.extents[0]);
  if (map["swizzle"]) add(offsetof(Layout, swizzle), map["swizzle"].expression(reader.names));
  if (map["l2_promotion"]) add(offsetof(Layout, l2_promotion), map["l2_promotion"].expression(reader.names));
  add(offsetof(Layout, alignment),
      of < spec.arguments.size() ? Expression::slot(spec.alignment_slot(of)) : Expression(kFullAlignment));
  local.kind = StructArgument();
  local.making =
      TensorMapLocal{of, {map_element(array.type.scalar), array.type.bytes(), axes.size(), nan_outside}};
  local.bytes = jit::kTensorMapBytes;
  local.draft_bytes = jit::kTensorMapBytes + static_cast<std::int64_t>(sizeof(Layout));
}

/// The operand whose value a field takes; empty for a field that has a value of its own.
std::optional<std::size_t> source_of(const Entry& field, const Spec& spec) {
  if (!field["pointer_to"] && !field["from"]) return std::nullopt;
  field.allow_only({"name", field["from"] ? "from" : "pointer_to"});
  if (field["pointer_to"]) return buffer_named(field["pointer_to"], spec);
  const std::size_t index = operand_named(field["from"], spec);
  const bool is_map =
      index >= spec.arguments.size() &&
      std::holds_alternative<TensorMapLocal>(spec.locals[index - spec.arguments.size()].making);
  if (!is_map && !spec.operand(index).number() && spec.operand(index).scalar() == nullptr)
    field["from"].refuse(
        "expected a scalar, a texture or a tensor map; for a buffer's address, write pointer_to");
  return index;
}

void read_struct(const Entry& entry, const ArgumentReader& reader, Local& local) {
  const Spec& spec = reader.spec;
  const StructLayout layout = lay_out_struct(entry, [&](const Entry& member) {
    const auto source = source_of(member, spec);
    if (!source) return Bulk::of(reader.local_field_of(member).type);
    const Argument& operand = spec.operand(*source);
    return operand.scalar() != nullptr ? Bulk::of(operand.scalar()->type)
                                       : Bulk{operand.bytes, operand.bytes};
  });
  auto& value = local.making.emplace<ValueLocal>();
  for (const auto& [member, path, offset] : layout.members) {
    if (const auto source = source_of(member, spec))
      value.copies.push_back(
          {*source, static_cast<std::size_t>(offset), static_cast<std::size_t>(spec.operand(*source).bytes)});
    else
      local.fields.emplace_back(reader.local_field_of(member)).offset = offset;
  }
  local.kind = StructArgument();
  local.bytes = local.draft_bytes = layout.bulk.bytes;
}

}  // namespace

Local read_local(const Entry& entry, const ArgumentReader& reader) {
  const Spec& spec = reader.spec;
  Local local{{.name = entry["name"].string(), .origin = entry.origin()}, ValueLocal()};
  if (contains(spec.operand_names(), local.name))
    entry.refuse(fmt::format("there is an argument or a local named '{}' already", local.name));
  if (entry["tensor_map"]) {
    read_tensor_map(entry, reader, local);
  } else if (entry["fields"]) {
    read_struct(entry, reader, local);
  } else if (entry["size"] || entry["shape"]) {
    read_workspace(entry, reader, local);
  } else {
    entry.allow_only({"name", "type", "value", "size", "shape", "fields", "tensor_map"});
    local.hold(reader.local_field_of(entry));
    local.draft_bytes = local.bytes;
  }
  std::size_t bytes = local.padded_draft_bytes();
  for (const Local& earlier : spec.locals) bytes += earlier.padded_draft_bytes();
  if (bytes > kMaxDraftBytes)
    entry.refuse(fmt::format("the locals up to here are over their limit of {} KiB", kMaxDraftBytes >> 10));
  return local;
}

}  // namespace autotune::tuner
