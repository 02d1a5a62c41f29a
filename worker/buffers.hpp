#pragma once

#include <map>

#include "tuner/measure/protocol.hpp"
#include "worker/arena.hpp"
#include "worker/prober.hpp"

namespace autotune::tuner {

/// Parts of files that were uploaded once, by their path, offset and length.
using KeptFiles = std::map<std::tuple<std::string, std::uint64_t, std::uint64_t>, jit::DeviceMemory>;

/// A workload in GPU memory, with a margin of known bytes on each side of each region.
///
/// Written buffers are reset before each launch. All else is protected, which means that its checksum must
/// never change. Random floats of our own choice may have two versions, which are called phases.
class Buffers {
 public:
  Buffers(Prober& prober, Arena& arena, KeptFiles& kept, Workload workload);

  [[nodiscard]] const Workload& workload() const { return workload_; }
  [[nodiscard]] jit::DeviceSpan span_of(const View& view) const;
  [[nodiscard]] Elements elements_of(const View& view) const {
    return {span_of(view).address, view.count, view.type};
  }

  /// Where the value of each of the workload's parameters is.
  [[nodiscard]] const std::vector<void*>& arguments() const { return arguments_; }
  void set_argument(const Computed& value) {
    std::string& bytes = workload_.parameters.at(value.parameter).bytes;
    value.bytes.copy(bytes.data(), bytes.size());
  }

  /// `names` are the lowered names of the views that are symbols, in their order.
  void set_symbols(const jit::Module& module, const std::vector<std::string>& names);

  /// Queues putting the written buffers back as they are before a launch.
  void reset();

  /// Queues that for some of those whose contents a launch reads.
  void restore(Restore which, CUstream stream);

  [[nodiscard]] std::size_t phases() const { return phases_; }
  [[nodiscard]] std::size_t phase() const { return phase_; }
  void use_phase(std::size_t phase);

  /// Whether some input holds both signs because the spec gives it no fill.
  [[nodiscard]] bool signed_by_default() const;

  /// Whether there are inputs, and each holds one value throughout.
  bool inputs_are_constant();

  /// After the reference has run: if poison spoiled an output that has a fill of its own, goes back to that
  /// fill, and returns true. The reference must then run again.
  bool drop_poison();

  /// Protects `span`, as it is when `take_checksums` is next called.
  void protect(jit::DeviceSpan span, std::string what, bool input = false);
  void unprotect(CUdeviceptr address);
  void take_checksums();

  /// Waits for the GPU, and returns the first `count` findings. A changed checksum makes `measurement` wrong.
  std::vector<Finding> inspect(std::size_t count, Measurement& measurement, bool is_reference);

 private:
  struct Written {
    View* view;
    CUdeviceptr initial = 0;  ///< A copy of its first contents; 0 if it is poisoned or zeroed.
  };

  struct ProtectedSpan {
    jit::DeviceSpan span;
    std::string what;  ///< Completes "it wrote ...".
    bool input = false;
    std::array<std::optional<Bits>, 2> checksums;  ///< For each phase.
  };

  void place_region(std::size_t region, KeptFiles& kept);
  void protect_region(std::size_t region, jit::DeviceSpan padded);
  void refill(const View& view);
  CUdeviceptr make_table(const View& view);
  void make_object(const MadeObject& object);
  void keep_initial(Written& buffer);

  Prober& prober_;
  Arena& arena_;
  Workload workload_;
  bool extremes_;
  std::vector<jit::DeviceSpan> regions_;
  std::vector<jit::MadeHandle> objects_;
  std::vector<Written> written_;
  std::vector<ProtectedSpan> protected_;
  std::vector<void*> arguments_;
  std::size_t phases_ = 1;
  std::size_t phase_ = 0;
};

}  // namespace autotune::tuner
