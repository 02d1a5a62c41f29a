#include "tuner/search/group.hpp"

#include <algorithm>
#include <numeric>

#include "base/fail.hpp"

namespace autotune::tuner {
namespace {

constexpr double kMaxMemoBytes = 48e6;
constexpr double kMaxSamplingWork = 2e7;
constexpr Group::Allowance kLeastAllowance{2e5, 1e4};  // So that a small group is listed after any other.

// The work of what is not a step of an integer Formula.
constexpr double kTermWork = 10, kItemWork = 12, kFailureWork = 8000;

}  // namespace

/// Walks the tree of a group's combinations, and cuts a branch at the first constraint that it breaks.
class Walker {
 public:
  Walker(const Group& group, double memo_bytes)
      : levels_(group.levels_),
        slots_(group.slot_count_),
        integers_(group.slot_count_),
        point_(group.slot_count_) {
    std::vector<std::size_t> counts(group.slot_count_);
    double above = 1;
    for (const Group::Level& level : levels_) {
      counts[level.dimension] = level.values.size();
      above *= static_cast<double>(level.values.size());
      std::vector<Check>& checks = checks_.emplace_back();
      integral_ = integral_ && std::all_of(level.values.begin(), level.values.end(),
                                           [](const Value& value) { return value.is_integer(); });
      for (const Formula& formula : level.constraints) {
        const Expression& constraint = formula.expression();
        Check check{&formula, static_cast<double>(constraint.size()), {}, {}};
        double cells = 1;
        for (const std::size_t dimension : constraint.slots()) {
          check.digits.emplace_back(dimension, counts[dimension]);
          cells *= static_cast<double>(counts[dimension]);
        }
        // A constraint on some of the bound dimensions meets the same values again and again.
        if (cells < above && cells <= memo_bytes) {
          check.memo.resize(static_cast<std::size_t>(cells));
          check.fresh_share = cells / above;
          memo_bytes -= cells;
          work_ += cells / 16;
        }
        checks.push_back(std::move(check));
      }
    }
  }

  /// Knuth's estimate of the work and the count that listing would come to, from random descents.
  bool worth_listing(const Group::Allowance& allowance) {
    constexpr int kProbes = 200;
    Random random(1);  // NOLINT(cert-msc51-cpp): the decision must repeat.
    double work = 0, count = 0;
    int probes = 0;
    for (; probes < kProbes && (probes == 0 || work_ < allowance.work / 25); ++probes) {
      double width = 1;
      for (std::size_t level = 0; level < levels_.size() && width > 0; ++level) {
        const double before = usual_work_;
        std::vector<std::uint32_t> open;
        for (std::uint32_t i = 0; i < levels_[level].values.size(); ++i) {
          if (work_ > allowance.work / 2) return false;
          if (bind(level, i) != Verdict::broken) open.push_back(i);
        }
        work += width * (usual_work_ - before);
        width *= static_cast<double>(open.size());
        if (!open.empty()) bind(level, open[draw(random, open.size())]);
      }
      count += width;
    }
    return work / probes < allowance.work && count / probes < allowance.combinations;
  }

  /// False if it gave up, because the estimate was far too low.
  bool list(std::vector<std::uint64_t>& ranks, const Group::Allowance& allowance, std::size_t level = 0,
            std::uint64_t rank = 0, bool failed = false) {
    if (level == levels_.size()) {
      if (failed) raise_failure();
      ranks.push_back(rank);
      return static_cast<double>(ranks.size()) <= allowance.combinations;
    }
    const std::size_t count = levels_[level].values.size();
    for (std::uint32_t i = 0; i < count; ++i) {
      if (work_ > 1.25 * allowance.work) return false;
      const Verdict verdict = bind(level, i);
      if (verdict != Verdict::broken &&
          !list(ranks, allowance, level + 1, rank * count + i, failed || verdict == Verdict::failed))
        return false;
    }
    return true;
  }

  /// Descends to one valid combination, trying each level's values onward from `start(level)`.
  template <class Start>
  bool descend(const Start& start, double work_limit, std::size_t level = 0, bool failed = false) {
    if (level == levels_.size()) {
      if (failed) raise_failure();
      return true;
    }
    const std::size_t count = levels_[level].values.size();
    const auto [first, stride] = start(levels_[level]);
    for (std::size_t i = 0; i < count && work_ < work_limit; ++i) {
      const Verdict verdict = bind(level, static_cast<std::uint32_t>((first + i * stride) % count));
      if (verdict != Verdict::broken &&
          descend(start, work_limit, level + 1, failed || verdict == Verdict::failed))
        return true;
    }
    return false;
  }

  bool accepts(const Point& point) {
    for (std::size_t level = 0; level < levels_.size(); ++level)
      if (bind(level, point[levels_[level].dimension]) != Verdict::holds) return false;
    return true;
  }

  void copy_to(Point& point) const {
    for (const Group::Level& level : levels_) point[level.dimension] = point_[level.dimension];
  }

  [[nodiscard]] double work() const { return work_; }

 private:
  /// A constraint that fails, say by dividing by zero, is an error only where no other one rules that case
  /// out.
  enum class Verdict : std::uint8_t { unknown, holds, broken, failed };

