#include "tuner/search/group.hpp"

#include <algorithm>
#include <numeric>

#include "base/fail.hpp"

#include "base/lists.hpp"

namespace autotune::tuner {
namespace {

constexpr double kMaxMemoBytes = 48e6;
constexpr double kMaxSamplingWork = 2e7;
constexpr Group::ListingBudget kLeastBudget{2e5, 1e4};  // A small group is listed even if nothing is left.

// The work of one term of an Expression, of one list item and of an exception. A step of a Formula is 1.
constexpr double kTermWork = 10, kItemWork = 12, kThrowWork = 8000;

}  // namespace

/// Walks the tree of a group's combinations, and cuts a branch at the first constraint that it breaks.
class GroupWalker {
 public:
  GroupWalker(const Group& group, double memo_bytes)
      : levels_(group.levels_),
        slots_(group.slot_count_),
        integers_(group.slot_count_),
        point_(group.slot_count_) {
    std::vector<std::size_t> counts(group.slot_count_);
    double above = 1;
    for (const Group::Level& level : levels_) {
      counts[level.dimension] = level.values.size();
      above *= static_cast<double>(level.values.size());
      std::vector<MemoizedConstraint>& constraints = constraints_.emplace_back();
      integral_ = integral_ && std::ranges::all_of(level.values, &Value::is_integer);
      for (const Formula& formula : level.constraints) {
        const Expression& constraint = formula.expression();
        MemoizedConstraint memoized{&formula, static_cast<double>(constraint.size()), {}, {}};
        double cells = 1;
        for (const std::size_t dimension : constraint.slots()) {
          memoized.digits.emplace_back(dimension, counts[dimension]);
          cells *= static_cast<double>(counts[dimension]);
        }
        // A constraint on some of the bound dimensions meets the same values again and again.
        if (cells < above && cells <= memo_bytes) {
          memoized.memo.resize(static_cast<std::size_t>(cells));
          memoized.fresh_share = cells / above;
          memo_bytes -= cells;
          work_ += cells / 16;
        }
        constraints.push_back(std::move(memoized));
      }
    }
  }

  /// Estimates from random descents, by Knuth's method, whether listing would stay within `budget`.
  bool worth_listing(const Group::ListingBudget& budget) {
    constexpr int kDescents = 200;
    Random random(1);  // NOLINT(cert-msc51-cpp): the decision must repeat.
    double work = 0, count = 0;
    int descents = 0;
    for (; descents < kDescents && (descents == 0 || work_ < budget.work / 25); ++descents) {
      double width = 1;
      for (std::size_t level = 0; level < levels_.size() && width > 0; ++level) {
        const double before = usual_work_;
        std::vector<std::uint32_t> open;
        for (std::uint32_t i = 0; i < levels_[level].values.size(); ++i) {
          if (work_ > budget.work / 2) return false;
          if (assign(level, i) != ConstraintResult::broken) open.push_back(i);
        }
        work += width * (usual_work_ - before);
        width *= static_cast<double>(open.size());
        if (!open.empty()) assign(level, open[draw(random, open.size())]);
      }
      count += width;
    }
    return work / descents < budget.work && count / descents < budget.combinations;
  }

  /// Appends the valid combinations to `ranks`. Returns false if it gave up because the estimate was far too
  /// low.
  bool list(std::vector<std::uint64_t>& ranks, const Group::ListingBudget& budget, std::size_t level = 0,
            std::uint64_t rank = 0, bool threw = false) {
    if (level == levels_.size()) {
      if (threw) rethrow();
      ranks.push_back(rank);
      return static_cast<double>(ranks.size()) <= budget.combinations;
    }
    const std::size_t count = levels_[level].values.size();
    for (std::uint32_t i = 0; i < count; ++i) {
      if (work_ > 1.25 * budget.work) return false;
      const ConstraintResult result = assign(level, i);
      if (result != ConstraintResult::broken &&
          !list(ranks, budget, level + 1, rank * count + i, threw || result == ConstraintResult::threw))
        return false;
    }
    return true;
  }

  /// Descends to one valid combination, trying each level's values onward from `start(level)`.
  template <class Start>
  bool descend(const Start& start, double work_limit, std::size_t level = 0, bool threw = false) {
    if (level == levels_.size()) {
      if (threw) rethrow();
      return true;
    }
    const std::size_t count = levels_[level].values.size();
    const auto [first, stride] = start(levels_[level]);
    for (std::size_t i = 0; i < count && work_ < work_limit; ++i) {
      const ConstraintResult result = assign(level, static_cast<std::uint32_t>((first + i * stride) % count));
      if (result != ConstraintResult::broken &&
          descend(start, work_limit, level + 1, threw || result == ConstraintResult::threw))
        return true;
    }
    return false;
  }

