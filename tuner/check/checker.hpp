#pragma once

#include "tuner/check/arrangement.hpp"
#include "tuner/check/logbook.hpp"
#include "tuner/measure/reference.hpp"

namespace autotune::tuner {

/// The problem that was tuned, and its data. Its sizes and layout are what the checks call the own case.
struct Subject {
  Sizes sizes;
  Workload workload;
  std::string data;  ///< Its name in checks and measurements.

  [[nodiscard]] bool real() const { return data.starts_with(kRealData); }
};

/// How a configuration fared at one case.
struct Attempt {
  enum class Result {
    passed,
    failed,
    reference_failed,
    no_evidence,  ///< A launch that did nothing would have passed, or an accident spoilt it.
    ruled_out,    ///< By the constraints, the GPU's limits or the data.
  };

  Result result = Result::ruled_out;
  Check check;
  bool faulted = false;     ///< It took the worker down, which costs about a second.
  bool misaligned = false;  ///< It did so by a wide access.
  double kernel_ms = 0;     ///< Of the reference and the configuration together.

  [[nodiscard]] bool passed() const { return result == Result::passed; }
  [[nodiscard]] bool failed() const { return result == Result::failed; }
};

/// By how much the product of the sizes grows, if those that shrink are left out.
double growth_between(const Sizes& from, const Sizes& to);

/// Runs configurations beside the reference, once each, at a subject's own case and at others. It times
/// nothing. What it finds goes to the logbook, and what the logbook has is not run again.
class Checker {
 public:
  struct Tools {
    const Program& program;
    Gpu& gpu;
    Builder& builder;
    Logbook& logbook;
    std::optional<Seconds> timeout;
  };

  /// `stand_ins` are right configurations that serve in place of the default where that has failed.
  Checker(Tools tools, Subject subject, std::vector<Config> stand_ins);

  [[nodiscard]] const Spec& spec() const { return tools_.program.spec(); }
  [[nodiscard]] const Tools& tools() const { return tools_; }
  [[nodiscard]] const Subject& subject() const { return subject_; }
  [[nodiscard]] const Case& own_case() const { return own_; }

  /// Whether `config` is the stated default and serves as the reference, so that there is nothing to check.
  [[nodiscard]] bool is_the_reference(const Config& config) const;

  /// Why no comparison at the own case could fail, whatever the data; empty if one could. The first call runs
  /// the reference.
  const std::string& blindness();

  /// The time of the reference at the own case, where that has run.
  [[nodiscard]] double reference_ms() const { return own_reference_.first_ms(); }

  /// At the own case, with each buffer's end at unmapped memory, on each kind of data that gives evidence.
  Attempt check_own(const Config& config);

  /// At each of `verify.problems`. Returns the failure of each of `configs`, if it has one. Throws an input
  /// Error if the reference fails at one of them.
  std::vector<std::optional<Check>> check_listed(const std::vector<Config>& configs);

  /// Probes may take other steps than the search did. This has those compile meanwhile, and all at once.
  void start_builds(const Config& config);

  /// At `wanted`, whose alignments may be kSnug. It passes without a launch if `known` covers it.
  Attempt probe(const Config& config, const Case& wanted, const Guard* known = nullptr);

  /// The case to probe at these sizes, unless a trait is the point of the probe. Empty if the spec's
  /// expressions fail there.
  std::optional<Case> usual_case(const Sizes& sizes);

  /// Whether `config` meets the constraints there, its locals can be made, and no output's strides overlap.
  [[nodiscard]] bool allows(const Config& config, const Case& wanted) const;

  /// The same alignments, without kSnug.
  [[nodiscard]] Case plain_case(Case at) const;

  /// Whether buffers can be longer than the subject's.
  [[nodiscard]] bool generates() const { return can_generate(spec(), subject_.data); }

  /// What a worker needs to run `config` at a case that it has passed.
  std::optional<std::pair<Stage, Plan>> rehearsal(const Config& config, const Case& at);

 private:
  struct Prepared {
    Case at;
    Stage stage;
    std::string data;
    Method method = Method::probe;
    bool padded = false;  ///< Its buffers are longer than its sizes need, so outputs have unwritten parts.
  };

  /// A problem at which a winner must be right.
  struct Listed {
    enum Buffers { aligned, misaligned, absent };

    Sizes sizes;
    Buffers buffers = aligned;
  };

  void choose_data();
  void adopt_range(const Workload& workload);
  Measurement try_stagings(std::optional<Prepared>& own);
  Measurement try_data(Prepared& prepared, bool doubt_signs);
  [[nodiscard]] Staging staging(Bits seed) const;
  [[nodiscard]] std::optional<Prepared> own_prepared(Workload workload, std::string data, bool snug) const;
  [[nodiscard]] std::optional<Prepared> prepare(const Case& wanted) const;

  [[nodiscard]] Binding bind(const Case& at) const;
  std::optional<Plan> plan_of(const Config& config, const Case& at, bool as_reference);
  [[nodiscard]] Config reference_for(const Config* config, const Case& at) const;
  [[nodiscard]] std::string trouble_with(const Measurement& reference, const Prepared& prepared) const;
  [[nodiscard]] Seconds deadline(const Prepared& prepared, double known_ms) const;

  [[nodiscard]] std::vector<Listed> listed_problems() const;
  [[nodiscard]] Case listed_case(const Listed& listed) const;
  void start_listed_builds(const std::vector<Config>& configs);
  Attempt check_listed(const Config& config, const Listed& listed);
  Attempt attempt(const Config& config, const Prepared& prepared, const Guard* known);
  Attempt run(const Config& config, const Prepared& prepared, Flaw& flaw);
  [[nodiscard]] bool needs_default(const Case& at) const;
  std::optional<Plan> stage_default(const Prepared& prepared);
  const Measurement& stage_reference(const Prepared& prepared, const Config& reference, const Plan& plan);
  void look_closer(const Config& config, const Prepared& prepared, Flaw flaw, Attempt& found);

  Tools tools_;
  Subject subject_;
  std::vector<Config> stand_ins_;
  Case own_;
  Config default_;
  std::vector<std::string> probes_;
  std::string listed_data_;

  // `choose_data` sets these, from runs of the reference at the own case.
  std::optional<std::string> blindness_;
  std::vector<Prepared> own_data_;
  std::optional<Prepared>
      blind_data_;  ///< A caller's data on which a pass would show nothing, though a mismatch does.
  Measurement own_reference_;
  Fills fills_ = Fills::stated;
  std::pair<double, double> range_{-1, 1};
  bool snug_ = true;      ///< Buffers end at unmapped memory, unless even the reference faults then.
  bool extremes_ = true;  ///< As in Staging, unless even the reference fails then.
  std::vector<Sizes> default_faults_;  ///< Where a default that has stand-ins has faulted again.

  // These say which workload and reference the GPU has now, so that they are not staged again.
  std::size_t staged_as_ = 0;
  std::tuple<Case, std::string, Method, bool, bool, Config> staged_;
  Measurement staged_reference_;
};

}  // namespace autotune::tuner
