#include "worker/arena.hpp"

#include "base/numbers.hpp"

namespace autotune::tuner {
namespace {

std::size_t room_for(std::size_t bytes, std::size_t unit) {
  return round_up(std::max<std::size_t>(bytes, 1), unit);
}

}  // namespace

FencedMemory::FencedMemory(const jit::Driver& driver, int device, std::size_t bytes) : driver_(driver) {
  CUmemAllocationProp kind{};
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
  int supported = 0;
  driver.device_attribute(&supported, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, device);
  if (supported == 0) {
    plain_ = jit::DeviceMemory(driver, room_for(bytes, 512));
    span_ = plain_.span();
    return;
  }
  std::size_t page = 0;
  driver.check(driver.page_size(&page, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM), "asking for the page size");
  span_.bytes = room_for(bytes, page);
  driver.check(driver.reserve_addresses(&span_.address, span_.bytes + page, 0, 0, 0), "reserving addresses");
  reserved_ = span_.bytes + page;
  try {
    map(kind);
  } catch (...) {
    release();
    throw;
  }
}

void FencedMemory::map(const CUmemAllocationProp& kind) {
  const std::string doing =
      fmt::format("allocating {:.1f} MiB of GPU memory", static_cast<double>(span_.bytes) / (1 << 20));
  CUmemGenericAllocationHandle pages = 0;
  driver_.check(driver_.create_pages(&pages, span_.bytes, &kind, 0), doing);
  const CUresult result = driver_.map_pages(span_.address, span_.bytes, 0, pages, 0);
  driver_.release_pages(pages);  // The mapping keeps them.
  driver_.check(result, doing);
  mapped_ = true;
  const CUmemAccessDesc access{kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  driver_.check(driver_.set_access(span_.address, span_.bytes, &access, 1), doing);
}

void FencedMemory::release() noexcept {
  if (mapped_) {
    // Unmapping does not wait for the kernels that use the memory, as freeing would.
    driver_.stream_synchronize(nullptr);
    driver_.unmap_pages(span_.address, span_.bytes);
  }
  if (reserved_ > 0) driver_.free_addresses(span_.address, reserved_);
}

std::uint64_t Arena::held() const {
  std::uint64_t bytes = 0;
  for (const auto& block : blocks_) bytes += block ? block->span().bytes : 0;
  return bytes;
}

void Arena::make_room(std::uint64_t more, std::uint64_t limit) {
  if (held() + more > limit) blocks_.resize(taken_);
  if (held() + more > limit)
    throw jit::DriverError(CUDA_ERROR_OUT_OF_MEMORY,
                           "it needs more GPU memory than background tuning may take");
}

void Arena::set_limit(std::uint64_t limit, std::uint64_t outside) {
  make_room(outside, limit);
  limit_ = limit - outside;
}

jit::DeviceSpan Arena::take(std::size_t bytes) {
  constexpr std::size_t kLargestPage = 2 << 20;
  if (taken_ >= blocks_.size() || !blocks_[taken_] || blocks_[taken_]->span().bytes < bytes) {
    if (taken_ < blocks_.size()) blocks_[taken_].reset();
    make_room(room_for(bytes, kLargestPage), limit_);
    if (taken_ == blocks_.size()) blocks_.emplace_back();
    blocks_[taken_].emplace(driver_, device_, bytes);
  }
  return blocks_[taken_++]->span();
}

jit::DeviceSpan Arena::exchange(jit::DeviceSpan taken, std::size_t bytes) {
  for (std::size_t i = 0; i < taken_; ++i)
    if (blocks_[i] && blocks_[i]->span().address == taken.address) blocks_[i].reset();
  return take(bytes);
}

void Arena::rewind(bool release) {
  taken_ = 0;
  if (release) blocks_.clear();
}

std::uint64_t Arena::available() const {
  std::size_t free = 0, total = 0;
  driver_.check(driver_.memory_info(&free, &total), "asking for the free memory");
  return std::min<std::uint64_t>(free + held(), limit_);
}

}  // namespace autotune::tuner
