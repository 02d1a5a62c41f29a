#include "tuner/select/lessons.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "tuner/search/space.hpp"

namespace autotune::tuner {
namespace {

/// Puts the limits of an envelope into words, and the checks that found each of them.
class Teacher {
 public:
  Teacher(const Binding& binding, const Config& config, const Envelope& envelope)
      : binding_(binding),
        spec_(binding.spec()),
        config_(config),
        envelope_(envelope),
        traits_(traits_of(spec_)) {}

  [[nodiscard]] std::string covers() const {
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < spec_.size_names.size(); ++i) {
      const std::int64_t low = envelope_.least(i), high = envelope_.most(i), divisor = envelope_.divisors[i];
      parts.push_back(low == high
                          ? fmt::format("{} = {}", spec_.size_names[i], low)
                          : fmt::format("{} from {} to {}{}", spec_.size_names[i], low, high,
                                        divisor > 1 ? fmt::format(" in multiples of {}", divisor) : ""));
    }
    if (envelope_.highs.size() > 1) parts.emplace_back("not all sizes at their largest at once");
    for (std::size_t i = 0; i < traits_.size(); ++i)
      if (const std::string limit = trait_limit(i); !limit.empty()) parts.push_back(limit);
    return parts.empty() ? "every launch" : fmt::format("{}", fmt::join(parts, "; "));
  }

  /// Adds what `check`, which failed or was void, shows. Of the ways in which it lies outside, the likeliest
  /// cause is named: a ragged probe is also a little smaller, and a little less aligned.
  void learn(const Check& check, std::vector<Lesson>& lessons) const {
    const Excess excess = envelope_.excess(check.at.view());
    std::vector<Lesson> needs;
    for (std::size_t i = 0; i < envelope_.divisors.size(); ++i)
      if (const std::int64_t divisor = envelope_.divisors[i];
          (excess & excess_of_size(i)) != 0 && divisor > 1)
        needs.push_back({fmt::format("{} is a multiple of {}", spec_.size_names[i], divisor),
                         constraint(check, spec_.size_names[i] + " % {} == 0", divisor)});
    if (needs.empty()) add_range_needs(check, excess, needs);
    if (needs.empty()) add_trait_needs(check, excess, needs);
    for (Lesson& need : needs) {
      const auto is_it = [&](const Lesson& known) {
        return known.text.find(need.text + ".") != std::string::npos;
      };
      if (std::ranges::any_of(lessons, is_it)) continue;
      const std::string where = case_text(spec_, binding_.device(), check.at);
      need.text = check.failed()
                      ? fmt::format("It is right only where {}. At {}: {}", need.text, where, check.reason)
                      : fmt::format("The kernel seems to assume that {}. At {} the reference fails too: {}",
                                    need.text, where, check.reason);
      lessons.push_back(std::move(need));
    }
  }

  /// After the fault `crash`, lesser alignments were left out, since each would most likely fault too.
  void add_untried_alignments(const Check& crash, const std::vector<Check>& checks,
                              std::vector<Lesson>& lessons) const {
    for (std::size_t i = 0; i < traits_.size(); ++i) {
      const std::int64_t divisor = envelope_.trait_divisors[i];
      const auto goes_below = [&](const Check& check) { return check.at.traits[i] < divisor; };
      if (!traits_[i].is_alignment() || divisor == 0 || trait_limit(i).empty() ||
          std::ranges::any_of(checks, goes_below))
        continue;
      lessons.push_back(
          {fmt::format("Since it has faulted, it was tried only where {}", trait_limit(i)),
           constraint(crash, alignment_name(traits_[i].name) + " >= {}", divisor, traits_[i].type.bytes())});
    }
  }

