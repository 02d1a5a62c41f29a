#include "tuner/fleet/explain.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "jit/stored.hpp"
#include "tuner/measure/builder.hpp"
#include "tuner/spec/json_values.hpp"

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
  for (const std::string& digest : store.kernels_named(program.spec().name)) {
    if (digest == key.kernel) continue;
    std::vector<cache::Difference> edited;
    try {
      edited = edits(program, parse_bundle(store.kernel(digest).value().bundle));
    } catch (const std::exception&) {
      edited.clear();  // Without its sources, only the digests can be compared.
    }
    for (cache::WinnerRecord& winner : store.winners(digest)) {
      if (!edited.empty()) winner.key.kernel = key.kernel;
      NearMiss& miss = misses.emplace_back(NearMiss{"winner", winner.config, edited});
      for (auto& difference : cache::differences(key, winner.key))
        miss.differences.push_back(std::move(difference));
    }
  }
  std::stable_sort(misses.begin(), misses.end(), [](const NearMiss& a, const NearMiss& b) {
    return a.differences.size() < b.differences.size();
  });
  return misses;
}

class Explainer {
 public:
  Explainer(const Program& program, const Binding& binding, const Environment& environment, const Warn& warn,
            std::stop_token stop)
      : program_(program),
        binding_(binding),
        environment_(environment),
        stop_(std::move(stop)),
        store_(environment, warn) {}

  Explanation run() && {
    result_.work = work_of(binding_);
    if (result_.work == Work::none) return result_;
    Ranking ranking(
        {std::bind_front(&cache::Store::winners_in_class, &store_),
         std::bind_front(&cache::Store::winners, &store_), std::bind_front(&cache::Store::trials, &store_)},
        program_, binding_);
    if (!ranking.tuned()) find_near_winners(ranking);
    while (!result_.choice && !hopeless(result_.passed_over)) {
      std::optional<Proposal> proposal = ranking.next(binding_);
      if (!proposal) break;
      if (Trial trial = judge(*proposal); trial.ok())
        result_.choice = std::move(proposal);
      else
        result_.passed_over.push_back(std::move(trial));
    }
    if (result_.choice && !result_.has_binary) find_near_binaries(result_.choice->config);
    return std::move(result_);
  }

 private:
  Trial judge(const Proposal& proposal) {
    Trial trial{{}, proposal.config};
    const Spec& spec = program_.spec();
    const auto apply_limits = [&](const jit::Resources& resources) {
      if (const auto violation = binding_.fit(spec.launch, trial.config, resources).violation)
        trial.fail(Status::over_limit, *violation);
    };
    if (const Expression* broken = binding_.broken_constraint(trial.config))
      trial.fail(Status::over_limit, "it breaks the constraint " + broken->text());
    else if (!Space(binding_).find(trial.config))
      trial.fail(Status::over_limit, "a value of it is not among its parameter's here");
    else
      apply_limits({});
    if (!trial.ok()) return trial;

    const jit::Recipe recipe = program_.recipe(binding_, trial.config);
    const auto stored = jit::find_binary(store_, recipe, binding_.device(), proposal.compiler);
    result_.has_binary = stored.has_value();
    if (!stored && !builder_) {
      nowhere_.hold();
      builder_.emplace(nowhere_, environment_, binding_.device(), CompileOptions{.jobs = 1}, stop_);
    }
    const jit::Binary binary = stored ? stored->binary : *builder_->build_now(recipe);
    trial.note(binary);
    if (trial.ok()) apply_limits(binary.resources);
    return trial;
  }

  void find_near_winners(const Ranking& ranking) {
    const cache::TuningKey key = program_.tuning_key(binding_);
    std::vector<NearMiss>& misses = result_.near_misses;
    for (const Ranking::Source& source : ranking.sources())
      if (source.origin != Origin::provisional)
        misses.push_back({"winner", source.winner.config, cache::differences(key, source.winner.key)});
    for (NearMiss& miss : other_versions(store_, program_, key)) misses.push_back(std::move(miss));
    misses.resize(std::min(misses.size(), kNearMisses));
  }

  void find_near_binaries(const Config& config) {
    const jit::Recipe recipe = program_.recipe(binding_, config);
    const cache::BinaryKey wanted = builder_->pool().key(recipe);
    for (const cache::BinaryKey& key : store_.binary_keys(wanted.recipe))
      if (auto differences = cache::differences(wanted, key); !differences.empty())
        result_.near_misses.push_back(
            {"binary", json_text(config_json(program_.spec(), config)), std::move(differences)});
  }

  const Program& program_;
  const Binding& binding_;
  const Environment& environment_;
  std::stop_token stop_;
  cache::Store store_;
  cache::Store nowhere_{{}, [](const std::string&) {}};
  std::optional<Builder> builder_;
  Explanation result_;
};

}  // namespace

Explanation explain(const Program& program, const Binding& binding, const Environment& environment,
                    const Warn& warn, const std::stop_token& stop) {
  return Explainer(program, binding, environment, warn, stop).run();
}

}  // namespace autotune::tuner
