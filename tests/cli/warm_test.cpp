#include <algorithm>

#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

using Words = std::vector<std::string>;

/// Eight configurations that share two binaries. Those with MICROS = 100 tie, and BLOCK = 32 comes first.
class Warm : public testing::Test {
 protected:
  void SetUp() override {
    project_.write("axpy.toml", scripted_spec("BLOCK = [32, 64, 128, 256]\nMICROS = [200, 100]",
                                              "[constants]\nONLY_AT = 0\n"));
  }

  /// The objects of a command that must succeed.
  std::vector<Json> warm(const std::string& arguments) const {
    const Outcome outcome = project_.run("warm --json " + arguments);
    EXPECT_TRUE(ends_with(outcome, 0, {}));
    std::vector<Json> jobs;
    for (auto lines = std::count(outcome.out.begin(), outcome.out.end(), '\n'); lines > 0; --lines)
      jobs.push_back(outcome.json(jobs.size()));
    return jobs;
  }

  /// "1000 tuned" for each job.
  Words outcomes(const std::string& arguments) const {
    Words words;
    for (const Json& job : warm(arguments))
      words.push_back(serialize(job.at("problem").at("n")) + " " + job.at("outcome").as_string().c_str());
    return words;
  }

  Project project_;
};

TEST_F(Warm, ACacheThatTakesNoResultsFailsTheRunAtItsFirstJob) {
  project_.write("cache.db", std::string(5000, 'x'));
  for (const std::string flags : {"", " --arch sm_80"}) {
    const Outcome outcome = project_.run("warm --json axpy.toml --problem n=1000 --problem n=5000" + flags);
    EXPECT_TRUE(ends_with(outcome, 3, {"cannot use the cache", "cannot be written"}));
    EXPECT_EQ(outcome.json(0).at("outcome"), "failed");
    EXPECT_EQ(outcome.json(1).at("outcome"), "failed");
    EXPECT_EQ(outcome.json(1).at("new_trials"), 0);
  }
}

TEST_F(Warm, TunesOnceAndShowsTheGain) {
  EXPECT_EQ(outcomes("axpy.toml --dry-run"), Words{"1000 would_tune"});
  EXPECT_FALSE(fs::exists(project_.path("cache.db")));
  EXPECT_TRUE(mentions(project_.run("warm axpy.toml").out, {"axpy n=1000", "tuned", "200.00 us", "2.00x"}));
  const std::size_t launches = project_.launches().size();
  EXPECT_EQ(outcomes("axpy.toml --dry-run"), Words{"1000 cached"});
  EXPECT_EQ(outcomes(""), Words{"1000 cached"});
  EXPECT_EQ(project_.launches().size(), launches);

  project_.sql("DELETE FROM binaries");
  EXPECT_GE(warm("").at(0).at("compiled").as_int64(), 1);
  EXPECT_EQ(project_.json("explain axpy.toml").at("binary_cached"), true);
}

TEST_F(Warm, ReadsAManifestAsSavedOnWindows) {
  project_.write("site/all.toml",
                 "\xEF\xBB\xBF[[kernels]]\r\nspec = '../axpy.toml'\r\nconstants = { ONLY_AT = 7 }\r\n"
                 "problems = [{ n = '2**4' }, { n = 0 }, { n = 16 }]\r\n");
  EXPECT_EQ(outcomes("site/all.toml"), (Words{"16 tuned", "0 empty"}));
  EXPECT_EQ(project_.json("tune axpy.toml --set ONLY_AT=7 --problem n=16").at("cached"), true);
}

