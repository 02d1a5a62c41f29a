#include "tuner/formats/toml_texture.hpp"

namespace autotune::tuner {
namespace {

jit::Sampling read_sampling(const TomlEntry& table, const Type& type, std::size_t rank) {
  using Address = jit::Sampling::Address;
  table.allow_only({"memory", "filter", "address", "normalized", "read"});
  const jit::Sampling sampling{.array = table["memory"].choice({"linear", "array"}, rank > 1 ? 1 : 0) == 1,
                               .interpolated = table["filter"].choice({"point", "linear"}, 0) == 1,
                               .address = static_cast<Address>(table["address"].choice(
                                   {jit::kAddressNames.begin(), jit::kAddressNames.end()}, 1)),
                               .normalized = table["normalized"].flag(false),
                               .as_float = table["read"].choice({"element", "normalized_float"}, 0) == 1};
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

TextureRules read_texture(const TomlEntry& argument, const Type& type, const Names& names) {
  constexpr int kBfloatFraction = 7;
  if (type.lanes == 3 || type.scalar.bytes > 4 || type.scalar.family == Scalar::boolean ||
      type.scalar.fraction_bits == kBfloatFraction)
    argument["type"].refuse(fmt::format(
        "a texture cannot hold {}: a texel is 1, 2 or 4 of float32, float16 or an integer of up to 32 bits",
        type.name()));
  TextureRules rules;
  for (const TomlEntry& extent : argument["size"].items()) rules.extents.push_back(extent.expression(names));
  if (rules.extents.empty() || rules.extents.size() > 3)
    argument["size"].refuse("a texture's size is its width, [width, height] or [width, height, depth]");
  const TomlEntry texture = argument["texture"];
  if (texture.is_table())
    rules.sampling = read_sampling(texture, type, rules.extents.size());
  else if (!texture.is_string() && texture.flag(false))
    rules.sampling.array = rules.extents.size() > 1;
  else
    texture.refuse(R"(expected true, or a table such as { filter = "linear" }; a buffer has no such key)");
  return rules;
}

}  // namespace autotune::tuner
