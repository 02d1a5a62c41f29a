#pragma once

#include <autotune/autotune.hpp>
#include <boost/container/small_vector.hpp>
#include <span>

#include "jit/binary.hpp"
#include "tuner/spec/spec.hpp"

namespace autotune::runtime {

/// Holds as many items as kernels usually have without allocating.
template <class T>
using Few = boost::container::small_vector<T, 32>;

/// A caller's arguments, checked and laid out as the kernel takes them. It points into itself.
struct Call {
  Call() = default;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  std::span<const Arg> args;
  Few<tuner::Bits> words;  ///< For each argument: its number or its address.
  Few<void*> pointers;     ///< For cuLaunchKernel.
  Few<std::int64_t> sizes;
  int device = -1;
  bool has_lengths = false;  ///< Some buffer is null or of known length, so its size is worth checking.

  [[nodiscard]] tuner::Sizes problem() const { return {sizes.begin(), sizes.end()}; }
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
    std::uint8_t element = AUTOTUNE_ANY;
    std::uint64_t alignment_mask = 0;
    std::vector<Carrier> carriers;
    std::optional<std::size_t> length_is;  ///< The problem size that is this buffer's whole size.
  };

  void add(Slot slot);
  [[nodiscard]] tuner::Bits pack_number(const Slot& slot, const Arg& arg) const;
  [[nodiscard]] tuner::Bits pack_buffer(const Slot& slot, const Arg& arg, Call& call) const;
  void complete_sizes(const Problem* sizes, Call& call) const;
  [[noreturn]] void refuse(const Slot& slot, std::string_view cause) const;

  std::string kernel_;
  std::vector<Slot> slots_;
  std::vector<std::string> size_names_;
};

}  // namespace autotune::runtime
