#include "tuner/check/explorer.hpp"

namespace autotune::tuner {
namespace {

// Past these, only the probes without which a guard could be wrong are made.
constexpr std::size_t kMostFaults = 6;
constexpr double kMostSeconds = 20;

Guard guard_of_probes(Checker& checker, const Config& config) {
  std::vector<Check> checks = checker.tools().logbook.checks(config);
  std::erase_if(checks, [&](const Check& check) {
    return check.passed() && (check.method != Method::probe || check.at.sizes == checker.own_case().sizes);
  });
  return {checker.spec(), std::move(checks), {checker.spec(), checker.tools().gpu.device(), config}};
}

}  // namespace

Explorer::Explorer(Checker& checker, Config config, bool thorough)
    : checker_(checker),
      spec_(checker.spec()),
      config_(std::move(config)),
      thorough_(thorough),
      known_(guard_of_probes(checker, config_)),
      own_(checker.own_case().sizes),
      traits_(traits_of(spec_)),
      ragged_(spec_, own_),
      numbers_(numbers_of(config_)),
      divisors_(own_),
      learnt_(traits_.size()) {}

std::vector<Gap> Explorer::explore() && {
  // Where ragged sizes lead to other steps, the own steps would meet only round ones. So a first pass finds
  // the least round sizes that keep to them.
  if (known_.routes().vary()) {
    Explorer on_own_route(checker_, config_, thorough_);
    on_own_route.route_ = known_.routes().at(checker_.own_case().view());
    std::move(on_own_route).probe_all();
    start_ = Clock::now();
  }
  return std::move(*this).probe_all();
}

bool Explorer::is_on_route(const Case& wanted) const {
  return !route_ || known_.routes().at(checker_.plain_case(wanted).view()) == route_;
}

std::vector<Gap> Explorer::probe_all() && {
  own_ms_ = 2 * checker_.reference_ms();
  const std::optional<Case> own = case_at(own_);
  needs_full_alignment_ = own && !attempt(own).passed();
  rungs_.push_back({own_, own_, data_size_at(own_).value_or(DataSize()).bytes, own_ms_});
  find_divisors();
  probe_mixed_sizes();
  probe_small_sizes();
  probe_large_sizes();
  probe_ends();
  probe_traits();
  return std::move(gaps_);
}

std::optional<Case> Explorer::case_at(const Sizes& sizes) {
  std::optional<Case> wanted = checker_.usual_case(sizes);
  for (std::size_t i = 0; wanted && i < traits_.size(); ++i)
    if (needs_full_alignment_ && traits_[i].is_alignment() && wanted->traits[i] == kSnug)
      wanted->traits[i] = kFullAlignment;
  return wanted;
}

bool Explorer::allowed(const std::optional<Case>& wanted) const {
  return wanted && is_on_route(*wanted) && checker_.allows(config_, *wanted);
}

Attempt Explorer::attempt(const std::optional<Case>& wanted) {
  if (!wanted || !is_on_route(*wanted)) return {};
  Attempt found = checker_.probe(config_, *wanted, &known_);
  faults_ += found.faulted ? 1 : 0;
  has_wide_accesses_ = has_wide_accesses_ || (found.misaligned && !thorough_);
  if (found.passed()) passes_.push_back(found.check.at);
  return found;
}

bool Explorer::may_refine() const { return faults_ < kMostFaults && seconds_since(start_) < kMostSeconds; }

std::optional<DataSize> Explorer::data_size_at(const Sizes& sizes) const {
  return data_size_of({spec_, checker_.tools().gpu.device(), sizes});
}

/// The cost of a probe. It comes from a model and not from the clock, so that a busy host does not change
/// what is probed.
double Explorer::cost_ms(const DataSize& data, double kernel_ms) const {
  constexpr double kBytesAMs = 1.5e8, kGeneratedAMs = 1e4;
  return kernel_ms + data.bytes / kBytesAMs + (checker_.generates() ? data.generated / kGeneratedAMs : 0);
}

}  // namespace autotune::tuner
