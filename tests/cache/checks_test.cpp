#include <algorithm>

#include "tests/cache/files.hpp"
#include "tests/cache/fixture.hpp"

namespace autotune::cache {
namespace {

class Checks : public CacheFolder {
 protected:
  static CheckRecord check(const std::string& outcome, std::int64_t created, const std::string& reason = "") {
    return {"kernel", "config", 90, 132, "problem", "layout", "data", "probe", outcome, reason, created};
  }

  static CheckRecord with(CheckRecord record, std::string CheckRecord::*field, const std::string& value) {
    record.*field = value;
    return record;
  }

  fs::path file_with(std::vector<CheckRecord> records) {
    fs::path file = folder_ / fmt::format("{}.db", made_++);
    store_at(file).checks().put(std::move(records));
    return file;
  }

  /// Checks with one key must give `survivor` in any order: in one file, in layers, in a copy and in a merge.
  void expect_survivor(std::vector<CheckRecord> records, const CheckRecord& survivor) {
    const auto earlier = [](const CheckRecord& a, const CheckRecord& b) {
      return std::tie(a.created, a.outcome, a.reason) < std::tie(b.created, b.outcome, b.reason);
    };
    const auto expect_in = [&](Store&& store) {
      EXPECT_EQ(store.checks().of_config("kernel", "config"), std::vector{survivor});
    };
    std::sort(records.begin(), records.end(), earlier);
    do {
      std::vector<fs::path> files;
      files.reserve(records.size());
      for (const CheckRecord& record : records) files.push_back(file_with({record}));
      expect_in(store_at(file_with(records)));
      const fs::path merged = file_with({});
      import_caches(merged, files);
      expect_in(store_at(merged));
      const Environment layered{.cache = files[0], .shared_caches = {files.begin() + 1, files.end()}};
      expect_in(open(layered));
      open(layered).checks().copy_from_shared("kernel");
      expect_in(store_at(files[0]));
    } while (std::next_permutation(records.begin(), records.end(), earlier));
  }

  int made_ = 0;
};

TEST_F(Checks, EveryFieldOfTheKeyTellsThemApart) {
  std::vector<CheckRecord> records(3, check("crashed", 1'800'000'000'000'000, "reason"));
  records[1].cc = 89;
  records[2].sm_count = 114;
  for (const auto field :
       {&CheckRecord::problem, &CheckRecord::layout, &CheckRecord::data, &CheckRecord::method})
    records.push_back(with(records[0], field, "other"));
  open().checks().put(records);
  open().checks().put(
      {with(records[0], &CheckRecord::kernel, "other"), with(records[0], &CheckRecord::config, "other")});
  const std::vector<CheckRecord> found = open().checks().of_config("kernel", "config");
  EXPECT_TRUE(std::is_permutation(found.begin(), found.end(), records.begin(), records.end()));
  EXPECT_EQ(open().count_rows().checks, 9);
}

TEST_F(Checks, AFailureOutlastsLaterOutcomes) {
  expect_survivor({check("wrong_result", 1, "why"), check("crashed", 2), check("passed", 3)},
                  check("wrong_result", 3, "why"));
  expect_survivor({check("crashed", 1, "why"), check("void", 2), check("timeout", 3)},
                  check("crashed", 3, "why"));
}

TEST_F(Checks, OtherwiseTheLaterStays) {
  expect_survivor({check("void", 1), check("timeout", 2), check("passed", 3)}, check("passed", 3));
  expect_survivor({check("passed", 1), check("timeout", 2)}, check("timeout", 2));
  expect_survivor({check("passed", 1), check("void", 1, "a"), check("void", 1, "b")}, check("void", 1, "b"));
}

TEST_F(Checks, ALaterPassDoesNotDecideBetweenTwoFailures) {
  expect_survivor({check("crashed", 1, "older"), check("crashed", 2, "newer"), check("passed", 3)},
                  check("crashed", 3, "newer"));
}

TEST_F(Checks, ProbedConfigurationsPassedAProbeInAnyFile) {
  const auto of = [](const std::string& config, const std::string& outcome = "passed") {
    return with(check(outcome, 1), &CheckRecord::config, config);
  };
  open().checks().put({of("b"), with(of("b"), &CheckRecord::problem, "other"), of("bb"), of("c", "void"),
                       with(of("d"), &CheckRecord::method, "search"),
                       with(of("e"), &CheckRecord::kernel, "other")});
  Store store = open({.cache = file_, .shared_caches = {file_with({of("a"), of("b")})}});
  EXPECT_EQ(store.checks().probed_configs("kernel"), (std::vector<std::string>{"a", "b", "bb"}));
  EXPECT_TRUE(store.checks().probed_configs("unknown").empty());
}

TEST_F(Checks, TheLatestFileDataIsThatLastUsedInAnyFile) {
  const auto on = [](const std::string& data, std::int64_t created, const std::string& outcome = "passed") {
    return with(check(outcome, created), &CheckRecord::data, data);
  };
  Store store = open({.cache = file_, .shared_caches = {file_with({on("real:z", 99)})}});
  store.checks().put({on("", 99), with(on("file:z", 99), &CheckRecord::kernel, "other")});
  EXPECT_EQ(store.checks().latest_file_data("kernel"), "");
  store.checks().put({on("file:a", 2, "crashed"), on("file:b", 1)});
  EXPECT_EQ(store.checks().latest_file_data("kernel"), "file:a");
  store_at(folder_ / "0.db").checks().put({on("file:shared", 3)});
  EXPECT_EQ(store.checks().latest_file_data("kernel"), "file:shared");
  store.checks().put({on("file:a", 4)});
  EXPECT_EQ(store.checks().latest_file_data("kernel"), "file:a");
}

TEST_F(Checks, KeepingCopiesOneKernelAndWritesOnlyWhatIsLacking) {
  const fs::path shared =
      file_with({check("passed", 1), with(check("passed", 1), &CheckRecord::kernel, "other")});
  Store store = open({.cache = file_, .shared_caches = {shared}}, Seconds(0.01));
  store.checks().put({});
  store.checks().copy_from_shared("unknown");
  EXPECT_FALSE(fs::exists(file_));
  store.checks().copy_from_shared("kernel");
  EXPECT_EQ(open().count_rows().checks, 1);
  // A write to the locked file would give a warning.
  Database(file_).transaction([&] { store.checks().copy_from_shared("kernel"); });
  EXPECT_EQ(warnings_, std::vector<std::string>());
}

}  // namespace
}  // namespace autotune::cache
