#include "runtime/footprints.hpp"

#include <algorithm>

namespace autotune::runtime {

Specialiser::Specialiser(const tuner::Binding& binding, const tuner::Config& config)
    : shift_(binding.spec().parameters.size()) {
  const tuner::Spec& spec = binding.spec();
  const std::vector<tuner::Value> slots = binding.slots(config);
  known_.assign(slots.begin(), slots.end());
  for (std::size_t i = 0; i < spec.size_names.size(); ++i) known_[spec.size_slot(i)].reset();
  known_[spec.slot(tuner::Spec::blocks_per_sm)].reset();
  known_.resize(spec.alignment_slot(0));
}

Footprints::Footprints(const tuner::Binding& binding) {
  const Specialiser specialise(binding, {});
  const std::vector<tuner::Argument>& arguments = binding.spec().arguments;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const tuner::Argument& argument = arguments[i];
    if (!argument.is_buffer()) continue;
    Buffer buffer{static_cast<std::uint64_t>(argument.array->type.bytes()), static_cast<std::uint16_t>(i),
                  static_cast<std::uint16_t>(lengths_.size()), kByFormula};
    if (const auto product = lengths_.emplace_back(i, specialise(argument.array->extents[0]))
                                 .second.product(buffer.sizes.size())) {
      buffer.bytes *= static_cast<std::uint64_t>(product->factor);
      buffer.count = static_cast<std::uint8_t>(product->slots.size());
      std::ranges::copy(product->slots, buffer.sizes.begin());
    }
    if (argument.passed && buffer.bytes > 0)
      passed_.insert(argument.written() ? passed_.begin() : passed_.end(), buffer);
    written_ += argument.written() && buffer.bytes > 0 ? 1 : 0;
  }
}

std::uint64_t Footprints::elements_of(const Buffer& buffer, const Call& call) const {
  return static_cast<std::uint64_t>(
      std::max<std::int64_t>(lengths_[buffer.length].second.integer(call.sizes()), 0));
}

template <class Visit>
void Footprints::for_each_overlap(const Call& call, const Visit& visit) const {
  for (std::size_t i = 0; i < written_; ++i) {
    const Span span = span_of(passed_[i], call);
    for (std::size_t j = i + 1; j < passed_.size(); ++j) {
      if (!span.meets(span_of(passed_[j], call))) continue;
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
