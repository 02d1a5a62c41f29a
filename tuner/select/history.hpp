#pragma once

#include "cache/store.hpp"
#include "tuner/problem/program.hpp"
#include "tuner/select/check.hpp"

namespace autotune::tuner {

/// What the caches know of one program. Entries of format 1 appear under the program's present digests.
/// For one thread at a time.
class History {
 public:
  /// Runs its argument on the store, with any lock that the store needs.
  using Access = std::function<void(const std::function<void(cache::Store&)>&)>;

  /// `program` and the store must outlive it.
  History(const Program& program, Access access) : program_(program), access_(std::move(access)) {}
  History(const Program& program, cache::Store& store)
      : History(program, [&store](const auto& work) { work(store); }) {}

  [[nodiscard]] const Program& program() const { return program_; }

  /// For every GPU, driver, problem, tag and space.
  std::vector<cache::WinnerRecord> winners();

  /// At least those whose sizes round up to the same powers of two as `sizes`. `freeze` does not hold it.
  std::vector<cache::WinnerRecord> winners_near(const Sizes& sizes);

  /// The winner of the program's own space.
  std::optional<cache::WinnerRecord> winner(const cache::TuningKey& key);

  std::vector<Trial> trials(const cache::TuningKey& key);

  /// The right trials of the tuning of `winner` that were probed as its fallbacks, the fastest first.
  std::vector<Config> fallbacks(const cache::WinnerRecord& winner);

  // Each copies into the store's own file what only a shared cache has. The kernel must be put afterwards.
  void keep_trials(const cache::TuningKey& key);
  bool keep_winner(const cache::TuningKey& key);  ///< With its trials and all checks. False if it was there.

  /// The checks of `config` that hold on `device`; with `anywhere`, those of other GPUs too.
  std::vector<Check> checks(const Config& config, const jit::Device& device, bool anywhere = false);

  /// The configurations that have passed a probe on any GPU, as winners and their fallbacks have.
  const std::vector<std::string>& probed_configs();
  bool probed(const Config& config);

  /// From now on, what it has once answered it always answers.
  void freeze();
  [[nodiscard]] bool frozen() const { return frozen_winners_.has_value(); }

  [[nodiscard]] cache::CheckRecord record(const Config& config, const jit::Device& device,
                                          const Check& check) const;

 private:
  /// The present digest, and then the former one.
  void for_each_digest(const std::function<void(cache::Store&, const std::string&)>& visit);

  template <class Record, class Read>
  std::vector<Record> gather(const Read& read);

  std::vector<cache::WinnerRecord> adopted(std::vector<cache::WinnerRecord> winners) const;
  std::vector<cache::CheckRecord> check_records(const std::string& config);

  const Program& program_;
  Access access_;
  std::optional<std::vector<std::string>> probed_;
  std::optional<std::vector<cache::WinnerRecord>> frozen_winners_;
  std::map<std::string, std::vector<cache::CheckRecord>> frozen_checks_;
};

/// Whether a stored `winner` stands for a tuning on the data of this name.
bool stands_for(const cache::WinnerRecord& winner, const std::string& data);

}  // namespace autotune::tuner
