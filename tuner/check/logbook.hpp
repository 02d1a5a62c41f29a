#pragma once

#include "tuner/select/guard.hpp"
#include "tuner/select/history.hpp"

namespace autotune::tuner {

/// The checks that count on one GPU: the stored ones, and those of the present run.
///
/// A failure is stored at once. A pass lets the configuration run at similar cases too, which is safe only
/// once those have been probed, so passes are not stored until `store` is called.
class Logbook {
 public:
  /// The three arguments must outlive it.
  Logbook(const Program& program, const jit::Device& device, cache::Store& store)
      : history_(program, store), device_(device), store_(store) {}

  [[nodiscard]] History& history() { return history_; }

  const std::vector<Check>& checks(const Config& config);
  Guard guard(const Config& config) {
    const Spec& spec = history_.program().spec();
    return {spec, checks(config), {spec, device_, config}};
  }

  void add(const Config& config, Check check);
  void store();

 private:
  History history_;
  const jit::Device& device_;
  cache::Store& store_;
  std::map<std::string, std::vector<Check>> known_;
  std::multimap<std::string, Check> added_;  ///< Of configurations whose stored checks have not been read.
  std::vector<cache::CheckRecord> unstored_;
  std::vector<cache::CheckRecord> failures_;  ///< All that were read or added.
};

}  // namespace autotune::tuner
