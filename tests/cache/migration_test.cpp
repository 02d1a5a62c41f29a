// Caches of format 1: their migration, and the move of their rows to the digests of format 2.
#include "tests/cache/files.hpp"
#include "tests/cache/fixture.hpp"

namespace autotune::cache {
namespace {

class Migration : public CacheFolder {
 protected:
  /// A writable copy of a file that the release of format 1 wrote.
  fs::path released(const std::string& name) {
    return folder_.write(name, bytes(fs::path(AUTOTUNE_FIXTURES) / "format-1" / name));
  }

  void expect_tunings_of_the_release(Store&& store) {
    for (const auto& [gpu, cc] : {std::pair("Stand-in", 90), std::pair("Old GPU", 80)}) {
      const TuningKey tuning{former_, gpu, cc, 4, "CUDA 13.0", R"({"n":1000})"};
      const WinnerRecord winner = store.winners().at(tuning).at(0);
      EXPECT_EQ(std::tie(winner.config, winner.space, winner.objective, winner.data),
                std::tuple(fast_, "", "time", ""));
      EXPECT_EQ(store.winners().in_class(winner.size_class).size(), 2U);
      EXPECT_EQ(store.trials().at(tuning).size(), 2U);
    }
    for (const std::string& config : {fast_, std::string(R"({"MICROS":200})")}) {
      const auto passed_on = [&](int cc) {
        return CheckRecord{former_, config, cc, 4, R"({"n":1000})", "", "", "format-1", "passed", "", 0};
      };
      EXPECT_EQ(store.checks().of_config(former_, config), (std::vector{passed_on(80), passed_on(90)}));
    }
    EXPECT_EQ(store.count_rows().binaries, 6);
  }

  /// Makes `file_` a cache of format 1. `tunings` has rows of an id and a driver, `trials` of a tuning, a
  /// configuration, a status and a reason, and `winners` of a tuning and a configuration.
  void write_format_1(const std::string& tunings, const std::string& trials, const std::string& winners) {
    Database database(folder_.write("cache.db", ""));
    migrate(database, migrations().first(1));
    database.run_script(fmt::format(
        "INSERT INTO tunings SELECT column1, 'kernel', 'H100', 90, 132, column2, '{{}}' FROM (VALUES {});"
        "INSERT INTO trials SELECT column1, column2, column3, 1, 0, 0, 0, 0, 0, 0, 0, column4 FROM (VALUES "
        "{});"
        "INSERT INTO winners SELECT column1, '', column2, 1, '', 1, '', '', 0, 0, 0, 0, 0, 0, '' FROM "
        "(VALUES {})",
        tunings, trials, winners));
  }

  std::string outcomes_of(const std::string& config) {
    std::string text;
    for (const CheckRecord& check : open().checks().of_config("kernel", config))
      text += check.outcome + ":" + check.reason;
    return text;
  }

