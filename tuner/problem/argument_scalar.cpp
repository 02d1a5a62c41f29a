#include "tuner/problem/argument_reader.hpp"

namespace autotune::tuner {

void ScalarArgument::read(const Entry& entry, const ArgumentReader& reader, Argument& argument) {
  argument.hold(reader.field_of(entry));
}

std::string ScalarArgument::declaration(const Argument& argument) const {
  return fmt::format("{} {}", argument.fields[0].type.name(), argument.name);
}

std::string ScalarArgument::mismatch(const Argument& argument, const jit::KernelParameter& parameter) const {
  if (parameter.is_pointer()) return kNeedsBuffer;
  return is_misread(argument.fields[0].type, parameter) ? "the types differ" : "";
}

std::optional<PassedNumber> ScalarArgument::number(const Argument& argument) const {
  const Type& type = argument.fields[0].type;
  if (type.lanes != 1) return {};
  return PassedNumber{type, "a scalar " + type.name()};
}

}  // namespace autotune::tuner