  struct Check {
    const Formula* constraint;
    double terms;
    std::vector<std::pair<std::size_t, std::size_t>> digits;  ///< Dimension and count.
    std::vector<Verdict> memo;
    double fresh_share = 1;  ///< Of its verdicts in a whole walk, those that the memo will not hold yet.
  };

  /// Evaluates the tree, and charges for that.
  bool holds(const Check& check, Effort& effort) {
    work_ += kTermWork * check.terms + static_cast<double>(check.digits.size());
    if (integral_)
      for (const auto& digit : check.digits) slots_[digit.first] = integers_[digit.first];
    return check.constraint->expression().evaluate(slots_, effort).truth();
  }

  Verdict judge(const Check& check, Effort& effort) {
    const double work = work_;
    const std::int64_t items = effort.items;
    Verdict verdict = Verdict::failed;
    work_ += check.terms;
    try {
      const auto quick = integral_ ? check.constraint->quick_truth(integers_) : std::nullopt;
      verdict = (quick ? *quick : holds(check, effort)) ? Verdict::holds : Verdict::broken;
    } catch (const Error&) {
      work_ += kFailureWork;
    }
    work_ += kItemWork * static_cast<double>(effort.items - items);
    usual_work_ += (work_ - work) * check.fresh_share;
    return verdict;
  }

  Verdict bind(std::size_t level, std::uint32_t index) {
    const std::size_t dimension = levels_[level].dimension;
    point_[dimension] = index;
    if (integral_)
      integers_[dimension] = levels_[level].values[index].integer();
    else
      slots_[dimension] = levels_[level].values[index];
    charge(2);
    Effort effort;
    Verdict overall = Verdict::holds;
    for (Check& check : checks_[level]) {
      Verdict fresh = Verdict::unknown;
      Verdict* verdict = &fresh;
      if (!check.memo.empty()) {
        charge(1 + static_cast<double>(check.digits.size()) / 2);
        std::size_t cell = 0;
        for (const auto& [digit, count] : check.digits) cell = cell * count + point_[digit];
        verdict = &check.memo[cell];
      }
      if (*verdict == Verdict::unknown) *verdict = judge(check, effort);
      if (*verdict == Verdict::broken) return Verdict::broken;
      if (*verdict == Verdict::failed) overall = Verdict::failed;
    }
    return overall;
  }

  void charge(double work) {
    work_ += work;
    usual_work_ += work;
  }

  void raise_failure() {
    Effort effort;
    for (const std::vector<Check>& checks : checks_)
      for (const Check& check : checks) holds(check, effort);
  }

  const std::vector<Group::Level>& levels_;
  std::vector<std::vector<Check>> checks_;
  bool integral_ = true;
  std::vector<Value> slots_;
  std::vector<std::int64_t> integers_;  ///< In place of the slots, if all values are integers.
  Point point_;
  double work_ = 0;
  double usual_work_ = 0;  ///< What the same steps cost on average in a whole walk.
};

Group::Group(const std::vector<Dimension>& all, std::vector<std::size_t> members,
             std::vector<Expression> constraints, Allowance& allowance)
    : slot_count_(all.size()) {
  order_levels(all, std::move(members), std::move(constraints));
  double total = 1;
  for (const Level& level : levels_) total *= static_cast<double>(level.values.size());
  if (!(total < 0x1p63)) return;
  const Allowance own{std::max(allowance.work, kLeastAllowance.work),
                      std::max(allowance.combinations, kLeastAllowance.combinations)};
  Walker walker(*this, std::min(kMaxMemoBytes, own.work / 4));
  listed_ = (total < 1e5 || walker.worth_listing(own)) && walker.list(ranks_, own);
  if (!listed_) ranks_ = std::vector<std::uint64_t>();
  allowance.work -= walker.work();
  allowance.combinations -= static_cast<double>(ranks_.size());
}

Group::Group(const std::vector<Dimension>& all, const std::vector<Point>& points)
    : slot_count_(all.size()), listed_(true) {
  for (std::size_t i = 0; i < all.size(); ++i) levels_.push_back({i, all[i].values, {}});
  for (const Point& point : points) ranks_.push_back(rank(point));
  std::sort(ranks_.begin(), ranks_.end());
  ranks_.erase(std::unique(ranks_.begin(), ranks_.end()), ranks_.end());
}

/// Binds next the dimensions of the constraint that can be decided with the least branching.
void Group::order_levels(const std::vector<Dimension>& all, std::vector<std::size_t> members,
                         std::vector<Expression> constraints) {
  std::vector<std::vector<std::size_t>> unbound;
  unbound.reserve(constraints.size());
  for (const Expression& constraint : constraints) unbound.push_back(constraint.slots());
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
  // A descent can be stuck under a hopeless first choice, so start again, with more patience each time.
  Walker walker(*this, 0);
  for (double patience = 1e4; walker.work() < share * kMaxSamplingWork; patience *= 1.1) {
    if (!walker.descend(start, walker.work() + patience)) continue;
    walker.copy_to(point);
    return true;
  }
  return false;
}

bool Group::contains(const Point& point) const {
  return listed_ ? std::binary_search(ranks_.begin(), ranks_.end(), rank(point))
                 : Walker(*this, 0).accepts(point);
}

bool Group::repair(Point& point, double share) const {
  if (contains(point)) return true;
  const Point wanted = point;
  if (!listed_) {
    Walker walker(*this, 0);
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
