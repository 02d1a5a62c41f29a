#include "tuner/select/guard.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/fail.hpp"
#include "tuner/problem/classes.hpp"

namespace autotune::tuner {
namespace {

constexpr std::uint64_t kUntied = 1;  ///< Is added to the key of a kind.
constexpr std::uint64_t kRouteSpread = 0xD1342543DE82EF95;

/// Less for the cases that ask less of a kernel: first by their traits, and then by their sizes.
std::pair<int, int> hardness(const Case& at) {
  std::pair<int, int> sums;
  const auto twos = [](std::int64_t number) {
    return number == 0 ? -1 : std::countr_zero(static_cast<std::uint64_t>(number));
  };
  for (const std::int64_t trait : at.traits) sums.first -= std::min(twos(trait), 4);
  for (const std::int64_t size : at.sizes) sums.second -= twos(size);
  return sums;
}

bool holds_any(const Envelope& envelope, const std::vector<Case>& cases) {
  return std::ranges::any_of(cases, [&](const Case& at) { return envelope.excess(at.view()) == 0; });
}

/// The one size in which the two differ, if that is so.
std::optional<std::size_t> only_difference(const Sizes& a, const Sizes& b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  if (in_a == a.end() || !std::equal(in_a + 1, a.end(), in_b + 1)) return std::nullopt;
  return in_a - a.begin();
}

/// What an envelope must leave out.
///
/// A failure that differs from a pass in one size is blamed on that size. An envelope must not escape it by
/// another, which had no part in it.
class Failures {
 public:
  Failures(const std::vector<Case>& cases, const std::vector<const Check*>& passes) : cases_(cases) {
    for (const Case& failure : cases)
      for (const Check* pass : passes)
        if (const auto size = only_difference(failure.sizes, pass->at.sizes))
          blamed_.emplace(&failure, *size);
  }

  /// Changes `envelope` by `change` unless that fails or brings a failure inside.
  template <class Change>
  bool try_change(Envelope& envelope, const Change& change) const {
    Envelope changed = envelope;
    const auto is_reached = [&](const auto& blamed) {
      const auto [failure, i] = blamed;
      return (changed.excess(failure->view()) & ~(kTooSmall | kTooLarge)) == 0 &&
             changed.least(i) <= failure->sizes[i] && failure->sizes[i] <= changed.most(i);
    };
    if (!change(changed) || holds_any(changed, cases_) || std::ranges::any_of(blamed_, is_reached))
      return false;
    envelope = std::move(changed);
    return true;
  }

