#include "runtime/memory_share.hpp"

#include "runtime/context.hpp"

namespace autotune::runtime {

void MemoryShare::measure(const jit::Driver& driver, const jit::Device& device) {
  std::size_t free = 0, total = 0;
  const BesideCapture beside(driver);
  driver.check(driver.memory_info(&free, &total), "asking for the free memory");
  const Lock lock(mutex_);
  Account& account = accounts_[&device];
  account.share = free / kParts;
  account.measured = Clock::now();
}

MemoryShare::Grant MemoryShare::grant(Account& account, std::uint64_t bytes) {
  account.taken += bytes;
  return {new std::uint64_t(bytes), [this, &account](const std::uint64_t* granted) {
            const Lock lock(mutex_);
            account.taken -= *std::unique_ptr<const std::uint64_t>(granted);
          }};
}

MemoryShare::Grant MemoryShare::for_copy(const jit::Driver& driver, const jit::Device& device,
                                         std::uint64_t bytes, std::uint64_t worker_bytes) {
  const auto has_room = [&](const Account& account) {
    return account.taken + bytes <= account.share && worker_bytes <= account.share;
  };
  Lock lock(mutex_);
  Account& account = accounts_[&device];
  // Asking the driver takes long enough to matter where many launches are refused.
  if (!has_room(account) && seconds_since(account.measured) < 0.1) return nullptr;
  lock.unlock();
  measure(driver, device);
  lock.lock();
  return has_room(account) ? grant(account, bytes) : nullptr;
}

MemoryShare::Grant MemoryShare::for_worker(const jit::Driver& driver, const jit::Device& device,
                                           std::uint64_t least) {
  measure(driver, device);
  const Lock lock(mutex_);
  Account& account = accounts_[&device];
  if (account.taken + least > account.share) return nullptr;
  // A quarter is left for the copies of launches that miss meanwhile.
  return grant(account, std::max(least, (account.share - account.taken) / 4 * 3));
}

}  // namespace autotune::runtime
