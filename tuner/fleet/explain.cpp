#include "tuner/fleet/explain.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/measure/builder.hpp"
#include "tuner/problem/json_values.hpp"

namespace autotune::tuner {
namespace {

constexpr std::size_t kNearMisses = 5;

/// What was edited since `earlier`, a kernel of the same name.
std::vector<cache::Difference> edits(const Program& program, const Bundle& earlier) {
  std::vector<cache::Difference> found;
  const auto compare = [&](const std::string& field, const std::string& then, const std::string& now) {
    const std::vector<std::string> old_lines = split(then, "\n"), new_lines = split(now, "\n");
    const auto [a, b] = std::mismatch(old_lines.begin(), old_lines.end(), new_lines.begin(), new_lines.end());
    if (then != now)
      found.push_back({field, a != old_lines.end() ? shortened(*a, 100) : "",
                       b != new_lines.end() ? shortened(*b, 100) : ""});
  };
  const Bundle& bundle = program.bundle();
  compare("spec", earlier.spec, bundle.spec);
  // A checkout may have moved, so files are matched by their place beside the spec.
  const auto by_place = [](const Bundle& of) {
    std::map<std::string, std::string> files;
    for (const auto& [path, text] : of.files)
      files[fs::path(path).lexically_proximate(fs::path(of.path).parent_path()).string()] = text;
    return files;
  };
  auto old_files = by_place(earlier);
  for (const auto& [name, text] : by_place(bundle)) compare("file " + name, old_files[name], text);

  const Settings old_constants = load_bundle(earlier).spec.constants;
  for (const auto& constant : program.spec().constants)
    for (const auto& old : old_constants)
      if (old.first == constant.first)
        compare("constant " + old.first, old.second.macro(), constant.second.macro());
  return found;
}

/// The winners of other versions of the kernel, those with the fewest differences first.
std::vector<NearMiss> other_versions(cache::Store& store, const Program& program,
                                     const cache::TuningKey& key) {
  std::vector<NearMiss> misses;
  for (const std::string& digest : store.kernels().named(program.spec().name)) {
    if (digest == key.kernel || digest == program.former_identity()) continue;
    std::vector<cache::Difference> edited;
    try {
      edited = edits(program, parse_bundle(store.kernels().get(digest).value().bundle));
    } catch (const std::exception&) {
      edited.clear();  // Without its sources, only the digests can be compared.
    }
    for (cache::WinnerRecord& winner : store.winners().of_kernel(digest)) {
      if (!edited.empty()) winner.key.kernel = key.kernel;
      NearMiss& miss = misses.emplace_back(NearMiss{"winner", winner.config, edited});
      for (auto& difference : cache::differences(key, winner.key))
        miss.differences.push_back(std::move(difference));
    }
  }
  std::ranges::stable_sort(misses, {}, [](const NearMiss& miss) { return miss.differences.size(); });
  return misses;
}

class Explainer {
 public:
  Explainer(const Program& program, const jit::Device& device, const Case& at, const Environment& environment,
            const Warn& warn, std::stop_token stop)
      : program_(program),
        at_(at),
        binding_(bind_case(program.spec(), device, at)),
        environment_(environment),
        stop_(std::move(stop)),
        store_(environment, warn) {
    store_.keep_format();
  }

  Explanation run() && {
    result_.work = work_of(binding_);
    if (result_.work == Work::none) return result_;
    Knowledge knowledge(History(program_, store_));
    Selector selector(knowledge, binding_);
    if (!selector.tuned()) find_near_winners(selector);
    result_.miss = result_.untuned = !selector.tuned() && result_.work == Work::some;
    while (!result_.choice && !hopeless(unfit_)) {
      std::optional<Proposal> proposal = selector.next(knowledge, binding_);
      if (!proposal) break;
      if (proposal->only_at.value_or(at_.sizes) != at_.sizes || !can_run(*proposal)) continue;
      if (proposal->role != Proposal::Role::reference) result_.guard = report_of(*proposal);
      store_.log()("chose {} ({}), since it is {}", program_.spec().name,
                   config_text(program_.spec(), proposal->config), text_of(proposal->origin).meaning);
      result_.choice = std::move(proposal);
    }
    if (result_.choice && !result_.has_binary) find_near_binaries(*result_.choice);
    return std::move(result_);
  }

 private:
  [[nodiscard]] GuardReport report_of(const Proposal& proposal) const {
    return report_guard(binding_, proposal.config, *proposal.guard, at_);
  }

