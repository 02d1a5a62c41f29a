#include "tuner/problem/argument_reader.hpp"

namespace autotune::tuner {

bool StructArgument::is_meant_by(const Entry& entry) { return entry.has("fields"); }

void StructArgument::read(const Entry& entry, const ArgumentReader& reader, Argument& argument) {
  entry.allow_only({"name", "fields"});
  std::vector<Field> fields;
  for (const Entry& field : entry["fields"].items(kMaxNames)) {
    if (field["size"]) field.refuse("a struct's field cannot be a buffer; pass the buffer as an argument");
    fields.push_back(reader.field_of(field));
  }
  argument.lay_out(std::move(fields));
}

std::string StructArgument::declaration(const Argument& argument) const { return "struct " + argument.name; }

std::string StructArgument::mismatch(const Argument& /*argument*/,
                                     const jit::KernelParameter& parameter) const {
  return parameter.is_pointer() ? kNeedsBuffer : "";
}

}  // namespace autotune::tuner