TEST_F(Warm, RefusesBadInputBeforeAnyWork) {
  project_.write("typo.toml", "[[kernels]]\nspec = 'axpy.toml'\nproblem = { n = 1 }\n");
  project_.write("lost.toml", "kernels = ['axpy.toml', 'softmx']\n");
  project_.write("notes.db", "not a database, but somebody's notes");
  for (const auto& [arguments, message] :
       std::map<std::string, std::string>{{"", "--bundled"},
                                          {"typo.toml", "did you mean 'problems'"},
                                          {"lost.toml", "did you mean 'softmax'"},
                                          {"axpy.toml --problem m=4", "problem size 'm'"},
                                          {"axpy.toml --set T=half", "constant 'T'"},
                                          {"axpy.toml --shard 2/2", "from 0 to N - 1"},
                                          {"axpy.toml --from absent.db", "absent.db"},
                                          {"--from notes.db", "notes.db"}})
    EXPECT_TRUE(ends_with(project_.run("warm " + arguments), 2, {message})) << arguments;
  EXPECT_FALSE(fs::exists(project_.path("cache.db")));
}

TEST_F(Warm, AppliesASettingToTheKernelsThatHaveIt) {
  const std::vector<Json> jobs = warm("--bundled --set T=float16 --problem n=64 --dry-run");
  ASSERT_EQ(jobs.size(), 11U);
  for (const Json& job : jobs)
    EXPECT_TRUE(job.at("kernel") == "sgemm" ? job.at("problem").at("n") == 64
                                            : job.at("constants").at("T") == "float16");
}

TEST_F(Warm, AFailedJobDoesNotStopTheOthers) {
  project_.write("broken.toml", scripted_spec("FAULT = [1]"));
  EXPECT_TRUE(ends_with(project_.run("warm broken.toml axpy.toml"), 1, {"broken", "crashed"}));
  EXPECT_EQ(outcomes("axpy.toml"), Words{"1000 cached"});
}

TEST_F(Warm, TheBudgetIsATotalAndTheNextRunGoesOn) {
  const std::string two = "axpy.toml --problem n=10 --problem n=20 ";
  EXPECT_EQ(outcomes(two + "--budget 5"), (Words{"10 partial", "20 deferred"}));
  EXPECT_EQ(project_.sql("SELECT count(*) FROM measurements"), 5);
  EXPECT_EQ(outcomes(two + "--budget 6"), (Words{"10 tuned", "20 partial"}));
  EXPECT_EQ(outcomes(two + "--budget 1h"), (Words{"10 cached", "20 tuned"}));
  EXPECT_EQ(outcomes(two + "--force --budget 0.001ms"), (Words{"10 deferred", "20 deferred"}));
}

TEST_F(Warm, AJobThatCannotStartSpendsNoBudget) {
  project_.write("narrow.toml", replaced(scripted_spec(""), "int64", "int32"));
  const Outcome outcome = project_.run("warm narrow.toml axpy.toml --budget 100 --json");
  EXPECT_TRUE(ends_with(outcome, 2, {"4 bytes against 8"}));
  EXPECT_EQ(outcome.json(1).at("outcome"), "tuned");
}

TEST_F(Warm, ASearchThatResumesFromAnOldCacheKeepsItsTrials) {
  EXPECT_EQ(outcomes("axpy.toml --cache old.db --budget 6"), Words{"1000 partial"});
  EXPECT_EQ(warm("--from old.db").at(0).at("new_trials"), 2);
  EXPECT_EQ(project_.sql("SELECT count(*) FROM measurements"), 8);
}

TEST_F(Warm, FromAnOldCacheNeedsNoSourcesAndTakesTheMostUsedFirst) {
  project_.write("lib/plain.cuh", "#define ADDS 1\n");
  project_.write("axpy.cu", std::string("#include \"lib/plain.cuh\"\n") + kScriptedSource);
  project_.use_stand_in("name=Old,cc=80");
  warm("axpy.toml --problem n=10 --problem n=1000 --problem n=1020");
  project_.sql(
      "INSERT INTO requests SELECT kernel, problem, problem ->> 'n', 0, '', '', meter, 'time' FROM tunings");
  fs::rename(project_.path("cache.db"), project_.path("old.db"));
  const std::string old_cache = project_.read("old.db");
  for (const char* file : {"axpy.cu", "axpy.toml", "lib"}) fs::remove_all(project_.path(file));

  project_.use_stand_in("name=New");
  const std::vector<Json> jobs = warm("--from old.db");
  ASSERT_EQ(jobs.size(), 2U);  // 1000 and 1020 are of one class.
  EXPECT_EQ(jobs[0].at("problem").at("n"), 1020);
  EXPECT_EQ(jobs[0].at("uses"), 2020);
  EXPECT_EQ(jobs[0].at("priors"), 3);
  EXPECT_EQ(jobs[0].at("best").at("config").at("MICROS"), 100);
  EXPECT_EQ(project_.read("old.db"), old_cache);
  EXPECT_EQ(warm("").at(0).at("uses"), 2020);
}

