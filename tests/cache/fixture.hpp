#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include "cache/store.hpp"
#include "tests/base/checks.hpp"
#include "tests/support/other_sqlite.hpp"

namespace autotune::cache {

/// A folder for caches, and Stores whose warnings are collected.
class CacheFolder : public testing::Test {
 protected:
  Store open(const Environment& environment, Seconds patience = Seconds(10)) {
    return {environment, [this](const std::string& text) { warnings_.push_back(text); }, patience};
  }
  Store open() { return open({.cache = file_}); }

  static BinaryKey key(const std::string& recipe) { return {recipe, "sm_90", "NVRTC"}; }
  static void put(Store& store, const std::string& recipe) {
    store.binaries().put(key(recipe), {"", recipe});
  }
  static bool finds(Store&& store, const std::string& recipe) { return finds(store, recipe); }
  static bool finds(Store& store, const std::string& recipe) {
    const auto found = store.binaries().get(key(recipe));
    return found && found->image == recipe;
  }

  /// A cache with one binary.
  fs::path make(const fs::path& file, const std::string& recipe, const std::string& journal = "DELETE") {
    open({.cache = file}).binaries().put(key(recipe), {"", recipe});
    test::OtherSqlite(file).run("PRAGMA journal_mode = " + journal);
    return file;
  }

  static std::string bytes(const fs::path& file) { return read_file(file, 1 << 24); }
  [[nodiscard]] auto files() const { return std::distance(fs::directory_iterator(folder_.path()), {}); }

  /// Starts a child that runs `work`, and exits with 0 if none of its expectations failed.
  static pid_t spawn(const std::function<void()>& work) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child < 0) throw std::runtime_error("cannot fork");
    if (child != 0) return child;
    EXPECT_NO_THROW(work());
    std::fflush(nullptr);
    _exit(HasFailure() ? 1 : 0);
  }

  static int reap(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status;
  }

  /// Runs `work` in a child that is not root, and may read the folder but not write to it.
  void in_read_only_folder(const std::function<void()>& work) {
    for (const auto& entry : fs::directory_iterator(folder_.path())) fs::permissions(entry, fs::perms(0444));
    fs::permissions(folder_.path(), fs::perms(0555));
    const pid_t child = spawn([&] {
      constexpr uid_t kNobody = 65534;
      ASSERT_TRUE(geteuid() != 0 || (setgid(kNobody) == 0 && setuid(kNobody) == 0));
      work();
    });
    EXPECT_EQ(reap(child), 0);
    fs::permissions(folder_.path(), fs::perms::owner_all);
  }

  Scratch folder_;
  fs::path file_ = folder_ / "cache.db";
  std::vector<std::string> warnings_;
};

}  // namespace autotune::cache
