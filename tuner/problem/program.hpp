#pragma once

#include <map>
#include <set>

#include "cache/records.hpp"
#include "jit/compile/binary.hpp"
#include "jit/source/recipe.hpp"
#include "tuner/problem/binding.hpp"
#include "tuner/problem/bundle.hpp"

namespace autotune::tuner {

/// A spec with its source and headers. Immutable, so threads may share it.
class Program {
 public:
  /// Throws an input Error if the source cannot be read or lacks the kernel.
  explicit Program(LoadedSpec loaded);

  [[nodiscard]] const Spec& spec() const { return spec_; }

  [[nodiscard]] const Bundle& bundle() const { return bundle_; }
  [[nodiscard]] cache::KernelRecord record() const {
    return {identity_, spec_.name, bundle_text(bundle_), former_identity_, space_};
  }

  /// It can hold no list of problems but the spec's, so under another it asks for the problem by itself.
  [[nodiscard]] cache::RequestRecord request(std::string problem, std::int64_t count,
                                             std::string layout = {}) const {
    const Objective& aim = spec_.objective;
    return {identity_,
            std::move(problem),
            count,
            std::move(layout),
            tag(),
            aim.meter,
            has_other_list_ ? aim.alone().name() : aim.name()};
  }

  // The digests of identity.hpp.
  [[nodiscard]] const std::string& identity() const { return identity_; }
  [[nodiscard]] const std::string& space() const { return space_; }
  [[nodiscard]] const std::string& former_identity() const { return former_identity_; }

  /// The user's name for a kind of data. Each tag has winners of its own.
  [[nodiscard]] const std::string& tag() const { return tag_; }
  [[nodiscard]] Program with_tag(std::string tag) const;

  /// Each objective has winners of its own. A text is as `parse_objective` takes it.
  [[nodiscard]] Program with_objective(Objective objective) const;
  [[nodiscard]] Program with_objective(std::string_view text) const;

  /// If its objective has shapes and `problems` has any, those take the place of `over`.
  [[nodiscard]] Program with_shapes(const std::vector<Sizes>& problems) const;

  /// Another version of the kernel, with winners and checks of its own.
  [[nodiscard]] Program with_callback(CallbackName callback) const;

  /// The same version, with the `chosen` value of each parameter, or else its default, as its only one.
  [[nodiscard]] Program with_config(const Settings& chosen) const;

  /// For a step or the reference kernel. Configurations that differ only in parameters that its code never
  /// sees get equal recipes.
  [[nodiscard]] jit::Recipe recipe(const Step& step, const Binding& binding, const Config& config) const;

  /// Throws an input Error if `steps` cannot run as one launch, because they share a variable.
  void check_together(const Steps& steps) const;

  /// Those of all steps that `config` may run on the GPU of `binding`.
  [[nodiscard]] std::vector<jit::Recipe> possible_recipes(const Binding& binding, const Config& config) const;

  [[nodiscard]] cache::TuningKey tuning_key(const Binding& binding) const;

  /// WinnerRecord::size_class. It goes by powers of two, whatever classes the spec has.
  [[nodiscard]] std::string class_key(const Sizes& sizes) const { return class_key(identity_, sizes); }
  [[nodiscard]] static std::string class_key(const std::string& identity, const Sizes& sizes);

 private:
  using Identifiers = std::set<std::string, std::less<>>;

  /// What all configurations of one step share.
  struct StepCode {
    jit::Recipe recipe;        ///< With the constants as its prelude.
    std::vector<bool> unseen;  ///< For each parameter: whether its macro is left out.
  };

  [[nodiscard]] std::string text_beside_source() const;
  void find_used_names(const jit::Sources& sources);
  [[nodiscard]] std::vector<bool> launch_only_parameters() const;
  void divide_among_steps();
  void add_callback(CallbackName callback);
  [[nodiscard]] std::string definition(const std::string& name, const Value& value) const;

  Spec spec_;
  Bundle bundle_;
  std::vector<StepCode> steps_;  ///< By Step::number.
  std::map<std::pair<std::size_t, std::size_t>, std::string>
      shared_variables_;  ///< By the numbers of two steps.
  Identifiers identifiers_;
  std::set<std::string> switches_;  ///< The macros that the source tests with #ifdef.
  std::string identity_;
  std::string space_;
  std::string former_identity_;
  std::string tag_;
  bool has_other_list_ = false;  ///< Its objective's `over` is not the one that the spec states.
};

/// Throws an input Error if the step's operands differ from the parameters of its kernel as compiled.
void check_signature(const Spec& spec, const Step& step, const jit::Binary& binary);

}  // namespace autotune::tuner
