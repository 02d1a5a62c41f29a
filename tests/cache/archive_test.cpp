#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "tests/cache/files.hpp"

namespace autotune::cache {
namespace {

class Archive : public testing::Test {
 protected:
  void SetUp() override {
    Store store = store_at(cache_);
    for (const auto& [name, gpu, cc] :
         {std::tuple("axpy", "NVIDIA H100", 90), std::tuple("scan", "NVIDIA A100", 80)}) {
      const TuningKey key{name, gpu, cc, 100, "580", "{}"};
      store.winners().put({.key = key, .name = name});
      store.trials().put(key, {{.reason = "SECRET"}, "{}", "compile_error", "file:1"});
      store.checks().put({{.kernel = name, .config = "{}", .cc = cc, .outcome = "passed"}});
      store.kernels().put({name, name, "SECRET"});
      store.requests().put({name, "{}"});
      store.requests().put({name, "untuned"});
      store.binaries().put({name, fmt::format("sm_{}", cc), "c"},
                           {fmt::format(R"({{"entry":"_Z4{}Pf","log":"SECRET"}})", name), "image"});
    }
    store.binaries().put({"failed", "compute_89", "c"}, {R"({"entry":"","log":"SECRET"})", ""});
  }

  /// A copy of the cache after `sql`.
  fs::path altered(const std::string& name, const std::string& sql) {
    fs::copy_file(cache_, folder_ / name);
    Database(folder_ / name).run_script(sql);
    return folder_ / name;
  }

  /// Files that are no intact cache of ours, each with what an error must say of it.
  std::vector<std::pair<fs::path, std::string>> bad_files() {
    const std::string bytes = bytes_of(cache_);
    Database(folder_.write("foreign.db", "")).run("CREATE TABLE notes (x)");
    return {{folder_ / "foreign.db", "another program's"},
            {folder_.write("notes.txt", std::string(300, 'x')), "not a database"},
            {folder_.write("byte.txt", "x"), "not a database"},
            {altered("newer.db", "PRAGMA user_version = 99"), "newer autotune"},
            {folder_.write("cut.db", bytes.substr(0, bytes.size() / 2)), "damaged"},
            {folder_.write("torn.db", std::string(bytes).replace(4096, 4096, 4096, 'x')), "damaged"},
            {altered("orphans.db", "DELETE FROM tunings"), "damaged"},
            {altered("partial.db", "DROP TABLE measurements"), "damaged"},
            {altered("unchecked.db", "DROP TABLE checks"), "damaged"}};
  }

  Scratch folder_;
  fs::path cache_ = folder_ / "cache.db";
  fs::path out_ = folder_ / "out.db";
};

TEST_F(Archive, AnExportIsOneReadableFileWithAllOfTheCache) {
  fs::create_directory(folder_ / "ship");
  const fs::path file = folder_ / "ship/out.db";
  const mode_t mask = umask(007);
  export_cache(cache_, file);
  umask(mask);
  EXPECT_FALSE(fs::exists(folder_ / "cache.db-shm")) << "reading should leave no side files";
  EXPECT_EQ(fs::status(file).permissions(), fs::perms(0640));
  EXPECT_EQ(contents_of(file), contents_of(cache_));
  EXPECT_EQ(Database(file).integer("SELECT journal_mode = 'delete' FROM pragma_journal_mode"), 1);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_ / "ship"), {}), 1);
}

TEST_F(Archive, AnOrdinaryUserReadsAReadOnlyFolder) {
  fs::create_directory(folder_ / "ship");
  export_cache(cache_, folder_ / "ship/out.db");
  fs::copy_file(cache_, folder_ / "ship/wal.db");
  test::OtherSqlite(folder_ / "ship/wal.db").run("PRAGMA journal_mode = WAL");
  for (const char* name : {"ship/out.db", "ship/wal.db", "ship"})
    fs::permissions(folder_ / name, fs::perms(0555));
  fs::permissions(folder_.path(), fs::perms(0755));
  const bool root = geteuid() == 0;
  ASSERT_TRUE(!root || seteuid(65534) == 0);
  Store store({.shared_caches = {folder_ / "ship/out.db"}},
              [](const std::string& text) { ADD_FAILURE() << text; });
  EXPECT_TRUE(store.binaries().get({"axpy", "sm_90", "c"}));
  EXPECT_NO_THROW(EXPECT_EQ(list_cache(folder_ / "ship/wal.db").winners.size(), 2U));
  ASSERT_TRUE(!root || seteuid(0) == 0);
  fs::permissions(folder_ / "ship", fs::perms(0755));
}

