#include "tuner/problem/objective_reader.hpp"

#include <cmath>

namespace autotune::tuner {
namespace {

double read_number(const Entry& entry) {
  const Value value = entry.value();
  if (!value.is_number() || !std::isfinite(value.real()) || value.real() < 0)
    entry.refuse(
        fmt::format("expected a number that is not negative, found {}", shortened(value.repr(), 40)));
  return value.real();
}

/// The error means the same under each meter, so a limit on it stays. What was said about energy does not.
void set_meter(const Entry& entry, Objective& objective) {
  objective.meter = kMeters.at(entry.choice(kMeters, std::size_t{0}));
  objective.minimize = objective.measures_energy() ? Metric::energy : Metric::time;
  if (objective.versus == Metric::error) return;
  objective.within = objective.at_most = std::nullopt;
  objective.versus = objective.measures_energy() ? std::optional(Metric::time) : std::nullopt;
}

void read_metrics(const Entry& table, Objective& objective) {
  const Metric before = objective.minimize;
  objective.minimize = table["minimize"].choice(kMetricNames, before);
  if (objective.minimize == Metric::error)
    table["minimize"].refuse(
        R"(expected "time" or "energy"; for the least error, give versus = "error" and within = 0)");
  if (objective.versus == objective.minimize) objective.versus = before;
  if (const Metric versus = table["versus"].choice(kMetricNames, Metric::time);
      table["versus"] && versus != objective.versus) {
    objective.versus = versus;
    objective.within = objective.at_most = std::nullopt;
  }
  if (objective.versus == objective.minimize)
    table["versus"].refuse("this is what is minimized; name another metric");
  if (!objective.measures_energy() &&
      (objective.minimize == Metric::energy || objective.versus == Metric::energy))
    table.refuse(R"(only meter = "energy" measures energy)");
  if (table["within"]) objective.within = read_share(table["within"]);
  if (table["at_most"]) objective.at_most = read_number(table["at_most"]);
  if ((objective.within || objective.at_most) && !objective.versus)
    table.refuse(R"(within and at_most limit a second metric; name it, as in versus = "error")");
}

void read_shapes(const Entry& table, const Spec& spec, const Names& names, Objective& objective) {
  if (table["fold"] && table["loss"])
    table.refuse("give fold for one winner, or loss for a few, and not both");
  if (table["fold"])
    std::tie(objective.fold, objective.loss) =
        std::pair(table["fold"].choice(kFoldNames, Fold::geomean), std::nullopt);
  if (table["loss"])
    std::tie(objective.fold, objective.loss) = std::pair(std::nullopt, read_share(table["loss"]));
  if (const Entry over = table["over"]) {
    objective.over.clear();
    for (const Entry& problem : over.items(kMaxShapes)) {
      Sizes sizes = read_sizes(problem, spec, names);
      if (std::ranges::count(objective.over, sizes, &WeightedSizes::sizes) > 0)
        problem.refuse("this problem is listed twice");
      objective.over.push_back({std::move(sizes)});
    }
    if (objective.over.empty()) over.refuse("list some problems, such as [{ n = 1024 }, { n = 65536 }]");
    if (!objective.has_shapes()) objective.fold = Fold::geomean;
  }
  const std::vector<Entry> weights = table["weights"].items(kMaxShapes);
  if (table["weights"] && weights.size() != objective.over.size())
    table["weights"].refuse(fmt::format("there are {} of them, and {} in over", weights.size(),
                                        counted(std::ssize(objective.over), "problem")));
  for (std::size_t i = 0; i < weights.size(); ++i)
    if ((objective.over[i].weight = read_number(weights[i])) == 0)
      weights[i].refuse("a weight must be above 0");
}

}  // namespace

double read_share(const Entry& entry) {
  const std::string text = entry.is_string() ? std::string(trimmed(entry.string())) : "";
  if (const auto percent =
          text.ends_with('%') ? to_number<double>(trimmed(text.substr(0, text.size() - 1))) : std::nullopt;
      percent && *percent >= 0 && *percent < 1e6)
    return *percent / 100;
  if (entry.is_string() || read_number(entry) >= 1)
    entry.refuse(R"(expected a share below 1, such as 0.03, or "3%")");
  return read_number(entry);
}

std::int64_t read_size(const Entry& entry, const Names& names) {
  const Expression expression = entry.expression(names);
  if (!expression.slots().empty()) entry.refuse("a problem size may use only numbers and constants");
  const std::int64_t size = expression.to_integer(entry.evaluate(expression));
  if (size < 0) entry.refuse("a problem size cannot be negative");
  return size;
}

Sizes read_sizes(const Entry& problem, const Spec& spec, const Names& names) {
  problem.allow_only(spec.size_names);
  Sizes sizes = spec.default_sizes;
  for (std::size_t i = 0; i < sizes.size(); ++i)
    if (const Entry size = problem[spec.size_names[i]]) sizes[i] = read_size(size, names);
  return sizes;
}

Objective read_objective(const Entry& entry, const Spec& spec, const Names& names) {
  if (entry.is_string()) return parse_objective(entry.string(), spec, entry.origin());
  Objective objective = spec.objective;
  entry.allow_only({"meter", "minimize", "versus", "within", "at_most", "over", "weights", "fold", "loss"});
  if (entry["meter"]) set_meter(entry["meter"], objective);
  read_metrics(entry, objective);
  read_shapes(entry, spec, names, objective);
  return objective;
}

Objective parse_objective(std::string_view text, const Spec& spec, const std::string& origin) {
  if (text.size() > kMaxSpecBytes) fail_input("{} is over the limit of {} MiB", origin, kMaxSpecBytes >> 20);
  text = trimmed(text);
  const bool has_key = text.empty() || text.substr(0, text.find(',')).find('=') != std::string_view::npos;
  try {
    const Document document{origin, text.starts_with('{')
                                        ? parse_json(text, origin)
                                        : settings_json(parse_settings(
                                              fmt::format("{}{}", has_key ? "" : "meter=", text), origin))};
    return read_objective(Entry(document), spec, {});
  } catch (const Error& error) {
    fail_input(
        "{}\n{}", error.what(),
        R"(An objective is written as in graph, warm,fold=worst or {"over": [{"n": 64}, {"n": 4096}]})");
  }
}

std::optional<Objective> objective_in(std::string_view text) {
  try {
    return parse_objective(text, {}, "an objective");
  } catch (const Error&) {
    return std::nullopt;
  }
}

Settings parse_settings(std::string_view text, std::string_view origin) {
  Settings settings;
  int depth = 0;
  for (std::size_t start = 0, i = 0; i <= text.size(); ++i) {
    if (i < text.size())
      depth += text[i] == '(' || text[i] == '[' ? 1 : text[i] == ')' || text[i] == ']' ? -1 : 0;
    if (i < text.size() && (text[i] != ',' || depth > 0)) continue;
    const std::string_view piece = trimmed(text.substr(start, i - start));
    start = i + 1;
    if (piece.empty()) continue;
    const std::size_t equals = piece.find('=');
    if (equals == std::string_view::npos)
      fail_input("{} {}: expected NAME=VALUE, found '{}'", origin, text, piece);
    const std::string name(trimmed(piece.substr(0, equals)));
    if (contains(mapped(settings, &Settings::value_type::first), name))
      fail_input("{} {}: it gives '{}' twice", origin, text, name);
    settings.emplace_back(name, value_of_word(trimmed(piece.substr(equals + 1))));
  }
  return settings;
}

}  // namespace autotune::tuner
