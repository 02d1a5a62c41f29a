#pragma once

#include "worker/buffers.hpp"

namespace autotune::tuner {

/// The right contents of the outputs of some Buffers, and the comparison of launches with them.
class Comparison {
 public:
  Comparison(Prober& prober, Arena& arena, Buffers& buffers);

  /// How many of the Prober's findings are in use: the meter's, and then one for each output.
  [[nodiscard]] std::size_t findings() const { return 1 + outputs_.size(); }

  /// Takes the outputs as they are now for the right ones of the present phase, unless they have expected
  /// data. In phase 0, which must come first, it describes them in `measurement`, or finds them useless.
  void keep(Measurement& measurement);

  /// Queues comparing the outputs with the right ones.
  void queue();

  /// Makes `measurement` wrong if the comparisons of its `launches` found too much.
  void judge(std::span<const Finding> findings, std::size_t launches, bool advise, Measurement& measurement);

 private:
  struct Expected {
    CUdeviceptr address = 0;
    Bits hash = 0;
    bool sorted = false;
  };

  struct Output {
    const View* view;
    std::array<Expected, 2> phases;
    double median = 0;  ///< The median magnitude, from the phase in which it is larger.
    double large = 0;   ///< The largest magnitude, unless it is far beyond the median.
    double largest = 0;
    double relative = 0;
    double absolute = 0;
  };

  [[nodiscard]] Elements expected_of(const Output& output) const;
  void set_tolerance(Output& output, const Tally& tally) const;
  void count_changed(Measurement& measurement);

  /// Leaves the total of `view` in its first element.
  void add_up(const View& view);
  void sort(const Elements& elements);
  [[nodiscard]] std::string describe(const Output& output, const Finding& finding,
                                     std::size_t launches) const;

  Prober& prober_;
  Buffers& buffers_;
  std::vector<Output> outputs_;
};

}  // namespace autotune::tuner
