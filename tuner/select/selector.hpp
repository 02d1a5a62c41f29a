#pragma once

#include <autotune/autotune.hpp>
#include <list>

#include "tuner/select/knowledge.hpp"

namespace autotune::tuner {

/// How `explain` and the log name an Origin, and what it means.
struct OriginText {
  const char* name;
  const char* meaning;
};
const OriginText& text_of(Origin origin);

/// A configuration that a launch may try, where it came from, and what must hold for it to run.
struct Proposal {
  enum class Role {
    checked,      ///< It runs where its guard covers.
    trusted,      ///< The spec's constraints are complete, so it runs unless its guard vetoes.
    by_default,   ///< The author's own choice, which runs unless it is known to be wrong or too inexact.
    reference,    ///< The reference kernel, which runs where the default may not.
    repair,       ///< The valid configuration nearest to a default that breaks a constraint.
    last_resort,  ///< It runs unchecked, where the default cannot be launched at all.
  };

  Config config;
  Role role = Role::by_default;
  Origin origin = Origin::spec_default;
  bool winner = false;
  std::optional<Sizes> only_at;  ///< Set for the winner of one problem among several of its class.
  std::optional<double> time_ms;
  std::string compiler;
  std::optional<cache::TuningKey> tuned_at;
  std::shared_ptr<const Guard> guard;
  std::shared_ptr<const Guard> default_guard;  ///< Set for the roles that stand in for the default.
  bool has_reference = false;
  /// Tuning found the default beyond the limit on the error. Set for the default and what stands in for it.
  bool default_too_inexact = false;
  /// A repair or a last resort serves only the launches that have the same nearest valid default: those at
  /// which `baseline` meets the constraints and none of `rivals` does.
  std::optional<Config> baseline;
  std::vector<Config> rivals;

  /// `covered` if it may run at `at`, constraints, limits and `only_at` aside. It allocates nothing.
  [[nodiscard]] Evidence admission(const CaseView& at) const;

  /// Whether `admission` is `covered` for every case.
  [[nodiscard]] bool unconditional() const;

  /// Why its configuration may not run at `at`, as the rest of a sentence that starts with its name. For the
  /// reference kernel, that configuration is the default.
  [[nodiscard]] std::string objection(const Binding& binding, const Case& at) const;

  /// What it runs at the case of `binding`.
  [[nodiscard]] Steps steps(const Binding& binding) const {
    return role == Role::reference ? Steps{&binding.spec().reference.value()} : binding.steps(config);
  }
};

/// The one order in which launches and `explain` try configurations, for one class of sizes on one GPU. Each
/// stage is read only when those before it have run out, so a class's own winner costs a few queries by
/// index.
///
/// 1. The winner of the very problem, the class's other winners, and then their fallbacks, by time.
/// 2. Other winners, the nearest first and of 16 configurations at most, and then the fallbacks of the
/// nearest.
/// 3. The default configuration, or else the reference kernel.
/// 4. What may stand in for a default that cannot be launched.
class Selector {
 public:
  struct Source {
    cache::WinnerRecord winner;
    Sizes sizes;
    Origin origin;
    double distance;
  };

  Selector(Knowledge& knowledge, const Binding& binding);

  /// The class's own winners and a few others, the nearest first. Where it has its own, the rest may be left
  /// out.
  [[nodiscard]] const std::vector<Source>& sources() const { return sources_; }

  /// Whether the class has a winner of its own, even a provisional one.
  [[nodiscard]] bool has_own() const { return nearest_ <= Origin::provisional; }

  /// Whether the class has a winner of its own that was timed on an idle GPU, in the spec's present space.
  [[nodiscard]] bool tuned() const { return nearest_ == Origin::exact; }

  /// Whether such a winner stands for a tuning on the data of this name, and at `sizes` if they are given.
  [[nodiscard]] bool tuned_on(const std::string& data, const std::optional<Sizes>& sizes = {}) const;

  /// The next configuration that was not proposed before. `binding` is that of the launch which needs one.
  /// `knowledge` may be newer than in earlier calls.
  std::optional<Proposal> next(Knowledge& knowledge, const Binding& binding);

 private:
  using Role = Proposal::Role;

  void set_sources(const std::vector<Knowledge::Winner>& winners, const Binding& binding);
  [[nodiscard]] bool among_values(const Config& config) const;

  bool refill(Knowledge& knowledge, const Binding& binding);
  Proposal& queue_from(const Source& source, Config config, std::optional<double> time_ms);
  void queue_winners(bool own_only);
  void queue_fallbacks(History& history);
  bool default_is_too_inexact(History& history);
  void queue_default();
  void queue_stand_ins(const Binding& binding);

  /// Gives `proposal` its guards. Returns false if it can never run.
  bool attach_guards(Knowledge& knowledge, Proposal& proposal, const Binding& binding);

  const Program& program_;
  const Spec& spec_;
  cache::TuningKey key_;
  Config default_;
  std::optional<bool> default_too_inexact_;         ///< Empty until a proposal needs it.
  std::vector<std::optional<Value>> fixed_values_;  ///< Of each parameter, unless they follow the sizes.
  std::vector<Source> sources_;
  Origin nearest_ = Origin::spec_default;  ///< Within the class, when this was made.
  std::list<Proposal> queue_;
  std::vector<Proposal> slower_than_default_;
  std::set<std::string> seen_;
  int stage_ = 0;
  /// The slots of the launch for which `queue_stand_ins` was last called.
  std::optional<std::vector<Value>> stand_ins_for_;
};

}  // namespace autotune::tuner