  std::string former_ = "53b2b65a435457b7970ffb37aba9c0c9";
  std::string fast_ = R"({"MICROS":100})";
};

TEST_F(Migration, KeepsEveryValueThatTheReleaseWrote) {
  for (const char* name : {"format-1.db", "no-sources.db"}) {
    SCOPED_TRACE(name);
    const fs::path file = released(name);
    std::map<std::string, std::string> before;  // The rows that each query gives.
    {
      Database database(file, Database::Access::read_unlocked);
      ASSERT_EQ(format_of(database, 2), 1U);
      Query table = database.query(
          "SELECT tables.name, group_concat(columns.name) FROM sqlite_schema AS tables, "
          "pragma_table_info(tables.name) AS columns WHERE tables.type = 'table' GROUP BY 1");
      while (table.next()) {
        const std::string from = table.text(), columns = table.text();
        const auto select = [&](const std::string& source) {
          return fmt::format("SELECT {} FROM {} ORDER BY 1", columns, source);
        };
        before[select(from == "trials" ? "measurements" : from)] = rows_of(database, select(from));
      }
    }
    ASSERT_EQ(before.size(), 8U);
    expect_tunings_of_the_release(store_at(file));
    Database database(file);
    EXPECT_EQ(format_of(database, 2), 2U);
    for (const auto& [query, rows] : before) EXPECT_TRUE(rows_of(database, query) == rows) << query;
    EXPECT_TRUE(verify_cache(file).ok());
  }
}

TEST_F(Migration, ReadOnlyAndSharedFilesOpenWhole) {
  const std::array files{released("format-1.db"), released("no-sources.db")};
  in_read_only_folder([&] {
    for (const fs::path& file : files) {
      expect_tunings_of_the_release(open({.cache = file}));
      expect_tunings_of_the_release(open({.shared_caches = {file}}));
    }
    EXPECT_EQ(warnings_, std::vector<std::string>());
  });
}

TEST_F(Migration, WhatOnlyReadsAFileLeavesItInItsFormat) {
  const fs::path file = released("format-1.db");
  const std::string before = bytes(file);
  expect_tunings_of_the_release(open({.cache = file_, .shared_caches = {file}}));
  EXPECT_EQ(list_cache(file).untuned.at(0).request.count, 3);
  EXPECT_EQ(verify_cache(file).binaries, 6);
  EXPECT_EQ(prune_cache(file, {.max_bytes = 0, .dry_run = true}).over_size, 6);
  EXPECT_EQ(export_cache(file, folder_ / "out.db").checks, 4);
  import_caches(file_, {file});
  expect_tunings_of_the_release(open());
  EXPECT_TRUE(bytes(file) == before);
}

TEST_F(Migration, ADamagedFileIsNotMigrated) {
  const fs::path file = released("format-1.db");
  // The migration never reads this table, so it would not meet the damage by itself.
  test::OtherSqlite(file).run("PRAGMA journal_mode = DELETE");
  const auto page = Database(file).integer("SELECT rootpage FROM sqlite_schema WHERE name = 'binaries'");
  const std::string damaged = bytes(file).replace((page - 1) * 4096, 4096, 4096, 'x');
  EXPECT_TRUE(open({.cache = folder_.write("cache.db", damaged)}).winners().of_kernel(former_).empty());
  ASSERT_EQ(warnings_.size(), 1U);
  const std::size_t name = warnings_[0].find(file_.string() + ".damaged");
  EXPECT_TRUE(bytes(warnings_[0].substr(name, warnings_[0].find(',', name) - name)) == damaged);
}

TEST_F(Migration, AnAccidentThatWasStoredAsAVerdictIsOneNoLonger) {
  write_format_1("(1, '580')",
                 "(1, 'A', 'ok', ''), (1, 'B', 'crashed', 'the worker died of signal 9 (Killed)'),"
                 "(1, 'C', 'over_limit', 'launching: CUDA_ERROR_OUT_OF_MEMORY (out of memory)'), (1, 'D', "
                 "'crashed', 'a fault')",
                 "(1, 'A')");
  std::string accidents;
  for (const TrialRecord& trial : open().trials().at({"kernel", "H100", 90, 132, "580", "{}"}))
    accidents += trial.accident ? trial.config : "";
  EXPECT_EQ(accidents, "BC");
  EXPECT_EQ(outcomes_of("B") + outcomes_of("D"), "crashed:a fault");
}

TEST_F(Migration, AFailureBecomesACheckOnlyWhereSomethingWorked) {
  write_format_1(
      "(1, 'has a pass'), (2, 'has a winner'), (3, 'has neither')",
      "(1, 'right', 'ok', 'a note'), (1, 'wrong', 'wrong_result', 'x'), (1, 'slow', 'timeout', ''),"
      "(1, 'large', 'over_limit', ''), (2, 'faults', 'crashed', 'y'), (3, 'alone', 'wrong_result', '')",
      "(2, 'won')");
  EXPECT_EQ(outcomes_of("right"), "passed:");
  EXPECT_EQ(outcomes_of("wrong"), "wrong_result:x");
  EXPECT_EQ(outcomes_of("faults"), "crashed:y");
  EXPECT_EQ(outcomes_of("won"), "passed:");
  EXPECT_EQ(open().count_rows().checks, 4);
  EXPECT_EQ(open().count_rows().trials, 6);
}

TEST_F(Migration, TuningsThatFallOnOneCheckKeepTheWorstOutcome) {
  write_format_1("(1, '570'), (2, '580'), (3, '590')",
                 "(1, 'a', 'ok', ''), (2, 'a', 'wrong_result', 'x'), (3, 'a', 'crashed', 'y'),"
                 "(1, 'b', 'crashed', 'x'), (2, 'b', 'crashed', 'y'), (3, 'b', 'ok', '')",
                 "(2, 'b')");
  EXPECT_EQ(outcomes_of("a"), "wrong_result:x");
  EXPECT_EQ(outcomes_of("b"), "crashed:y");
}

TEST_F(Migration, PuttingAKernelMovesItsFormerRows) {
  const KernelRecord kernel{"new", "axpy", "bundle", former_, "space"};
  const TuningKey tuning{"new", "Old GPU", 80, 4, "CUDA 13.0", R"({"n":1000})"};
  for (const bool quietly : {false, true})
    for (const std::string name : {"format-1.db", "no-sources.db"}) {
      const fs::path file = released(name);
      Store store = store_at(file);
      ASSERT_EQ(store.winners().of_kernel(former_).size(), 2U);
      quietly ? store.requests().put_quietly(kernel, {RequestRecord{"new", R"({"n":1000})"}})
              : store.kernels().put(kernel);
      EXPECT_EQ(contents_of(file).find(former_), std::string::npos);
      EXPECT_EQ(store.winners().at(tuning).at(0).space, "space");
      EXPECT_EQ(store.trials().at(tuning).size(), 2U);
      EXPECT_EQ(store.checks().of_config("new", fast_).size(), 2U);
      EXPECT_EQ(store.kernels().get("new").value().bundle, "bundle");
      EXPECT_EQ(store.requests().all().at(0).count, name == "format-1.db" ? 3 : quietly ? 1 : 0);
      EXPECT_TRUE(verify_cache(file).ok());
    }
}

TEST_F(Migration, AMoveAddsWhatTheNewDigestLacks) {
  Store store = open();
  const TuningKey now{"new", "H100"}, then{"old", "H100"};
  for (const TuningKey& tuning : {now, then}) {
    const std::string& kernel = tuning.kernel;
    const bool is_new = tuning == now;
    store.kernels().put({kernel});
    store.winners().put({.key = tuning, .config = kernel, .space = is_new ? "space" : ""});
    for (const std::string& config : {kernel, std::string("both")})
      store.trials().put(tuning, {{}, config, kernel});
    store.checks().put({{.kernel = kernel, .outcome = is_new ? "passed" : "crashed"},
                        {.kernel = kernel, .problem = kernel}});
    store.requests().put({kernel, "both", is_new ? 2 : 5});
    store.requests().put({kernel, kernel});
  }
  store.winners().put({.key = then, .config = "frugal", .space = "narrow", .objective = "energy"});
  store.winners().put({.key = {"other", "H100"}});
  store.kernels().put({"new", "", "", "old", "space"});

  Database database(file_);
  EXPECT_EQ(rows_of(database,
                    "SELECT kernel, space, config FROM winners JOIN tunings ON id = tuning ORDER BY 1, 2"),
            "new|narrow|frugal|\nnew|space|new|\nother|||\n");
  EXPECT_EQ(rows_of(database, "SELECT config, status FROM measurements ORDER BY 1"),
            "both|new|\nnew|new|\nold|old|\n");
  EXPECT_EQ(rows_of(database, "SELECT kernel, problem, outcome FROM checks ORDER BY 2"),
            "new||crashed|\nnew|new||\nnew|old||\n");
  EXPECT_EQ(rows_of(database, "SELECT kernel, problem, count FROM requests ORDER BY 2"),
            "new|both|5|\nnew|new|1|\nnew|old|1|\n");
  EXPECT_EQ(database.integer("SELECT count(*) FROM tunings"), 2);
  EXPECT_TRUE(verify_cache(file_).ok());

  const std::string moved = contents_of(file_);
  store.kernels().put({"new", "", "", "new", "another space"});
  EXPECT_EQ(contents_of(file_), moved);
}

}  // namespace
}  // namespace autotune::cache
