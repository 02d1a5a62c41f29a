#include "jit/cuda/limits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/numbers.hpp"

namespace autotune::jit {
namespace {

constexpr std::int64_t kWarp = 32;
constexpr std::int64_t kMaxThreads = 1024;
constexpr Extent kMaxBlock{1024, 1024, 64};

std::int64_t warps_of(const Geometry& geometry) { return round_up(geometry.threads(), kWarp) / kWarp; }

std::int64_t registers_per_warp(const Resources& resources) {
  return round_up(resources.registers * kWarp, 256);
}

/// A multiprocessor's registers are split between its schedulers, and a warp lives in one of them.
std::int64_t schedulers(const Device& device) { return device.cc == 60 ? 2 : 4; }

std::optional<std::string> extent_violation(std::string_view what, const Extent& extent, const Extent& most) {
  for (std::size_t axis = 0; axis < 3; ++axis)
    if (extent[axis] < 1 || extent[axis] > most[axis])
      return fmt::format("the {} is {} in {}, and must be 1 to {}", what, extent[axis], "xyz"[axis],
                         most[axis]);
  return std::nullopt;
}

/// A kernel with __cluster_dims__ runs in such clusters without being asked to.
Extent cluster_of(const Geometry& geometry, const Resources& resources) {
  const auto& [x, y, z] = resources.cluster;
  return x != 0 ? Extent{x, y, z} : geometry.cluster;
}

std::optional<std::string> cluster_violation(const Device& device, const Geometry& geometry,
                                             const Resources& resources) {
  const Extent cluster = cluster_of(geometry, resources);
  if (geometry.clustered() && cluster != geometry.cluster)
    return fmt::format("a cluster of {} differs from the kernel's __cluster_dims__ of {}",
                       fmt::join(geometry.cluster, " x "), fmt::join(cluster, " x "));
  if (cluster == Extent{1, 1, 1}) return std::nullopt;
  if (device.cc < 90) return fmt::format("clusters need sm_90 or later, and this is sm_{}", device.cc);
  const std::int64_t most = device.cc == 90 || device.cc == 100 || device.cc == 103 || device.cc == 107
                                ? 16
                                : kPortableClusterBlocks;
  if (auto why = extent_violation("cluster", cluster, {most, most, most})) return why;
  const auto blocks = cluster[0] * cluster[1] * cluster[2];
  if (resources.max_cluster != 0 && blocks > resources.max_cluster)
    return fmt::format("a cluster of {} blocks is over the kernel's __launch_bounds__ of {}", blocks,
                       resources.max_cluster);
  if (blocks > most) return fmt::format("a cluster of {} blocks is over the limit of {}", blocks, most);
  return std::nullopt;
}

}  // namespace

std::optional<std::string> block_violation(const Device& device, const Geometry& geometry,
                                           const Resources& resources) {
  if (auto why = extent_violation("block", geometry.block, kMaxBlock)) return why;
  const std::int64_t threads = geometry.threads();
  if (threads > kMaxThreads)
    return fmt::format("a block of {} = {} threads is over the limit of {}", fmt::join(geometry.block, " x "),
                       threads, kMaxThreads);

  const std::int64_t warps = round_up(warps_of(geometry), schedulers(device));
  if (const std::int64_t needed = registers_per_warp(resources) * warps; needed > device.registers_per_block)
    return fmt::format(
        "{} registers a thread take {} a warp, x {} warps = {} registers, over the limit of {} a block",
        resources.registers, registers_per_warp(resources), warps, needed, device.registers_per_block);

  // After the registers: for PTX the driver folds them into this figure, which would hide the arithmetic.
  if (resources.max_threads != 0 && threads > resources.max_threads)
    return fmt::format("a block of {} threads is over the kernel's __launch_bounds__ of {}", threads,
                       resources.max_threads);

  if (const auto& [x, y, z] = resources.block; x != 0 && geometry.block != Extent{x, y, z})
    return fmt::format("a block of {} differs from the kernel's __block_size__ of {}",
                       fmt::join(geometry.block, " x "), fmt::join(resources.block, " x "));

  if (geometry.shared_bytes < 0)
    return fmt::format("{} bytes of shared memory is negative", geometry.shared_bytes);
  if (geometry.shared_bytes > device.shared_per_block - resources.shared_bytes)
    return fmt::format("{} static + {} dynamic bytes of shared memory are over the limit of {} a block",
                       resources.shared_bytes, geometry.shared_bytes, device.shared_per_block);
  return cluster_violation(device, geometry, resources);
}

std::optional<std::string> grid_violation(const Device& device, const Geometry& geometry,
                                          const Resources& resources) {
  const Extent& grid = geometry.grid;
  if (auto why = extent_violation("grid", grid, kMaxGrid)) return why;
  const Extent cluster = cluster_of(geometry, resources);
  for (std::size_t axis = 0; axis < 3 && !resources.grid_counts_clusters; ++axis)
    if (cluster[axis] > 1 && grid[axis] % cluster[axis] != 0)
      return fmt::format("the grid is {} in {}, which is no multiple of the cluster's {}", grid[axis],
                         "xyz"[axis], cluster[axis]);
  if (!geometry.cooperative) return std::nullopt;
  // An absent device's count of multiprocessors is made up.
  const std::int64_t blocks = grid[0] * grid[1] * grid[2], each = blocks_per_sm(device, geometry, resources);
  if (device.uuid.empty() || blocks <= device.sm_count * each) return std::nullopt;
  return fmt::format(
      "a cooperative grid of {} blocks is over the limit of sm_count x blocks_per_sm = {} x {} = {} that are "
      "resident at once",
      blocks, device.sm_count, each, device.sm_count * each);
}

int blocks_per_sm(const Device& device, const Geometry& geometry, const Resources& resources) {
  const std::int64_t warps = warps_of(geometry);
  std::int64_t blocks = std::min<std::int64_t>(device.blocks_per_sm, device.threads_per_sm / kWarp / warps);
  if (resources.registers > 0) {
    const std::int64_t warps_a_scheduler =
        device.registers_per_sm / schedulers(device) / registers_per_warp(resources);
    blocks = std::min(blocks, warps_a_scheduler * schedulers(device) / warps);
  }
  const std::int64_t shared = round_up(
      resources.shared_bytes + geometry.shared_bytes + device.shared_reserved, device.cc >= 80 ? 128 : 256);
  if (shared > 0) blocks = std::min(blocks, device.shared_per_sm / shared);
  return static_cast<int>(std::max<std::int64_t>(blocks, 1));
}

}  // namespace autotune::jit
