// Chooses the winners of many problems together.
#include <algorithm>
#include <cmath>
#include <ctime>

#include "tuner/problem/classes.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/select/portfolio.hpp"
#include "tuner/tune/tuner.hpp"

namespace autotune::tuner {
namespace {

/// Data that the spec makes up says nothing about indices that only a caller has, about data that has a tag
/// of its own, or about the error on real data.
bool spec_stands_in_for(const Program& program, std::string_view real_data) {
  const Spec& spec = program.spec();
  return can_generate(spec, real_data) && program.tag().empty() && !spec.objective.limits_error();
}

/// The most launched, each with its count as its weight. A problem that was only tuned counts as one launch.
std::vector<WeightedSizes> launched_shapes(const Program& program, cache::Store& store) {
  std::vector<WeightedSizes> shapes;
  for (const cache::RequestRecord& request : store.requests().all()) {
    const bool own =
        request.kernel == program.identity() && request.tag == program.tag() && request.layout.empty();
    auto sizes = own ? parse_sizes(program.spec(), request.problem) : std::nullopt;
    if (sizes && shapes.size() + 1 < kMaxShapes &&
        std::ranges::count(shapes, *sizes, &WeightedSizes::sizes) == 0)
      shapes.push_back({std::move(*sizes), static_cast<double>(std::max<std::int64_t>(request.count, 1))});
  }
  return shapes;
}

/// The score of each configuration that may win, over the least of those that `counts`. The least of
/// several close times is partly luck. Of two equal ones it is half a standard error too low, so that is
/// added.
std::map<std::string, double> ratios_in(const Spec& spec, const std::vector<Trial>& trials,
                                        const std::function<bool(const Trial&)>& counts) {
  std::map<std::string, double> ratios;
  std::optional<double> best;
  for (const Trial& trial : standings_of(spec.objective, trials)) {
    if (!counts(trial)) continue;
    const double score = spec.objective.score(trial).value();
    best =
        best.value_or(score + (spec.objective.measures_energy() ? 0 : trial.uncertainty_ms.value_or(0) / 2));
    ratios[config_key(spec, trial.config)] = score / *best;
  }
  return ratios;
}

}  // namespace

/// Each problem is first searched alone, with the compiles and the times of those before it. Its finals then
/// have its own leaders, and the configurations that did well on many problems. The choice is made from those
/// times.
class ShapeTuner {
 public:
  ShapeTuner(Tuner& tuner, const Program& program, std::vector<WeightedSizes> shapes,
             const TuneOptions& options)
      : tuner_(tuner),
        program_(program),
        spec_(program.spec()),
        alone_(program.with_objective(spec_.objective.alone())),
        shapes_(std::move(shapes)),
        options_(options),
        history_(program, tuner.store()) {
    // The counts of launches change all the time, and are no reason to choose again.
    digest_ =
        digest_of(!spec_.objective.over.empty() ? shapes_ : mapped(shapes_, [](const WeightedSizes& shape) {
          return WeightedSizes{shape.sizes};
        }));
    std::erase_if(shapes_, [&](const WeightedSizes& shape) {
      return work_of(bind(shape)) != Work::some || needs_its_own_data(shape);
    });
  }

  [[nodiscard]] bool has_class_of(const Sizes& sizes) const {
    return std::ranges::any_of(
        shapes_, [&](const WeightedSizes& shape) { return in_one_class(spec_, shape.sizes, sizes); });
  }

  /// `warm` has a job for each problem, so a Tuner keeps what it has chosen for the jobs after the first.
  bool is_done() {
    return tuner_.chosen_together_.contains(name()) || shapes_.empty() || (!options_.force && recall_all());
  }

  std::vector<TuneResult> run() && {
    if (const auto known = tuner_.chosen_together_.find(name()); known != tuner_.chosen_together_.end())
      return known->second;
    if (is_done()) return std::move(results_);
    cache::TuningKey key = program_.tuning_key(bind(shapes_[0]));
    key.problem = digest_;
    cache::Claim claim = tuner_.store().winners().claim(key);
    claim.take(tuner_.stop_);
    if (!is_done()) choose();
    return tuner_.chosen_together_[name()] = std::move(results_);
  }

 private:
  static constexpr std::size_t kMostInField = 12, kOwnLeaders = 3;

