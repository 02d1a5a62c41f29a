#include "tuner/problem/argument_reader.hpp"
#include "tuner/problem/struct_layout.hpp"

namespace autotune::tuner {

bool StructArgument::is_meant_by(const Entry& entry) { return entry.has("fields"); }

void StructArgument::read(const Entry& entry, const ArgumentReader& reader, Argument& argument) {
  const StructLayout layout = lay_out_struct(entry, [&](const Entry& member) {
    if (member["texture"])
      member.refuse("a struct's field cannot be a texture; pass the texture as an argument");
    return BufferArgument::is_meant_by(member) ? kPointerBulk : Bulk::of(reader.field_of(member).type);
  });
  argument.bytes = layout.bulk.bytes;
  for (const auto& [member, path, offset] : layout.members) {
    if (!BufferArgument::is_meant_by(member)) {
      Field& field = argument.fields.emplace_back(reader.field_of(member));
      std::tie(field.name, field.offset) = std::pair(path, offset);
      continue;
    }
    Argument& buffer =
        reader.inner_buffers.emplace_back(Argument{.name = argument.name + "." + path,
                                                   .origin = member.origin(),
                                                   .passed = false,
                                                   .within = Place{reader.spec.arguments.size(), offset}});
    buffer.kind.emplace<BufferArgument>().read(member, reader, buffer);
  }
}

std::string StructArgument::declaration(const Argument& argument) const { return "struct " + argument.name; }

std::string StructArgument::mismatch(const Argument& /*argument*/,
                                     const jit::KernelParameter& parameter) const {
  return parameter.is_pointer() ? kNeedsBuffer : "";
}

}  // namespace autotune::tuner
