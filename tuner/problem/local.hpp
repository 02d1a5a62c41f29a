// What autotune makes for each launch: workspaces, tensor maps, structs and numbers.
//
// A local is made in two parts. First its fields are written into a draft, which needs no GPU, and shows
// whether it breaks a limit. Then the draft is completed with addresses, and its first bytes are the value
// that a kernel gets. The worker and a launch both do so through the functions here.
#pragma once

#include <cstring>

#include "base/numbers.hpp"
#include "jit/cuda/tensor_map.hpp"
#include "tuner/problem/argument.hpp"

struct CUstream_st;  // NOLINT(readability-identifier-naming): CUDA's name.

namespace autotune::tuner {

inline constexpr std::size_t kMaxLocals = 64;
inline constexpr std::size_t kLocalAlignment = jit::kTensorMapBytes;  ///< A draft must be aligned to this.
inline constexpr std::size_t kMaxDraftBytes = 16 << 10;  ///< Of all locals, each rounded up to that.
inline constexpr std::uint64_t kWorkspaceAlignment = 256;

/// GPU memory that lasts for one launch of all steps. Whoever owns it writes its address to the draft.
struct WorkspaceLocal {
  static constexpr std::int64_t kElementsAt = 8;

  Type type;
  bool cleared = false;

  /// Its size, which `violation` must have passed.
  [[nodiscard]] std::uint64_t bytes(const char* draft) const {
    return static_cast<std::uint64_t>(elements(draft) * type.bytes());
  }
  /// The same, with the room up to where another may start.
  [[nodiscard]] std::uint64_t padded_bytes(const char* draft) const {
    return round_up(bytes(draft), kWorkspaceAlignment);
  }
  [[nodiscard]] static std::int64_t elements(const char* draft) {
    std::int64_t count = 0;
    std::memcpy(&count, draft + kElementsAt, sizeof count);
    return count;
  }
};

/// Its draft has a jit::TensorMapLayout after the map itself.
struct TensorMapLocal {
  std::size_t of = 0;  ///< An operand, as in Step.
  jit::TensorMapFormat format;
};

/// A struct or a number. What its fields do not give is copied from the values of earlier operands.
struct ValueLocal {
  struct Copy {
    std::size_t operand = 0;
    std::size_t offset = 0;
    std::size_t bytes = 0;
  };

  std::vector<Copy> copies;
};

using Making = std::variant<WorkspaceLocal, TensorMapLocal, ValueLocal>;

/// Why `draft` cannot be completed; empty if it can.
std::optional<std::string> violation_of(const Making& making, const jit::Device& device, const char* draft);

/// `values` points to the value of each operand. A workspace is cleared on `stream` if it must be.
void complete(const Making& making, const jit::Driver& driver, char* draft, void* const* values,
              CUstream_st* stream);

/// As an Argument, it says how a kernel takes it. Its fields may use the parameters.
struct Local : Argument {
  Making making;
  std::int64_t draft_bytes = 0;

  /// The operands whose values it needs.
  [[nodiscard]] std::vector<std::size_t> sources() const;

  /// The reason of a trial, for what `violation_of` has found.
  [[nodiscard]] std::string describe(const std::string& violation) const;

  /// Adds to `key` what it has beyond an Argument.
  void digest_making(cache::KeyBuilder& key) const;

  /// The room that its draft takes before the next.
  [[nodiscard]] std::size_t padded_draft_bytes() const {
    return round_up(static_cast<std::size_t>(draft_bytes), kLocalAlignment);
  }
};

/// Reads an entry of `locals`. The reader's spec must have all arguments, and the locals before this one.
Local read_local(const Entry& entry, const ArgumentReader& reader);

}  // namespace autotune::tuner
