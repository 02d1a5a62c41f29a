// Files and rows that are damaged.
#include "cache/archive/archive.hpp"
#include "tests/cache/fixture.hpp"

namespace autotune::cache {
namespace {

class Damage : public CacheFolder {
 protected:
  [[nodiscard]] std::vector<fs::path> set_aside() const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::directory_iterator(folder_.path()))
      if (entry.path().extension().string().starts_with(".damaged-")) found.push_back(entry.path());
    return found;
  }

  /// Changes one bit in the first occurrence of `text` in the file.
  void flip(const std::string& text) {
    std::string contents = bytes(file_);
    contents.at(contents.find(text) + text.size() - 1) ^= 1;
    folder_.write("cache.db", contents);
  }

  static CheckRecord check(const char* config, const char* problem, const char* outcome,
                           const char* reason = "") {
    return {.kernel = "k", .config = config, .problem = problem, .outcome = outcome, .reason = reason};
  }
};

TEST_F(Damage, ADamagedFileIsSetAsideAndWorkGoesOn) {
  for (const char* journal : {"DELETE", "WAL"}) {
    const std::string sound = bytes(make(folder_ / (std::string(journal) + ".db"), "old", journal));
    const std::string cut = sound.substr(0, sound.size() - 4096);
    for (const std::string& damaged : {cut, cut + std::string(4096, 'x'), sound.substr(0, 200)}) {
      folder_.write("cache.db", damaged);
      warnings_.clear();
      open().binaries().put(key("new"), {"", "new"});
      EXPECT_TRUE(finds(open(), "new"));
      EXPECT_TRUE(verify_cache(file_).ok());
      ASSERT_EQ(set_aside().size(), 1U);
      ASSERT_EQ(warnings_.size(), 1U);
      EXPECT_HAS(warnings_[0], set_aside()[0].string());
      EXPECT_TRUE(bytes(set_aside()[0]) == damaged);
      fs::remove(set_aside()[0]);
    }
  }
}

TEST_F(Damage, ACacheThatHasLostItsHeaderIsKnownByItsClaims) {
  open().binaries().claim(key("old")).take();
  folder_.write("cache.db", bytes(make(file_, "old")).replace(0, 100, 100, 'x'));
  open().binaries().put(key("new"), {"", "new"});
  EXPECT_TRUE(finds(open(), "new"));
  EXPECT_EQ(set_aside().size(), 1U);
}

TEST_F(Damage, AStoreThatMustChangeNothingLeavesTheFileWhereItIs) {
  const std::string cut = bytes(make(file_, "old")).substr(0, 5000);
  Store store = open({.cache = folder_.write("cache.db", cut)});
  store.keep_format();
  EXPECT_FALSE(finds(store, "old"));
  EXPECT_TRUE(bytes(file_) == cut);
}

TEST_F(Damage, OfManyProcessesOneSetsTheFileAsideAndAllKeepTheirWork) {
  folder_.write("cache.db", bytes(make(file_, "old")).substr(0, 5000));
  std::vector<pid_t> children(16);
  for (std::size_t i = 0; i < children.size(); ++i)
    children[i] = spawn([&] {
      Store store = open();
      put(store, std::to_string(i));
      store.require_written();
    });
  for (const pid_t child : children) EXPECT_EQ(reap(child), 0);
  for (std::size_t i = 0; i < children.size(); ++i) EXPECT_TRUE(finds(open(), std::to_string(i)));
  EXPECT_EQ(set_aside().size(), 1U);
}

TEST_F(Damage, AFlippedBitInAWinnerIsNoticed) {
  for (const char* text : {"BLOCK=256", "n=1000"}) {
    fs::remove(file_);
    warnings_.clear();
    open().winners().put({.key = {.kernel = "k", .problem = "n=1000"}, .config = "BLOCK=256"});
    open().winners().put({.key = {.kernel = "k", .problem = "n=7"}, .config = "BLOCK=32"});
    flip(text);
    EXPECT_FALSE(verify_cache(file_).ok());
    EXPECT_EQ(list_cache(file_).winners.size(), 1U);
  }
}