TEST_F(Warm, CopiesTheCountsOfEachObjectiveOnce) {
  warm("axpy.toml --problem n=10");
  project_.sql("INSERT INTO requests SELECT kernel, problem, 7, 0, '', '', 'graph', 'time' FROM tunings");
  project_.json("cache export old.db");
  project_.sql("UPDATE requests SET meter = 'cold', count = 3");
  for (const char* flags : {"--from old.db", "--from old.db", "--objective warm"}) warm(flags);
  std::vector<std::int64_t> uses;
  for (const Json& job : warm("--dry-run")) uses.push_back(job.at("uses").as_int64());
  EXPECT_EQ(uses, (std::vector<std::int64_t>{7, 3, 0}));
}

TEST_F(Warm, ANewCacheStandsWithoutTheOldOne) {
  warm("axpy.toml --cache old.db");
  EXPECT_EQ(outcomes("--from old.db"), Words{"1000 cached"});
  EXPECT_EQ(project_.sql("SELECT count(*) FROM favoured_recipes"), 2);  // The winner's and the default's.
  const Json explained = project_.json("explain axpy.toml");
  EXPECT_EQ(explained.at("origin"), "exact");
  EXPECT_EQ(explained.at("binary_cached"), true);
}

TEST_F(Warm, AfterADriverUpgradeItSearchesOnlyIfTheOrderChanged) {
  project_.use_stand_in("cuda=13000");
  warm("axpy.toml");
  project_.use_stand_in("cuda=13010");
  const Json borrowed = project_.json("explain axpy.toml");
  EXPECT_EQ(borrowed.at("origin"), "other_gpu");
  EXPECT_EQ(borrowed.at("config").at("MICROS"), 100);
  EXPECT_EQ(outcomes("--dry-run"), Words{"1000 would_recheck"});
  const Json kept = warm("").at(0);
  EXPECT_EQ(kept.at("outcome"), "confirmed");
  EXPECT_EQ(kept.at("new_trials"), 5);  // The four that tie, and the default.
  EXPECT_EQ(project_.json("explain axpy.toml").at("origin"), "exact");
  EXPECT_EQ(project_.sql("SELECT count(*) FROM winners"), 2);

  // As if the drivers so far had run a slow configuration fastest.
  project_.sql(R"(UPDATE winners SET config = '{"BLOCK":64,"MICROS":200}', time_ms = 0.05)");
  project_.use_stand_in("cuda=13020");
  const Json searched = warm("").at(0);
  EXPECT_EQ(searched.at("outcome"), "tuned");
  EXPECT_EQ(searched.at("new_trials"), 8);
  EXPECT_EQ(searched.at("best").at("config").at("MICROS"), 100);
}

TEST_F(Warm, UsesAllGpusAndWorksOnceForIdenticalOnes) {
  project_.use_stand_in("name=A;name=B,cc=86;name=A");
  std::set<std::string> work, gpus;
  const std::vector<Json> jobs = warm("axpy.toml --problem n=10 --problem n=20 --problem n=40");
  for (const Json& job : jobs) {
    EXPECT_EQ(job.at("outcome"), "tuned");
    work.insert(serialize(job.at("device")) + serialize(job.at("problem")));
    gpus.insert(serialize(job.at("uuid")));
  }
  EXPECT_EQ(jobs.size(), 6U);
  EXPECT_EQ(work.size(), 6U);
  EXPECT_EQ(gpus.size(), 3U);
}