  bool accepts(const Point& point) {
    for (std::size_t level = 0; level < levels_.size(); ++level)
      if (assign(level, point[levels_[level].dimension]) != ConstraintResult::holds) return false;
    return true;
  }

  void copy_to(Point& point) const {
    for (const Group::Level& level : levels_) point[level.dimension] = point_[level.dimension];
  }

  [[nodiscard]] double work() const { return work_; }

 private:
  /// A constraint that throws, say by dividing by zero, is an error only for a combination that no other
  /// constraint rules out.
  enum class ConstraintResult : std::uint8_t { unknown, holds, broken, threw };

  /// A constraint, and its results for the values that it has met.
  struct MemoizedConstraint {
    const Formula* constraint;
    double terms;
    /// Each dimension that the constraint reads, with its number of values.
    std::vector<std::pair<std::size_t, std::size_t>> digits;
    std::vector<ConstraintResult> memo;
    double fresh_share = 1;  ///< The share of a whole walk's look-ups that miss the memo.
  };

  /// Evaluates the full Expression, and counts the work.
  bool holds(const MemoizedConstraint& memoized, Effort& effort) {
    work_ += kTermWork * memoized.terms + static_cast<double>(memoized.digits.size());
    if (integral_)
      for (const auto& digit : memoized.digits) slots_[digit.first] = integers_[digit.first];
    return memoized.constraint->expression().evaluate(slots_, effort).truth();
  }

  ConstraintResult decide(const MemoizedConstraint& memoized, Effort& effort) {
    const double work = work_;
    const std::int64_t items = effort.items;
    ConstraintResult result = ConstraintResult::threw;
    work_ += memoized.terms;
    try {
      const auto quick = integral_ ? memoized.constraint->quick_truth(integers_) : std::nullopt;
      result =
          (quick ? *quick : holds(memoized, effort)) ? ConstraintResult::holds : ConstraintResult::broken;
    } catch (const Error&) {
      work_ += kThrowWork;
    }
    work_ += kItemWork * static_cast<double>(effort.items - items);
    usual_work_ += (work_ - work) * memoized.fresh_share;
    return result;
  }

  ConstraintResult assign(std::size_t level, std::uint32_t index) {
    const std::size_t dimension = levels_[level].dimension;
    point_[dimension] = index;
    if (integral_)
      integers_[dimension] = levels_[level].values[index].integer();
    else
      slots_[dimension] = levels_[level].values[index];
    charge(2);
    Effort effort;
    ConstraintResult overall = ConstraintResult::holds;
    for (MemoizedConstraint& memoized : constraints_[level]) {
      ConstraintResult fresh = ConstraintResult::unknown;
      ConstraintResult* result = &fresh;
      if (!memoized.memo.empty()) {
        charge(1 + static_cast<double>(memoized.digits.size()) / 2);
        std::size_t cell = 0;
        for (const auto& [digit, count] : memoized.digits) cell = cell * count + point_[digit];
        result = &memoized.memo[cell];
      }
      if (*result == ConstraintResult::unknown) *result = decide(memoized, effort);
      if (*result == ConstraintResult::broken) return ConstraintResult::broken;
      if (*result == ConstraintResult::threw) overall = ConstraintResult::threw;
    }
    return overall;
  }

  void charge(double work) {
    work_ += work;
    usual_work_ += work;
  }

  /// Evaluates all constraints again, so that the one that threw does so to the caller.
  void rethrow() {
    Effort effort;
    for (const std::vector<MemoizedConstraint>& constraints : constraints_)
      for (const MemoizedConstraint& memoized : constraints) holds(memoized, effort);
  }

