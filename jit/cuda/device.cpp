#include "jit/cuda/device.hpp"

#include <array>

#include "base/text.hpp"
#include "jit/cuda/driver.hpp"
#include "jit/cuda/target.hpp"

namespace autotune::jit {
namespace {

struct Architecture {
  int cc;
  int shared_kib_per_block;
  int shared_kib_per_sm;
  int threads_per_sm;
  int blocks_per_sm;
};

constexpr std::array<Architecture, 22> kArchitectures{{
    {50, 48, 64, 2048, 32},    {52, 48, 96, 2048, 32},    {53, 48, 64, 2048, 32},
    {60, 48, 64, 2048, 32},    {61, 48, 96, 2048, 32},    {62, 48, 64, 2048, 32},
    {70, 96, 96, 2048, 32},    {72, 96, 96, 2048, 32},    {75, 64, 64, 1024, 16},
    {80, 163, 164, 2048, 32},  {86, 99, 100, 1536, 16},   {87, 163, 164, 1536, 16},
    {88, 99, 100, 1536, 16},   {89, 99, 100, 1536, 24},   {90, 227, 228, 2048, 32},
    {100, 227, 228, 2048, 32}, {101, 227, 228, 1536, 24}, {103, 227, 228, 2048, 32},
    {107, 227, 228, 1024, 16}, {110, 227, 228, 1536, 24}, {120, 99, 100, 1536, 24},
    {121, 99, 100, 1536, 24},
}};

/// An architecture has no one multiprocessor count, but expressions need a value.
constexpr int kNominalSmCount = 64;

bool uses_mps(const Driver& driver, CUdevice device) {
  constexpr auto kMpsEnabled =
      static_cast<CUdevice_attribute>(133);  // The headers of CUDA 12.0 lack its name.
  if (int enabled = 0; driver.device_attribute(&enabled, kMpsEnabled, device) == CUDA_SUCCESS)
    return enabled != 0;
  // An older driver does not say, but it connects wherever it finds the daemon's socket.
  const std::string folder = variable("CUDA_MPS_PIPE_DIRECTORY");
  return path_exists(fs::path(folder.empty() ? "/tmp/nvidia-mps" : folder) / "control");
}

}  // namespace

std::string Device::describe() const {
  if (uuid.empty()) return name;
  return fmt::format("{} (sm_{}, {} multiprocessors, driver {})", name, cc, sm_count, driver);
}

int count_devices(const Driver& driver) {
  int count = 0;
  driver.check(driver.device_count(&count), "counting GPUs");
  return count;
}

void query_rates(const Driver& driver, int ordinal, Device& device) {
  const auto ask = [&](CUdevice_attribute attribute) {
    CUdevice handle = 0;
    int value = 0;
    const bool known = driver.device_get(&handle, ordinal) == CUDA_SUCCESS &&
                       driver.device_attribute(&value, attribute, handle) == CUDA_SUCCESS;
    return known ? static_cast<double>(value) : 0;
  };
  // Clocks are in kilohertz, and data moves twice in each cycle.
  device.memory_bandwidth =
      2e3 * ask(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) * ask(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
  device.clock_hz = 1e3 * ask(CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
}

Device query_device(const Driver& driver, int ordinal) {
  if (const int count = count_devices(driver); ordinal < 0 || ordinal >= count)
    fail_environment("there is no device {}: the driver shows {}, numbered from 0", ordinal, count);
  const auto check = [&](CUresult result) { driver.check(result, "asking about the GPU"); };
  CUdevice handle = 0;
  check(driver.device_get(&handle, ordinal));
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    check(driver.device_attribute(&value, which, handle));
    return value;
  };
  std::array<char, 256> name{};
  check(driver.device_name(name.data(), name.size(), handle));
  CUuuid uuid{};
  check(driver.device_uuid(&uuid, handle));
  const auto* uuid_bytes = reinterpret_cast<const unsigned char*>(uuid.bytes);
  std::size_t memory = 0;
  check(driver.device_memory(&memory, handle));
  return {.name = name.data(),
          .uuid = fmt::format("{:02x}", fmt::join(uuid_bytes, uuid_bytes + sizeof uuid.bytes, "")),
          .driver = driver.version,
          .driver_cuda = driver.cuda_version,
          .cc = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          .sm_count = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .registers_per_block = attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
          .registers_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
          .threads_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
          .blocks_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
          .shared_per_block = std::max(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
                                       attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)),
          .shared_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
          .shared_reserved = attribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK),
          .l2_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
          .memory_bytes = memory,
          .mps = uses_mps(driver, handle)};
}

std::vector<std::string> architecture_names() {
  return mapped(kArchitectures, [&](const Architecture& entry) { return fmt::format("sm_{}", entry.cc); });
}

Device absent_device(std::string_view arch) {
  const std::optional<std::string> request = parse_target_request(arch);
  std::string digits = request.value_or(lower_case(arch));
  const std::string suffix = request ? digits.substr(digits.size() - 1) : "";
  digits.resize(digits.size() - suffix.size());
  std::erase_if(digits, [](char c) { return c == '_' || c == '.'; });
  if (digits.starts_with("sm")) digits.erase(0, 2);
  for (const Architecture& entry : kArchitectures) {
    if (to_number<int>(digits) != entry.cc) continue;
    Device device;
    device.name = fmt::format("sm_{}{}", entry.cc, suffix);
    device.suffix = suffix;
    device.cc = entry.cc;
    device.sm_count = kNominalSmCount;
    device.registers_per_block = entry.cc == 53 || entry.cc == 62 ? 32768 : 65536;
    device.registers_per_sm = 65536;
    device.threads_per_sm = entry.threads_per_sm;
    device.blocks_per_sm = entry.blocks_per_sm;
    device.shared_per_block = entry.shared_kib_per_block * 1024;
    device.shared_per_sm = entry.shared_kib_per_sm * 1024;
    device.shared_reserved = entry.cc >= 80 ? 1024 : 0;
    return device;
  }
  // The neighbours of an unknown number are other GPUs, so only a slip of spelling gets a guess.
  if (const std::string hint = suggestion(arch, architecture_names());
      !arch.starts_with("sm_") && hint.ends_with('?'))
    fail_input("unknown architecture '{}'{}", arch, hint);
  fail_input("unknown architecture '{}'; known: {}; from sm_90 on also with 'a', and from sm_100 on with 'f'",
             arch, fmt::join(architecture_names(), ", "));
}

}  // namespace autotune::jit
