#include "tuner/expr/formula.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>

namespace autotune::tuner {
namespace {

using FewValues = boost::container::small_vector<Value, 48>;

}  // namespace

Formula::Formula(Expression expression) : expression_(std::move(expression)) {
  translate(*expression_.root_);
  if (!translated_) steps_.clear();
  if (steps_.size() == 3 && steps_[2].op == Op::ceil_div && steps_[0].op == Op::slot &&
      steps_[1].op == Op::literal && steps_[1].number > 0) {
    dividend_ = static_cast<std::size_t>(steps_[0].number);
    divisor_ = steps_[1].number;
  }
}

std::uint8_t Formula::add(Step step) {
  // Derived values are written out wherever they are used, so the same steps come up again and again.
  if (const auto same = std::ranges::find(steps_, step); same != steps_.end())
    return static_cast<std::uint8_t>(same - steps_.begin());
  translated_ = translated_ && steps_.size() < kMaxSteps;
  if (translated_) steps_.push_back(step);
  return static_cast<std::uint8_t>(steps_.size() - 1);
}

std::uint8_t Formula::translate(const Node& node) {
  if (!translated_) return 0;
  const auto child = [&](std::size_t index) { return translate(node.children[index]); };
  if (node.op == Op::slot) return add({.op = Op::slot, .number = static_cast<std::int64_t>(node.index)});
  if (node.op == Op::literal && node.value.is_integer()) return add({.number = node.value.integer()});
  if (node.op < Op::in && node.op != Op::divide) return add({node.op, child(0), child(1)});
  if (node.op == Op::conditional && node.children[1].op == Op::literal)
    return child(node.children[1].value.truth() ? 0 : 2);
  if (node.op == Op::conditional) return add({Op::conditional, child(0), child(1), child(2)});
  if (node.op == Op::next_pow2) return add({Op::next_pow2, child(0)});
  if (node.op == Op::logical_not) return add({Op::equal, child(0), add({})});
  if (node.op == Op::negate) return add({Op::subtract, add({}), child(0)});
  if (node.op == Op::logical_and || node.op == Op::logical_or) {
    const std::uint8_t left = child(0), right = child(1);
    return add(node.op == Op::logical_and ? Step{Op::conditional, right, left, left}
                                          : Step{Op::conditional, left, left, right});
  }
  if ((node.op == Op::min || node.op == Op::max) && node.children.size() > 1) {
    std::uint8_t best = child(0);
    for (std::size_t i = 1; i < node.children.size(); ++i) {
      const std::uint8_t other = child(i);
      best = add(
          {Op::conditional, other, add({node.op == Op::min ? Op::less : Op::greater, other, best}), best});
    }
    return best;
  }
  if (node.op == Op::chain) {
    std::uint8_t all = add({.number = 1}), left = child(0);
    for (std::size_t i = 1; i < node.children.size(); ++i) {
      const std::uint8_t right = translate(node.children[i].children[0]);
      all = add({Op::bit_and, all, add({node.children[i].op, left, right})});
      left = right;
    }
    return all;
  }
  translated_ = false;
  return 0;
}

std::optional<Formula::Product> Formula::product(std::size_t most) const {
  std::vector<Product> results;
  for (const Step& step : steps_) {
    Product result;
    if (step.op == Op::slot) {
      result.slots = {static_cast<std::size_t>(step.number)};
    } else if (step.op == Op::literal) {
      result.factor = step.number;
    } else if (step.op == Op::multiply) {
      result = results[step.a];
      result.factor *= results[step.b].factor;
      result.slots.insert(result.slots.end(), results[step.b].slots.begin(), results[step.b].slots.end());
    }
    const bool fits = result.slots.size() <= most && result.factor >= 0 && result.factor <= INT32_MAX;
    if (!fits || (step.op != Op::slot && step.op != Op::literal && step.op != Op::multiply))
      return std::nullopt;
    results.push_back(std::move(result));
  }
  return results.empty() ? std::nullopt : std::optional(results.back());
}

Value Formula::value(std::span<const std::int64_t> slots) const {
  const FewValues values(slots.begin(), slots.end());
  return expression_.evaluate({values.data(), values.size()});
}

std::int64_t Formula::slow_integer(std::span<const std::int64_t> slots) const {
  return expression_.to_integer(value(slots));
}

bool Formula::slow_truth(std::span<const std::int64_t> slots) const { return value(slots).truth(); }

}  // namespace autotune::tuner
