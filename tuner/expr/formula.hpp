#pragma once

#include "tuner/expr/arithmetic.hpp"
#include "tuner/expr/expression.hpp"

namespace autotune::tuner {

/// An expression over integer slots, for launches and large spaces, where each nanosecond counts.
///
/// It runs as a flat list of integer steps, which evaluate both sides of every choice. If a step fails, as
/// with a float or a division by zero on the side that is not taken, the Expression is evaluated instead. So
/// the two always agree.
class Formula {
 public:
  explicit Formula(Expression expression);

  [[nodiscard]] const Expression& expression() const { return expression_; }

  [[nodiscard]] std::int64_t integer(std::span<const std::int64_t> slots) const {
    // Most grids are ceil_div(size, tile).
    if (divisor_ != 0 && slots[dividend_] > 0) return (slots[dividend_] - 1) / divisor_ + 1;
    std::int64_t result = 0;
    return run(slots, result) ? result : slow_integer(slots);
  }

  [[nodiscard]] bool truth(std::span<const std::int64_t> slots) const {
    std::int64_t result = 0;
    return run(slots, result) ? result != 0 : slow_truth(slots);
  }

  /// It always evaluates the Expression.
  [[nodiscard]] Value value(std::span<const std::int64_t> slots) const;

  /// A number times some slots.
  struct Product {
    std::int64_t factor = 1;
    std::vector<std::size_t> slots;
  };

  /// Returns nothing unless the formula is a product of at most `most` slots and small numbers.
  [[nodiscard]] std::optional<Product> product(std::size_t most) const;

  /// Returns nothing where `truth` would have to evaluate the Expression.
  [[nodiscard]] std::optional<bool> quick_truth(std::span<const std::int64_t> slots) const {
    std::int64_t result = 0;
    return run(slots, result) ? std::optional(result != 0) : std::nullopt;
  }

 private:
  static constexpr std::size_t kMaxSteps = 128;

  /// Its operands are the results of earlier steps.
  struct Step {
    Op op = Op::literal;
    std::uint8_t a = 0, b = 0, c = 0;
    std::int64_t number = 0;  ///< A literal, or a slot's index.

    bool operator==(const Step&) const = default;
  };

  bool run(std::span<const std::int64_t> slots, std::int64_t& result) const {
    std::array<std::int64_t, kMaxSteps> r;  // NOLINT(*-member-init): each is written before it is read.
    std::size_t count = 0;
    for (const Step& step : steps_) {
      if (step.op == Op::slot)
        result = slots[static_cast<std::size_t>(step.number)];
      else if (step.op == Op::literal)
        result = step.number;
      else if (step.op == Op::conditional)
        result = r[step.b] != 0 ? r[step.a] : r[step.c];
      else if (!try_integer_operation(step.op, r[step.a], r[step.b], result))
        return false;
      r[count++] = result;
    }
    return count > 0;
  }

  std::uint8_t translate(const Node& node);
  std::uint8_t add(Step step);
  [[nodiscard]] std::int64_t slow_integer(std::span<const std::int64_t> slots) const;
  [[nodiscard]] bool slow_truth(std::span<const std::int64_t> slots) const;

  // If the formula is ceil_div(slot, constant), these are the slot and the constant. Otherwise both are 0.
  std::size_t dividend_ = 0;
  std::int64_t divisor_ = 0;
  std::vector<Step> steps_;  ///< Empty if there is no translation.
  Expression expression_;
  bool translated_ = true;
};

}  // namespace autotune::tuner
