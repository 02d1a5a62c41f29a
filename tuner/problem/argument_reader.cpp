#include "tuner/problem/argument_reader.hpp"

#include <algorithm>
#include <cstring>

#include "tuner/problem/spec_rules.hpp"
#include "tuner/problem/struct_layout.hpp"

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
  if (const auto known = names.find(name); known != names.end() && known->second.slots().empty())
    if (const Value value = entry.evaluate(known->second); value.is_string()) name = value.string();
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

Field ArgumentReader::local_field_of(const Entry& entry) const {
  entry.allow_only({"name", "type", "value", "pointer_to", "from"});
  return {.name = entry["name"].string(),
          .type = type_of(entry["type"]),
          .value = entry["value"] ? entry["value"].expression(names) : field_of(entry).value};
}

std::vector<Axis> ArgumentReader::axes_of(const Entry& entry) const {
  const std::vector<Entry> extents = entry["shape"].items(kMaxRank),
                           strides = entry["strides"].items(kMaxRank);
  if (entry["shape"] && extents.empty()) entry["shape"].refuse("expected one extent at least");
  if (entry["strides"] && strides.size() != extents.size())
    entry["strides"].refuse(
        fmt::format("expected one stride for each of the {} extents of `shape`", extents.size()));
  std::vector<Axis> axes(extents.size());
  std::string packed = "1";
  for (std::size_t i = axes.size(); i-- > 0;) {
    axes[i] = {extents[i].expression(names), strides.empty()
                                                 ? Expression(packed, entry["shape"].origin(), names)
                                                 : strides[i].expression(names)};
    packed = packed == "1" ? fmt::format("({})", axes[i].extent.text())
                           : fmt::format("({}) * {}", axes[i].extent.text(), packed);
  }
  return axes;
}

Array ArgumentReader::array_of(const Entry& entry) const {
  Array array{.type = type_of(entry["type"]), .axes = axes_of(entry)};
  if (entry["size"] && entry["shape"]) entry.refuse("give a size or a shape, not both");
  std::vector<std::string> extents, lasts;
  for (const auto& [extent, stride] : array.axes) {
    extents.push_back(fmt::format("({})", extent.text()));
    lasts.push_back(fmt::format("({} - 1) * ({})", extents.back(), stride.text()));
  }
  const std::string span = entry["strides"] ? fmt::format("1 + {} if {} else 0", fmt::join(lasts, " + "),
                                                          fmt::join(extents, " and "))
                                            : fmt::format("{}", fmt::join(extents, " * "));
  array.extents = {extents.empty() ? entry["size"].expression(names)
                                   : Expression(span, entry["shape"].origin(), names)};
  return array;
}

Fill ArgumentReader::fill_of(const Entry& entry) const {
  Fill fill;
  int given = 0;
  for (const char* key : {"value", "random", "normal", "generate", "file"}) given += entry[key] ? 1 : 0;
  if (given > 1) entry.refuse("give only one of value, random, normal, generate and file");
  if (entry["value"]) fill = {Fill::Kind::constant, entry["value"].expression(names)};
  if (entry["generate"])
    fill = {Fill::Kind::generated, entry["generate"].expression(generator_names(spec, names))};
  if (entry["file"]) fill = {.kind = Fill::Kind::npy_file, .file = folder / entry["file"].string()};
  if (entry["random"]) {
    const std::vector<Entry> range = entry["random"].items();
    if (range.size() != 2) entry["random"].refuse("expected [low, high]");
    fill = {Fill::Kind::random, range[0].expression(names), range[1].expression(names)};
  }
  if (entry["normal"]) {
    const std::vector<Entry> moments = entry["normal"].items();
    if (moments.size() != 2) entry["normal"].refuse("expected [mean, standard deviation], such as [0, 1]");
    if (!type_of(entry["type"]).floating()) entry["normal"].refuse("only floats can have this fill");
    fill = {Fill::Kind::normal, moments[0].expression(names), moments[1].expression(names)};
  }
  return fill;
}

std::size_t operand_named(const Entry& entry, const Spec& spec) {
  const std::string name = entry.string();
  const std::vector<std::string> known = spec.operand_names();
  if (const auto index = position_in(known, name)) return *index;
  const bool is_number =
      contains(spec.size_names, name) || contains(mapped(spec.parameters, &Parameter::name), name);
  entry.refuse(fmt::format("there is no argument or earlier local '{}'{}", shortened(name, 64),
                           is_number ? "; to pass that number, give `locals` an entry with its type and value"
                                     : suggestion(name, known)));
}

void name_buffers(const Spec& spec, const std::vector<Entry>& args, std::size_t symbols, Names& names) {
  const auto add = [&](const Entry& entry, const std::string& name, std::size_t index) {
    const Expression slot = Expression::slot(spec.alignment_slot(index));
    if (!entry["pointers"]) names.emplace(alignment_name(name), slot);
    if (entry["optional"].flag(false))
      names.emplace(presence_name(name),
                    Expression(fmt::format("slot < {}", kAbsentAlignment), entry.origin(), {{"slot", slot}}));
  };
  std::multimap<std::string, std::pair<Entry, std::size_t>> by_field;
  for (std::size_t i = 0, next = args.size() + symbols; i < args.size(); ++i) {
    const Entry& entry = args[i];
    if (!entry["name"].is_string() || entry["texture"]) continue;
    const std::string name = entry["name"].string();
    if (BufferArgument::is_meant_by(entry)) {
      add(entry, name, i);
    } else if (StructArgument::is_meant_by(entry)) {
      for (const auto& member : lay_out_struct(entry, [](const Entry&) { return Bulk(); }).members) {
        if (!BufferArgument::is_meant_by(member.entry)) continue;
        add(member.entry, name + "." + member.path, next);
        by_field.emplace(member.entry["name"].string(), std::pair(member.entry, next++));
      }
    }
  }
  for (const auto& [name, buffer] : by_field)
    if (by_field.count(name) == 1) add(buffer.first, name, buffer.second);
}

void Field::write(const Value& number, char* bytes) const {
  const auto lanes = static_cast<std::size_t>(type.lanes),
             width = static_cast<std::size_t>(type.scalar.bytes);
  const bool listed = lanes > 1 && number.is_list() && number.list().size() == lanes;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const auto bits = encode(type.scalar, listed                     ? number.list()[lane]
                                          : type.complex && lane > 0 ? Value(0)
                                                                     : number);
    if (!bits) value.refuse(fmt::format("{} is no value of {}", number.repr(), type.name()));
    std::memcpy(bytes + offset + lane * width, &*bits, width);
  }
}

std::string Argument::encode(std::span<const Value> slots, std::int64_t size) const {
  std::string encoded(static_cast<std::size_t>(size), '\0');
  for (const Field& field : fields) field.write(field.value.evaluate(slots), encoded.data());
  return encoded;
}

bool is_misread(const Type& given, const jit::KernelParameter& parameter) {
  const auto compiled = find_type(parameter.element_for_spec());
  if (!compiled) return false;
  if (compiled->scalar.bytes == 1 && !(compiled->floating() && given.floating()) &&
      (parameter.is_pointer() || compiled->floating() || given.floating()))
    return false;
  return given.floating() != compiled->floating() || given.scalar.bytes != compiled->scalar.bytes ||
         given.scalar.fraction_bits != compiled->scalar.fraction_bits;
}

}  // namespace autotune::tuner
