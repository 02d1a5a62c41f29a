#include <random>

#include "tests/cache/files.hpp"

namespace autotune::cache {
namespace {

class Merge : public testing::Test {
 protected:
  fs::path new_file() { return folder_ / fmt::format("{}.db", files_++); }

  fs::path merged(const std::vector<fs::path>& files) {
    fs::path file = new_file();
    import_caches(file, files);
    return file;
  }

  /// `from` imported into a copy of `into`, damage and all.
  fs::path onto(const fs::path& into, const fs::path& from) {
    fs::path file = new_file();
    fs::copy_file(into, file);
    import_caches(file, {from});
    return file;
  }

  /// Its values come from so few that keys collide and orders tie.
  fs::path random_cache(std::mt19937& random) {
    const auto pick = [&](unsigned count) { return static_cast<int>(random() % count); };
    const auto word = [&](unsigned count) { return std::to_string(pick(count)); };
    fs::path file = new_file();
    {
      Store store = store_at(file);
      Transaction transaction(store);
      for (int i = 0; i < 48; ++i) {
        const TuningKey key{word(2), pick(4) == 0 ? "A100" : "H100", 90, 132, "580", word(2), word(2),
                            word(2)};
        if (pick(2) == 0)
          store.winners().put({.key = key,
                               .config = word(2),
                               .time_ms = 1,
                               .default_ms = pick(2) == 0 ? std::optional(2.0) : std::nullopt,
                               .trials = pick(2),
                               .coverage = static_cast<Coverage>(pick(2)),
                               .under_load = pick(6) == 0,
                               .throttled = pick(6) == 0,
                               .created = pick(2),
                               .space = word(2),
                               .objective = word(2),
                               .data = word(2)});
        store.trials().put(key, {{.time_ms = pick(2)}, word(3), "ok", word(2)});
        // Most checks fall on one key, and the others differ from it in a field or two.
        const auto rare = [&] { return pick(8) / 7; };
        const auto rare_word = [&] { return std::to_string(rare()); };
        const std::array outcomes{"passed", "void", "timeout", "crashed", "wrong_result"};
        store.checks().put({{key.kernel, word(2), rare(), rare(), rare_word(), rare_word(), rare_word(),
                             rare_word(), outcomes.at(pick(5)), word(3), pick(6)}});
        if (i % 4 != 0) continue;
        store.binaries().put({word(6), "sm_90", "c"}, {word(2), word(2)});
        store.kernels().put({key.kernel, word(2), word(3)});
        store.requests().put({key.kernel, word(2), 1 + pick(3), word(2), word(2)});
      }
      transaction.commit();
    }
    Database database(file);
    database.run("UPDATE binaries SET last_used = (rowid * ?) % 3", pick(9));
    database.run("UPDATE requests SET last_asked = (rowid * ?) % 3", pick(9));
    database.run("INSERT OR IGNORE INTO favoured_recipes VALUES (?)", word(6));
    return file;
  }

  /// A cache with this winner, and one trial of its configuration.
  fs::path with_winner(WinnerRecord winner) {
    fs::path file = new_file();
    winner.key = key_;
    Store store = store_at(file);
    store.winners().put(winner);
    store.trials().put(key_, {{}, winner.config, "ok"});
    return file;
  }

  fs::path with_trials(std::initializer_list<const char*> configs) {
    fs::path file = new_file();
    Store store = store_at(file);
    for (const char* config : configs) store.trials().put(key_, {{}, config, "ok"});
    return file;
  }

  std::string trials_of(const fs::path& file) {
    std::string configs;
    for (const TrialRecord& trial : store_at(file).trials().at(key_)) configs += trial.config;
    return configs;
  }

  Scratch folder_;
  int files_ = 0;
  TuningKey key_{"kernel", "H100", 90, 132, "580", "{}"};
};

TEST_F(Merge, IsCommutativeAssociativeAndIdempotent) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const fs::path a = random_cache(random), b = random_cache(random), c = random_cache(random);
    const fs::path ab = onto(a, b), abc = onto(ab, c);
    ASSERT_NE(contents_of(ab), contents_of(a));
    EXPECT_EQ(contents_of(merged({a})), contents_of(a));
    EXPECT_EQ(contents_of(onto(b, a)), contents_of(ab));
    EXPECT_EQ(contents_of(onto(a, onto(b, c))), contents_of(abc));
    EXPECT_EQ(contents_of(merged({c, b, c, a, ab, b})), contents_of(abc));
    for (const Copied& again : import_caches(abc, {a, b, c, abc}))
      EXPECT_EQ(again.winners + again.trials + again.binaries + again.sources + again.requests + again.checks,
                0);
  }
}

