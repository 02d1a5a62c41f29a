
#include "tuner/measure/capacity.hpp"
#include "tests/base/checks.hpp"

namespace autotune::tuner {
namespace {

TEST(Capacities, FollowTheCoresAndTheFreeMemory) {
  Scratch root;
  EXPECT_EQ(Capacity::read(root.path(), 16).compile_jobs(), 16U);
  root.write("proc/meminfo", "MemFree:  1 kB\nMemAvailable:    1300000 kB\n");
  EXPECT_EQ(Capacity::read(root.path(), 16).compile_jobs(), 3U);
  EXPECT_EQ((Capacity{16, 0}).compile_jobs(), 1U);
}

TEST(Capacities, FollowEveryAncestorInCgroupVersion2) {
  Scratch root;
  root.write("proc/self/cgroup", "0::/a/b\n");
  root.write("sys/fs/cgroup/a/cpu.max", "250000 100000\n");
  root.write("sys/fs/cgroup/a/memory.max", "max\n");
  root.write("sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/a/b/memory.max", "1000\n");
  root.write("sys/fs/cgroup/a/b/memory.current", "700\n");
  root.write("sys/fs/cgroup/a/b/memory.stat", "active_file 9\ninactive_file 200\n");
  EXPECT_EQ(Capacity::read(root.path(), 16).cores, 2.5);
  EXPECT_EQ(Capacity::read(root.path(), 16).free_bytes, 500U);
}

TEST(Capacities, FollowCgroupVersion1) {
  Scratch root;
  root.write("proc/self/cgroup", "4:memory:/job\n3:cpu,cpuacct:/job\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "400000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n");
  root.write("sys/fs/cgroup/memory/memory.usage_in_bytes", "1200\n");
  EXPECT_EQ(Capacity::read(root.path(), 16).cores, 4);
  EXPECT_EQ(Capacity::read(root.path(), 16).free_bytes, 0U);
}

}  // namespace
}  // namespace autotune::tuner
