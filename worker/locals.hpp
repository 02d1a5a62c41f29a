#pragma once

#include "worker/buffers.hpp"

namespace autotune::tuner {

/// The locals of one plan after another, beside the Buffers of a workload.
///
/// Each workspace ends near unmapped memory, and has protected margins, since at a launch another may lie
/// right beside it.
class Locals {
 public:
  Locals(Prober& prober, Arena& arena, Buffers& buffers)
      : prober_(prober), arena_(arena), buffers_(buffers) {}

  /// Makes the locals of `plan`, which must outlive their use, in place of the earlier ones.
  void make(const Plan& plan);

  /// Queues poisoning the workspaces.
  void reset();

  /// Queues clearing those that ask for it, which is part of what a launch costs.
  void clear(CUstream stream);

  /// For cuLaunchKernel.
  [[nodiscard]] std::vector<void*> arguments_of(const Launch& launch) const {
    return mapped(launch.operands, [&](std::size_t operand) { return values_.at(operand); });
  }

 private:
  struct Workspace {
    const DraftedLocal* local;
    jit::DeviceSpan span;
  };

  jit::DeviceSpan place(const DraftedLocal& local, const WorkspaceLocal& workspace);

  Prober& prober_;
  Arena& arena_;
  Buffers& buffers_;
  std::map<std::size_t, jit::DeviceSpan> blocks_;  ///< By operand. Each is kept for later plans.
  std::vector<CUdeviceptr> margins_;
  std::vector<Workspace> workspaces_;
  std::vector<void*> values_;
  alignas(kLocalAlignment) std::array<char, kMaxDraftBytes> drafts_{};
};

}  // namespace autotune::tuner