 private:
  const std::vector<Case>& cases_;
  std::set<std::pair<const Case*, std::size_t>> blamed_;
};

/// Data that cannot be made larger leaves the top of its class unchecked, so two passes on different data
/// stand for the whole class.
void stretch_over_classes(const Spec& spec, const std::vector<const Check*>& passes, const Failures& failures,
                          Envelope& envelope) {
  std::map<std::pair<Sizes, Sizes>, std::set<std::string>> data_by_class;
  for (const Check* pass : passes) {
    if (!pass->data.starts_with(kRealData) || can_generate(spec, pass->data) ||
        envelope.excess(pass->at.view()) != 0)
      continue;
    std::pair<Sizes, Sizes> ends;
    for (const SizeRange& range : class_of(spec, pass->at.sizes)) {
      ends.first.push_back(range.low);
      ends.second.push_back(range.high);
    }
    data_by_class[ends].insert(pass->data);
  }
  for (const auto& entry : data_by_class)
    if (entry.second.size() >= 2)
      failures.try_change(envelope, [&ends = entry.first](Envelope& wider) {
        wider.stretch(ends.first);
        wider.stretch(ends.second);
        return true;
      });
}

std::vector<Envelope> envelopes_of(const Spec& spec, std::vector<const Check*> passes,
                                   const std::vector<Case>& failures) {
  std::erase_if(passes, [&](const Check* pass) {
    return !failures.empty() && holds_any(Envelope(pass->at), failures);
  });
  if (passes.empty()) return {};
  std::ranges::stable_sort(passes, {}, [](const Check* pass) { return hardness(pass->at); });
  // Probes lead away from one case, so the envelope grows from there.
  const auto anchor = std::ranges::max_element(passes, {}, [&](const Check* pass) {
    return std::ranges::count_if(failures, [&](const Case& failure) {
      return only_difference(failure.sizes, pass->at.sizes).has_value();
    });
  });
  std::rotate(passes.begin(), anchor, anchor + 1);
  const Failures excluded(failures, passes);
  Envelope largest(passes.front()->at);
  // A pass that does not fit at first may do so once others have witnessed its divisors.
  std::vector<const Check*> left = passes;
  for (int round = 0; round < 2; ++round)
    std::erase_if(left, [&](const Check* pass) {
      return largest.excess(pass->at.view()) == 0 ||
             excluded.try_change(largest, [&](Envelope& wider) { return wider.add(pass->at); });
    });
  stretch_over_classes(spec, passes, excluded, largest);
  std::vector<Envelope> envelopes{std::move(largest)};
  for (const Check* pass : left) envelopes.emplace_back(pass->at);
  return envelopes;
}

}  // namespace

bool can_generate(const Spec& spec, std::string_view data) {
  return !spec.callback.judges && std::ranges::none_of(spec.arguments, [&](const Argument& argument) {
    if (!argument.array || argument.is_absent()) return false;
    const bool indices = argument.is_buffer() && !argument.array->type.floating() &&
                         argument.array->type.scalar.bytes > 1 &&
                         (argument.access() == Access::in || argument.access() == Access::inout);
    const bool starts_a_count = argument.written() && argument.array->fill.kind == Fill::Kind::constant;
    return argument.has_any_size() || !argument.array->fill.file.empty() ||
           (data.starts_with(kRealData) && indices && !argument.array->fill.varies() && !starts_a_count);
  });
}

Guard::Guard(const Spec& spec, std::vector<Check> checks, Routes routes)
    : checks_(std::move(checks)), routes_(std::move(routes)) {
  for (const Check& check : checks_) {
    has_failure_ |= check.failed();
    // A sanitizer compares no outputs, so only its findings count.
    has_pass_ |= check.passed() && !check.by_sanitizer();
    if (check.failed() && check.by_sanitizer())
      condemned_ = static_cast<std::size_t>(&check - checks_.data());
  }
  for (const Trait& trait : traits_of(spec)) {
    if (has_failure_ && !trait.follows.empty())
      ties_.emplace_back(is_alignment_.size(), trait.field->value.bound({}, spec.size_slot(0)));
    is_alignment_.push_back(trait.is_alignment() ? 1 : 0);
  }
  sort_checks(spec);
  const auto needs_the_ties = [&](const Check& check) {
    if (!check.failed() || !is_untied(check.at.view())) return false;
    const auto tied = std::ranges::find(kinds_, key_of(check.at.view()) - kUntied, &Kind::key);
    return tied != kinds_.end() && std::ranges::any_of(tied->envelopes, [&](const Envelope& envelope) {
             return envelope.excess(check.at.view()) == 0;
           });
  };
  if (ties_.empty() || std::ranges::any_of(checks_, needs_the_ties)) return;
  ties_.clear();
  sort_checks(spec);
}

void Guard::keep_only_failures() {
  std::erase_if(checks_, std::not_fn(&Check::failed));
  checks_.shrink_to_fit();
  if (condemned_) condemned_ = std::ranges::find_if(checks_, &Check::by_sanitizer) - checks_.begin();
}

bool Guard::is_untied(const CaseView& at) const {
  try {
    return std::ranges::any_of(
        ties_, [&](const auto& tie) { return tie.second.integer(at.sizes) != at.traits[tie.first]; });
  } catch (const Error&) {
    return true;  // The spec has no value at these sizes.
  }
}

std::uint64_t Guard::key_of(const CaseView& at) const {
  std::uint64_t key = at.overlap_kind + routes_.at(at) * kRouteSpread + (is_untied(at) ? kUntied : 0);
  for (std::size_t i = 0; i < at.sizes.size(); ++i) key += at.sizes[i] == 0 ? Overlap{i, i}.kind() : 0;
  return key;
}

void Guard::sort_checks(const Spec& spec) {
  std::map<std::uint64_t, std::pair<std::vector<const Check*>, std::vector<Case>>> by_kind;
  for (const Check& check : checks_) {
    if (check.by_sanitizer()) continue;
    auto& [passes, failures] = by_kind[key_of(check.at.view())];
    if (check.passed()) passes.push_back(&check);
    if (check.failed()) failures.push_back(check.at);
  }
  kinds_.clear();
  for (auto& [key, found] : by_kind) {
    std::vector<Envelope> envelopes = envelopes_of(spec, std::move(found.first), found.second);
    Kind& kind = kinds_.emplace_back(Kind{key, std::move(envelopes), std::move(found.second)});
    if (kind.envelopes.empty()) continue;
    for (const Case& failure : kind.failures) kind.failed_by |= kind.envelopes.front().excess(failure.view());
  }
}

const Guard::Kind* Guard::kind_of(const CaseView& at) const {
  const auto kind = std::ranges::find(kinds_, key_of(at), &Kind::key);
  return kind != kinds_.end() ? &*kind : nullptr;
}

const Envelope* Guard::envelope(const CaseView& at) const {
  const Kind* kind = condemned_ ? nullptr : kind_of(at);
  return kind != nullptr && !kind->envelopes.empty() ? kind->envelopes.data() : nullptr;
}

/// With no pass to set it against, a failure applies in its class, unless a misalignment could explain it.
bool Guard::resembles(const Case& failure, const CaseView& at) const {
  for (std::size_t i = 0; i < at.traits.size(); ++i)
    if (is_alignment_[i] != 0 && failure.traits[i] != 0 && failure.traits[i] < 16 &&
        at.traits[i] > failure.traits[i])
      return false;
  return std::ranges::equal(failure.sizes, at.sizes, {}, size_class, size_class);
}

bool has_listed_checks(const Spec& spec, const Guard& guard) {
  const auto count = [&](Method method, const Sizes* sizes) {
    return std::ranges::count_if(guard.checks(), [&](const Check& check) {
      return check.method == method && (sizes == nullptr || check.at.sizes == *sizes);
    });
  };
  return (count(Method::format_1, nullptr) > 0 && count(Method::listed, nullptr) == 0) ||
         std::ranges::all_of(spec.verify_sizes, [&](const Sizes& sizes) {
           return count(Method::listed, &sizes) > (spec.verify_misaligned ? 1 : 0);
         });
}

Evidence Guard::judge(const CaseView& at) const {
  if (condemned_) return Evidence::vetoed;
  const Kind* kind = kind_of(at);
  if (kind == nullptr) return Evidence::none;
  if (kind->envelopes.empty())
    return std::ranges::any_of(kind->failures, [&](const Case& failure) { return resembles(failure, at); })
               ? Evidence::vetoed
               : Evidence::none;
  if (std::ranges::any_of(kind->envelopes,
                          [&](const Envelope& envelope) { return envelope.excess(at) == 0; }))
    return Evidence::covered;
  return (kind->envelopes.front().excess(at) & kind->failed_by) != 0 ? Evidence::vetoed : Evidence::none;
}

}  // namespace autotune::tuner
