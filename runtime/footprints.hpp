#pragma once

#include <boost/container/small_vector.hpp>

#include "runtime/signature.hpp"
#include "tuner/expr/formula.hpp"
#include "tuner/problem/case.hpp"

namespace autotune::runtime {

/// How much memory each buffer of a launch takes, on one GPU. Nothing here allocates but `overlaps`.
class Footprints {
 public:
  explicit Footprints(const tuner::Binding& binding);

  /// For each buffer whose size the spec states, its argument and its count of elements, or of pointers for a
  /// table.
  [[nodiscard]] const std::vector<std::pair<std::size_t, tuner::Formula>>& lengths() const {
    return lengths_;
  }

  /// Refuses a buffer of `call` that is too short, or whose view does not have the spec's shape.
  void check(const Signature& signature, const Call& call) const;

  /// Whether `check` would pass. It may be false where it would.
  [[nodiscard]] bool surely_long_enough(const Call& call) const {
    bool enough = plain_ && !call.unusual;
    for (std::size_t i = 0; i < passed_.size() && enough; ++i) {
      const Buffer& buffer = passed_[i];
      auto bytes = static_cast<double>(static_cast<std::int64_t>(buffer.bytes));  // It cannot overflow.
      for (std::size_t j = 0; j < buffer.count; ++j)
        bytes *= static_cast<double>(call.numbers[buffer.sizes[j]]);
      enough = bytes <= static_cast<double>(call.args[buffer.argument].bytes) &&
               call.args[buffer.argument].kind != AUTOTUNE_ARG_VIEW;
    }
    return enough;
  }

  /// Whether no buffer that the kernel writes shares memory with another. It may be false where none does.
  [[nodiscard]] bool surely_apart(const Call& call) const {
    if (passed_.size() > kFewBuffers) return false;
    std::array<Span, kFewBuffers> spans;  // NOLINT(*-member-init): each is written before it is read.
    bool apart = true;
    for (std::size_t i = 0; i < passed_.size(); ++i) {
      const Span span = spans[i] = span_of(passed_[i], call);
      for (std::size_t j = 0; j < std::min(i, written_); ++j) apart &= !span.meets(spans[j]);
    }
    return apart;
  }

  [[nodiscard]] std::uint64_t overlap_kind(const Call& call) const;
  [[nodiscard]] std::vector<tuner::Overlap> overlaps(const Call& call) const;

 private:
  static constexpr std::size_t kFewBuffers = 16;
  static constexpr std::uint8_t kByFormula = 4;
  static constexpr std::uint16_t kAsGiven = UINT16_MAX;

  /// Most lengths are a product of a few sizes, which is worked out here without leaving this cache line.
  struct Buffer {
    std::uint64_t bytes;  ///< Of an element, times any factor.
    std::uint16_t argument;
    std::uint16_t length;  ///< Its index in `lengths_`, or kAsGiven.
    std::uint8_t count;    ///< Of `sizes`, or kByFormula.
    std::array<std::uint8_t, kByFormula - 1> sizes;
  };

  struct Span {
    std::uint64_t start;
    std::uint64_t end;

    [[nodiscard]] bool meets(const Span& other) const {
      return std::max(start, other.start) < std::min(end, other.end);
    }
  };

  [[nodiscard]] Span span_of(const Buffer& buffer, const Call& call) const {
    std::uint64_t bytes = buffer.bytes;
    if (buffer.count == kByFormula) [[unlikely]]
      bytes *= elements_of(buffer, call);
    else
      for (std::size_t i = 0; i < buffer.count; ++i)
        bytes *= static_cast<std::uint64_t>(call.numbers[buffer.sizes[i]]);
    return {call.words[buffer.argument], call.words[buffer.argument] + bytes};
  }
  [[nodiscard, gnu::noinline]] std::uint64_t elements_of(const Buffer& buffer, const Call& call) const;

  template <class Visit>
  void for_each_overlap(const Call& call, const Visit& visit) const;

  bool plain_ =
      true;  ///< Each buffer is among `passed_`, is an argument by itself, and has a product for its length.
  std::size_t written_ = 0;
  boost::container::small_vector<Buffer, 5> passed_;  ///< Those that are written come first.
  std::vector<std::pair<std::size_t, tuner::Formula>> lengths_;
  /// For each buffer that has a shape, its argument and the extent and stride of each axis.
  std::vector<std::pair<std::size_t, std::vector<std::array<tuner::Formula, 2>>>> shapes_;
};

}  // namespace autotune::runtime
