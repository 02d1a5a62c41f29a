#include "tuner/check/cover.hpp"

#include <algorithm>

#include "tuner/check/explorer.hpp"
#include "tuner/check/sanitizer.hpp"
#include "tuner/search/space.hpp"

namespace autotune::tuner {
namespace {

constexpr std::size_t kMostFallbacks = 3;
constexpr std::size_t kMostRejections = 6;      ///< Configurations tried for the winner, and for each gap.
constexpr std::size_t kMostFallbackFaults = 1;  ///< Each costs more than a fallback gains in many launches.

class Coverer {
 public:
  Coverer(Checker& checker, const std::vector<Config>& candidates, const CoverOptions& options)
      : checker_(checker),
        logbook_(checker.tools().logbook),
        candidates_(candidates),
        options_(options),
        default_(
            default_config(bind_case(checker.spec(), checker.tools().gpu.device(), checker.own_case()))) {}

  Cover run() && {
    std::vector<Gap> gaps;
    std::size_t faults = checker_.tools().gpu.faults(), tried = 0;
    for (const Config& config : candidates_) {
      if (!checker_.allows(config, checker_.own_case())) continue;
      const bool has_tried_enough =
          tried >= kMostRejections || checker_.tools().gpu.faults() >= faults + kMostRejections / 2;
      if (has_tried_enough && config != default_) continue;
      tried += known_failure(checker_, config) == nullptr ? 1 : 0;
      if (admit(config, gaps)) break;
    }
    faults = checker_.tools().gpu.faults();
    for (const Gap& gap : gaps)
      if (cover_.configs.size() <= kMostFallbacks) fill(gap, faults);
    // Where the others cannot run the default does, and a reference kernel can tell whether it may.
    if (!gaps.empty() && checker_.spec().reference.has_value() && !contains(cover_.configs, default_) &&
        known_failure(checker_, default_) == nullptr && checker_.check_own(default_).passed())
      Explorer(checker_, default_, options_.thorough).explore();
    logbook_.store();
    return std::move(cover_);
  }

 private:
  /// Checks `config` in full, and keeps it unless it is wrong at the own case, at a listed one or everywhere.
  bool admit(const Config& config, std::vector<Gap>& gaps) {
    const auto rejects = [&](const Check* failure) {
      if (failure != nullptr && cover_.configs.empty()) cover_.rejected.emplace_back(config, *failure);
      return failure != nullptr;
    };
    if (rejects(known_failure(checker_, config))) return false;
    checker_.start_builds(config);
    std::vector<Gap> found;
    // The default needs no evidence, but a sanitizer needs small cases.
    const bool probes = !checker_.is_the_reference(config) || options_.sanitizer;
    const Attempt own = probes ? checker_.check_own(config) : Attempt();
    if (own.failed()) return !rejects(&own.check);
    if (const auto listed = checker_.check_listed({config})[0]) return !rejects(&*listed);
    if (own.passed()) found = Explorer(checker_, config, options_.thorough).explore();
    if (probes && !own.passed()) {
      const std::string& cause = own.check.reason.empty() ? checker_.blindness() : own.check.reason;
      if (cause.empty()) return false;  // It does not fit this GPU.
      note(fmt::format("{} could not be probed: {}", config_text(checker_.spec(), config), cause));
    }
    logbook_.store();
    if (options_.sanitizer)
      for (std::string& text : sanitize(checker_, config, *options_.sanitizer, options_.stop))
        note(std::move(text));
    if (rejects(known_failure(checker_, config))) return false;
    cover_.configs.push_back(config);
    gaps = std::move(found);
    return true;
  }

  void note(std::string text) {
    if (!contains(cover_.notes, text)) cover_.notes.push_back(std::move(text));
  }

  /// Whether `config` is likely to fail in `gap` as `failed` did. The parameters to blame are those that the
  /// need is a multiple of, or else all in which `failed` is not the default.
  [[nodiscard]] bool shares_the_cause(const Config& config, const Config& failed, const Gap& gap) const {
    bool has_suspect = false, shares_suspect = false, shares_all = true;
    for (std::size_t i = 0; i < config.size(); ++i) {
      if (failed[i] == default_[i]) continue;
      const bool suspect =
          failed[i].is_integer() && failed[i].integer() > 1 && gap.need % failed[i].integer() == 0;
      has_suspect = has_suspect || suspect;
      shares_suspect = shares_suspect || (suspect && config[i] != default_[i] && config[i] != Value(1));
      shares_all = shares_all && config[i] != default_[i];
    }
    return has_suspect ? shares_suspect : shares_all;
  }

  void fill(const Gap& gap, std::size_t faults_before) {
    for (auto kept = cover_.configs.begin() + 1; kept != cover_.configs.end(); ++kept)
      if (checker_.probe(*kept, gap.example, nullptr).passed()) return;
    std::vector<Config> failed;
    if (gap.failed) failed.push_back(cover_.configs.front());
    for (const Config& config : candidates_) {
      if (failed.size() > kMostRejections ||
          checker_.tools().gpu.faults() >= faults_before + kMostFallbackFaults)
        return;
      if (!checker_.allows(config, gap.example)) continue;
      if (config == default_) return;  // What is slower than the default is not needed.
      const auto is_like = [&](const Config& other) { return shares_the_cause(config, other, gap); };
      if (contains(cover_.configs, config) || known_failure(checker_, config) != nullptr ||
          std::ranges::any_of(failed, is_like))
        continue;
      const Attempt found = checker_.probe(config, gap.example, nullptr);
      if (found.result == Attempt::Result::reference_failed) return;
      if (std::vector<Gap> unused; found.passed() && admit(config, unused)) return;
      failed.push_back(config);
    }
  }

  Checker& checker_;
  Logbook& logbook_;
  const std::vector<Config>& candidates_;
  const CoverOptions& options_;
  Config default_;
  Cover cover_;
};

}  // namespace

const Check* known_failure(Checker& checker, const Config& config) {
  const Case& own = checker.own_case();
  const Envelope as_easy(own);
  for (const Check& check : checker.tools().logbook.checks(config))
    if (check.failed() && check.status != Status::timeout &&
        (check.by_sanitizer() ||
         (check.at.overlaps == own.overlaps && same_integers(checker.spec(), check.at, own) &&
          as_easy.excess(check.at.view()) == 0)))
      return &check;
  return nullptr;
}

Cover cover(Checker& checker, const std::vector<Config>& candidates, const CoverOptions& options) {
  return Coverer(checker, candidates, options).run();
}

}  // namespace autotune::tuner
