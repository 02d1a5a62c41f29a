#pragma once

#include "jit/compile/binary.hpp"
#include "runtime/call.hpp"

namespace autotune::runtime {

/// The extents and strides of a buffer, in elements.
struct Layout {
  std::size_t rank = 0;
  std::array<std::int64_t, tuner::kMaxRank> extents{};
  std::array<std::int64_t, tuner::kMaxRank> strides{};
};

/// What a kernel takes. Its checks throw input Errors, and allocate only then.
class Signature {
 public:
  explicit Signature(const tuner::Spec& spec);
  Signature(std::string kernel, const std::vector<jit::KernelParameter>& parameters);

  void pack(std::span<const Arg> args, const Problem* sizes, Call& call) const;

  /// Refuses argument `index` if it is null, or known to be shorter than `elements`.
  void check_length(const Call& call, std::size_t index, std::int64_t elements) const;

  /// The layout of a buffer that has a shape, if the call gives it as a view that says more than its length.
  [[nodiscard]] std::optional<Layout> layout_of(const Call& call, std::size_t index) const;

  /// Refuses argument `index` unless it has the strides of `wanted`, and at least its extents.
  void check_layout(std::size_t index, const Layout& given, const Layout& wanted) const;

  /// Whether its calls need a Room.
  [[nodiscard]] bool takes_fields() const;

 private:
  struct Carrier {
    std::size_t size;
    tuner::Scalar type;
    std::int64_t offset;
  };

  /// One of the values that an argument of AUTOTUNE_ARG_FIELDS lists.
  struct Leaf {
    std::int64_t offset;
    std::size_t slot;  ///< It says what the leaf must be. For a buffer it is that of an argument.
  };

  /// The problem sizes that are just one axis's extent, and its stride.
  struct AxisSizes {
    std::optional<std::size_t> extent;
    std::optional<std::size_t> stride;
  };

  struct Slot {
    enum class Kind { number, buffer, bytes };

    std::string name;
    Kind kind = Kind::bytes;
    std::optional<tuner::Type> type;
    std::int64_t bytes = 0;
    bool written = false;
    std::string description;  ///< Of a number. It completes "the argument must be ...".
    std::uint8_t element = AUTOTUNE_ANY;
    std::uint64_t alignment_mask = 0;
    std::vector<Carrier> carriers;
    std::optional<std::size_t> length_is;  ///< The problem size that is this buffer's whole size.
    bool optional = false;
    bool any_size = false;
    std::vector<AxisSizes> axes;
    bool takes_fields = false;
    std::vector<Leaf> leaves;
    std::optional<tuner::Place> within;
    std::size_t leaf = 0;  ///< Its index among the leaves of the struct that it is within.
  };

  /// An argument that passes these few comparisons needs no more. It is a slot's common case, made small.
  struct Shortcut {
    std::uint64_t accepts = 0;    ///< A bit for each pair of kind and element.
    std::uint64_t forbidden = 0;  ///< Bits that the value must not have: out of range, or misaligned.
    bool nonzero = false;
    bool to_float = false;
    std::int16_t carries = -1;
  };

  void add(Slot slot);
  [[gnu::noinline]] void pack_one(std::size_t index, Call& call) const;
  [[gnu::noinline]] std::span<const Arg> take_workspace(std::span<const Arg> args, Call& call) const;
  [[nodiscard]] tuner::Bits pack_number(const Slot& slot, const Arg& arg) const;
  [[nodiscard]] tuner::Bits pack_buffer(const Slot& slot, const Arg& given, Call& call) const;
  [[gnu::noinline]] void complete_sizes(const Problem* sizes, Call& call) const;
  [[noreturn]] void refuse(const Slot& slot, std::string_view cause) const;

  // In signature_structs.cpp.
  void add_leaves(const tuner::Spec& spec, std::size_t index);
  [[nodiscard]] const char* pack_fields(const Slot& slot, const Arg& arg, Call& call) const;
  void pack_inner_buffer(std::size_t index, Call& call) const;
  /// What the call gives for a buffer, which may be a field of a struct.
  [[nodiscard]] Arg given_for(const Call& call, std::size_t index) const;

  // In signature_views.cpp.
  /// The pointer of a view, or else `arg` itself.
  [[nodiscard]] Arg pointer_in(const Slot& slot, const Arg& arg) const;
  void take_sizes_of_views(Call& call) const;

  std::vector<Shortcut> shortcuts_;  ///< For the arguments that a caller lists.
  std::size_t size_count_ = 0;
  bool all_carried_ = true;  ///< Each size comes from exactly one number of the arguments.
  std::string kernel_;
  std::vector<Slot> slots_;  ///< For all arguments, and then for the numbers inside them.
  std::size_t argument_count_ = 0;
  std::vector<std::string> size_names_;
};

}  // namespace autotune::runtime
