#include "tuner/measure/check_values.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "tuner/measure/probes.cuh"

namespace autotune::tuner {
namespace {

// Generated fills are computed on one core and held in the host's memory.
constexpr double kMaxGeneratedBytes = 0x1p33;
constexpr double kMaxGeneratedTerms = 2e10;

/// Evaluates the expressions of a spec once, so that a mistake in one shows before any work is done.
class ValueChecker {
 public:
  ValueChecker(const Spec& spec, bool real_device) : spec_(spec), real_device_(real_device) {}

  void check_rates(const Binding& binding) {
    for (const std::optional<Expression>* amount : {&spec_.bytes, &spec_.flops}) {
      if (!*amount || !known(**amount)) continue;
      if (const double number = (*amount)->real(binding.slots()); !(number >= 0))
        (*amount)->refuse(fmt::format("it comes to {}, and cannot be negative", number));
    }
  }

  void check_arguments(const Binding& binding) {
    slots_ = binding.slots();
    bytes_ = 0;
    for (const Argument& argument : spec_.arguments) {
      if (spec_.is_computed(argument)) continue;
      for (const Field& field : argument.fields) try_out(field.value);
      if (!argument.array) continue;
      const bool sized = std::ranges::all_of(argument.array->extents,
                                             [&](const Expression& extent) { return known(extent); });
      const std::int64_t count = sized ? binding.elements(argument, effort_) * argument.array->type.lanes : 0;
      for (const Fill* fill : {&argument.array->fill, &argument.array->expected}) {
        if (fill->kind == Fill::Kind::generated) {
          check_generator(fill->value, count, argument.array->type.scalar.bytes);
        } else if (fill->kind != Fill::Kind::unspecified) {
          try_out(fill->value);
          try_out(fill->high);
          if (fill->kind == Fill::Kind::random) check_range(*fill, argument.array->type.scalar);
          if (fill->kind == Fill::Kind::normal) check_normal(*fill, argument.array->type.scalar);
        }
      }
    }
  }

 private:
  [[nodiscard]] bool known(const Expression& expression) const {
    return real_device_ || !reads_device(spec_, expression);
  }

  void try_out(const Expression& expression) {
    if (known(expression)) static_cast<void>(expression.evaluate(slots_, effort_));
  }

  void check_range(const Fill& fill, Scalar type) const {
    if (!known(fill.value) || !known(fill.high)) return;
    const double low = fill.value.real(slots_), high = fill.high.real(slots_);
    if (!holds_range(type, low, high))
      (holds_range(type, low, low) ? fill.high : fill.value)
          .refuse(fmt::format("random numbers from {} up to {} do not all fit in {}; narrow the range", low,
                              high, Type{type}.name()));
  }

  void check_normal(const Fill& fill, Scalar type) const {
    if (!known(fill.value) || !known(fill.high)) return;
    const double mean = fill.value.real(slots_), reach = kMostDeviations * fill.high.real(slots_);
    if (reach < 0) fill.high.refuse("a standard deviation cannot be negative");
    if (!holds_range(type, mean - reach, mean + reach))
      fill.high.refuse(fmt::format("these numbers reach from {:g} to {:g}, and do not all fit in {}",
                                   mean - reach, mean + reach, Type{type}.name()));
  }

  /// The cost of its first and last elements stands for that of each.
  void check_generator(const Expression& generator, std::int64_t count, int width) {
    if (count == 0) return;
    const std::int64_t before = effort_.items;
    for (const std::int64_t index : {std::int64_t{0}, count - 1}) {
      slots_[spec_.slot(Spec::element_index)] = index;
      try_out(generator);
    }
    const auto elements = static_cast<double>(count);
    bytes_ += elements * width;
    terms_ +=
        elements * (static_cast<double>(generator.size()) + static_cast<double>(effort_.items - before));
    if (bytes_ > kMaxGeneratedBytes || terms_ > kMaxGeneratedTerms)
      generator.refuse(
          fmt::format("{} elements take the generated fills over their limit of 8 GiB and 2e10 terms; read "
                      "the data from a file",
                      count));
  }

  const Spec& spec_;
  bool real_device_;
  std::vector<Value> slots_;
  Effort effort_;
  double bytes_ = 0, terms_ = 0;
};

}  // namespace

bool reads_device(const Spec& spec, const Expression& expression) {
  const std::vector<std::size_t> slots = expression.slots();
  return std::ranges::any_of(slots, [&](std::size_t slot) {
    return slot >= spec.slot(Spec::sm_count) && slot != spec.slot(Spec::element_index);
  });
}

void check_values(const Binding& binding, bool real_device) {
  const Spec& spec = binding.spec();
  ValueChecker checker(spec, real_device);
  checker.check_rates(binding);
  checker.check_arguments(binding);
  for (const Sizes& sizes : spec.verify_sizes)
    if (!contains(sizes, 0))  // An empty problem may never be launched.
      checker.check_arguments(Binding(spec, binding.device(), sizes));
}

}  // namespace autotune::tuner
