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

  /// The steps that `config` runs, in their order. Where a size is 0, those that have no blocks do not.
  [[nodiscard]] Steps steps(const Config& config) const;

  /// The steps that it runs on this GPU at any alignment, and unless `at_these_sizes` at any sizes.
  [[nodiscard]] Steps possible_steps(const Config& config, bool at_these_sizes = false) const;

  /// How `step` would be launched with `config`. Before compiling, pass no resources.
  [[nodiscard]] Fit fit(const Step& step, const Config& config, const jit::Resources& resources = {}) const;

  /// Why one of the locals of `step` cannot be made; empty if all can.
  [[nodiscard]] std::optional<std::string> local_violation(const Step& step, const Config& config) const;

  /// What the workspaces of all steps that it may run at these sizes take together, with the reference's.
  [[nodiscard]] std::uint64_t workspace_bytes(const Config& config) const;

  // The size of the array of an argument that has one.
  [[nodiscard]] std::vector<std::uint64_t> extents(const Argument& argument, Effort& effort) const;
  [[nodiscard]] std::int64_t elements(const Argument& argument) const;
  [[nodiscard]] std::int64_t elements(const Argument& argument, Effort& effort) const;

  /// How many of those elements its strides skip. It is negative if they reach some twice.
  [[nodiscard]] std::int64_t gaps(const Argument& argument) const;

  [[nodiscard]] Work work(const Config& config) const;

 private:
  const Spec* spec_;
  jit::Device device_;
  Sizes sizes_;
  std::vector<std::int64_t> alignments_;
};

/// Fixes the device and `config` in an expression. Its slots are then the problem sizes, those of
/// Spec::Builtin, and the alignments.
class Specialiser {
 public:
  Specialiser(const Binding& binding, const Config& config, bool with_sizes = false);
  [[nodiscard]] Expression operator()(const Expression& expression) const {
    return expression.bound(known_, shift_);
  }

 private:
  std::vector<std::optional<Value>> known_;
  std::size_t shift_;
};

inline constexpr const char* kNoStep = "none of its steps has anything to launch here";

}  // namespace autotune::tuner
