#pragma once

#include "tuner/expr/formula.hpp"
#include "tuner/problem/case.hpp"

namespace autotune::tuner {

/// Tells apart the cases at which one configuration runs different steps. A pass on one route vouches for
/// nothing on another.
class Routes {
 public:
  /// For a configuration whose steps never change.
  Routes() = default;
  Routes(const Spec& spec, const jit::Device& device, const Config& config);

  [[nodiscard]] bool vary() const { return !conditions_.empty(); }

  /// A bit for each step that runs at `at` and not everywhere. It allocates nothing.
  [[nodiscard]] std::uint64_t at(const CaseView& at) const;

 private:
  struct Buffer {
    std::size_t trait;
    std::size_t slot;
    bool optional;
  };

  std::vector<Formula> conditions_;
  std::vector<Buffer> buffers_;
  std::size_t slot_count_ = 0;
};

}  // namespace autotune::tuner
