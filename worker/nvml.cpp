#include "worker/nvml.hpp"

#include <array>

#include "jit/cuda/shared_library.hpp"

namespace autotune::tuner {
namespace {

/// `throttling` waits for NVML to start only until this long after that began.
constexpr std::chrono::milliseconds kNvmlHeadStart{100};

/// These are the bits of NVML's clock event reasons that mean trouble. The others show how a healthy GPU
/// runs: idle, at its power cap, or at clocks that were set for it.
constexpr std::array<std::pair<unsigned long long, const char*>, 3> kThrottleReasons{
    {{0x08, "hardware slowdown"}, {0x20 | 0x40, "thermal slowdown"}, {0x80, "power brake"}}};

}  // namespace

/// NVML's functions are declared here because many CUDA installations have no nvml.h.
Nvml::Handle Nvml::start(const fs::path& driver, const std::string& uuid) {
  Handle handle;
  int (*init)() = nullptr;
  int (*find_device)(const char*, void**) = nullptr;
  int (*find_parent)(void*, void**) = nullptr;
  for (const fs::path& name : {driver, fs::path("libnvidia-ml.so.1")}) {
    std::string why;
    const auto library = jit::SharedLibrary::open(name, why);
    if (library) library->find(init, "nvmlInit_v2");
    if (init == nullptr) continue;
    library->find(find_device, "nvmlDeviceGetHandleByUUID");
    library->find(find_parent, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle");
    library->find(handle.reasons, "nvmlDeviceGetCurrentClocksEventReasons");
    if (handle.reasons == nullptr) library->find(handle.reasons, "nvmlDeviceGetCurrentClocksThrottleReasons");
    library->find(handle.energy, "nvmlDeviceGetTotalEnergyConsumption");
    break;
  }
  const std::string name = fmt::format("{}-{}-{}-{}-{}", uuid.substr(0, 8), uuid.substr(8, 4),
                                       uuid.substr(12, 4), uuid.substr(16, 4), uuid.substr(20));
  if (find_device == nullptr || init() != 0) return {};
  if (find_device(("GPU-" + name).c_str(), &handle.device) == 0) return handle;
  // A MIG instance has a name of another form. It has the clocks of the whole GPU, but only a part of its
  // energy.
  handle.energy = nullptr;
  void* instance = nullptr;
  const bool found = find_parent != nullptr && find_device(("MIG-" + name).c_str(), &instance) == 0 &&
                     find_parent(instance, &handle.device) == 0;
  return found ? handle : Handle();
}

Nvml::Nvml(const fs::path& driver, const std::string& uuid)
    : awaited_until_(Clock::now() + kNvmlHeadStart),
      handle_(std::async(std::launch::async, start, driver, uuid)) {}

std::vector<std::string> Nvml::throttling() const {
  if (handle_.wait_until(awaited_until_) != std::future_status::ready) return {};
  const Handle& handle = handle_.get();
  unsigned long long bits = 0;
  if (handle.reasons == nullptr || handle.reasons(handle.device, &bits) != 0) return {};
  std::vector<std::string> names;
  for (const auto& [mask, name] : kThrottleReasons)
    if ((bits & mask) != 0) names.emplace_back(name);
  return names;
}

std::optional<double> Nvml::millijoules() const {
  const Handle& handle = handle_.get();
  unsigned long long energy = 0;
  if (handle.energy == nullptr || handle.energy(handle.device, &energy) != 0) return std::nullopt;
  return static_cast<double>(energy);
}

}  // namespace autotune::tuner
