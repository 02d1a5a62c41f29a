#include "worker/throttle.hpp"

#include <array>

#include "jit/cuda/shared_library.hpp"

namespace autotune::tuner {
namespace {

/// `reasons` waits for NVML to start only until this long after the ThrottleWatch was made.
constexpr std::chrono::milliseconds kNvmlHeadStart{100};

/// These are the bits of NVML's clock event reasons that mean trouble. The others show how a healthy GPU
/// runs: idle, at its power cap, or at clocks that were set for it.
constexpr std::array<std::pair<unsigned long long, const char*>, 3> kThrottleReasons{
    {{0x08, "hardware slowdown"}, {0x20 | 0x40, "thermal slowdown"}, {0x80, "power brake"}}};

/// Returns a function that reads the GPU's reasons, or an empty one if NVML cannot tell them. NVML's
/// functions return 0 for success. They are declared here because many CUDA installations have no nvml.h.
std::function<unsigned long long()> start_nvml(const fs::path& driver, const std::string& uuid) {
  int (*init)() = nullptr;
  int (*find_device)(const char*, void**) = nullptr;
  int (*find_parent)(void*, void**) = nullptr;
  int (*read_reasons)(void*, unsigned long long*) = nullptr;
  for (const fs::path& name : {driver, fs::path("libnvidia-ml.so.1")}) {
    std::string why;
    const auto library = jit::SharedLibrary::open(name, why);
    if (library) library->find(init, "nvmlInit_v2");
    if (init == nullptr) continue;
    library->find(find_device, "nvmlDeviceGetHandleByUUID");
    library->find(find_parent, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle");
    library->find(read_reasons, "nvmlDeviceGetCurrentClocksEventReasons");
    if (read_reasons == nullptr) library->find(read_reasons, "nvmlDeviceGetCurrentClocksThrottleReasons");
    break;
  }
  const std::string name = fmt::format("{}-{}-{}-{}-{}", uuid.substr(0, 8), uuid.substr(8, 4),
                                       uuid.substr(12, 4), uuid.substr(16, 4), uuid.substr(20));
  void* device = nullptr;
  if (find_device == nullptr || read_reasons == nullptr || init() != 0) return {};
  // A MIG instance has a name of another form, and its clocks are those of the whole GPU.
  if (void* instance = nullptr;
      find_device(("GPU-" + name).c_str(), &device) != 0 &&
      (find_parent == nullptr || find_device(("MIG-" + name).c_str(), &instance) != 0 ||
       find_parent(instance, &device) != 0))
    return {};
  return [read_reasons, device] {
    unsigned long long bits = 0;
    return read_reasons(device, &bits) == 0 ? bits : 0;
  };
}

}  // namespace

ThrottleWatch::ThrottleWatch(const fs::path& driver, const std::string& uuid)
    : awaited_until_(Clock::now() + kNvmlHeadStart),
      query_(std::async(std::launch::async, start_nvml, driver, uuid)) {}

std::vector<std::string> ThrottleWatch::reasons() const {
  if (query_.wait_until(awaited_until_) != std::future_status::ready || !query_.get()) return {};
  const unsigned long long bits = query_.get()();
  std::vector<std::string> names;
  for (const auto& [mask, name] : kThrottleReasons)
    if ((bits & mask) != 0) names.emplace_back(name);
  return names;
}

}  // namespace autotune::tuner