 private:
  /// Empty if it may have any value.
  [[nodiscard]] std::string trait_limit(std::size_t i) const {
    const Trait& trait = traits_[i];
    const std::int64_t divisor = envelope_.trait_divisors[i];
    if (divisor == 0) return trait.name + (trait.is_alignment() ? " is null" : " is 0");
    if (trait.is_alignment())
      return divisor > trait.type.alignment() ? fmt::format("{} is aligned to {} bytes", trait.name, divisor)
                                              : "";
    const bool zero = envelope_.trait_may_be_zero[i] != 0;
    if (divisor == 1) return zero ? "" : trait.name + " is not 0";
    return fmt::format("{} is a multiple of {}{}", trait.name, divisor, zero ? "" : " and not 0");
  }

  void add_range_needs(const Check& check, Excess excess, std::vector<Lesson>& needs) const {
    for (std::size_t i = 0; i < spec_.size_names.size(); ++i) {
      const std::string& name = spec_.size_names[i];
      if ((excess & kTooSmall) != 0 && check.at.sizes[i] < envelope_.least(i))
        needs.push_back({fmt::format("{} is at least {}", name, envelope_.least(i)),
                         constraint(check, name + " >= {}", envelope_.least(i))});
      if ((excess & kTooLarge) != 0 && check.at.sizes[i] > envelope_.most(i))
        needs.push_back({fmt::format("{} is at most {}", name, envelope_.most(i)),
                         constraint(check, name + " <= {}", envelope_.most(i))});
    }
  }

  void add_trait_needs(const Check& check, Excess excess, std::vector<Lesson>& needs) const {
    for (std::size_t i = 0; i < traits_.size(); ++i) {
      const Trait& trait = traits_[i];
      if ((excess & excess_of_trait(i)) == 0) continue;
      if (check.at.traits[i] == 0) {
        // That a count or a stride of 0 leaves the reference nothing to do is no news.
        if (check.failed())
          needs.push_back({trait.name + (trait.is_alignment() ? " is not null" : " is not 0")});
      } else if (trait.is_alignment() && envelope_.trait_divisors[i] != 0) {
        needs.push_back({trait_limit(i), constraint(check, alignment_name(trait.name) + " >= {}",
                                                    envelope_.trait_divisors[i], trait.type.bytes())});
      } else if (check.failed()) {
        needs.push_back({trait_limit(i)});
      }
    }
  }

  /// `number` as a parameter or a product of two, times `unit` if need be; empty if it is none.
  [[nodiscard]] std::string in_parameters(std::int64_t number, std::int64_t unit) const {
    const auto value = [&](std::size_t i) {
      return config_[i].is_integer() && config_[i].integer() > 1 && config_[i].integer() <= number
                 ? config_[i].integer()
                 : 0;
    };
    const Config plain = stated_default(binding_);
    std::string found;
    for (std::size_t i = 0; i < config_.size(); ++i) {
      const std::string& name = spec_.parameters[i].name;
      if (value(i) == 0 || (!found.empty() && config_[i] == plain[i])) continue;
      if (value(i) * unit == number) found = unit > 1 ? fmt::format("{} * {}", unit, name) : name;
    }
    for (std::size_t i = 0; i < config_.size() && found.empty() && unit == 1; ++i)
      for (std::size_t j = 0; j < i; ++j)
        if (value(i) != 0 && number % value(i) == 0 && number / value(i) == value(j))
          found = fmt::format("({} * {})", spec_.parameters[j].name, spec_.parameters[i].name);
    return found;
  }

  /// `pattern` with `number` in it. A need of this configuration alone is tied to its parameters.
  [[nodiscard]] std::string constraint(const Check& check, const std::string& pattern, std::int64_t number,
                                       std::int64_t unit = 1) const {
    const auto with = [&](const auto& operand) { return fmt::format(fmt::runtime(pattern), operand); };
    if (!check.failed()) return with(number);
    if (const std::string term = in_parameters(number, unit); !term.empty()) return with(term);
    const Config plain = stated_default(binding_);
    std::string text;
    for (std::size_t i = 0; i < config_.size(); ++i)
      if (config_[i] != plain[i])
        text += fmt::format("{} != {} or ", spec_.parameters[i].name, config_[i].repr());
    return text + with(number);
  }