  void choose() {
    for (const WeightedSizes& shape : shapes_) keep_winner_on_real_data(shape);
    // The budget of `warm` is for all its work.
    TuneOptions each = options_;
    each.search_only = !spec_.objective.versus;  // A second metric is known only after the finals.
    if (Budget& budget = each.budget; each.warming) {
      if (budget.trials) budget.trials = std::max<std::size_t>(*budget.trials / shapes_.size(), 1);
      if (budget.time) *budget.time /= static_cast<double>(shapes_.size());
    }
    // The problem with the most configurations goes first, so that their compiles run side by side.
    const auto sizes = mapped(shapes_, [&](const WeightedSizes& shape) { return Space(bind(shape)).size(); });
    const auto first = static_cast<std::size_t>(std::ranges::max_element(sizes) - sizes.begin());
    results_.assign(shapes_.size(), {});
    for (std::size_t i = 0; i < shapes_.size(); ++i) {
      const std::size_t p = (first + i) % shapes_.size();
      results_[p] = tune_at(shapes_[p], each);
    }
    list_configs();
    const std::vector<double> weights = mapped(shapes_, &WeightedSizes::weight);
    time_side_by_side(shortlist_for_portfolio(estimated_ratios(), weights, spec_.objective, kMostInField));
    const Ratios ratios = measured_ratios();
    const std::vector<std::size_t> chosen = choose_portfolio(ratios, weights, spec_.objective);
    if (chosen.empty())
      throw Error(
          Error::Kind::no_configuration,
          fmt::format("no one configuration of {} is right and fits at all {} problems; give the objective a "
                      "loss in place of a fold, so that it may have several winners",
                      spec_.name, shapes_.size()));
    for (std::size_t p = 0; p < shapes_.size(); ++p) {
      const std::size_t best =
          std::ranges::min(chosen, {}, [&](std::size_t index) { return ratios[index][p]; });
      store_winner(p, configs_[best], ratios[best][p]);
    }
  }

  [[nodiscard]] std::string name() const {
    return fmt::format("{} {} {} {} {} {}", program_.identity(), program_.space(), spec_.objective.meter,
                       spec_.objective.name(), digest_, program_.tag());
  }

  [[nodiscard]] std::optional<cache::WinnerRecord> winner_on_real_data(const Program& program,
                                                                       const WeightedSizes& shape) const {
    auto winner = History(program, tuner_.store()).winner(program.tuning_key(bind(shape)));
    return winner && winner->data.starts_with(kRealData) ? winner : std::nullopt;
  }

  bool needs_its_own_data(const WeightedSizes& shape) {
    const auto is_on_such_data = [&](const cache::WinnerRecord& winner) {
      return winner.key.tag == program_.tag() && winner.data.starts_with(kRealData) &&
             !spec_stands_in_for(program_, winner.data) &&
             winner.key.problem == sizes_key(spec_, shape.sizes);
    };
    // keep_winner_on_real_data would have no place for the first.
    const bool has_two = winner_on_real_data(program_, shape) && winner_on_real_data(alone_, shape);
    if (!has_two && std::ranges::none_of(history_.winners_near(shape.sizes), is_on_such_data)) return false;
    const std::string warning = fmt::format(
        "{} at {} is left out of the choice for many problems, since it was tuned on real data that the "
        "spec's own cannot replace",
        spec_.name, sizes_text(spec_, shape.sizes));
    if (tuner_.warned_of_shapes_.insert(warning).second) tuner_.warn_(warning);
    return true;
  }

  /// The choice takes the place of such a winner, which cannot be found again without its data. It was tuned
  /// by itself, so it becomes the problem's own.
  void keep_winner_on_real_data(const WeightedSizes& shape) {
    std::optional<cache::WinnerRecord> winner = winner_on_real_data(program_, shape);
    if (!winner) return;
    winner->objective = alone_.spec().objective.name();
    tuner_.store().winners().put(*winner);
  }

  [[nodiscard]] Binding bind(const WeightedSizes& shape) const {
    return {spec_, tuner_.device(), shape.sizes};
  }

  bool recall_all() {
    results_.clear();
    for (const WeightedSizes& shape : shapes_) {
      TuneResult& result = results_.emplace_back(TuneResult{.device = tuner_.device(), .sizes = shape.sizes});
      const auto winner = history_.winner(program_.tuning_key(bind(shape)));
      if (!winner || winner->shapes != digest_ ||
          !tuner_.recall(program_, bind(shape), data_name(spec_, {}), options_, result) ||
          !has_listed_checks(spec_, history_.guard(result.best.value().config, tuner_.device())))
        return false;
    }
    return true;
  }

  TuneResult tune_at(const WeightedSizes& shape, TuneOptions options) {
    options.progress = [this, subject = sizes_text(spec_, shape.sizes)](Progress progress) {
      progress.subject = subject;
      options_.progress(progress);
    };
    options.keep_wider = true;
    TuneResult result = tuner_.tune_alone(alone_, shape.sizes, options, {});
    if (!result.failure.empty() || !result.checked)
      throw Error(Error::Kind::no_configuration,
                  fmt::format("at {}: {}", sizes_text(spec_, shape.sizes),
                              result.checked ? result.failure : result.notes.back()));
    return result;
  }

