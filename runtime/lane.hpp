#pragma once

#include <boost/container/small_vector.hpp>

#include "runtime/signature.hpp"
#include "tuner/problem/classes.hpp"
#include "tuner/select/guard.hpp"

namespace autotune::runtime {

/// The part of a Guard that a launch of one class can test in a few comparisons, and in none for a
/// configuration that is right everywhere. A launch that it does not admit must ask the Guard itself.
class Lane {
 public:
  /// A lane that admits no launch.
  Lane() = default;
  Lane(const tuner::Binding& binding, const tuner::Guard& guard);

  /// The call must be in the lane's class of sizes, and its buffers must not overlap.
  [[nodiscard]] bool admits(const Call& call) const {
    bool admitted = open_ && !call.unusual;
    for (const Test& test : tests_) {
      const auto number =
          test.of_size ? static_cast<std::uint64_t>(call.numbers[test.index]) : call.words[test.index];
      admitted &= (number & test.low_bits) == 0 && number - test.least <= test.span;
    }
    return admitted;
  }

 private:
  struct Test {
    std::uint64_t least;
    std::uint64_t span;
    std::uint32_t low_bits;  ///< The bits that must be 0.
    std::uint16_t index;     ///< Of a size, or else of an argument.
    bool of_size;
  };

  /// Adds a test. Returns false if `divisor` is not a power of two, which a Test cannot express.
  bool add(bool of_size, std::size_t index, std::int64_t divisor, std::uint64_t least, std::uint64_t most);

  bool open_ = false;
  boost::container::small_vector<Test, 3> tests_;
};

}  // namespace autotune::runtime