TEST_F(Warm, AJobTooLargeForAnyGpuLeavesAllOfThemAtWork) {
  project_.use_stand_in("name=A;name=A");
  const Outcome outcome = project_.run(
      "warm axpy.toml --json --problem n=2**32 --problem n=1 --problem n=10 --problem n=20 --problem n=40 "
      "--problem n=80");
  EXPECT_TRUE(ends_with(outcome, 3, {"OUT_OF_MEMORY"}));
  std::set<std::string> gpus;
  for (std::size_t line = 0; line < 6; ++line)
    if (const Json job = outcome.json(line); job.at("outcome") == "tuned")
      gpus.insert(serialize(job.at("uuid")));
  EXPECT_EQ(gpus.size(), 2U);
}

TEST_F(Warm, ForAnArchitectureItCompilesWhatALaunchWouldBorrow) {
  project_.write("axpy.toml", project_.read("axpy.toml") + "[verify]\nconstraints_complete = true\n");
  warm("axpy.toml --cache old.db");
  const Variables with_gpu = project_.variables;
  project_.variables["AUTOTUNE_DRIVER"] = project_.path("absent.so");
  EXPECT_EQ(outcomes("--from old.db --arch sm_86,sm_90"), (Words{"1000 compiled", "1000 cached"}));
  EXPECT_EQ(project_.sql("SELECT count(*) FROM binaries"), 4);
  EXPECT_EQ(project_.sql("SELECT count(*) FROM winners"), 0);
  project_.variables = with_gpu;
  project_.use_stand_in("cc=86");
  const Json explained = project_.json("explain axpy.toml --shared-cache old.db");
  EXPECT_EQ(explained.at("config").at("MICROS"), 100);
  EXPECT_EQ(explained.at("binary_cached"), true);
}

TEST_F(Warm, SharesCoverEachJobOnceInFilesOfTheirOwn) {
  const std::string three = "axpy.toml --problem n=10 --problem n=20 --problem n=40 --dry-run ";
  const auto as_task = [&](const Variables& variables) {
    const Variables before = project_.variables;
    project_.variables.insert(variables.begin(), variables.end());
    const std::vector<Json> jobs = warm(three);
    project_.variables = before;
    return jobs;
  };
  EXPECT_EQ(outcomes(three + "--shard 0/2"), (Words{"10 would_tune", "40 would_tune"}));
  const std::vector<Json> second = warm(three + "--shard 1/2");
  ASSERT_EQ(second.size(), 1U);
  EXPECT_EQ(second[0].at("cache"), project_.path("cache.1-of-2.db").string().c_str());
  EXPECT_EQ(as_task({{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "4"}}).size(), 3U);  // A batch script.
  EXPECT_TRUE(mentions(
      as_task({{"PMI_RANK", "1"}, {"PMI_SIZE", "2"}, {"SLURM_PROCID", "0"}, {"SLURM_STEP_NUM_TASKS", "1"}})
          .at(0),
      {"cache.1-of-2.db"}));
  Variables array{{"SLURM_ARRAY_TASK_ID", "10"},   {"SLURM_ARRAY_TASK_MIN", "10"},
                  {"SLURM_ARRAY_TASK_MAX", "15"},  {"SLURM_ARRAY_TASK_STEP", "5"},
                  {"SLURM_ARRAY_TASK_COUNT", "2"}, {"SLURM_PROCID", "1"},
                  {"SLURM_STEP_NUM_TASKS", "2"}};
  EXPECT_TRUE(mentions(as_task(array).at(0), {"cache.1-of-4.db"}));
  array["SLURM_ARRAY_TASK_STEP"] = "1";
  project_.variables.merge(array);
  EXPECT_TRUE(ends_with(project_.run("warm " + three), 2, {"gaps", "--shard"}));
}

}  // namespace
}  // namespace autotune::test
