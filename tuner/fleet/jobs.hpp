#pragma once

#include "base/environment.hpp"
#include "base/fail.hpp"
#include "tuner/fleet/shard.hpp"
#include "tuner/formats/manifest.hpp"
#include "tuner/measure/workload.hpp"
#include "tuner/problem/program.hpp"

namespace autotune::tuner {

/// One kernel at one problem.
struct Job {
  std::shared_ptr<const Program> program;
  Sizes sizes;
  std::int64_t uses = 0;             ///< By applications, as far as a cache has counted.
  std::optional<Workload> workload;  ///< Captured data, in place of the spec's.
  /// The launches of its class, as sizes and layouts, for which applications found no evidence.
  std::vector<std::pair<std::string, std::string>> misses;
  bool reaimed =
      false;  ///< Whether its objective was given in place of those that `uses` were counted under.

  /// "softmax T=float16 rows=8 columns=100", with the constants that were set, and any tag or objective.
  [[nodiscard]] std::string label() const;
};

/// Collects what is to be warmed. Its methods throw an input Error for a bad file.
class JobList {
 public:
  /// The keys of `objective` replace those of each spec's. If it is empty, a cache's problems keep the
  /// objectives that they were asked for.
  explicit JobList(std::string objective) : objective_(std::move(objective)) {}

  /// Each of `names` is a spec, a manifest or a capture. A constant or a size applies to those of the specs
  /// that have it, and one of them must.
  void add_named(const std::vector<std::string>& names, const Settings& constants,
                 const std::vector<Settings>& problems);

  /// What was asked of `file` or tuned in it, and the busiest problem for each class of sizes. A kernel that
  /// cannot be rebuilt gives a warning, and counts as `lost`.
  void add_cache(const fs::path& file, const Warn& warn);

  [[nodiscard]] bool empty() const { return jobs_.empty(); }
  [[nodiscard]] std::size_t lost() const { return lost_; }

  /// The most used first, and then as they were added. Which jobs a shard gets depends on neither order, so
  /// tasks agree about it even while applications go on counting.
  [[nodiscard]] std::vector<Job> take(const Shard& shard) &&;

 private:
  void add(const ManifestEntry& entry);
  void add(Job job, const std::string& key);

  [[nodiscard]] std::shared_ptr<const Program> aimed(const Program& program) const {
    return std::make_shared<Program>(program.with_objective(objective_));
  }

  std::string objective_;
  std::vector<Job> jobs_;
  std::map<std::string, std::size_t> indices_;
  std::size_t lost_ = 0;
};

}  // namespace autotune::tuner
