// What an application may do with the cache's file while the library has it open.
#include "cache/store.hpp"
#include "tests/library/fixture.hpp"
#include "tests/support/other_sqlite.hpp"

namespace autotune::test {
namespace {

using HostsCache = Application;

TEST_P(HostsCache, ABackupASecondSqliteAndASecondCopyOfTheLibraryLeaveItIntact) {
  const fs::path cache = project_.path("cache.db");
  {
    const Session session(options());
    const Kernel kernel = axpy(session);
    kernel.tune();
    for (int round = 0; round < 3; ++round) {
      read_file(cache, SIZE_MAX);
      OtherSqlite(cache).run("SELECT count(*) FROM winners");
      // This program has its own copy of the cache's code, beside the shared library's.
      cache::Store({.cache = cache}, nullptr).kernels().put({std::to_string(round)});
      project_.json(fmt::format("tune axpy.toml --problem n={}", 2000 << round));
      EXPECT_TRUE(adds_one(kernel, 5 << round));
    }
  }
  EXPECT_EQ(project_.json("cache verify").at("ok"), true);
  EXPECT_EQ(std::tuple(rows("winners"), rows("kernels"), rows("requests")), std::tuple(4, 4, 3));
  EXPECT_EQ(warnings(), std::vector<std::string>());
}

TEST_P(HostsCache, ALockedCacheHoldsNoLaunchUpAndGetsItsMissLater) {
  const Session session(options());
  const Kernel kernel = axpy(session);
  kernel.tune();
  OtherSqlite other(project_.path("cache.db"));
  other.run("BEGIN EXCLUSIVE");
  EXPECT_TRUE(adds_one(kernel, 5000));
  EXPECT_EQ(block_of(kernel.lookup({{"n", 5000}})), 256);
  other.run("COMMIT");
  session.wait();
  EXPECT_EQ(rows("requests"), 1);
  EXPECT_EQ(warnings(), std::vector<std::string>());
}

TEST_P(HostsCache, ALaunchThatCompilesDoesNotWaitForASlowReader) {
  const Session session(options());
  static_cast<void>(session.compile("__global__ void nothing() {}", "nothing"));
  OtherSqlite other(project_.path("cache.db"));
  other.run("BEGIN; SELECT count(*) FROM winners");
  EXPECT_TRUE(adds_one(axpy(session)));
  other.run("COMMIT");  // A launch that had waited would have given up by now, with a warning.
  session.wait();
  EXPECT_EQ(std::pair(rows("binaries"), rows("requests")), std::pair(2LL, 1LL));
  EXPECT_EQ(warnings(), std::vector<std::string>());
}

TEST_P(HostsCache, ACaptureReplacesNothingButACapture) {
  const Session session(options());
  const Kernel kernel = axpy(session);
  const std::vector<Arg> arguments = args(1000, 1.0F, upload(Floats(1000, 1)), upload(Floats(1000, 0)));
  kernel.tune();
  fs::copy_file(project_.path("cache.db"), project_.path("copy.db"));
  fs::create_symlink("cache.db", project_.path("link"));
  for (const char* name :
       {"cache.db", "link", "cache.db-journal", "cache.db-claims", "copy.db", "axpy.cu", "axpy.toml"}) {
    const std::string before = project_.read(name);
    EXPECT_TRUE(
        refused([&] { kernel.capture(project_.path(name), stream_, arguments); }, "name another file"));
    EXPECT_TRUE(project_.read(name) == before) << name;
  }
  project_.write("axpy.capture", "");
  for (int times = 0; times < 2; ++times) kernel.capture(project_.path("axpy.capture"), stream_, arguments);
  EXPECT_EQ(project_.json("tune axpy.capture").at("best").at("config").at("BLOCK"), 256);
}

AUTOTUNE_ON_EACH_DRIVER(HostsCache);

}  // namespace
}  // namespace autotune::test