TEST_F(Damage, ADamagedWinnerIsNotUsedOrCopiedAndCanBeStoredAgain) {
  const WinnerRecord winner{.key = {.kernel = "k"}, .config = "BLOCK=256"};
  open().winners().put(winner);
  flip("BLOCK=256");
  EXPECT_HAS(verify_cache(file_).damaged_rows.at(0), "winner");
  const Copied copied = export_cache(file_, folder_ / "out.db");
  EXPECT_EQ(std::pair(copied.winners, copied.damaged), std::pair(std::int64_t{0}, std::int64_t{1}));
  EXPECT_TRUE(open().winners().of_kernel("k").empty());
  EXPECT_HAS(warnings_.at(0), "checksum");
  EXPECT_TRUE(verify_cache(file_).ok());
  open().winners().put(winner);
  EXPECT_EQ(open().winners().of_kernel("k").size(), 1U);
}

TEST_F(Damage, ADamagedCheckTakesThePassesOfItsConfigurationWithIt) {
  open().checks().put({check("A", "1", "passed"), check("A", "2", "crashed", "a fault"),
                       check("A", "3", "passed"), check("A", "4", "wrong_result"),
                       check("B", "1", "passed")});
  flip("a fault");
  EXPECT_HAS(verify_cache(file_).damaged_rows.at(0), "check of A");
  export_cache(file_, folder_ / "out.db");
  fs::copy_file(file_, folder_ / "shared.db");
  fs::copy_file(file_, folder_ / "pruned.db");
  EXPECT_EQ(prune_cache(folder_ / "pruned.db", {}).damaged_rows, 1);
  for (const Environment& environment :
       {Environment{.cache = file_}, Environment{.cache = folder_ / "out.db"},
        Environment{.cache = folder_ / "pruned.db"}, Environment{.shared_caches = {folder_ / "shared.db"}}}) {
    EXPECT_EQ(open(environment).checks().of_config("k", "A"), std::vector{check("A", "4", "wrong_result")});
    EXPECT_EQ(open(environment).checks().of_config("k", "B").size(), 1U);
  }
  open().checks().put({check("A", "5", "passed")});
  EXPECT_EQ(open().checks().of_config("k", "A").size(), 2U);
}

TEST_F(Damage, SoDoesAFailureWhoseKeyIsDamaged) {
  for (const char* column : {"kernel", "config"}) {
    fs::remove(file_);
    open().checks().put({check("A", "1", "passed"), check("A", "2", "crashed"), check("B", "1", "passed")});
    Database(file_).run(fmt::format("UPDATE checks SET {} = 'x' WHERE outcome = 'crashed'", column));
    EXPECT_FALSE(verify_cache(file_).ok());
    for (int reads = 0; reads < 2; ++reads) EXPECT_TRUE(open().checks().of_config("k", "A").empty());
    open().checks().put({check("A", "1", "passed")});
    EXPECT_EQ(open().checks().of_config("k", "A").size() + open().checks().of_config("k", "B").size(), 2U);
  }
}

TEST_F(Damage, DamageThatOnlyAWriteMeetsIsSetAsideToo) {
  const std::string sound = bytes(make(file_, "old"));
  const std::size_t in_trigger = sound.find("UPDATE revision") + 9;
  for (const auto& [offset, byte] : {std::pair<std::size_t, char>(in_trigger, 'w'), {63, 0}, {18, 3}}) {
    folder_.write("cache.db", std::string(sound).replace(offset, 1, 1, byte));
    Store store = open();
    store.winners().put({});
    store.checks().put({{}});
    EXPECT_NO_THROW(store.require_written()) << offset;
  }
  EXPECT_EQ(set_aside().size(), 3U);
}

}  // namespace
}  // namespace autotune::cache