TEST_F(Archive, AnExportIsOneStateOfACacheThatIsBeingWritten) {
  std::atomic<int> written = 0;
  const std::jthread writer([&](const std::stop_token& stop) {
    for (Store store = store_at(cache_); !stop.stop_requested(); ++written) {
      Transaction transaction(store);
      store.winners().put({.key = {.kernel = std::to_string(written)}});
      store.kernels().put({std::to_string(written)});
      transaction.commit();
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  });
  while (written == 0) std::this_thread::yield();
  for (int round = 0; round < 5; ++round) {
    const Copied copied = export_cache(cache_, out_, {.force = true});
    EXPECT_EQ(copied.winners, copied.sources);
  }
}

TEST_F(Archive, FiltersChooseWinnersAndTheirBinaries) {
  export_cache(cache_, out_, {.kernels = {"scan"}});
  EXPECT_EQ(contents_of(out_).find("axpy"), std::string::npos);
  EXPECT_TRUE(store_at(out_).binaries().get({"scan", "sm_80", "c"}));
  EXPECT_EQ(export_cache(cache_, out_, {.gpu = "a100", .force = true}).binaries, 1);
  EXPECT_EQ(export_cache(cache_, out_, {.gpu = "h100", .force = true}).binaries, 2) << "older PTX serves it";
  ASSERT_EQ(list_cache(out_).winners.size(), 1U);
  EXPECT_EQ(list_cache(out_).winners[0].name, "axpy");
  EXPECT_REFUSED(export_cache(cache_, out_, {.kernels = {"axpi"}}), "did you mean 'axpy'");
  EXPECT_REFUSED(export_cache(cache_, out_, {.gpu = "%"}), "NVIDIA H100");
}

TEST_F(Archive, FiltersChooseChecksByKernelAndComputeCapability) {
  store_at(cache_).checks().put(
      {{.kernel = "axpy", .cc = 80}, {.kernel = "axpy", .cc = 90, .sm_count = 114}});
  EXPECT_EQ(export_cache(cache_, out_, {.kernels = {"axpy"}}).checks, 3);
  EXPECT_EQ(export_cache(cache_, out_, {.gpu = "a100", .force = true}).checks, 2);
  EXPECT_EQ(export_cache(cache_, out_, {.kernels = {"axpy"}, .gpu = "a100", .force = true}).checks, 1);
  EXPECT_EQ(store_at(out_).checks().of_config("axpy", "").at(0).cc, 80);
}

TEST_F(Archive, AnExportWithoutSourcesQuotesNone) {
  EXPECT_EQ(export_cache(cache_, out_, {.sources = false}).binaries, 2);
  EXPECT_EQ(bytes_of(out_).find("SECRET"), std::string::npos);
  EXPECT_TRUE(verify_cache(out_).ok());
  EXPECT_EQ(store_at(out_).count_rows().checks, 2);
  EXPECT_EQ(store_at(out_).trials().at({"axpy", "NVIDIA H100", 90, 100, "580", "{}"}).at(0).data, "file:1");
  EXPECT_EQ(store_at(out_).binaries().get({"axpy", "sm_90", "c"}).value().image, "image");
}

TEST_F(Archive, AnExportReplacesOnlyAnIdleCacheAndOnlyByForce) {
  fs::create_symlink(cache_, folder_ / "link.db");
  for (const char* name : {"cache.db", "link.db", "cache.db-wal"})
    EXPECT_REFUSED(export_cache(cache_, folder_ / name, {.force = true}), "the cache itself");
  EXPECT_REFUSED(export_cache(cache_, folder_.path(), {.force = true}), "not a regular file");
  EXPECT_REFUSED(export_cache(cache_, folder_ / "absent/out.db"), "absent");
  {
    store_at(out_).kernels().put({"other"});
    Database user(out_);
    user.run("BEGIN IMMEDIATE");
    EXPECT_REFUSED(export_cache(cache_, out_), "--force");
    EXPECT_HAS(error_of([&] { export_cache(cache_, out_, {.force = true}); }, Error::Kind::environment),
               "in use");
  }
  export_cache(cache_, out_, {.force = true});
  EXPECT_FALSE(fs::exists(folder_ / "out.db-wal"));
  EXPECT_EQ(contents_of(out_), contents_of(cache_));
}

TEST_F(Archive, ABadFileIsNamedAndNothingChanges) {
  const fs::path fresh = folder_ / "new/cache.db";
  EXPECT_REFUSED(import_caches(fresh, {cache_, folder_ / "absent.db"}), "absent.db: No such file");
  for (const auto& bad : bad_files()) {
    const fs::path& file = bad.first;
    SCOPED_TRACE(file);
    const std::string before = bytes_of(file);
    for (const std::string& error : {error_of([&] {
                                       import_caches(fresh, {cache_, file});
                                     }),
                                     error_of([&] { export_cache(file, out_); }),
                                     error_of([&] { export_cache(cache_, file, {.force = true}); }),
                                     error_of([&] { prune_cache(file, {.max_bytes = 0}); })}) {
      EXPECT_HAS(error, file.string());
      EXPECT_HAS(error, bad.second);
    }
    if (bad.second == "damaged") {
      EXPECT_FALSE(verify_cache(file).faults.empty());
    } else {
      EXPECT_REFUSED(verify_cache(file), bad.second);
      EXPECT_REFUSED(import_caches(file, {cache_}), bad.second);
    }
    EXPECT_TRUE(bytes_of(file) == before);
  }
  EXPECT_FALSE(fs::exists(fresh.parent_path()) || fs::exists(out_));
}

TEST_F(Archive, ImportReadsWhatAKilledProcessLeft) {
  for (const std::string side : {"-wal", "-journal"}) {
    const fs::path live = altered("live" + side + ".db", "");
    test::OtherSqlite writer(live);
    if (side == "-wal") writer.run("PRAGMA journal_mode = WAL");
    // The second change is too large for memory, so it reaches the disk without being committed.
    writer.run(
        "UPDATE kernels SET name = 'kept'; PRAGMA cache_size = 1; BEGIN;"
        "UPDATE kernels SET name = 'lost', bundle = zeroblob(500000)");
    const fs::path left = folder_.write("left" + side + ".db", bytes_of(live));
    fs::copy_file(live.string() + side, left.string() + side);
    const fs::path into = folder_ / ("into" + side + ".db");
    import_caches(into, {left});
    EXPECT_EQ(store_at(into).kernels().get("axpy").value().name, "kept");
    EXPECT_EQ(fs::status(into).permissions(), fs::perms(0600));
    EXPECT_TRUE(bytes_of(left) == bytes_of(live));
  }
}

TEST_F(Archive, HostileTextStaysText) {
  const std::string text = "a'; DROP TABLE winners; -- \"?mode=ro#%41_";
  const fs::path from = folder_ / text, file = folder_ / ("file:" + text), into = folder_ / (text + "2");
  store_at(from).winners().put({.key = {text, text, 90, 1, text, text}, .name = text, .config = text});
  export_cache(from, file, {.kernels = {text}, .gpu = text});
  import_caches(into, {file, cache_});
  ASSERT_EQ(list_cache(into, text).winners.size(), 1U);
  EXPECT_EQ(list_cache(into, text).winners[0].key.problem, text);
  EXPECT_TRUE(list_cache(into, "%").winners.empty());
}

TEST_F(Archive, PruneRemovesOnlyBinariesAndShrinksTheFile) {
  for (const char* recipe : {"damaged", "ancient", "old", "recent"})
    store_at(cache_).binaries().put({recipe, "sm_90", "c"}, {std::string(100'000, 'r'), "image"});
  Database(cache_).run_script(
      "UPDATE binaries SET last_used = CASE recipe WHEN 'ancient' THEN 1 WHEN 'old' THEN 5 ELSE 9 END;"
      "UPDATE binaries SET image = x'00' WHERE recipe = 'damaged'");
  EXPECT_EQ(verify_cache(cache_).damaged.at(0).recipe, "damaged");
  const std::string before = bytes_of(cache_);
  for (const bool dry_run : {true, false}) {
    EXPECT_TRUE(bytes_of(cache_) == before);
    const Pruned pruned = prune_cache(cache_, {.max_bytes = 150'000, .used_since = 5, .dry_run = dry_run});
    EXPECT_EQ(std::tuple(pruned.damaged, pruned.unused, pruned.over_size, pruned.kept),
              std::tuple(1, 1, 1, 4));
  }
  EXPECT_LT(list_cache(cache_).file_bytes, std::ssize(before) - 250'000);
  EXPECT_TRUE(store_at(cache_).binaries().get({"recent", "sm_90", "c"}));
  EXPECT_EQ(prune_cache(cache_, {.max_bytes = 0}).kept, 0);
  EXPECT_EQ(list_cache(cache_).winners.size(), 2U);
  EXPECT_EQ(list_cache(cache_).untuned.size(), 2U);
  EXPECT_TRUE(verify_cache(cache_).ok());
}

}  // namespace
}  // namespace autotune::cache
