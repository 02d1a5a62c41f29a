#include <latch>
#include <thread>

#include "cache/archive/archive.hpp"
#include "cache/archive/history.hpp"
#include "cache/store.hpp"
#include "tests/base/checks.hpp"

namespace autotune::cache {
namespace {

class Cache : public testing::Test {
 protected:
  Store open() {
    return {{.cache = file_}, [](const std::string& warning) { ADD_FAILURE() << warning; }};
  }

  Scratch folder_;
  fs::path file_ = folder_ / "new/cache.db";
  BinaryKey binary_{"recipe", "sm_90", "NVRTC 13.0"};
  TuningKey key_{"kernel", "H100", 90, 132, "580.1", R"({"n":8})"};
};

TEST_F(Cache, TheFirstWriteCreatesAPrivateFile) {
  Store store = open();
  EXPECT_TRUE(store.winners().at(key_).empty());
  EXPECT_FALSE(fs::exists(file_.parent_path()));
  store.binaries().put(binary_, {});
  EXPECT_EQ(fs::status(file_).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Cache, ABinaryComesBackUnderItsOwnKeyOnly) {
  for (const std::string& image : {std::string(), std::string("\0\xFF\0", 3), std::string(1 << 20, 'x')}) {
    open().binaries().put(binary_, {"report", image});
    const BinaryRecord found = open().binaries().get(binary_).value();
    EXPECT_EQ(found.report, "report");
    EXPECT_TRUE(found.image == image);
  }
  for (const auto field : {&BinaryKey::recipe, &BinaryKey::target, &BinaryKey::compiler}) {
    BinaryKey other = binary_;
    other.*field += "x";
    EXPECT_FALSE(open().binaries().get(other));
  }
}

TEST_F(Cache, ADamagedBinaryIsAMissUntilItIsRebuilt) {
  for (const std::string damage :
       {"image = substr(image, 1, 9)", "image = x''", "report = 'other'", "checksum = ''",
        "image = (SELECT image FROM binaries WHERE recipe = 'other')",
        ("(checksum, report, image) = (SELECT checksum, report, image FROM binaries WHERE recipe = "
         "'other')")}) {
    open().binaries().put({"other", "sm_90", "NVRTC 13.0"}, {"report", "another image"});
    open().binaries().put(binary_, {"report", "an image"});
    EXPECT_TRUE(open().binaries().get(binary_));
    Database(file_).run_script("UPDATE binaries SET " + damage + " WHERE recipe = 'recipe'");
    EXPECT_FALSE(open().binaries().get(binary_)) << damage;
  }
}

TEST_F(Cache, AWinnerKeepsEveryField) {
  key_.tag = "tag";
  key_.meter = "warm";
  const WinnerRecord put{key_,        "name",     "config", 0.25,    "default",       0.5,
                         "reference", "compiler", 7,        1.5,     Coverage::whole, true,
                         true,        99,         "class",  "space", "energy",        "file:1"};
  const auto fields = [](const WinnerRecord& w) {
    return std::tie(w.key, w.name, w.config, w.time_ms, w.default_config, w.default_ms, w.reference,
                    w.compiler, w.trials, w.seconds, w.coverage, w.under_load, w.throttled, w.created,
                    w.size_class, w.space, w.objective, w.data);
  };
  open().winners().put({.key = key_, .name = "replaced", .space = "space", .objective = "energy"});
  EXPECT_FALSE(open().winners().at(key_).at(0).default_ms);
  open().winners().put(put);
  EXPECT_TRUE(fields(open().winners().at(key_).at(0)) == fields(put));
  EXPECT_EQ(open().count_rows().winners, 1);
}

TEST_F(Cache, AnotherGpusWinnerIsKeptAndIsNoHit) {
  std::vector<TuningKey> others(8, key_);
  others[0].kernel = "edited";
  others[1].gpu = "H200";
  others[2].cc = 89;
  others[3].sm_count = 114;
  others[4].driver = "590.1";
  others[5].problem = "{}";
  others[6].tag = "sparse";
  others[7].meter = "warm";
  for (const TuningKey& other : others) {
    open().winners().put({.key = other});
    EXPECT_EQ(differences(key_, other).size(), 1U);
    Store store = open();
    Claim held = store.winners().claim(key_);
    EXPECT_TRUE(held.try_take() && store.winners().claim(other).try_take());
  }
  EXPECT_TRUE(open().winners().at(key_).empty());
  EXPECT_EQ(open().winners().of_kernel("kernel").size(), 7U);
  const Difference count = differences(key_, others[3]).at(0);
  EXPECT_EQ(count.field + " " + count.stored + " " + count.wanted, "multiprocessor count 114 132");
  EXPECT_EQ(differences(key_, others[6]).at(0).field, "tag");
  EXPECT_EQ(differences(key_, others[7]).at(0).field, "meter");
}

TEST_F(Cache, ATuningHasAWinnerForEachSpaceAndObjective) {
  Store store = open();
  store.winners().put({.key = key_, .config = "old", .created = 1, .space = "a"});
  store.winners().put({.key = key_, .config = "newest", .created = 3, .space = "b"});
  store.winners().put({.key = key_, .config = "frugal", .created = 2, .space = "b", .objective = "energy"});
  EXPECT_EQ(store.winners().at(key_).size(), 3U);
  EXPECT_EQ(store.winners().of_kernel(key_.kernel).size(), 3U);
  EXPECT_EQ(store.winners().in_class("").size(), 3U);
  EXPECT_EQ(list_cache(file_).winners.size(), 3U);
  std::string read;
  read_tunings(file_, [&](const StoredTuning& tuning) { read += tuning.winner.value().config; });
  EXPECT_EQ(read, "frugalnewest");
}

TEST_F(Cache, AFailedTrialLeavesTheWinner) {
  Store store = open();
  store.winners().put({.key = key_, .config = "fast"});
  store.trials().put(key_, {{}, "fast", "wrong_result"});
  EXPECT_EQ(store.winners().at(key_).size(), 1U);
}

TEST_F(Cache, TrialsKeepTheirFirstOrderAndTheirLastResult) {
  Store store = open();
  store.trials().put(key_, {{0.5, 1, 1, 1, 1, 1, 1, 7, ""}, "z", "ok", "real:1"});
  store.trials().put(key_, {{.time_ms = 2.0}, "a", "ok"});
  store.trials().put(key_, {{{}, 9, 2, 3, 4, 0.75, 6, 8, "late"}, "z", "timeout", "file:2"});
  const auto trials = open().trials().at(key_);
  ASSERT_EQ(trials.size(), 2U);
  const TrialRecord& t = trials[0];
  EXPECT_EQ(fmt::format("{} {} {} {} {} {} {} {} {} {} {} {}", t.config, t.status, t.time_ms.has_value(),
                        t.launches, t.registers, t.shared_bytes, t.spill_bytes, t.occupancy, t.compile_ms,
                        t.at_seconds, t.reason, t.data),
            "z timeout false 9 2 3 4 0.75 6 7 late file:2");
  EXPECT_EQ(trials[1].time_ms, 2.0);
}

TEST_F(Cache, OnlyTheNamedTrialsOfOneTuningAreRemoved) {
  Store store = open();
  for (const char* config : {"a", "b", "c"}) store.trials().put(key_, {{}, config});
  store.trials().put({.kernel = "other"}, {{}, "a"});
  store.trials().remove(key_, {"a", "c", "absent"});
  EXPECT_EQ(store.trials().at(key_).at(0).config, "b");
  EXPECT_EQ(store.count_rows().trials, 2);
}

TEST_F(Cache, AKernelKeepsItsLatestBundleAndAnEqualOneIsNotWritten) {
  Store store = open();
  store.kernels().put({"kernel", "z", "z"});
  store.kernels().put({"kernel", "name", "bundle"});
  Database(file_).run_script(
      "CREATE TRIGGER fixed BEFORE UPDATE ON kernels BEGIN SELECT raise(ABORT, 'written'); END");
  store.kernels().put({"kernel", "name", "bundle", "former"});
  const KernelRecord found = open().kernels().get("kernel").value();
  EXPECT_EQ(found.name + " " + found.bundle, "name bundle");
}

TEST_F(Cache, RequestsAreCountedByLayoutAndTag) {
  Store store = open();
  store.kernels().put({"kernel"});
  for (const RequestRecord& request : std::vector<RequestRecord>{{"kernel", "p", 2},
                                                                 {"kernel", "p", 2},
                                                                 {"kernel", "p", 3, "odd"},
                                                                 {"kernel", "p", 2, "", "dense"},
                                                                 {"kernel", "p", 1, "", "sparse"}})
    store.requests().put(request);
  for (const char* tag : {"dense", "banded"})
    store.winners().put({.key = {.kernel = "kernel", .problem = "p", .tag = tag}});
  const auto text_of = [](const RequestRecord& r) {
    return fmt::format("{}/{}={} ", r.layout, r.tag, r.count);
  };
  std::string asked, untuned;
  for (const RequestRecord& request : store.requests().all()) asked += text_of(request);
  for (const UntunedProblem& problem : list_cache(file_).untuned) untuned += text_of(problem.request);
  EXPECT_EQ(asked, "/=4 odd/=3 /dense=2 /sparse=1 /banded=0 ");
  EXPECT_EQ(untuned, "/=4 /sparse=1 ");
}

TEST_F(Cache, HeldWritesAreDroppedOrMadeTogether) {
  Store store = open();
  {
    const Transaction dropped(store);
    store.binaries().put(binary_, {});
  }
  EXPECT_FALSE(fs::exists(file_));
  Transaction transaction(store);
  store.winners().put({.key = key_});
  EXPECT_TRUE(store.winners().at(key_).empty());
  transaction.commit();
  EXPECT_EQ(open().winners().at(key_).size(), 1U);
  EXPECT_FALSE(open().binaries().get(binary_));
}

TEST_F(Cache, SixteenStoresCreateOneFileAtOnce) {
  std::latch start(16);
  std::vector<std::jthread> writers(16);
  for (std::size_t i = 0; i < writers.size(); ++i)
    writers[i] = std::jthread([&, i] {
      Store store = open();
      start.arrive_and_wait();
      store.winners().at(key_);
      store.trials().put(key_, {{}, std::to_string(i), "ok"});
    });
  writers.clear();
  EXPECT_EQ(open().trials().at(key_).size(), 16U);
}

TEST_F(Cache, TextThatLooksLikeSqlStaysText) {
  const std::string text = std::string("'); DROP TABLE winners; -- %?\"\xFF") + '\0' + "after";
  key_.gpu = key_.kernel = text;
  open().winners().put({.key = key_, .name = text});
  EXPECT_EQ(open().winners().of_kernel(text).at(0).name, text);
  EXPECT_TRUE(open().winners().of_kernel("' OR 1 = 1 --").empty());
}

TEST_F(Cache, WithNowhereToWriteItWarnsOnceAndWorks) {
  for (const fs::path& file : {fs::path(), folder_.write("plain", "") / "cache.db", folder_.path()}) {
    int warnings = 0;
    Store store({.cache = file}, [&](const std::string&) { ++warnings; });
    store.binaries().put(binary_, {});
    store.winners().put({.key = key_});
    EXPECT_TRUE(store.binaries().get(binary_));
    EXPECT_EQ(warnings, 1) << file;
  }
}

}  // namespace
}  // namespace autotune::cache
