#include "tuner/measure/capacity.hpp"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <thread>

#include "base/text.hpp"

namespace autotune::tuner {
namespace {

/// Word `index` of a file, or of its line that starts with `label`. Empty where it says "max" or -1.
std::optional<std::uint64_t> read_figure(const fs::path& path, std::size_t index = 0,
                                         std::string_view label = {}) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);)
    if (const auto words = split(line, " "); line.starts_with(label) && index < words.size())
      return to_number<std::uint64_t>(words[index]);
  return std::nullopt;
}

void narrow_to_group(const fs::path& group, Capacity& capacity) {
  const auto limit_cores = [&](std::optional<std::uint64_t> quota, std::optional<std::uint64_t> period) {
    if (quota && period > 0)
      capacity.cores = std::min(capacity.cores, static_cast<double>(*quota) / static_cast<double>(*period));
  };
  const auto limit_memory = [&](const char* most, const char* usage) {
    const auto limit = read_figure(group / most);
    if (!limit) return;
    std::uint64_t used = read_figure(group / usage).value_or(0);
    used -=
        std::min(used, read_figure(group / "memory.stat", 1, "inactive_file ").value_or(0));  // Reclaimable.
    capacity.free_bytes = std::min(capacity.free_bytes, *limit - std::min(*limit, used));
  };
  limit_cores(read_figure(group / "cpu.max"), read_figure(group / "cpu.max", 1));
  limit_cores(read_figure(group / "cpu.cfs_quota_us"), read_figure(group / "cpu.cfs_period_us"));
  limit_memory("memory.max", "memory.current");
  limit_memory("memory.limit_in_bytes", "memory.usage_in_bytes");
}

}  // namespace

Capacity Capacity::read(const fs::path& root, double cores) {
  Capacity capacity{cores};
  if (const auto kib = read_figure(root / "proc/meminfo", 1, "MemAvailable:"))
    capacity.free_bytes = *kib * 1024;
  // Lines are "0::/path" in version 2 and "4:memory:/path" in version 1. Every ancestor's limit applies too.
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::size_t first = line.find(':') + 1, second = line.find(':', first);
    if (second == std::string::npos) continue;
    fs::path group = root / "sys/fs/cgroup" / line.substr(first, second - first);
    narrow_to_group(group, capacity);
    for (const std::string& part : split(line.substr(second + 1), "/"))
      narrow_to_group(group /= part, capacity);
  }
  return capacity;
}

Capacity Capacity::current() {
  cpu_set_t allowed;
  const bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  return read("/", known ? CPU_COUNT(&allowed) : static_cast<double>(std::thread::hardware_concurrency()));
}

std::size_t Capacity::compile_jobs() const {
  constexpr std::uint64_t kBytesAJob = std::uint64_t{400} << 20;
  return std::max<std::size_t>(
      1, std::min(static_cast<std::uint64_t>(std::ceil(cores)), free_bytes / kBytesAJob));
}

}  // namespace autotune::tuner