  const std::vector<Group::Level>& levels_;
  std::vector<std::vector<MemoizedConstraint>> constraints_;
  bool integral_ = true;
  std::vector<Value> slots_;
  std::vector<std::int64_t> integers_;  ///< They replace the slots if all values are integers.
  Point point_;
  double work_ = 0;
  double usual_work_ = 0;  ///< What the same steps cost on average in a whole walk.
};

Group::Group(const std::vector<Dimension>& all, std::vector<std::size_t> members,
             std::vector<Expression> constraints, ListingBudget& budget)
    : slot_count_(all.size()) {
  order_levels(all, std::move(members), std::move(constraints));
  double total = 1;
  for (const Level& level : levels_) total *= static_cast<double>(level.values.size());
  if (!(total < 0x1p63)) return;
  const ListingBudget own{std::max(budget.work, kLeastBudget.work),
                          std::max(budget.combinations, kLeastBudget.combinations)};
  GroupWalker walker(*this, std::min(kMaxMemoBytes, own.work / 4));
  listed_ = (total < 1e5 || walker.worth_listing(own)) && walker.list(ranks_, own);
  if (!listed_) ranks_ = std::vector<std::uint64_t>();
  budget.work -= walker.work();
  budget.combinations -= static_cast<double>(ranks_.size());
}

Group::Group(const std::vector<Dimension>& all, const std::vector<Point>& points)
    : slot_count_(all.size()), listed_(true) {
  for (std::size_t i = 0; i < all.size(); ++i) levels_.push_back({i, all[i].values, {}});
  for (const Point& point : points) ranks_.push_back(rank(point));
  std::ranges::sort(ranks_);
  ranks_.erase(std::unique(ranks_.begin(), ranks_.end()), ranks_.end());
}

/// Orders the dimensions so that the constraint that can be decided with the least branching comes next.
void Group::order_levels(const std::vector<Dimension>& all, std::vector<std::size_t> members,
                         std::vector<Expression> constraints) {
  std::vector<std::vector<std::size_t>> unbound = mapped(constraints, &Expression::slots);
  while (!members.empty()) {
    std::size_t next = members.front();
    double least = HUGE_VAL;
    for (const std::vector<std::size_t>& dimensions : unbound) {
      double branching = 1;
      for (const std::size_t dimension : dimensions)
        branching *= static_cast<double>(all[dimension].values.size());
      if (!dimensions.empty() && branching < least) {
        least = branching;
        next = dimensions.front();
      }
    }
    std::erase(members, next);
    Level level{next, all[next].values, {}};
    for (std::size_t i = 0; i < constraints.size(); ++i)
      if (std::erase(unbound[i], next) > 0 && unbound[i].empty())
        level.constraints.emplace_back(std::move(constraints[i]));
    levels_.push_back(std::move(level));
  }
}

std::optional<std::uint64_t> Group::size() const {
  return listed_ ? std::optional(ranks_.size()) : std::nullopt;
}

std::uint64_t Group::rank(const Point& point) const {
  std::uint64_t rank = 0;
  for (const Level& level : levels_) rank = rank * level.values.size() + point[level.dimension];
  return rank;
}

void Group::set(std::uint64_t index, Point& point) const {
  std::uint64_t rank = ranks_[index];
  for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
    point[level->dimension] = static_cast<std::uint32_t>(rank % level->values.size());
    rank /= level->values.size();
  }
}

bool Group::sample(Random& random, Point& point, double share) const {
  if (listed_) {
    if (!ranks_.empty()) set(draw(random, ranks_.size()), point);
    return !ranks_.empty();
  }
  // A stride with no factor in common with the count visits every value, in a scattered order.
  const auto start = [&](const Level& level) {
    const std::size_t count = level.values.size();
    std::size_t stride = 1 + draw(random, count);
    while (std::gcd(stride, count) != 1) ++stride;
    return std::pair{draw(random, count), stride};
  };
  // A descent can be stuck under a first choice that has no valid combination, so it starts again, and may
  // work longer each time.
  GroupWalker walker(*this, 0);
  for (double patience = 1e4; walker.work() < share * kMaxSamplingWork; patience *= 1.1) {
    if (!walker.descend(start, walker.work() + patience)) continue;
    walker.copy_to(point);
    return true;
  }
  return false;
}

bool Group::contains(const Point& point) const {
  return listed_ ? std::ranges::binary_search(ranks_, rank(point)) : GroupWalker(*this, 0).accepts(point);
}

bool Group::move_to_nearest(Point& point, double share) const {
  if (contains(point)) return true;
  const Point wanted = point;
  if (!listed_) {
    GroupWalker walker(*this, 0);
    const auto start = [&](const Level& level) {
      return std::pair<std::size_t, std::size_t>{wanted[level.dimension], 1};
    };
    Random random(1);  // NOLINT(cert-msc51-cpp): the default configuration must repeat.
    if (!walker.descend(start, share * kMaxSamplingWork)) return sample(random, point, share);
    walker.copy_to(point);
    return true;
  }
  Point candidate = point;
  std::int64_t least = INT64_MAX;
  for (std::uint64_t i = 0; i < ranks_.size() && least > 1; ++i) {
    set(i, candidate);
    std::int64_t steps = 0;
    for (const Level& level : levels_)
      steps += std::abs(std::int64_t{candidate[level.dimension]} - wanted[level.dimension]);
    if (steps < least) {
      least = steps;
      point = candidate;
    }
  }
  return !ranks_.empty();
}

}  // namespace autotune::tuner
