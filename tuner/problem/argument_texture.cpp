#include "tuner/problem/argument_reader.hpp"

namespace autotune::tuner {
namespace {

jit::Sampling read_sampling(const Entry& table, const Type& type, std::size_t rank) {
  using Address = jit::Sampling::Address;
  table.allow_only({"memory", "filter", "address", "normalized", "read"});
  const jit::Sampling sampling{.array = table["memory"].choice({"linear", "array"}, rank > 1),
                               .interpolated = table["filter"].choice({"point", "linear"}, false),
                               .address = table["address"].choice(jit::kAddressNames, Address::clamp),
                               .normalized = table["normalized"].flag(false),
                               .as_float = table["read"].choice({"element", "normalized_float"}, false)};
  if (!sampling.array && rank == 3) table["memory"].refuse(R"(a 3-D texture needs memory = "array")");
  if (!sampling.array && rank == 1 &&
      (sampling.interpolated || sampling.normalized || sampling.address != Address::clamp))
    table.refuse(R"(1-D linear memory is only fetched by index, with tex1Dfetch; for a filter, an address )"
                 R"(mode or normalized coordinates, add memory = "array" and use tex1D)");
  if (sampling.as_float && (type.floating() || type.scalar.bytes > 2))
    table["read"].refuse("only 8- and 16-bit integers can be read as normalized floats");
  if (sampling.interpolated && !type.floating() && !sampling.as_float)
    table["filter"].refuse(R"(only floats can be interpolated; for 8- and 16-bit integers, add read = )"
                           R"("normalized_float")");
  if (!sampling.normalized && (sampling.address == Address::wrap || sampling.address == Address::mirror))
    table["address"].refuse("this address mode needs normalized = true");
  return sampling;
}

}  // namespace

bool TextureArgument::is_meant_by(const Entry& entry) { return entry.has("texture"); }

void TextureArgument::read(const Entry& entry, const ArgumentReader& reader, Argument& argument) {
  if (ArgumentReader::access_of(entry["access"]) != Access::in)
    entry["access"].refuse("a texture can only be an input");
  entry.allow_only(
      {"name", "type", "size", "texture", "access", "value", "random", "normal", "generate", "file"});
  Array& texels = argument.array.emplace(Array{reader.type_of(entry["type"])});
  const Type& type = texels.type;
  constexpr int kBfloatFraction = 7;
  if (type.lanes == 3 || type.scalar.bytes > 4 || type.scalar.family == Scalar::boolean ||
      (type.floating() && type.scalar.fraction_bits <= kBfloatFraction))
    entry["type"].refuse(fmt::format(
        "a texture cannot hold {}: a texel is 1, 2 or 4 of float32, float16 or an integer of up to 32 bits",
        type.name()));
  for (const Entry& extent : entry["size"].items()) texels.extents.push_back(extent.expression(reader.names));
  if (texels.extents.empty() || texels.extents.size() > 3)
    entry["size"].refuse("a texture's size is its width, [width, height] or [width, height, depth]");
  const Entry texture = entry["texture"];
  if (texture.is_table())
    sampling = read_sampling(texture, type, texels.extents.size());
  else if (!texture.is_string() && texture.flag(false))
    sampling.array = texels.extents.size() > 1;
  else
    texture.refuse(R"(expected true, or a table such as { filter = "linear" }; a buffer has no such key)");
  texels.fill = reader.fill_of(entry);
}

std::string TextureArgument::declaration(const Argument& argument) const {
  return fmt::format("texture<{}> {}", argument.array->type.name(), argument.name);
}

std::string TextureArgument::mismatch(const Argument& argument, const jit::KernelParameter& parameter) const {
  const bool fits = !parameter.is_pointer() && !is_misread(number(argument).value().type, parameter);
  return fits ? "" : "a texture needs a cudaTextureObject_t";
}

void TextureArgument::digest(cache::KeyBuilder& key) const {
  const auto& [array, interpolated, address, normalized, as_float] = sampling;
  key.add("sampling", fmt::format("{} {} {} {} {}", array, interpolated,
                                  word_for(address, jit::kAddressNames), normalized, as_float));
}

std::optional<PassedNumber> TextureArgument::number(const Argument& /*argument*/) const {
  return PassedNumber{find_type("uint64").value(), "a cudaTextureObject_t, which is an integer"};
}

std::optional<jit::ObjectLayout> TextureArgument::object(const Argument& argument,
                                                         const std::vector<std::uint64_t>& extents) const {
  using Channel = jit::TextureLayout::Channel;
  const Type& type = argument.array->type;
  jit::TextureLayout layout{.extents = extents,
                            .channel = type.floating() ? Channel::floating
                                       : type.scalar.family == Scalar::signed_integer
                                           ? Channel::signed_integer
                                           : Channel::unsigned_integer,
                            .channel_bytes = type.scalar.bytes,
                            .channels = type.lanes,
                            .sampling = sampling};
  std::ranges::replace(layout.extents, 0U, 1U);  // CUDA has no empty texture.
  return layout;
}

}  // namespace autotune::tuner
