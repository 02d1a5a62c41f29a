#pragma once

#include <list>

#include "jit/texture.hpp"
#include "tuner/measure/protocol.hpp"
#include "tuner/worker/prober.hpp"

namespace autotune::tuner {

/// A workload in GPU memory, with guard zones, and what is needed to tell whether a launch was right.
///
/// Outputs are compared with the expected ones after each launch. Scratch buffers may hold anything then.
/// All else, guard zones included, is "sealed": its checksum must never change.
class Buffers {
 public:
  Buffers(Prober& prober, Workload workload);

  /// For cuLaunchKernel.
  [[nodiscard]] void** arguments() { return arguments_.data(); }
  void set_argument(const Computed& value) {
    std::string& bytes = workload_.parameters.at(value.parameter).bytes;
    value.bytes.copy(bytes.data(), bytes.size());
  }

  /// `names` are the lowered names of the views that are symbols, in their order.
  void set_symbols(const jit::Module& module, const std::vector<std::string>& names);

  /// Queues putting the outputs and the scratch buffers back as they are before a launch.
  void reset();

  /// Queues comparing the outputs with the expected ones.
  void compare();

  /// Waits for the GPU, and notes in `measurement` what went wrong in the launches since the last call.
  /// Returns the finding at kSpareFinding.
  Finding inspect(Measurement& measurement, bool is_reference);

  /// After the reference has run: if poison spoiled an output that has a fill of its own, goes back to that
  /// fill, and returns true. The reference must then run again.
  bool drop_poison();

  /// Takes the outputs as they are now for the expected ones.
  void keep_outputs(Measurement& measurement);

  /// The one finding that is free for the caller.
  static constexpr std::size_t kSpareFinding = 0;

 private:
  /// A buffer that is reset before each launch.
  struct Written {
    View* view;
    jit::DeviceMemory initial;  ///< Empty if the view is poisoned.
  };

  struct Output : Written {
    jit::DeviceMemory expected;
    double relative = 0;
    double absolute = 0;
  };

  struct Seal {
    jit::DeviceSpan span;
    std::string what;  ///< Completes "it wrote ...".
    bool input = false;
    Bits checksum = 0;
  };

  [[nodiscard]] jit::DeviceSpan span_of(const View& view) const;
  [[nodiscard]] jit::DeviceSpan span_of_region(std::size_t region) const;
  [[nodiscard]] Elements elements_of(const View& view) const {
    return {span_of(view).address, view.count, view.type};
  }
  void make_texture(const Sampled& texture);
  void keep_initial(Written& buffer);
  void restore(const Written& buffer);
  /// Waits for the GPU, and leaves the total of `view` in its first element and zeros in the others.
  void add_up(const View& view);
  void seal_region(std::size_t region);
  void take_checksums();
  std::vector<Finding> collect();
  [[nodiscard]] std::string describe_mismatch(const Output& output, const Finding& finding) const;

  Prober& prober_;
  Workload workload_;
  std::vector<jit::DeviceMemory> allocations_;
  std::list<jit::Texture> textures_;
  std::vector<Output> outputs_;
  std::vector<Written> scratch_;
  std::vector<Seal> seals_;
  std::vector<void*> arguments_;
};

}  // namespace autotune::tuner
