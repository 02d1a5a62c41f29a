#pragma once

#include "jit/cuda/limits.hpp"
#include "tuner/problem/spec.hpp"

namespace autotune::tuner {

/// What is left to do where a size is 0.
enum class Work {
  none,       ///< No blocks or no outputs: a launch does nothing.
  no_inputs,  ///< A launch still writes, as an empty sum does, but there is nothing to tune.
  some,
};

/// What an allocator gives. A pointer that is aligned to more counts as aligned to this.
inline constexpr std::int64_t kFullAlignment = 256;

/// A spec on one device at one problem size: what its expressions come to. The spec must outlive it.
class Binding {
 public:
  /// `alignments` has one for each argument, or none if all buffers are fully aligned.
  Binding(const Spec& spec, jit::Device device, Sizes sizes, std::vector<std::int64_t> alignments = {});

  [[nodiscard]] const Spec& spec() const { return *spec_; }
  [[nodiscard]] const jit::Device& device() const { return device_; }
  [[nodiscard]] const Sizes& sizes() const { return sizes_; }

  /// Values for every slot. Without a configuration, the parameters' slots must not be read.
  [[nodiscard]] std::vector<Value> slots(const Config& config = {}) const;

  /// The first constraint that `config` breaks, or null.
  [[nodiscard]] const Expression* broken_constraint(const Config& config) const;

  /// Whether `config` has values that its parameters have here, and meets the constraints.
  [[nodiscard]] bool allows(const Config& config) const;

  struct Fit {
    jit::Geometry geometry;
    std::optional<std::string> violation;  ///< Why it cannot launch.
    double occupancy = 0;
  };

  /// How `config` would be launched. Before compiling, pass no resources.
  [[nodiscard]] Fit fit(const LaunchRules& rules, const Config& config,
                        const jit::Resources& resources = {}) const;

  // The size of the array of an argument that has one.
  [[nodiscard]] std::vector<std::uint64_t> extents(const Argument& argument, Effort& effort) const;
  [[nodiscard]] std::int64_t elements(const Argument& argument) const;
  [[nodiscard]] std::int64_t elements(const Argument& argument, Effort& effort) const;

  [[nodiscard]] Work work(const Config& config) const;

 private:
  const Spec* spec_;
  jit::Device device_;
  Sizes sizes_;
  std::vector<std::int64_t> alignments_;
};

}  // namespace autotune::tuner
