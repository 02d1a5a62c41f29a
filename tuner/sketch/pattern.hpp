#pragma once

#include <autotune/arg.hpp>
#include <boost/container/small_vector.hpp>
#include <span>

#include "tuner/problem/spec.hpp"

namespace autotune::tuner {

/// A buffer as a call gives it. One that is no view has a single axis.
class GivenBuffer {
 public:
  /// `unit` is the bytes of one of its elements.
  GivenBuffer(const Arg& arg, std::int64_t unit)
      : view_(view_in(arg)), count_(view_ != nullptr || arg.bytes < 0 ? -1 : arg.bytes / unit) {}

  /// Null unless `arg` is a sound view.
  static const autotune_view* view_in(const Arg& arg) {
    const auto* view =
        arg.kind == AUTOTUNE_ARG_VIEW ? static_cast<const autotune_view*>(arg.value.pointer) : nullptr;
    return view != nullptr && (view->rank == 0 || view->shape != nullptr) ? view : nullptr;
  }
  static const Arg& pointer_in(Arg&&) = delete;
  static const Arg& pointer_in(const Arg& arg) { return view_in(arg) != nullptr ? view_in(arg)->data : arg; }

  /// A null pointer that is not an empty array.
  static bool is_absent(const Arg& arg) {
    return (arg.kind == AUTOTUNE_ARG_POINTER || arg.kind == AUTOTUNE_ARG_CONST_POINTER) &&
           arg.value.pointer == nullptr && arg.bytes < 0;
  }

  [[nodiscard]] bool has_length() const { return view_ != nullptr || count_ >= 0; }
  [[nodiscard]] std::size_t rank() const { return view_ != nullptr ? view_->rank : 1; }
  [[nodiscard]] std::int64_t extent(std::size_t axis) const {
    return view_ != nullptr ? view_->shape[axis] : count_;
  }

  /// `packed` is what it would be in a contiguous array.
  [[nodiscard]] std::int64_t stride(std::size_t axis, std::int64_t packed) const {
    return view_ != nullptr && view_->strides != nullptr ? view_->strides[axis] : packed;
  }

  /// The product of the extents from `first` up to `end`; -1 if that overflows.
  [[nodiscard]] std::int64_t count(std::size_t first = 0, std::size_t end = SIZE_MAX) const;

 private:
  const autotune_view* view_;
  std::int64_t count_;
};

/// The calls that one completion of a Sketch serves.
struct Pattern {
  /// A problem size, which is an integer argument or an extent of a view.
  struct Size {
    std::size_t argument = 0;
    std::size_t rank = 0;  ///< That of the shape which the spec gives the view; 0 for an integer.
    std::size_t axis = 0;
    std::string name;
    std::int64_t example = 0;  ///< Its value in the call that the pattern was made from.

    /// It is negative if the call has none.
    [[nodiscard]] std::int64_t in(std::span<const Arg> args) const;
  };

  struct Product {
    std::int64_t factor = 1;
    boost::container::small_vector<std::uint8_t, 8> sizes;  ///< Indices into `Pattern::sizes`, rising.
  };

  /// Products that were all equal in the example, so that it could not tell them apart.
  using Guess = boost::container::small_vector<Product, 1>;

  /// Neighbouring axes that step through memory as one.
  struct Run {
    Guess extent;  ///< Empty if it may have any.
    Guess stride;
    std::int64_t example = 0;
  };

  /// A buffer of any size has never had fewer elements than `share` times `product`, plus `extra`.
  struct Floor {
    Product product;
    double share = 0;
    Product extra{0};
    std::int64_t padding = 0;  ///< It is added to each size of `product`, as for a grid with a border.
    bool likely = false;       ///< It looks like the formula by which the application sizes the buffer.

    [[nodiscard]] std::int64_t least(const std::int64_t* sizes) const;
  };

  struct Buffer {
    std::size_t argument = 0;
    std::uint8_t element = AUTOTUNE_ANY;
    bool absent = false;
    Product length{0};  ///< Its factor is 0 unless the buffer is contiguous, and there is just this guess.
    std::int64_t unit = 1;  ///< The bytes of an element.
    boost::container::small_vector<Run, 1>
        runs;  ///< The innermost first. It is empty if the user gave a size.
    std::vector<Floor> floors;

    /// Its elements in the call that the pattern was made from.
    [[nodiscard]] std::int64_t example() const;
    [[nodiscard]] bool has_any_size() const { return !runs.empty() && runs[0].extent.empty(); }
  };

  /// Whether it serves a call. If so, `plain` has the same arguments, less all that need not be checked
  /// again.
  [[nodiscard]] bool admits(std::span<const Arg> args, Arg* plain) const;

  std::size_t count = 0;  ///< Of the arguments, without a workspace.
  std::vector<Size> sizes;
  std::vector<std::pair<std::size_t, std::int64_t>> flags;  ///< Each boolean argument, with its value.
  std::vector<std::size_t> negatives;  ///< The integers that would be sizes, but for their sign.
  std::vector<Buffer> buffers;
};

/// -1 if it overflows.
std::int64_t value_of(const Pattern::Product& product, const std::int64_t* sizes);

/// The same with `padding` added to each size. It is inexact only beyond any buffer's length.
double padded_value_of(const Pattern::Product& product, const std::int64_t* sizes, std::int64_t padding);

}  // namespace autotune::tuner
