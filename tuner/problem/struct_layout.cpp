#include "tuner/problem/struct_layout.hpp"

#include <bit>

namespace autotune::tuner {
namespace {

std::int64_t stated_alignment(const Entry& entry) {
  constexpr std::int64_t kLargest = 128;
  const Value stated = entry ? entry.value() : Value(1);
  if (!stated.is_integer() || stated.integer() > kLargest ||
      !std::has_single_bit(static_cast<std::uint64_t>(std::max<std::int64_t>(stated.integer(), 0))))
    entry.refuse(fmt::format("expected a power of two up to {}, as in alignas", kLargest));
  return stated.integer();
}

}  // namespace

StructLayout lay_out_struct(const Entry& entry, const std::function<Bulk(const Entry&)>& bulk_of) {
  entry.allow_only({"name", "fields", "align"});
  StructLayout layout{.bulk = {0, stated_alignment(entry["align"])}};
  std::vector<std::string> names;
  for (const Entry& field : entry["fields"].items(kMaxNames)) {
    const std::string name = field["name"].string();
    if (contains(names, name)) field.refuse(fmt::format("there are two fields named '{}'", name));
    names.push_back(name);
    const StructLayout inner =
        field["fields"] ? lay_out_struct(field, bulk_of) : StructLayout{{{field}}, bulk_of(field)};
    const std::int64_t start = layout.bulk.add(inner.bulk);
    for (const auto& [member, path, offset] : inner.members)
      layout.members.push_back(
          {member, path.empty() ? name : fmt::format("{}.{}", name, path), start + offset});
    if (layout.members.size() > kMaxNames)
      entry.refuse(fmt::format("with those of its inner structs, it has over {} fields", kMaxNames));
  }
  layout.bulk = layout.bulk.padded();
  return layout;
}

}  // namespace autotune::tuner
