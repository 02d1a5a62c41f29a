#include "tuner/search/space.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/problem/spec_rules.hpp"

namespace autotune::tuner {
namespace {

std::optional<std::uint32_t> index_of(const Dimension& dimension, const Value& value) {
  const auto found =
      std::ranges::find_if(dimension.values, [&](const Value& known) { return same_value(known, value); });
  if (found == dimension.values.end()) return std::nullopt;
  return static_cast<std::uint32_t>(found - dimension.values.begin());
}

std::uint32_t default_index(const Parameter& parameter, const Dimension& dimension) {
  // Published T1 files often have a stray default where there is no choice.
  if (!parameter.preferred || dimension.values.size() == 1) return 0;
  Value preferred = *parameter.preferred;
  if (preferred.is_list() && preferred.list().size() == 1) preferred = Value(preferred.list()[0]);
  auto index = index_of(dimension, preferred);
  if (!index) index = index_of(dimension, value_of_word(preferred.macro()));  // A number in quotes.
  if (!index) index = index_of(dimension, preferred.macro());
  if (!index)
    parameter.values.refuse(
        fmt::format("the Default of {}, {}, is not among these values; choose one, or leave it out",
                    parameter.name, shortened(preferred.repr(), 64)));
  return *index;
}

}  // namespace

std::vector<Dimension> dimensions_of(const Binding& binding) {
  std::vector<Dimension> dimensions;
  std::size_t listed = 0;
  Effort effort;
  for (const Parameter& parameter : binding.spec().parameters) {
    Value values = parameter.values.evaluate(binding.slots(), effort);
    if (!values.is_list()) values = Value::List{values};
    if (values.list().empty())
      parameter.values.refuse(fmt::format("{} has no values, so the space is empty", parameter.name));
    if ((listed += values.list().size()) > kMaxValues)
      parameter.values.refuse(
          fmt::format("the parameters have more than {} values between them", kMaxValues));
    Dimension dimension{parameter.name, {}};
    std::unordered_set<std::string> seen;
    for (const Value& value : values.list()) {
      if (value.kind() == Value::Kind::real && !std::isfinite(value.real()))
        parameter.values.refuse(fmt::format("a parameter cannot be {}", value.repr()));
      if (!value.is_number()) check_macro_value(value, binding.spec().origin + ": " + parameter.name);
      if (seen.insert(value.macro()).second) dimension.values.push_back(value);
    }
    dimensions.push_back(std::move(dimension));
  }
  return dimensions;
}

Config stated_default(const Binding& binding) {
  const std::vector<Dimension> dimensions = dimensions_of(binding);
  Config config;
  for (std::size_t i = 0; i < dimensions.size(); ++i)
    config.push_back(dimensions[i].values[default_index(binding.spec().parameters[i], dimensions[i])]);
  return config;
}

Config default_config(const Binding& binding) {
  if (Config stated = stated_default(binding); binding.broken_constraint(stated) == nullptr) return stated;
  const Space space(binding);
  return space.config(space.default_point());
}

Work work_of(const Binding& binding) {
  if (!contains(binding.sizes(), 0)) return Work::some;
  Config first;
  Effort effort;
  for (const Parameter& parameter : binding.spec().parameters) {
    const Value values = parameter.values.evaluate(binding.slots(), effort);
    if (values.is_list() && values.list().empty()) return Work::none;
    first.push_back(values.is_list() ? values.list()[0] : values);
  }
  return binding.work(first);
}

Config choose_config(const Binding& binding, Config config, const Settings& settings) {
  const std::string& origin = binding.spec().origin;
  const std::vector<Dimension> dimensions = dimensions_of(binding);
  std::vector<std::string> names = mapped(dimensions, &Dimension::name);
  for (const auto& [name, value] : settings) {
    const std::size_t d = position_in(names, name).value_or(names.size());
    if (d == names.size())
      fail_input("{}: there is no parameter '{}'{}", origin, name, suggestion(name, names));
    auto index = index_of(dimensions[d], value);
    if (!index) index = index_of(dimensions[d], value.macro());
    if (!index)
      fail_input("{}: {} cannot be {}; its values are {}", origin, name, value.repr(),
                 shortened(Value(dimensions[d].values).repr(), 200));
    config[d] = dimensions[d].values[*index];
  }
  if (const Expression* constraint = binding.broken_constraint(config))
    constraint->refuse(fmt::format("{} breaks this constraint", config_text(binding.spec(), config)));
  return config;
}

Space::Space(const Binding& binding) : dimensions_(dimensions_of(binding)) {
  const Spec& spec = binding.spec();
  const std::vector<Value> slots = binding.slots();
  std::vector<std::optional<Value>> known(slots.begin(), slots.end());
  for (std::size_t i = 0; i < dimensions_.size(); ++i) {
    const std::vector<Value>& values = dimensions_[i].values;
    known[i] = values.size() == 1 ? std::optional(values[0]) : std::nullopt;
    preferred_.push_back(default_index(spec.parameters[i], dimensions_[i]));
  }
  std::vector<Expression> constraints;
  std::vector<std::string> texts;
  Effort folding, effort;
  for (const Expression& constraint : spec.constraints) {
    texts.push_back(constraint.text());
    Expression bound = constraint.bound(known, 0, folding);
    if (!bound.slots().empty())
      constraints.push_back(std::move(bound));
    else if (!impossible_)
      impossible_ = !bound.evaluate({}, effort).truth();
  }
  if (!impossible_) make_groups(constraints);
  count();
  when_empty_ = fmt::format(
      "{}: constraints: {} configuration{} meets all of \"{}\"", spec.origin,
      size_ ? "the space is empty: no" : "the space is too costly to list, and seems empty: no sampled",
      binding.sizes().empty() ? "" : " at " + sizes_text(spec, binding.sizes()),
      shortened(fmt::format("{}", fmt::join(texts, "\", \"")), 600));
}

Space::Space(std::vector<Dimension> dimensions, const std::vector<Point>& points)
    : dimensions_(std::move(dimensions)), groups_{Group(dimensions_, points)}, preferred_(points.front()) {
  count();
}

void Space::make_groups(const std::vector<Expression>& constraints) {
  std::vector<std::size_t> label(dimensions_.size());
  std::iota(label.begin(), label.end(), 0);
  std::vector<std::size_t> anchors;
  for (const Expression& constraint : constraints) {
    const std::vector<std::size_t> used = constraint.slots();
    anchors.push_back(used[0]);
    for (const std::size_t dimension : used) {
      const std::size_t from = label[dimension], to = label[used[0]];
      if (from != to) std::ranges::replace(label, from, to);
    }
  }
  Group::ListingBudget budget;
  for (std::size_t group = 0; group < label.size(); ++group) {
    std::vector<std::size_t> members;
    std::vector<Expression> own;
    for (std::size_t i = 0; i < label.size(); ++i)
      if (label[i] == group) members.push_back(i);
    for (std::size_t i = 0; i < constraints.size(); ++i)
      if (label[anchors[i]] == group) own.push_back(constraints[i]);
    if (!members.empty()) groups_.emplace_back(dimensions_, std::move(members), std::move(own), budget);
  }
}

void Space::count() {
  std::uint64_t product = 1;
  bool counted = true;
  for (const Group& group : groups_) {
    impossible_ |= group.size() == 0;
    counted = counted && group.size() && !__builtin_mul_overflow(product, *group.size(), &product);
  }
  if (impossible_ || counted) size_ = impossible_ ? 0 : product;
}

long double Space::total() const {
  long double total = 1;
  for (const Dimension& dimension : dimensions_) total *= static_cast<long double>(dimension.values.size());
  return total;
}

Point Space::at(std::uint64_t index) const {
  Point point(dimensions_.size());
  for (auto group = groups_.rbegin(); group != groups_.rend(); ++group) {
    group->set(index % *group->size(), point);
    index /= *group->size();
  }
  return point;
}

std::optional<Point> Space::sample(Random& random) const {
  Point point(dimensions_.size());
  for (const Group& group : groups_)
    if (!group.sample(random, point)) return std::nullopt;
  return impossible_ ? std::nullopt : std::optional(point);
}

bool Space::contains(const Point& point) const {
  return !impossible_ &&
         std::ranges::all_of(groups_, [&](const Group& group) { return group.contains(point); });
}

Config Space::config(const Point& point) const {
  Config config;
  for (std::size_t i = 0; i < point.size(); ++i) config.push_back(dimensions_[i].values[point[i]]);
  return config;
}

std::optional<Point> Space::find(const Config& config) const {
  Point point;
  for (std::size_t i = 0; i < config.size(); ++i) {
    const auto index = index_of(dimensions_[i], config[i]);
    if (!index) return std::nullopt;
    point.push_back(*index);
  }
  return contains(point) ? std::optional(point) : std::nullopt;
}

Point Space::default_point() const {
  Point point = preferred_;
  const auto sampled = std::ranges::count_if(groups_, [](const Group& group) { return !group.size(); });
  const double share = 1 / std::max(1.0, static_cast<double>(sampled));
  if (impossible_ ||
      !std::ranges::all_of(groups_, [&](const Group& group) { return group.move_to_nearest(point, share); }))
    fail_input("{}", when_empty_);
  return point;
}

std::vector<Config> Space::rivals_of_default() const {
  constexpr std::size_t kMostVisited = 1024;
  const auto steps_to = [&](const Point& point) {
    std::int64_t steps = 0;
    for (std::size_t d = 0; d < point.size(); ++d) steps += std::abs(std::int64_t{point[d]} - preferred_[d]);
    return steps;
  };
  const std::int64_t radius = steps_to(default_point());
  std::vector<Point> reached{preferred_};
  std::set<Point> seen{preferred_};
  std::vector<Config> rivals;
  for (std::size_t i = 0; i < std::min(reached.size(), kMostVisited); ++i) {
    if (!contains(reached[i])) rivals.push_back(config(reached[i]));
    for (std::size_t d = 0; d < dimensions_.size(); ++d)
      for (const std::uint32_t index : {reached[i][d] - 1, reached[i][d] + 1}) {
        Point next = reached[i];
        next[d] = index;
        if (index < dimensions_[d].values.size() && steps_to(next) <= radius && seen.insert(next).second)
          reached.push_back(std::move(next));
      }
  }
  return rivals;
}

}  // namespace autotune::tuner