  void list_configs() {
    std::set<std::string> seen;
    const auto add = [&](const Config& config) {
      if (seen.insert(config_key(spec_, config)).second) configs_.push_back(config);
    };
    for (const TuneResult& result : results_) add(result.best.value().config);
    for (const TuneResult& result : results_)
      for (const Trial& trial : result.trials)
        if (trial.ok()) add(trial.config);
  }

  /// A configuration that was not tried at a problem is taken to do as at the nearest one where it was.
  [[nodiscard]] Ratios estimated_ratios() const {
    std::vector<std::map<std::string, double>> known;
    for (const TuneResult& result : results_) {
      auto& ratios = known.emplace_back(ratios_in(spec_, result.trials, [](const Trial&) { return true; }));
      // Under the energy meter, a right trial without a score was too slow to be measured.
      for (const Trial& trial : result.trials)
        ratios.emplace(config_key(spec_, trial.config),
                       trial.ok() && !spec_.objective.score(trial) ? 2 : HUGE_VAL);
    }
    const std::vector<std::string> keys =
        mapped(configs_, [&](const Config& config) { return config_key(spec_, config); });
    Ratios estimates(configs_.size(), std::vector<double>(shapes_.size(), HUGE_VAL));
    for (std::size_t p = 0; p < shapes_.size(); ++p) {
      std::multimap<double, std::size_t> by_distance;
      for (std::size_t other = 0; other < shapes_.size(); ++other)
        by_distance.emplace(doublings_between(shapes_[p].sizes, shapes_[other].sizes), other);
      const Binding binding = bind(shapes_[p]);
      for (std::size_t c = 0; c < configs_.size(); ++c) {
        const auto nearest = std::ranges::find_if(by_distance, [&](const auto& entry) {
          const auto found = known[entry.second].find(keys[c]);
          return found != known[entry.second].end() && (entry.second == p || std::isfinite(found->second));
        });
        if (nearest != by_distance.end() && binding.allows(configs_[c]))
          estimates[c][p] = known[nearest->second].at(keys[c]);
      }
    }
    return estimates;
  }

  void time_side_by_side(const std::vector<std::size_t>& shortlist) {
    for (std::size_t p = 0; p < shapes_.size(); ++p) {
      std::vector<Config>& field =
          fields_.emplace_back(mapped(shortlist, [&](std::size_t index) { return configs_[index]; }));
      std::vector<Trial> leaders = standings_of(spec_.objective, results_[p].trials);
      leaders.resize(std::min(leaders.size(), kOwnLeaders));
      append(field, mapped(leaders, &Trial::config));
      field.push_back(results_[p].best.value().config);
      const TuneOptions options{.beside_application = options_.beside_application,
                                .field = field,
                                .searched = results_[p].open_search,
                                .compile = options_.compile,
                                .launch_timeout = options_.launch_timeout};
      const TuneResult first = std::exchange(results_[p], tune_at(shapes_[p], options));
      results_[p].seconds += first.seconds;
      results_[p].compiled += first.compiled;
      results_[p].resumed = first.cached ? first.trials.size() : first.resumed;
      results_[p].priors = first.priors;
      if (first.record) results_[p].record = first.record;
    }
  }

  [[nodiscard]] Ratios measured_ratios() const {
    Ratios measured(configs_.size(), std::vector<double>(shapes_.size(), HUGE_VAL));
    for (std::size_t p = 0; p < shapes_.size(); ++p) {
      const auto ratios = ratios_in(spec_, results_[p].trials,
                                    [&](const Trial& trial) { return contains(fields_[p], trial.config); });
      for (std::size_t c = 0; c < configs_.size(); ++c)
        if (const auto found = ratios.find(config_key(spec_, configs_[c])); found != ratios.end())
          measured[c][p] = found->second;
    }
    return measured;
  }

