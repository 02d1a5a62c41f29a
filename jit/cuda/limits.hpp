#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "jit/cuda/device.hpp"

namespace autotune::jit {

/// Wide and signed, so that an impossible extent is seen before it is narrowed for the driver.
using Extent = std::array<std::int64_t, 3>;

struct Geometry {
  Extent grid{1, 1, 1};
  Extent block{1, 1, 1};
  Extent cluster{1, 1, 1};
  std::int64_t shared_bytes = 0;  ///< Dynamic.
  bool cooperative = false;       ///< All blocks are resident at once, so that the grid can synchronise.
  bool dependent =
      false;  ///< It may start before the kernel ahead of it ends, and waits for that one itself.

  /// Meaningful once the block has passed `block_violation`.
  [[nodiscard]] std::int64_t threads() const { return block[0] * block[1] * block[2]; }
  [[nodiscard]] bool clustered() const { return cluster[0] != 1 || cluster[1] != 1 || cluster[2] != 1; }
  [[nodiscard]] bool ordinary() const { return !clustered() && !cooperative && !dependent; }
};

/// What a compiled kernel needs. For PTX only the driver can tell, and until then `registers` is 0.
struct Resources {
  int registers = 0;
  std::int64_t shared_bytes = 0;  ///< Static.
  std::int64_t spill_bytes = 0;
  int max_threads = 0;                ///< From __launch_bounds__; 0 without.
  std::array<int, 3> cluster{};       ///< From __cluster_dims__; zeros without.
  std::array<int, 3> block{};         ///< From __block_size__; zeros without.
  int max_cluster = 0;                ///< The third of its __launch_bounds__; 0 without.
  bool grid_counts_clusters = false;  ///< __block_size__ makes it so.
};

/// The shared memory that a block may have without opting in, and the most that may be static on a plain
/// target.
inline constexpr std::int64_t kDefaultSharedBytes = std::int64_t{48} * 1024;

/// The blocks that a cluster may have without opting in.
inline constexpr std::int64_t kPortableClusterBlocks = 8;

/// The compute capability from which a launch can be `dependent`.
inline constexpr int kFirstWithDependentLaunch = 90;

inline constexpr Extent kMaxGrid{2'147'483'647, 65'535, 65'535};

/// Why such a block cannot launch, with the arithmetic; empty if it can. Before compiling, pass no resources.
std::optional<std::string> block_violation(const Device& device, const Geometry& geometry,
                                           const Resources& resources = {});

/// Why such a grid, of blocks that pass `block_violation`, cannot launch; empty if it can.
std::optional<std::string> grid_violation(const Device& device, const Geometry& geometry,
                                          const Resources& resources = {});

/// How many blocks that pass `block_violation` are resident on one multiprocessor. The toolkit's calculator
/// would refuse any GPU newer than itself.
int blocks_per_sm(const Device& device, const Geometry& geometry, const Resources& resources);

}  // namespace autotune::jit
