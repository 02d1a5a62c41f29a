#include "tuner/fleet/jobs.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/measure/capture.hpp"
#include "tuner/problem/classes.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/problem/objective_reader.hpp"
#include "tuner/tune/tuner.hpp"

namespace autotune::tuner {
namespace {

/// Those of `settings` that are `known`. Each name is added to `offered`.
Settings applicable(Settings settings, const std::vector<std::string>& known,
                    std::set<std::string>& offered) {
  offered.insert(known.begin(), known.end());
  std::erase_if(settings, [&](const auto& setting) { return !contains(known, setting.first); });
  return settings;
}

void check_offered(const Settings& settings, const std::set<std::string>& offered, std::string_view kind) {
  for (const auto& setting : settings)
    if (!offered.contains(setting.first))
      fail_input("none of the specs that are named has a {} '{}'{}", kind, setting.first,
                 suggestion(setting.first, {offered.begin(), offered.end()}));
}

std::string exact_key(const Program& program, const Sizes& sizes) {
  return fmt::format("{}{}{} {}{}", program.identity(), program.space(), sizes_text(program.spec(), sizes),
                     program.tag(), program.spec().objective.text());
}

std::string class_key(const Program& program, const Sizes& sizes) {
  Sizes tops;
  for (const SizeRange& range : class_of(program.spec(), sizes)) tops.push_back(range.high);
  return "class " + exact_key(program, tops);
}

Program rebuild(const cache::KernelRecord& record) {
  Bundle bundle = parse_bundle(record.bundle);
  const CallbackName callback = bundle.callback;
  LoadedSpec loaded =
      bundle.built_in ? load_spec(record.name, bundle.constants) : load_bundle(std::move(bundle));
  loaded.spec.name = record.name;
  loaded.bundle.callback = callback;
  return Program(std::move(loaded));
}

/// A cache keeps no list of problems but the spec's. A winner that nobody has launched may be from another
/// list, which a choice among all recorded problems would undo, so it too takes the spec's.
Objective objective_of(const cache::RequestRecord& request, const Objective& of_spec) {
  Objective asked = stored_objective(request.meter, request.objective).value_or(of_spec);
  if (!asked.has_shapes() || (request.count == 0 && request.layout.empty()))
    std::tie(asked.fold, asked.loss) = std::tie(of_spec.fold, of_spec.loss);
  asked.over = of_spec.over;
  return asked;
}

}  // namespace

std::string Job::label() const {
  std::string text = program->spec().name;
  for (const auto& [name, value] : program->bundle().constants) text += " " + name + "=" + value.macro();
  if (!program->tag().empty()) text += " [" + program->tag() + "]";
  if (!sizes.empty()) text += " " + sizes_text(program->spec(), sizes);
  const std::string objective = program->spec().objective.text();
  return objective.empty() ? text : text + " for " + objective;
}

void JobList::add(Job job, const std::string& key) {
  const auto [known, added] = indices_.emplace(key, jobs_.size());
  if (added) return jobs_.push_back(std::move(job));
  jobs_[known->second].uses += job.uses;
  std::ranges::move(job.misses, std::back_inserter(jobs_[known->second].misses));
}

void JobList::add(const ManifestEntry& entry) {
  std::shared_ptr<const Program> program = aimed(Program(load_spec(entry.spec, entry.constants)));
  std::vector<Sizes> problems =
      mapped(entry.problems, [&](const Settings& problem) { return choose_sizes(program->spec(), problem); });
  program = std::make_shared<Program>(program->with_shapes(problems));
  if (problems.empty()) problems = mapped(program->spec().objective.over, &WeightedSizes::sizes);
  if (problems.empty()) problems.push_back(program->spec().default_sizes);
  for (const Sizes& sizes : problems) {
    check_without_device(program->spec(), sizes);
    add({program, sizes}, exact_key(*program, sizes));
  }
}

void JobList::add_named(const std::vector<std::string>& names, const Settings& constants,
                        const std::vector<Settings>& problems) {
  std::set<std::string> all_constants, all_sizes;
  for (const std::string& name : names) {
    if (std::optional<Capture> capture = read_capture(name)) {
      const std::string key = exact_key(capture->program, capture->sizes);
      add({aimed(capture->program), capture->sizes, 0, capture->workload}, key);
    } else if (const auto manifest = read_manifest(name)) {
      for (const ManifestEntry& entry : *manifest) {
        try {
          add(entry);
        } catch (const Error& error) {
          throw Error(error.kind(), fmt::format("{}: {}", entry.origin, error.what()));
        }
      }
    } else {
      const Spec spec = load_spec(name).spec;
      std::vector<std::string> constant_names =
          mapped(spec.constants, [](const auto& constant) { return constant.first; });
      ManifestEntry entry{name, applicable(constants, constant_names, all_constants)};
      for (const Settings& sizes : problems)
        entry.problems.push_back(applicable(sizes, spec.size_names, all_sizes));
      add(entry);
    }
  }
  check_offered(constants, all_constants, "constant");
  for (const Settings& sizes : problems) check_offered(sizes, all_sizes, "problem size");
}

void JobList::add_cache(const fs::path& file, const Warn& warn) {
  cache::Store store({.shared_caches = {file}},
                     [](const std::string& trouble) { fail_input("{}", trouble); });
  std::map<std::string, std::shared_ptr<const Program>> programs;
  for (const cache::RequestRecord& request : store.requests().all()) {
    const auto [known, first] = programs.try_emplace(request.kernel);
    if (first) {
      const auto record = store.kernels().get(request.kernel);
      try {
        if (!record || record->bundle.empty()) fail_input("the cache does not hold its sources");
        known->second = aimed(rebuild(*record));
        if (known->second->spec().needs_real_arguments()) {
          warn(fmt::format(
              "{}: the kernel {} is left out, since only its application's own launches can tune it",
              file.string(), record->name));
          known->second.reset();
        }
      } catch (const std::exception& error) {
        warn(fmt::format("{}: the kernel {} cannot be tuned again: {}", file.string(),
                         record ? record->name : request.kernel, error.what()));
        ++lost_;
      }
    }
    std::shared_ptr<const Program> program = known->second;
    const auto sizes = program ? parse_sizes(program->spec(), request.problem) : std::nullopt;
    if (!sizes) continue;
    if (objective_.empty())
      if (Objective asked = objective_of(request, program->spec().objective);
          asked.text() != program->spec().objective.text())
        program = std::make_shared<Program>(program->with_objective(std::move(asked)));
    if (!request.tag.empty()) program = std::make_shared<Program>(program->with_tag(request.tag));
    Job job{.program = program, .sizes = *sizes, .uses = request.count, .reaimed = !objective_.empty()};
    if (!request.layout.empty()) job.misses.emplace_back(request.problem, request.layout);
    add(std::move(job), class_key(*program, *sizes));
  }
}

std::vector<Job> JobList::take(const Shard& shard) && {
  std::vector<std::size_t> mine;
  // The problems of an objective are tuned together, so they stay in one shard.
  std::map<std::string, std::size_t> positions;
  for (const auto& [key, index] : indices_) {
    const Program& program = *jobs_[index].program;
    const std::string& unit = program.spec().objective.has_shapes() ? program.identity() : key;
    if (positions.try_emplace(unit, positions.size()).first->second % shard.count == shard.index)
      mine.push_back(index);
  }
  std::ranges::sort(mine, {}, [&](std::size_t index) { return std::pair(-jobs_[index].uses, index); });
  return mapped(mine, [&](const std::size_t index) { return std::move(jobs_[index]); });
}

}  // namespace autotune::tuner