  /// Whether a launch could run `proposal`. If not, this notes why, unless it is a stand-in that is not
  /// needed.
  bool can_run(const Proposal& proposal) {
    const bool is_reference = proposal.role == Proposal::Role::reference;
    Trial trial{{}, proposal.config};
    if (const Expression* broken = is_reference ? nullptr : binding_.broken_constraint(trial.config))
      trial.fail(Status::over_limit, "it breaks the constraint " + broken->text());
    else if (!is_reference && !binding_.allows(trial.config))
      trial.fail(Status::over_limit, "a value of it is not among its parameter's here");
    const Evidence evidence = trial.ok() ? proposal.admission(at_.view()) : Evidence::covered;
    if (proposal.winner && trial.ok() && !std::exchange(met_winner_, true))
      result_.miss |= evidence == Evidence::none && result_.work == Work::some;
    if (evidence != Evidence::covered) {
      if (proposal.role >= Proposal::Role::reference) return false;
      const GuardReport guard = report_of(proposal);
      const bool vetoed = evidence == Evidence::vetoed;
      pass_over({trial.config, vetoed ? "vetoed" : "unchecked",
                 vetoed ? "it " + proposal.objection(binding_, at_) : "its checks cover " + guard.covers,
                 guard});
      return false;
    }
    fit(proposal, trial);
    if (trial.ok()) return true;
    pass_over({trial.config, std::string(name_of(trial.status)), trial.reason});
    unfit_.push_back(std::move(trial));
    return false;
  }

  void pass_over(PassedOver entry) {
    if (std::ranges::count(result_.passed_over, entry.config, &PassedOver::config) == 0)
      result_.passed_over.push_back(std::move(entry));
  }

  void fit(const Proposal& proposal, Trial& trial) {
    const Steps steps = proposal.steps(binding_);
    trial.apply_limits(binding_, steps);
    result_.has_binary = true;
    for (const Step* step : steps) {
      if (!trial.ok()) return;
      const jit::Recipe recipe = program_.recipe(*step, binding_, proposal.config);
      const auto stored =
          jit::CompileService(store_, binding_.device()).find_runnable(recipe, proposal.compiler);
      result_.has_binary &= stored.has_value();
      if (!stored && !builder_)
        builder_.emplace(nowhere_, environment_, binding_.device(), CompileOptions{.jobs = 1}, stop_);
      const jit::Binary binary = stored ? stored->binary : *builder_->build_now(recipe);
      trial.note(binary);
      trial.apply_limits(binding_, *step, binary.resources);
    }
  }

  void find_near_winners(const Selector& selector) {
    const cache::TuningKey key = program_.tuning_key(binding_);
    std::vector<NearMiss>& misses = result_.near_misses;
    for (const Selector::Source& source : selector.sources()) {
      std::vector<cache::Difference> differences = cache::differences(key, source.winner.key);
      if (source.winner.space != program_.space())
        differences.push_back({"parameters' values or constraints", source.winner.space, program_.space()});
      if (const std::string wanted = program_.spec().objective.name(); source.winner.objective != wanted)
        differences.push_back({"objective", source.winner.objective, wanted});
      const Objective& aim = program_.spec().objective;
      if (aim.has_other_shapes(source.winner))
        differences.push_back({"objective's problems", source.winner.shapes, digest_of(aim.over)});
      if (source.origin != Origin::provisional || source.winner.space != program_.space() ||
          aim.has_other_shapes(source.winner))
        misses.push_back({"winner", source.winner.config, std::move(differences)});
    }
    for (NearMiss& miss : other_versions(store_, program_, key)) misses.push_back(std::move(miss));
    misses.resize(std::min(misses.size(), kNearMisses));
  }

  void find_near_binaries(const Proposal& choice) {
    for (const Step* step : choice.steps(binding_)) {
      const cache::BinaryKey wanted = builder_->key(program_.recipe(*step, binding_, choice.config));
      for (const cache::BinaryKey& key : store_.binaries().keys(wanted.recipe))
        if (auto differences = cache::differences(wanted, key); !differences.empty())
          result_.near_misses.push_back(
              {"binary", config_key(program_.spec(), choice.config), std::move(differences)});
    }
  }

  const Program& program_;
  const Case& at_;
  Binding binding_;
  const Environment& environment_;
  std::stop_token stop_;
  cache::Store store_;
  /// Takes the binaries that are compiled here, since explaining must not change the cache.
  cache::Store nowhere_{{.log = environment_.log}, [](const std::string&) {}};
  std::optional<Builder> builder_;
  std::vector<Trial> unfit_;
  bool met_winner_ = false;
  Explanation result_;
};

}  // namespace

Explanation explain(const Program& program, const jit::Device& device, const Case& at,
                    const Environment& environment, const Warn& warn, const std::stop_token& stop) {
  return Explainer(program, device, at, environment, warn, stop).run();
}

}  // namespace autotune::tuner