TEST_F(Merge, TheSounderWinnerStaysWithItsOwnTrials) {
  // Each beats the one before it on one count, and loses or ties on all that weigh less.
  const std::vector<WinnerRecord> rising{
      {.config = "g", .coverage = Coverage::whole, .under_load = true, .created = 9},
      {.config = "f", .coverage = Coverage::whole, .throttled = true, .created = 8},
      {.config = "e", .trials = 10, .created = 7},
      {.config = "d", .trials = 20, .created = 6},
      {.config = "c", .trials = 9, .coverage = Coverage::converged, .created = 5},
      {.config = "b", .trials = 8, .coverage = Coverage::whole, .created = 3},
      {.config = "a", .trials = 7, .coverage = Coverage::whole, .created = 4}};
  fs::path worse = with_trials({"x", "y", "z"});
  for (const WinnerRecord& winner : rising) {
    const fs::path better = with_winner(winner);
    for (const fs::path& file : {onto(worse, better), onto(better, worse)}) {
      EXPECT_EQ(store_at(file).winners().at(key_).at(0).config, winner.config);
      EXPECT_EQ(trials_of(file), winner.config);
    }
    worse = better;
  }
}

TEST_F(Merge, EachSpaceAndObjectiveKeepsItsWinnerAndTheBestKeepsItsTrials) {
  const fs::path a = with_winner({.config = "a", .created = 5, .space = "wide"});
  const fs::path b = with_winner({.config = "b", .created = 4, .space = "wide"});
  store_at(a).winners().put({.key = key_, .config = "c", .created = 1, .space = "narrow"});
  store_at(b).winners().put({.key = key_, .config = "d", .created = 2, .space = "narrow"});
  store_at(b).winners().put(
      {.key = key_, .config = "e", .created = 3, .space = "wide", .objective = "energy"});
  store_at(b).trials().put(key_, {{}, "d", "ok"});
  for (const fs::path& file : {onto(a, b), onto(b, a)}) {
    std::string configs;
    for (const WinnerRecord& winner : list_cache(file).winners) configs += winner.config;
    EXPECT_EQ(configs, "dea");
    EXPECT_EQ(trials_of(file), "a");
  }
}

TEST_F(Merge, OfTwoUnfinishedSearchesTheLongerStaysInItsOrder) {
  EXPECT_EQ(trials_of(merged({with_trials({"z", "y"}), with_trials({"c", "a", "b"}), with_trials({"x"})})),
            "cab");
}

TEST_F(Merge, RequestsKeepTheGreaterCount) {
  const fs::path a = new_file(), b = new_file();
  for (const auto& [file, count] : {std::pair(a, 5), std::pair(b, 3)}) {
    store_at(file).kernels().put({"kernel", "axpy", "source"});
    store_at(file).requests().put({"kernel", "{}", count});
  }
  EXPECT_EQ(store_at(merged({b, a, b, a})).requests().all().at(0).count, 5);
}

TEST_F(Merge, ADamagedBinaryNeverDisplacesAGoodOne) {
  const BinaryKey key{"recipe", "sm_90", "c"};
  const fs::path good = new_file(), bad = new_file();
  for (const fs::path& file : {good, bad}) store_at(file).binaries().put(key, {"report", "image"});
  Database(bad).run("UPDATE binaries SET checksum = 'z', last_used = last_used + 9");
  EXPECT_EQ(contents_of(onto(good, bad)), contents_of(good));
  EXPECT_EQ(contents_of(onto(bad, good)), contents_of(good));
  const fs::path fresh = new_file();
  EXPECT_EQ(import_caches(fresh, {bad}).at(0).damaged, 1);
  EXPECT_EQ(list_cache(fresh).binaries, 0);
}

}  // namespace
}  // namespace autotune::cache
