#include "tuner/problem/case.hpp"

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "tuner/problem/json_values.hpp"

namespace autotune::tuner {
namespace {

std::vector<std::size_t> sizes_behind(const Spec& spec, const Expression& value) {
  std::vector<std::size_t> sizes = value.slots();
  for (std::size_t& slot : sizes)
    if ((slot -= spec.size_slot(0)) >= spec.size_names.size()) return {};
  return sizes;
}

const char* group_of(const Trait& trait) { return trait.is_alignment() ? "alignment" : "integers"; }

std::size_t argument_named(const Spec& spec, const json::value& name) {
  const auto found = std::ranges::find(spec.arguments, std::string_view(name.as_string()), &Argument::name);
  if (found == spec.arguments.end() || !found->is_buffer()) throw std::out_of_range("no such buffer");
  return static_cast<std::size_t>(found - spec.arguments.begin());
}

}  // namespace

std::vector<Trait> traits_of(const Spec& spec) {
  std::vector<Trait> traits;
  for (std::size_t i = 0; i < spec.arguments.size(); ++i) {
    const Argument& argument = spec.arguments[i];
    // The worker gives a table and its rows the least alignment that they can have.
    if (!argument.reaches_kernel() || argument.is_table() || spec.is_computed(argument)) continue;
    if (argument.is_buffer()) traits.push_back({argument.name, i, argument.array->type});
    for (const Field& field : argument.fields)
      if (!field.carries && !field.type.floating() && field.type.lanes == 1)
        traits.push_back({argument.scalar() != nullptr ? argument.name : argument.name + "." + field.name, i,
                          field.type, &field, sizes_behind(spec, field.value)});
  }
  return traits;
}

std::int64_t read_integer(const Field& field, const void* argument) {
  const Scalar type = field.type.scalar;
  Bits bits = 0;
  std::memcpy(&bits, static_cast<const char*>(argument) + field.offset, static_cast<std::size_t>(type.bytes));
  const int unused = type.family == Scalar::signed_integer ? 64 - 8 * type.bytes : 0;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

CaseView Case::view() const {
  CaseView view{sizes, traits};
  for (const Overlap& overlap : overlaps) view.overlap_kind += overlap.kind();
  return view;
}

Case described_case(const Binding& binding) {
  Case at{binding.sizes()};
  const std::vector<Value> slots = binding.slots();
  for (const Trait& trait : traits_of(binding.spec()))
    at.traits.push_back(trait.is_alignment()
                            ? slots[binding.spec().alignment_slot(trait.argument)].integer() %
                                  kAbsentAlignment
                            : trait.field->value.integer(slots));
  return at;
}

bool same_integers(const Spec& spec, const Case& a, const Case& b) {
  const std::vector<Trait> traits = traits_of(spec);
  for (std::size_t i = 0; i < traits.size(); ++i)
    if (!traits[i].is_alignment() && a.traits[i] != b.traits[i]) return false;
  return true;
}

Binding bind_case(const Spec& spec, const jit::Device& device, const Case& at) {
  std::vector<std::int64_t> alignments(spec.arguments.size(), kFullAlignment);
  const std::vector<Trait> traits = traits_of(spec);
  for (std::size_t i = 0; i < traits.size(); ++i)
    if (traits[i].is_alignment())
      alignments[traits[i].argument] =
          alignment_in_slot(at.traits[i], spec.arguments[traits[i].argument].is_optional());
  return {spec, device, at.sizes, std::move(alignments)};
}

std::string layout_text(const Spec& spec, const Case& at) {
  json::object layout;
  const std::vector<Trait> traits = traits_of(spec);
  for (std::size_t i = 0; i < traits.size(); ++i)
    layout.emplace(group_of(traits[i]), json::object()).first->value().as_object()[traits[i].name] =
        at.traits[i];
  for (const auto& [first, second, offset] : at.overlaps)
    layout.emplace("overlaps", json::array())
        .first->value()
        .as_array()
        .push_back(json::array{spec.arguments[first].name, spec.arguments[second].name, offset});
  return json_text(layout);
}

std::optional<Case> parse_case(const Spec& spec, const jit::Device& device, std::string_view problem,
                               std::string_view layout) {
  std::optional<Sizes> sizes = parse_sizes(spec, problem);
  if (!sizes) return std::nullopt;
  try {
    if (layout.empty()) return described_case({spec, device, std::move(*sizes)});
    const json::value root = json_or_null(layout);
    Case at{std::move(*sizes)};
    for (const Trait& trait : traits_of(spec))
      at.traits.push_back(root.at(group_of(trait)).at(trait.name).as_int64());
    if (const json::value* overlaps = root.as_object().if_contains("overlaps"))
      for (const json::value& entry : overlaps->as_array())
        at.overlaps.push_back(
            {argument_named(spec, entry.at(0)), argument_named(spec, entry.at(1)), entry.at(2).as_int64()});
    return at;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

std::string case_text(const Spec& spec, const jit::Device& device, const Case& at) {
  const Case described = described_case({spec, device, at.sizes});
  const std::vector<Trait> traits = traits_of(spec);
  std::vector<std::string> details;
  for (std::size_t i = 0; i < traits.size(); ++i) {
    const std::string& name = traits[i].name;
    const std::int64_t value = at.traits[i];
    if (!traits[i].is_alignment() && value != described.traits[i])
      details.push_back(fmt::format("{}={}", name, value));
    if (traits[i].is_alignment() && value < 16)
      details.push_back(value == 0 ? name + " null" : fmt::format("{} aligned to {} bytes", name, value));
  }
  for (const Overlap& overlap : at.overlaps)
    details.push_back(fmt::format("{} overlapping {}", spec.arguments[overlap.second].name,
                                  spec.arguments[overlap.first].name));
  const std::string sizes = at.sizes.empty() ? "the spec's sizes" : sizes_text(spec, at.sizes);
  return details.empty() ? sizes : fmt::format("{} with {}", sizes, fmt::join(details, ", "));
}

}  // namespace autotune::tuner
