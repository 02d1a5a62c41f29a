#include "runtime/footprints.hpp"

#include <algorithm>

namespace autotune::runtime {

Footprints::Footprints(const tuner::Binding& binding) {
  const tuner::Specialiser specialise(binding, {});
  const std::vector<tuner::Argument>& arguments = binding.spec().arguments;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const tuner::Argument& argument = arguments[i];
    if (!argument.is_buffer()) continue;
    // Of a table, a launch sees only the pointers. Tables that share those share their rows.
    Buffer buffer{
        argument.is_table() ? sizeof(void*) : static_cast<std::uint64_t>(argument.array->type.bytes()),
        static_cast<std::uint16_t>(i), static_cast<std::uint16_t>(lengths_.size()), kByFormula};
    if (argument.has_any_size()) {
      buffer.bytes = 1;
      buffer.length = kAsGiven;
    } else if (const auto product =
                   lengths_
                       .emplace_back(
                           i, specialise(argument.array->pointers.value_or(argument.array->extents[0])))
                       .second.product(buffer.sizes.size())) {
      buffer.bytes *= static_cast<std::uint64_t>(product->factor);
      buffer.count = static_cast<std::uint8_t>(product->slots.size());
      std::ranges::copy(product->slots, buffer.sizes.begin());
    }
    if (!argument.array->axes.empty())
      shapes_.emplace_back(i, mapped(argument.array->axes, [&](const tuner::Axis& axis) {
                             return std::array{tuner::Formula(specialise(axis.extent)),
                                               tuner::Formula(specialise(axis.stride))};
                           }));
    plain_ &= argument.passed && buffer.count != kByFormula;
    if (!argument.reaches_kernel() || buffer.bytes == 0) continue;
    passed_.insert(argument.written() ? passed_.begin() : passed_.end(), buffer);
    written_ += argument.written() ? 1 : 0;
  }
}

void Footprints::check(const Signature& signature, const Call& call) const {
  for (const auto& [index, axes] : shapes_) {
    const std::optional<Layout> given = signature.layout_of(call, index);
    if (!given) continue;
    Layout wanted{axes.size()};
    for (std::size_t i = 0; i < axes.size(); ++i) {
      wanted.extents[i] = axes[i][0].integer(call.sizes());
      wanted.strides[i] = axes[i][1].integer(call.sizes());
    }
    signature.check_layout(index, *given, wanted);
  }
  for (const auto& [index, length] : lengths_)
    signature.check_length(call, index, length.integer(call.sizes()));
}

std::uint64_t Footprints::elements_of(const Buffer& buffer, const Call& call) const {
  return static_cast<std::uint64_t>(
      std::max<std::int64_t>(buffer.length == kAsGiven ? call.bytes_of(buffer.argument)
                                                       : lengths_[buffer.length].second.integer(call.sizes()),
                             0));
}

template <class Visit>
void Footprints::for_each_overlap(const Call& call, const Visit& visit) const {
  for (std::size_t i = 0; i < written_; ++i) {
    const Span span = span_of(passed_[i], call);
    for (std::size_t j = i + 1; j < passed_.size(); ++j) {
      if (span.start == 0 || call.words[passed_[j].argument] == 0 || !span.meets(span_of(passed_[j], call)))
        continue;
      const auto [first, second] = std::minmax(passed_[i].argument, passed_[j].argument);
      visit(tuner::Overlap{first, second, static_cast<std::int64_t>(call.words[second] - call.words[first])});
    }
  }
}

std::uint64_t Footprints::overlap_kind(const Call& call) const {
  std::uint64_t kind = 0;
  for_each_overlap(call, [&](const tuner::Overlap& overlap) { kind += overlap.kind(); });
  return kind;
}

std::vector<tuner::Overlap> Footprints::overlaps(const Call& call) const {
  std::vector<tuner::Overlap> all;
  for_each_overlap(call, [&](const tuner::Overlap& overlap) { all.push_back(overlap); });
  std::ranges::sort(all);
  return all;
}

}  // namespace autotune::runtime
