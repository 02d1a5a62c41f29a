#pragma once

#include "tuner/select/guard.hpp"
#include "tuner/select/history.hpp"

namespace autotune::tuner {

/// The winners and guards of one program, each read from the caches once and shared by all classes of sizes.
/// It does not follow later changes of the caches. For one thread at a time.
class Knowledge {
 public:
  struct Winner {
    cache::WinnerRecord record;
    Sizes sizes;
    std::vector<double> logarithms;  ///< Of each size plus 1.
    std::size_t config_number;       ///< Winners of one configuration have the same, counted from 0.
  };

  /// With `for_launches`, guards keep only the checks that failed, so that they stay small.
  explicit Knowledge(History history, bool for_launches = false)
      : history_(std::move(history)), for_launches_(for_launches) {}

  [[nodiscard]] History& history() { return history_; }

  /// For every GPU, driver, problem, tag and space.
  const std::vector<Winner>& winners();

  /// At least those whose sizes round up to the same powers of two as `sizes`. It does not read the others.
  std::vector<Winner> winners_near(const Sizes& sizes);

  /// A `trusted` configuration is not blamed for a failure where the constraints now rule it out.
  std::shared_ptr<const Guard> guard(const Config& config, const jit::Device& device, bool trusted);

  struct MadeGuard {
    Config config;
    jit::Device device;
    bool trusted;
    std::shared_ptr<const Guard> guard;
  };
  [[nodiscard]] std::vector<MadeGuard> guards() const;

 private:
  std::vector<Winner> parsed(std::vector<cache::WinnerRecord> records);

  History history_;
  bool for_launches_;
  std::optional<std::vector<Winner>> winners_;
  std::multimap<std::vector<int>, const Winner*> by_class_;
  std::map<std::string, std::size_t> config_numbers_;
  std::map<std::tuple<std::string, std::string, bool>, MadeGuard>
      guards_;  ///< By configuration, GPU and trust.
};

}  // namespace autotune::tuner