  /// It runs only where its checks cover, as any winner does, so it is probed around each problem.
  void store_winner(std::size_t p, const Config& config, double ratio) {
    TuneResult& result = results_[p];
    const Binding binding = bind(shapes_[p]);
    cache::Store& store = tuner_.store();
    cache::WinnerRecord winner =
        result.record ? *result.record : History(alone_, store).winner(program_.tuning_key(binding)).value();
    const bool probed = winner.config == config_key(spec_, config);
    winner.config = config_key(spec_, config);
    winner.take_measurements_of(*std::ranges::find(result.trials, config, &Trial::config));
    winner.default_ms = result.baseline.value().time_ms;
    winner.objective = spec_.objective.name();
    winner.shapes = digest_;
    winner.loss = std::max(ratio - 1, 0.0);
    winner.data = data_name(spec_, {});
    winner.created = std::time(nullptr);
    winner.under_load |= result.under_load;
    winner.provisional |= result.under_load && !options_.beside_application;
    store.winners().put(winner);
    store.log()("chose {} ({}) at {}, since it is among the best for {} problems together", spec_.name,
                config_text(spec_, config), winner.key.problem, shapes_.size());
    for (const jit::Recipe& recipe : program_.possible_recipes(binding, config))
      store.binaries().favour(recipe.digest());
    if (!spec_.constraints_complete && !probed)
      append(result.notes,
             tuner_.verify(program_, {.sizes = binding.sizes(), .sanitize = false}, options_).notes);
    // A check may have put another in its place.
    result.record = History(program_, store).winner(winner.key);
    const Config stored = parse_config(spec_, result.record.value().config).value();
    const auto trial = std::ranges::find(result.trials, stored, &Trial::config);
    result.best = trial != result.trials.end() ? *trial : Trial{{.time_ms = result.record->time_ms}, stored};
    result.guards = {
        report_guard(binding, stored, history_.guard(stored, tuner_.device()), described_case(binding))};
    if (stored == config) result.loss = winner.loss;
  }

  Tuner& tuner_;
  const Program& program_;
  const Spec& spec_;
  Program alone_;
  std::vector<WeightedSizes> shapes_;
  const TuneOptions& options_;
  History history_;
  std::string digest_;
  std::vector<TuneResult> results_;          ///< By problem.
  std::vector<std::vector<Config>> fields_;  ///< By problem.
  std::vector<Config> configs_;              ///< All that were right somewhere.
};

std::vector<TuneResult> Tuner::tune_together(const Program& program, const TuneOptions& options) {
  const Spec& spec = program.spec();
  std::vector<WeightedSizes> shapes =
      spec.objective.over.empty() ? launched_shapes(program, store_) : spec.objective.over;
  if (shapes.empty())
    fail_input(
        "{}: the objective {} needs problems, and the cache has no launch of this kernel; list them in over, "
        "or give --problem for each",
        spec.origin, spec.objective.text());
  return ShapeTuner(*this, program, std::move(shapes), options).run();
}

/// A launch that is not among the listed problems is tuned alone, so that it never waits for all the others.
std::shared_ptr<ShapeTuner> Tuner::shape_tuner(const Program& program, const Sizes& sizes,
                                               const TuneOptions& options,
                                               const std::optional<Workload>& workload) {
  const Spec& spec = program.spec();
  std::vector<WeightedSizes> shapes = spec.objective.over;
  if (!spec.objective.has_shapes() ||
      (workload && (!options.for_launch || shapes.empty() || spec.needs_real_arguments() ||
                    !spec_stands_in_for(program, data_name(spec, workload)))))
    return nullptr;
  if (shapes.empty()) {
    shapes = launched_shapes(program, store_);
    if (std::ranges::none_of(
            shapes, [&](const WeightedSizes& shape) { return in_one_class(spec, shape.sizes, sizes); }))
      shapes.push_back({sizes});
  }
  auto tuner = std::make_shared<ShapeTuner>(*this, program, std::move(shapes), options);
  return tuner->has_class_of(sizes) ? tuner : nullptr;
}

TuneResult Tuner::tune(const Program& program, const Sizes& sizes, const TuneOptions& options,
                       std::optional<Workload> workload) {
  const std::shared_ptr<ShapeTuner> together = shape_tuner(program, sizes, options, workload);
  if (!together) return tune_alone(program, sizes, options, std::move(workload));
  const auto choose = [&] {
    return std::ranges::min(std::move(*together).run(), {}, [&](const TuneResult& result) {
      return std::pair(!in_one_class(program.spec(), result.sizes, sizes), result.sizes != sizes);
    });
  };
  if (!workload) return choose();
  if (options.doubt_lengths) check_lengths(program, sizes, *workload, options);
  TuneResult result;
  try {
    result = choose();
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::cancelled || error.kind() == Error::Kind::input) throw;
    // Otherwise each start of the application would try all the problems again.
    warn_(fmt::format(
        "{} at {} is tuned by itself, since its objective's problems cannot be tuned together: {}",
        program.spec().name, sizes_text(program.spec(), sizes), error.what()));
    return tune_alone(program, sizes, options, std::move(workload));
  }
  // The choice was made on the spec's data, which may hide a mistake that the launch's own shows.
  verify(program, {.sizes = sizes, .workload = std::move(workload), .sanitize = false}, options);
  return result;
}

Tuner::Need Tuner::need(const Program& program, const Sizes& sizes, const TuneOptions& options,
                        const std::optional<Workload>& workload) {
  const std::shared_ptr<ShapeTuner> together = shape_tuner(program, sizes, options, workload);
  return !together             ? need_alone(program, sizes, options, workload)
         : together->is_done() ? Need::nothing
                               : Need::search;
}

}  // namespace autotune::tuner
