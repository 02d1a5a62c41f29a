#pragma once

#include <autotune/autotune.hpp>
#include <boost/core/noncopyable.hpp>
#include <span>

#include "jit/cuda/limits.hpp"
#include "tuner/problem/spec.hpp"

namespace autotune::runtime {

/// What is left of a spec's expressions at launch reads these slots: the problem sizes, the spec's
/// builtins, and the alignments of the arguments if any expression reads one.
using LaunchSlots = std::span<std::int64_t>;

/// What only a launch with structs, steps or locals needs. It is apart from the Call, so that other launches
/// keep a small frame.
// NOLINTNEXTLINE(*-member-init): a launch writes only what it uses.
struct Room : boost::noncopyable {
  Room() {}  // NOLINT(*-use-equals-default): that could clear the arrays.

  const Arg* workspace = nullptr;  ///< The caller's own.
  std::size_t inner_buffers = 0;   ///< So many words of the Call follow those of its `args`.
  std::size_t struct_bytes = 0;    ///< How much of `structs` is in use.

  // Sequence::fit sets these, and the drafts.
  std::uint64_t steps = 0;   ///< A bit for each that runs.
  std::uint64_t locals = 0;  ///< A bit for each that those need.
  std::uint64_t workspace_bytes = 0;
  union {
    std::array<jit::Geometry, tuner::kMaxSteps> geometries;
  };
  alignas(tuner::kLocalAlignment) std::array<char, tuner::kMaxDraftBytes> drafts;
  std::array<char, 4096> structs;  ///< Those that were given by their fields.
};

/// A caller's arguments, checked and laid out as the kernel takes them. It points into itself.
// NOLINTNEXTLINE(*-member-init): a launch writes only what it uses.
struct Call : boost::noncopyable {
  explicit Call(Room* more = nullptr) : room(more) {}

  std::span<const Arg> args;
  Room* room;
  std::size_t size_count = 0;
  int device = -1;
  bool finds_device = false;  ///< Some buffer has AUTOTUNE_FIND_DEVICE.
  bool has_lengths = false;   ///< Some buffer is null or of known length, so its size is worth checking.
  bool unusual = false;  ///< Some buffer is null, or some number was given as bytes and is not in `words`.
  std::array<std::int64_t, tuner::kMaxNames + tuner::Spec::builtin_count + tuner::kMaxArguments> numbers;
  std::array<tuner::Bits, tuner::kMaxArguments> words;  ///< For each argument: its number or its address.
  std::array<void*, tuner::kMaxArguments + tuner::kMaxLocals> pointers;  ///< To the value of each operand.

  /// Of a buffer that is one of the `args`; negative if the call does not say.
  [[nodiscard]] std::int64_t bytes_of(std::size_t index) const {
    const Arg& arg = args[index];
    return arg.kind == AUTOTUNE_ARG_VIEW ? static_cast<const autotune_view*>(arg.value.pointer)->data.bytes
                                         : arg.bytes;
  }

  [[nodiscard]] std::span<const std::int64_t> sizes() const { return {numbers.data(), size_count}; }
};

}  // namespace autotune::runtime