  const Binding& binding_;
  const Spec& spec_;
  const Config& config_;
  const Envelope& envelope_;
  std::vector<Trait> traits_;
};

std::string failure_text(const Binding& binding, const Check& failure) {
  if (failure.by_sanitizer())
    return fmt::format("compute-sanitizer's {}: {}", name_of(failure.method), failure.reason);
  return fmt::format("at {}: {}", case_text(binding.spec(), binding.device(), failure.at), failure.reason);
}

std::vector<std::string> kinds_of_check(const Guard& guard) {
  std::vector<std::string> names;
  const auto had = [&](Method method) {
    return std::ranges::any_of(guard.checks(),
                               [&](const Check& check) { return check.method == method && check.status; });
  };
  if (guard.has_pass()) names.emplace_back("outputs");
  if (had(Method::probe)) names.emplace_back("probes");
  for (const Method tool : kSanitizerTools)
    if (had(tool)) names.emplace_back(name_of(tool));
  return names;
}

}  // namespace

std::string Lesson::sentence() const {
  return constraint.empty() ? text : fmt::format("{}. The constraint \"{}\" would say so", text, constraint);
}

GuardReport report_guard(const Binding& binding, const Config& config, const Guard& guard, const Case& at) {
  GuardReport report{config, "nothing", {}, kinds_of_check(guard)};
  const Envelope* envelope = guard.envelope(at.view());
  std::vector<const Check*> findings;
  for (const Check& check : guard.checks())
    if (check.at.view().overlap_kind == at.view().overlap_kind &&
        (check.failed() || (!check.status && check.method == Method::probe)))
      findings.push_back(&check);
  std::ranges::stable_partition(findings, &Check::failed);
  if (envelope != nullptr) {
    const Teacher teacher(binding, config, *envelope);
    report.covers = teacher.covers();
    for (const Check* check : findings)
      if (guard.envelope(check->at.view()) == envelope) teacher.learn(*check, report.lessons);
    const auto crash = std::ranges::find(findings, Status::crashed, &Check::status);
    if (crash != findings.end()) teacher.add_untried_alignments(**crash, guard.checks(), report.lessons);
  }
  if (guard.ties_integers()) {
    const auto untied = std::ranges::find_if(findings, [&](const Check* check) {
      return check->failed() && guard.envelope(check->at.view()) != envelope;
    });
    std::vector<std::string> names;
    for (const Trait& trait : traits_of(binding.spec()))
      if (!trait.follows.empty()) names.push_back(trait.name);
    const std::string tie = fmt::format("the spec's value for {}", fmt::join(names, " and "));
    if (untied != findings.end()) {
      report.covers += "; only with " + tie;
      report.lessons.push_back(
          {fmt::format("It relies on {}. It failed {}", tie, failure_text(binding, **untied))});
    }
  }
  if (report.lessons.empty() && guard.has_failure())
    report.lessons.push_back({"It failed " + std::string(guard.condemnation() != nullptr ? "in " : "") +
                              veto_reason(binding, guard, at)});

  if (guard.condemnation() != nullptr) return report;
  const std::string unless = guard.has_failure() ? " that is not like one in which it failed" : "";
  if (config == stated_default(binding))
    report.covers = fmt::format("every launch{}, since it is the default", unless);
  else if (binding.spec().constraints_complete && guard.has_pass())
    report.covers = fmt::format("every launch within the constraints{}, since they are complete", unless);
  return report;
}

std::string veto_reason(const Binding& binding, const Guard& guard, const Case& at) {
  if (const Check* finding = guard.condemnation()) return failure_text(binding, *finding);
  const Envelope* envelope = guard.envelope(at.view());
  const auto likeness = [&](const Check& check) {
    const bool same_way =
        envelope != nullptr && (envelope->excess(check.at.view()) & envelope->excess(at.view())) != 0;
    return std::tuple(check.failed(), same_way, check.at.sizes == at.sizes);
  };
  return guard.has_failure() ? failure_text(binding, *std::ranges::max_element(guard.checks(), {}, likeness))
                             : "";
}

}  // namespace autotune::tuner
