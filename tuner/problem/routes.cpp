#include "tuner/problem/routes.hpp"

#include <boost/container/small_vector.hpp>

#include "base/fail.hpp"

namespace autotune::tuner {

Routes::Routes(const Spec& spec, const jit::Device& device, const Config& config)
    : slot_count_(spec.slot_count() - spec.parameters.size()) {
  const Specialiser specialise({spec, device, spec.default_sizes}, config);
  for (const Step& step : spec.steps)
    if (Expression when = specialise(step.when); !when.constant()) conditions_.emplace_back(std::move(when));
  const std::vector<Trait> traits = vary() ? traits_of(spec) : std::vector<Trait>();
  for (std::size_t i = 0; i < traits.size(); ++i)
    if (const std::size_t argument = traits[i].argument; traits[i].is_alignment())
      buffers_.push_back({i, spec.alignment_slot(argument) - spec.parameters.size(),
                          spec.arguments[argument].is_optional()});
}

std::uint64_t Routes::at(const CaseView& at) const {
  if (!vary()) return 0;
  boost::container::small_vector<std::int64_t, 128> slots(at.sizes.begin(), at.sizes.end());
  slots.resize(slot_count_);
  for (const auto& [trait, slot, optional] : buffers_)
    slots[slot] = alignment_in_slot(at.traits[trait], optional);
  std::uint64_t route = 0;
  try {
    for (const Formula& condition : conditions_)
      route = 2 * route + (condition.truth({slots.data(), slots.size()}) ? 1 : 0);
  } catch (const Error&) {
    return UINT64_MAX;  // No launch gets past such a condition.
  }
  return route;
}

}  // namespace autotune::tuner
