#include "runtime/stream_workspace.hpp"

#include <map>

#include "base/fork.hpp"
#include "base/mutex.hpp"
#include "runtime/append_only.hpp"

namespace autotune::runtime {
namespace {

using Owner = std::pair<void*, ContextId>;  ///< The driver's library, and a context.

struct StreamBlock {
  StreamBlock(Owner of, unsigned long long id) : owner(std::move(of)), stream(id) {}

  Owner owner;
  unsigned long long stream = 0;  ///< Unlike its handle, the driver never gives this id to another.
  std::mutex mutex;               ///< It guards the last two.
  CUdeviceptr address = 0;
  std::uint64_t bytes = 0;
};

struct StreamBlocks {
  struct Use {
    std::size_t streams = 0;
    std::uint64_t bytes = 0;
  };

  /// Null if the context has too many.
  StreamBlock* find(const Owner& owner, unsigned long long stream) {
    const auto is_it = [&](const StreamBlock& block) {
      return block.stream == stream && block.owner == owner;
    };
    if (StreamBlock* known = table.find(stream, is_it)) [[likely]]
      return known;
    const Lock lock(mutex);
    if (StreamBlock* known = table.find(stream, is_it)) return known;
    if (uses[owner].streams == StreamWorkspace::kMostStreams) return nullptr;
    ++uses[owner].streams;
    return &table.add(stream, std::make_unique<StreamBlock>(owner, stream));
  }

  /// Allocates, unless the context would then hold too much. The context owns the memory, as it would not own
  /// that of a stream's pool, so it is freed with the context. Returns 0 on failure.
  CUdeviceptr allocate(const jit::Driver& driver, const Owner& owner, std::uint64_t bytes) {
    const Lock lock(mutex);
    const BesideCapture beside(driver);
    CUdeviceptr address = 0;
    if (uses[owner].bytes + bytes > StreamWorkspace::kMostBytes ||
        driver.allocate(&address, bytes) != CUDA_SUCCESS)
      return 0;
    uses[owner].bytes += bytes;
    return address;
  }

  AppendOnlyTable<StreamBlock> table;
  Mutex mutex;  ///< It is also held to add to `table`.
  std::map<Owner, Use> uses GUARDED_BY(mutex);
  InForkedChild forget{[this] {
    start_afresh(mutex);
    const Lock lock(mutex);
    start_afresh(table);
    start_afresh(uses);
  }};
};

CUdeviceptr allocate_on(const jit::Driver& driver, CUstream stream, std::uint64_t bytes) {
  const BesideCapture beside(driver);
  CUdeviceptr address = 0;
  if (const CUresult result = driver.allocate_async(&address, bytes, stream); result != CUDA_SUCCESS)
    driver.check(
        result,
        fmt::format("allocating a workspace of {} bytes, which a launch may also pass itself", bytes));
  return address;
}

/// The smaller block stays allocated, since freeing it would wait for the whole GPU. All of those together
/// are smaller than the new one.
bool grow(StreamBlocks& blocks, StreamBlock& block, const jit::Driver& driver, std::uint64_t needed) {
  constexpr std::uint64_t kLeast = 64 << 10;
  const std::uint64_t bytes = std::bit_ceil(std::clamp(needed, kLeast, 2 * StreamWorkspace::kMostBytes));
  const CUdeviceptr address = blocks.allocate(driver, block.owner, bytes);
  if (address != 0) std::tie(block.address, block.bytes) = std::pair(address, bytes);
  return address != 0;
}

}  // namespace

StreamWorkspace::StreamWorkspace(const jit::Driver& driver, ContextId context, CUstream stream,
                                 std::uint64_t bytes)
    : driver_(driver), stream_(stream) {
  static auto* const blocks = new StreamBlocks;  // The memory ends with its context.
  unsigned long long id = 0;
  StreamBlock* block = !is_capturing(driver, stream) && driver.stream_id(stream, &id) == CUDA_SUCCESS
                           ? blocks->find({reinterpret_cast<void*>(driver.init), context}, id)
                           : nullptr;
  if (block != nullptr) [[likely]] {
    std::unique_lock lock(block->mutex);
    if (bytes <= block->bytes || grow(*blocks, *block, driver, bytes)) {
      address_ = block->address;
      lock_ = std::move(lock);
      return;
    }
  }
  address_ = allocate_on(driver, stream, bytes);
}

}  // namespace autotune::runtime
