#pragma once

#include <autotune/autotune.hpp>
#include <span>

#include "jit/compile/binary.hpp"
#include "tuner/problem/spec.hpp"

namespace autotune::runtime {

/// What is left of a spec's expressions at launch reads these slots: the problem sizes, the spec's
/// builtins, and the alignments of the arguments if a constraint reads one.
using LaunchSlots = std::span<std::int64_t>;

/// A caller's arguments, checked and laid out as the kernel takes them. It points into itself.
// NOLINTNEXTLINE(*-member-init): a launch writes only what it uses.
struct Call : boost::noncopyable {
  Call() {}  // NOLINT(*-use-equals-default): that could clear the arrays.

  std::span<const Arg> args;
  std::size_t size_count = 0;
  int device = -1;
  bool finds_device = false;  ///< Some buffer has AUTOTUNE_FIND_DEVICE.
  bool has_lengths = false;   ///< Some buffer is null or of known length, so its size is worth checking.
  bool unusual = false;  ///< Some buffer is null, or some number was given as bytes and is not in `words`.
  std::array<std::int64_t, 3 * tuner::kMaxNames + tuner::Spec::builtin_count> numbers;
  std::array<tuner::Bits, 2 * tuner::kMaxNames> words;  ///< For each argument: its number or its address.
  std::array<void*, 2 * tuner::kMaxNames> pointers;     ///< For cuLaunchKernel.

  [[nodiscard]] std::span<const std::int64_t> sizes() const { return {numbers.data(), size_count}; }
};

/// What a kernel takes. Its checks throw input Errors, and allocate only then.
class Signature {
 public:
  explicit Signature(const tuner::Spec& spec);
  Signature(std::string kernel, const std::vector<jit::KernelParameter>& parameters);

  void pack(std::span<const Arg> args, const Problem* sizes, Call& call) const;

  /// Refuses argument `index` if it is null, or known to be shorter than `elements`.
  void check_length(const Call& call, std::size_t index, std::int64_t elements) const;

 private:
  struct Carrier {
    std::size_t size;
    tuner::Scalar type;
    std::int64_t offset;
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
  [[noreturn, gnu::noinline]] void refuse_count(std::size_t count) const;
  [[nodiscard]] tuner::Bits pack_number(const Slot& slot, const Arg& arg) const;
  [[nodiscard]] tuner::Bits pack_buffer(const Slot& slot, const Arg& arg, Call& call) const;
  [[gnu::noinline]] void complete_sizes(const Problem* sizes, Call& call) const;
  [[noreturn]] void refuse(const Slot& slot, std::string_view cause) const;

  std::vector<Shortcut> shortcuts_;
  std::size_t size_count_ = 0;
  bool all_carried_ = true;
  std::string kernel_;
  std::vector<Slot> slots_;
  std::vector<std::string> size_names_;
};

}  // namespace autotune::runtime
