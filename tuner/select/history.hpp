#pragma once

#include "cache/store.hpp"
#include "tuner/problem/program.hpp"
#include "tuner/select/guard.hpp"

namespace autotune::tuner {

/// What the caches know of one program. Entries of format 1 appear under the program's present digests.
/// For one thread at a time.
class History {
 public:
  /// `program` and `store` must outlive it.
  History(const Program& program, cache::Store& store) : program_(program), store_(store) {}

  [[nodiscard]] const Program& program() const { return program_; }

  /// For every GPU, driver, problem, tag, space and objective.
  std::vector<cache::WinnerRecord> winners();

  /// At least those whose sizes round up to the same powers of two as `sizes`. It ignores `freeze`.
  std::vector<cache::WinnerRecord> winners_near(const Sizes& sizes);

  /// The winner of the program's own space and objective.
  std::optional<cache::WinnerRecord> winner(const cache::TuningKey& key);

  std::vector<Trial> trials(const cache::TuningKey& key);

  /// The right trials of the tuning of `winner` that were probed as its fallbacks, the fastest first.
  std::vector<Config> fallbacks(const cache::WinnerRecord& winner);

  // Each copies into the store's own file what only a shared cache has. The kernel must be put afterwards.
  void copy_trials_from_shared(const cache::TuningKey& key);
  /// Copies its trials and all checks too. Returns false if there was no winner to copy.
  bool copy_winner_from_shared(const cache::TuningKey& key);

  /// The checks of `config` that hold on `device`; with `anywhere`, those of other GPUs too.
  std::vector<Check> checks(const Config& config, const jit::Device& device, bool anywhere = false);

  Guard guard(const Config& config, const jit::Device& device) {
    return {program_.spec(), checks(config, device), {program_.spec(), device, config}};
  }

  /// The configurations that have passed a probe on any GPU, as winners and their fallbacks have.
  const std::vector<std::string>& probed_configs();
  bool probed(const Config& config);

  /// Reads all winners and their checks now, and from then on ignores changes to them in the caches.
  void freeze();
  [[nodiscard]] bool frozen() const { return frozen_winners_.has_value(); }

  [[nodiscard]] cache::CheckRecord record(const Config& config, const jit::Device& device,
                                          const Check& check) const;

 private:
  /// The digests under which the program may be stored: the present one, and then that of format 1.
  [[nodiscard]] std::vector<std::string> digests() const;

  /// What `read` returns for the present digest, followed by what it returns for that of format 1.
  template <class Read>
  auto gather(const Read& read);

  /// Gives winners of format 1 the present digests, and drops those that have been superseded.
  std::vector<cache::WinnerRecord> adopted(std::vector<cache::WinnerRecord> winners) const;
  std::vector<cache::CheckRecord> check_records(const std::string& config);

  const Program& program_;
  cache::Store& store_;
  std::optional<std::vector<std::string>> probed_;
  std::optional<std::vector<cache::WinnerRecord>> frozen_winners_;
  std::map<std::string, std::vector<cache::CheckRecord>> frozen_checks_;
};

/// Whether a stored `winner` stands for a tuning on the data of this name.
bool stands_for(const cache::WinnerRecord& winner, const std::string& data);

}  // namespace autotune::tuner
