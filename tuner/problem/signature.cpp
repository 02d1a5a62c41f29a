#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/problem/program.hpp"

namespace autotune::tuner {
namespace {

/// Whether bytes meant as `given` would be misread as `compiled`. A sign changes no layout, a vector is a row
/// of its scalars, and a byte pointer may point at anything.
bool misread(const Type& given, const Type& compiled, bool pointer) {
  if (pointer && compiled.scalar.bytes == 1) return false;
  return given.floating() != compiled.floating() || given.scalar.bytes != compiled.scalar.bytes ||
         given.scalar.fraction_bits != compiled.scalar.fraction_bits;
}

/// What is wrong with passing `argument` for `parameter`; empty if nothing is known to be.
std::string mismatch(const Argument& argument, const jit::KernelParameter& parameter) {
  if (argument.bytes != parameter.bytes)
    return fmt::format("{} bytes against {}", argument.bytes, parameter.bytes);
  if (parameter.type.empty()) return {};
  const bool pointer = parameter.is_pointer();
  if (argument.texture && pointer) return "a texture needs a cudaTextureObject_t";
  if (!pointer && argument.is_buffer() && parameter.type == "unsigned long long")
    return "a buffer needs a pointer; for a cudaTextureObject_t, add texture = true";
  if (pointer != argument.is_buffer())
    return pointer ? "a pointer needs a buffer, which has a size" : "a buffer needs a pointer";
  if (parameter.points_to_const() && argument.written() && argument.access != Access::inout)
    return "the kernel cannot write to it";
  const auto compiled = find_type(parameter.element());
  if (compiled && !argument.is_struct &&
      misread(pointer ? argument.type : argument.fields[0].type, *compiled, pointer))
    return "the types differ";
  return {};
}

std::string describe(const Argument& argument) {
  if (argument.texture) return "a texture of " + argument.type.name();
  if (argument.is_buffer()) return "a buffer of " + argument.type.name();
  return argument.is_struct ? "a struct" : "a scalar " + argument.fields[0].type.name();
}

std::string describe(const jit::KernelParameter& parameter) {
  return parameter.type.empty() ? fmt::format("{} bytes", parameter.bytes) : parameter.type;
}

}  // namespace

void check_signature(const Spec& spec, const std::string& kernel, const jit::Binary& binary) {
  const auto passed =
      static_cast<std::size_t>(std::count_if(spec.arguments.begin(), spec.arguments.end(),
                                             [](const Argument& argument) { return argument.passed; }));
  if (passed != binary.parameters.size()) {
    std::vector<std::string> types;
    types.reserve(binary.parameters.size());
    for (const jit::KernelParameter& parameter : binary.parameters) types.push_back(describe(parameter));
    fail_input("{}: the spec lists {} arguments, but the kernel takes {}: {}({})",
               spec.arguments.empty() ? spec.origin : spec.arguments.back().origin, passed, types.size(),
               kernel, fmt::join(types, ", "));
  }
  for (std::size_t i = 0; i < passed; ++i) {
    const Argument& argument = spec.arguments[i];
    if (const std::string why = mismatch(argument, binary.parameters[i]); !why.empty())
      fail_input("{}: the argument '{}' is {}, but parameter {} of {} is {}: {}", argument.origin,
                 argument.name, describe(argument), i + 1, kernel, describe(binary.parameters[i]), why);
  }
}

}  // namespace autotune::tuner
