#include "tuner/problem/argument_reader.hpp"

#include <algorithm>

#include "tuner/problem/spec_rules.hpp"

namespace autotune::tuner {
namespace {

template <std::size_t kIndex = 0>
Argument::Kind kind_meant_by(const Entry& entry) {
  using Kind = std::variant_alternative_t<kIndex, Argument::Kind>;
  if constexpr (kIndex + 1 < std::variant_size_v<Argument::Kind>)
    if (!Kind::is_meant_by(entry)) return kind_meant_by<kIndex + 1>(entry);
  return Kind();
}

}  // namespace

Argument ArgumentReader::read(const Entry& entry, bool passed) const {
  if (!entry["name"])  // It may be misspelt.
    for (const Entry& member : entry.members())
      if (const std::string hint = suggestion(member.key(), {"name"}); hint.ends_with('?'))
        member.refuse("unknown key" + hint);
  Argument argument{.name = entry["name"].string(), .origin = entry.origin(), .passed = passed};
  if (std::ranges::count(spec.arguments, argument.name, &Argument::name) > 0)
    entry.refuse(fmt::format("there are two arguments named '{}'", argument.name));
  if (!passed && entry["texture"]) entry["texture"].refuse("a symbol cannot be a texture; list it in args");
  argument.kind = passed ? kind_meant_by(entry) : BufferArgument();
  std::visit([&](auto& kind) { kind.read(entry, *this, argument); }, argument.kind);
  return argument;
}

Type ArgumentReader::type_of(const Entry& entry) const {
  std::string name = entry.string();
  for (const auto& [constant, value] : spec.constants)
    if (constant == name) name = value.macro();
  if (const auto type = find_type(name)) return *type;
  entry.refuse(fmt::format("unknown type '{}'{}{}", shortened(name, 64), suggestion(name, type_names()),
                           name.ends_with('*') ? " A buffer has its element's type and a size." : ""));
}

Field ArgumentReader::field_of(const Entry& entry) const {
  entry.allow_only({"name", "type", "value", "size"});
  Field field{.name = entry["name"].string(), .type = type_of(entry["type"])};
  field.carries = position_in(spec.size_names, field.name);
  if (field.carries) {
    if (entry["value"])
      entry["value"].refuse("this scalar carries the problem size of its name, so it takes no value");
    field.value = Expression(field.name, entry.origin(), names);
  } else if (entry["value"]) {
    field.value = entry["value"].expression(names);
  } else {
    entry.refuse(
        fmt::format("'{}' needs a value, or a size if it is a buffer, or the name of a problem size{}",
                    field.name, suggestion(field.name, spec.size_names)));
  }
  return field;
}

Fill ArgumentReader::fill_of(const Entry& entry) const {
  Fill fill;
  int given = 0;
  for (const char* key : {"value", "random", "generate", "file"}) given += entry[key] ? 1 : 0;
  if (given > 1) entry.refuse("give only one of value, random, generate and file");
  if (entry["value"]) fill = {Fill::Kind::constant, entry["value"].expression(names)};
  if (entry["generate"])
    fill = {Fill::Kind::generated, entry["generate"].expression(generator_names(spec, names))};
  if (entry["file"]) fill = {.kind = Fill::Kind::npy_file, .file = folder / entry["file"].string()};
  if (entry["random"]) {
    const std::vector<Entry> range = entry["random"].items();
    if (range.size() != 2) entry["random"].refuse("expected [low, high]");
    fill = {Fill::Kind::random, range[0].expression(names), range[1].expression(names)};
  }
  return fill;
}

void Argument::lay_out(std::vector<Field> unplaced) {
  fields = std::move(unplaced);
  std::int64_t end = 0, alignment = 1;
  const auto align = [&](std::int64_t to) { end = (end + to - 1) / to * to; };
  for (Field& field : fields) {
    align(field.type.alignment());
    alignment = std::max(alignment, field.type.alignment());
    field.offset = end;
    end += field.type.bytes();
  }
  align(alignment);
  bytes = end;
}

bool is_misread(const Type& given, const jit::KernelParameter& parameter) {
  const auto compiled = find_type(parameter.element_for_spec());
  if (!compiled || (parameter.is_pointer() && compiled->scalar.bytes == 1)) return false;
  return given.floating() != compiled->floating() || given.scalar.bytes != compiled->scalar.bytes ||
         given.scalar.fraction_bits != compiled->scalar.fraction_bits;
}

}  // namespace autotune::tuner
