// Meters, many shapes, two metrics, and options that follow a parameter.
#include <boost/json/parse.hpp>
#include <set>

#include "tests/cli/one_kernel.hpp"

namespace autotune::test {
namespace {

class Objectives : public testing::Test {
 protected:
  void write(const std::string& keys, const std::string& params, const std::string& tables = "") const {
    project_.write("axpy.toml", keys + "\n" + scripted_spec(params, tables));
  }

  [[nodiscard]] std::vector<Json> lines(const std::string& arguments) const {
    const Outcome outcome = project_.run(arguments + " --json");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    std::vector<Json> objects;
    std::istringstream text(outcome.out);
    for (std::string line; std::getline(text, line);) objects.push_back(boost::json::parse(line));
    return objects;
  }

  static std::vector<std::int64_t> winners(const std::vector<Json>& runs) {
    std::vector<std::int64_t> values;
    values.reserve(runs.size());
    for (const Json& run : runs) values.push_back(run.at("best").at("config").at("MICROS").as_int64());
    return values;
  }

  [[nodiscard]] Json explain(const std::string& flags) const {
    return project_.json("explain axpy.toml " + flags);
  }

  Project project_;
};

/// 100 serves only the least problem, and 120 all but the largest.
constexpr const char* kByProblem =
    "constraints = ['MICROS != 100 or n < 100', 'MICROS != 102 or n < 1000', 'MICROS != 120 or n < 4000']\n";
constexpr const char* kTimes = "MICROS = [300, 150, 120, 102, 100]";

TEST_F(Objectives, EachMeterHasItsOwnWinnerAndReportsTheTimeOfOneLaunch) {
  write("", "MICROS = [300, 20]");
  for (const std::string meter : {"warm", "graph", "cold"}) {
    EXPECT_NE(explain("--objective " + meter).at("origin"), "exact");
    const Json result = project_.json("tune axpy.toml --objective " + meter);
    EXPECT_FALSE(result.at("cached").as_bool());
    EXPECT_EQ(result.at("meter"), meter.c_str());
    EXPECT_NEAR(result.at("best").at("time_ms").to_number<double>(), 0.02, 1e-4);
  }
  project_.variables["AUTOTUNE_OBJECTIVE"] = "GRAPH";
  EXPECT_TRUE(project_.json("tune axpy.toml").at("cached").as_bool());
  EXPECT_EQ(project_.sql("SELECT count(*) FROM winners"), 3);
  EXPECT_TRUE(mentions(project_.run("cache list").out, {"warm", "graph"}));
}

TEST_F(Objectives, AMeterThatRepeatsStillRejectsAWrongVariant) {
  write("objective = 'graph,versus=error'", "FAULT = [0, 5, 2]");
  const Json result = project_.json("tune axpy.toml");
  EXPECT_TRUE(judged(trial_with(result, "FAULT", 5), "wrong_result", "y[500]"));
  EXPECT_TRUE(judged(trial_with(result, "FAULT", 2), "wrong_result", "past the end"));
  EXPECT_EQ(result.at("best").at("config").at("FAULT"), 0);
}

TEST_F(Objectives, EnergyHasAFrontAndARulePicksFromIt) {
  // A launch takes MICROS at 100 W and one more for each thread.
  project_.use_stand_in("watts=100");
  write("constraints = ['(BLOCK == 1024) == (MICROS == 1000)', 'BLOCK != 512 or MICROS == 1500']",
        "BLOCK = [1024, 64, 512]\nMICROS = [1000, 1500]");
  const Json frugal = project_.json("tune axpy.toml --objective energy");
  EXPECT_EQ(frugal.at("best").at("config").at("BLOCK"), 64);
  EXPECT_NEAR(frugal.at("best").at("energy_mj").to_number<double>(), 164 * 1.5, 25);
  ASSERT_EQ(frugal.at("front").as_array().size(), 2);
  EXPECT_EQ(frugal.at("front").at(1).at("config").at("BLOCK"), 1024);
  EXPECT_EQ(frugal.at("objective"), "energy");
  const Json fastest = project_.json("tune axpy.toml --objective energy,minimize=time");
  EXPECT_EQ(fastest.at("front").at(0).at("config"), fastest.at("best").at("config"));
  EXPECT_EQ(fastest.at("best").at("config").at("BLOCK"), 1024);
  const Json quick = project_.json("tune axpy.toml --objective energy,within=10%");
  EXPECT_EQ(quick.at("best").at("config").at("BLOCK"), 1024);
  EXPECT_EQ(explain("--objective energy").at("config").at("BLOCK"), 64);
  EXPECT_EQ(explain("--objective energy,within=0.1").at("config").at("BLOCK"), 1024);
  EXPECT_TRUE(ends_with(project_.run("tune axpy.toml --objective energy,at_most=0.5"), 1,
                        {"the least time that was measured is 1"}));
}

TEST_F(Objectives, AGpuThatCountsNoEnergyIsRefused) {
  write("objective = 'energy'", "MICROS = [300, 20]");
  EXPECT_TRUE(ends_with(project_.run("tune axpy.toml"), 3, {"the energy meter needs NVML"}));
  EXPECT_EQ(project_.sql("SELECT count(*) FROM winners"), 0);
}

TEST_F(Objectives, ALimitOnTheErrorKeepsALessExactVariantFromWinningAndFromRunning) {
  project_.write("axpy.toml", replaced(scripted_spec("FAULT = [0, 5]"), "access = \"inout\"",
                                       "access = \"inout\", mismatches = 0.01"));
  const Json fast = project_.json("tune axpy.toml --objective versus=error --output fast.csv");
  EXPECT_EQ(fast.at("best").at("config").at("FAULT"), 5);
  EXPECT_GT(fast.at("best").at("error").to_number<double>(), 1e-4);
  EXPECT_EQ(fast.at("front").as_array().size(), 2);
  EXPECT_TRUE(mentions(project_.read("fast.csv"), {",error,", ",cold,versus=error,"}));
  EXPECT_EQ(explain("--objective versus=error,at_most=1e-6").at("config").at("FAULT"), 0);
  for (const std::string rule : {"at_most=1e-6", "within=0"})
    EXPECT_EQ(
        project_.json("tune axpy.toml --objective versus=error," + rule).at("best").at("config").at("FAULT"),
        0);
}

TEST_F(Objectives, ALimitOnTheErrorSaysWhereItCannotHold) {
  const std::string limit = "--objective versus=error,at_most=1e-6",
                    spec = scripted_spec("FAULT = [5, 0]", "[verify]\nreference = 'axpy_reference'");
  const Json result = project_.tune(replaced(spec, "\"inout\"", "\"inout\", mismatches = 0.01"), limit);
  EXPECT_TRUE(mentions(result.at("notes"), {"the default configuration's error", "beyond the limit",
                                            "runs the reference kernel"}));
  project_.write("axpy.toml", replaced(spec, "\"inout\"", "\"inout\", compare = 'none'"));
  EXPECT_TRUE(ends_with(project_.run("tune axpy.toml " + limit), 2, {"no output is compared"}));
  EXPECT_TRUE(mentions(project_.run("tune axpy.toml").out, {"no output was compared"}));
}

TEST_F(Objectives, OneWinnerServesAllShapes) {
  write(std::string(kByProblem) +
            "objective = { meter = 'warm', over = [{ n = 64 }, { n = 500 }, { n = 2000 }] }",
        kTimes);
  const std::vector<Json> runs = lines("tune axpy.toml");
  EXPECT_EQ(winners(runs), (std::vector<std::int64_t>{120, 120, 120}));
  EXPECT_NEAR(runs[0].at("loss").to_number<double>(), 0.2, 1e-3);
  EXPECT_EQ(explain("--problem n=64").at("config").at("MICROS"), 120);
  EXPECT_EQ(explain("--problem n=61").at("origin"), "exact");
  EXPECT_TRUE(lines("tune axpy.toml")[2].at("cached").as_bool());
  EXPECT_TRUE(mentions(project_.run("tune axpy.toml").out, {"1 configuration for 3 problems", "20.0%"}));
  // Another list is another choice.
  EXPECT_EQ(winners(lines("tune axpy.toml --problem n=64 --problem n=500")),
            (std::vector<std::int64_t>{102, 102}));
  EXPECT_EQ(explain("--problem n=64").at("origin"), "provisional");
}

TEST_F(Objectives, AProblemThatIsNamedKeepsItsWeight) {
  write(std::string(kByProblem) + "objective = { over = [{ n = 64 }, { n = 500 }], weights = [100, 1] }",
        kTimes);
  ASSERT_EQ(project_.run("tune axpy.toml").status, 0);
  for (const Json& run : lines("tune axpy.toml --problem n=500 --problem n=64"))
    EXPECT_EQ(run.at("cached"), true);
  EXPECT_EQ(explain("--problem n=64").at("origin"), "exact");
}

TEST_F(Objectives, AWinnerKeepsItsEnergyWhenAnImportReplacesItsTrials) {
  project_.use_stand_in("watts=100");
  write("", "MICROS = [1000]");
  project_.json("tune axpy.toml --objective energy --cache a.db");
  project_.json("cache import a.db");
  project_.sql("UPDATE measurements SET energy_mj = NULL, sustained_ms = NULL");
  EXPECT_EQ(project_.json("compare a.db cache.db").at("verdict"), "same");
  EXPECT_EQ(project_.json("tune axpy.toml --objective energy").at("cached"), true);
}

TEST_F(Objectives, TheFewestWinnersWithinALossAreFoundForWhatWasRecorded) {
  write(kByProblem, kTimes);
  EXPECT_TRUE(ends_with(project_.run("tune axpy.toml --objective loss=3%"), 2, {"the cache has no launch"}));
  EXPECT_EQ(winners(lines("tune axpy.toml --problem n=64 --problem n=500 --problem n=2000 --problem n=5000")),
            (std::vector<std::int64_t>{100, 102, 120, 150}));
  const auto distinct = [&](const std::string& command) {
    const std::vector<std::int64_t> all = winners(lines(command));
    EXPECT_EQ(all.size(), 4);
    return std::set(all.begin(), all.end());
  };
  EXPECT_EQ(distinct("warm --objective loss=3%"), (std::set<std::int64_t>{102, 120, 150}));
  EXPECT_EQ(distinct("tune axpy.toml --objective loss=0.26"), (std::set<std::int64_t>{120, 150}));
  EXPECT_EQ(explain("--problem n=64 --objective loss=0.03").at("config").at("MICROS"), 102);
  EXPECT_EQ(explain("--problem n=64").at("config").at("MICROS"), 100);
}

TEST_F(Objectives, WarmChoosesOnceForAllItsJobsAndADryRunNotAtAll) {
  write(std::string(kByProblem) + "objective.fold = 'geomean'", kTimes);
  const std::string two = "warm axpy.toml --problem n=64 --problem n=500";
  EXPECT_EQ(winners(lines(two + " --problem n=2000")), (std::vector<std::int64_t>{120, 120, 120}));
  const std::size_t launches = project_.launches().size();
  for (const Json& job : lines(two + " --dry-run")) EXPECT_EQ(job.at("outcome"), "would_tune");
  EXPECT_EQ(project_.launches().size(), launches);
  const std::string log = project_.run(two + " --force --verbose").err;
  const std::string_view chosen = "at {\"n\":64}, since it is among the best";
  EXPECT_NE(log.find(chosen), std::string::npos) << log;
  EXPECT_EQ(log.find(chosen), log.rfind(chosen));
  EXPECT_EQ(lines(two + " --dry-run --shard 0/2").size(), 2);
}

TEST_F(Objectives, WarmFollowsTheWinnersMetersAndLeavesTheChoiceForAListAlone) {
  write(kByProblem, kTimes);
  const std::string two = "tune axpy.toml --objective graph,fold=geomean --problem n=64 --problem n=500";
  EXPECT_EQ(winners(lines(two)), (std::vector<std::int64_t>{102, 102}));
  project_.json("tune axpy.toml --objective graph --problem n=5000");
  const std::vector<Json> jobs = lines("warm");
  EXPECT_EQ(jobs.size(), 3);
  for (const Json& job : jobs) EXPECT_TRUE(job.at("meter") == "graph" && job.at("new_trials") == 0) << job;
  for (const Json& run : lines(two)) EXPECT_TRUE(run.at("cached").as_bool());
}

TEST_F(Objectives, AWinnerThatFailsIsReplacedByOneThatKeepsItsOwnLimit) {
  const std::string spec =
      "constraints = ['(FAULT == 5) == (MICROS == 1)', 'ONLY_AT == (77 if FAULT == 6 else 0)', '(FAULT == 6) "
      "== (MICROS == 50)']\n" +
      replaced(scripted_spec("FAULT = [0, 5, 6]\nMICROS = [300, 50, 1]\nONLY_AT = [0, 77]"),
               "access = \"inout\"", "access = \"inout\", mismatches = 0.02");
  const std::string exact = "--objective versus=error,at_most=1e-6";
  EXPECT_EQ(project_.tune(spec, exact).at("best").at("config").at("MICROS"), 50);
  project_.write("axpy.toml", spec + "[verify]\nproblems = [{ n = 77 }]");
  project_.json("verify axpy.toml");
  EXPECT_EQ(project_.json("tune axpy.toml " + exact).at("best").at("config").at("MICROS"), 300);
  project_.sql("UPDATE measurements SET error = NULL");  // As in a cache of format 1.
  EXPECT_EQ(
      project_.json("tune axpy.toml --objective versus=error,at_most=9").at("best").at("config").at("MICROS"),
      1);
}

TEST_F(Objectives, AVariantThatIsWrongAtOneShapeDoesNotServeAll) {
  write("objective = { over = [{ n = 64 }, { n = 500 }], fold = 'worst' }", "FAULT = [0, 5]",
        "[constants]\nONLY_AT = 500\n");
  for (const Json& run : lines("tune axpy.toml")) EXPECT_EQ(run.at("best").at("config").at("FAULT"), 0);
}

TEST_F(Objectives, ShapesThatShareNoConfigurationNeedALoss) {
  write("constraints = ['(MICROS == 100) == (n < 100)']\nobjective.over = [{ n = 64 }, { n = 500 }]",
        "MICROS = [100, 200]");
  EXPECT_TRUE(ends_with(project_.run("tune axpy.toml"), 1, {"no one configuration", "loss"}));
}

TEST_F(Objectives, AForcedChoiceLosesNothingOfAWiderSearch) {
  // Every launch faults at 500, which ends a run after its search at 64.
  write("constants = { FAULT = 1, ONLY_AT = 500 }", kTimes);
  const auto trials_at_64 = [&] {
    return project_.json("tune axpy.toml --problem n=64").at("trials").as_array().size();
  };
  project_.json("tune axpy.toml --problem n=64 --strategy exhaustive");
  const std::string forced = "tune axpy.toml --objective fold=worst --force --budget 2 --problem n=64";
  EXPECT_TRUE(ends_with(project_.run(forced + " --problem n=500"), 1, {"at n=500"}));
  EXPECT_EQ(trials_at_64(), 5);
  EXPECT_EQ(winners(lines(replaced(forced, "--budget 2", "--budget 1"))), std::vector<std::int64_t>{300});
  EXPECT_EQ(trials_at_64(), 5);
  EXPECT_EQ(explain("--problem n=64").at("config").at("MICROS"), 100);
}

TEST_F(Objectives, AForcedRunKeepsTheMeasurementOfAnotherObjectivesWinner) {
  project_.use_stand_in("watts=100");
  write("", "BLOCK = [1024, 64]");
  const Json frugal = project_.json("tune axpy.toml --objective energy").at("best");
  ASSERT_EQ(frugal.at("config").at("BLOCK"), 64);
  project_.json("tune axpy.toml --objective energy,minimize=time --force --budget 1");
  EXPECT_EQ(project_.json("tune axpy.toml --objective energy").at("best"), frugal);
  project_.sql("DELETE FROM measurements");  // As an import of a wider search may.
  EXPECT_TRUE(project_.json("tune axpy.toml --objective energy").at("best").at("energy_mj").is_number());
}

TEST_F(Objectives, AWinnerOfManyProblemsPassesTheListedOnesEvenIfTheyCameLater) {
  // 150 is far behind at both problems, is the fastest that serves both, and is wrong at 77.
  const std::string keys =
      "constraints = ['MICROS != 100 or n < 100', 'MICROS != 101 or n > 100', '(FAULT == 5) == (MICROS == "
      "150)']\n"
      "objective.over = [{ n = 64 }, { n = 500 }]\nconstants.ONLY_AT = 77";
  const std::string params = "MICROS = [300, 200, 150, 101, 100]\nFAULT = [0, 5]",
                    tables = "[verify]\nconstraints_complete = true\n";
  write(keys, params, tables);
  EXPECT_EQ(winners(lines("tune axpy.toml")), (std::vector<std::int64_t>{150, 150}));
  write(keys, params, tables + "problems = [{ n = 77 }]");
  for (const std::string flags : {"", " --cache fresh.db"}) {
    EXPECT_EQ(winners(lines("tune axpy.toml" + flags)), (std::vector<std::int64_t>{200, 200})) << flags;
    EXPECT_TRUE(lines("tune axpy.toml" + flags)[0].at("cached").as_bool()) << flags;
  }
}

TEST_F(Objectives, ANanAmongTheAllowedMismatchesIsBeyondAnyLimitOnTheError) {
  const std::string spec = replaced(scripted_spec("FAULT = [0, 7]"), "access = \"inout\"",
                                    "access = \"inout\", mismatches = 0.01");
  EXPECT_EQ(project_.tune(spec).at("best").at("config").at("FAULT"), 7);
  const std::string limit = "--objective versus=error,at_most=1000";
  EXPECT_TRUE(
      mentions(project_.run("explain axpy.toml " + limit).out, {"no winner that keeps to this limit"}));
  EXPECT_EQ(project_.tune(spec, limit).at("best").at("config").at("FAULT"), 0);
}

TEST_F(Objectives, OneThatIsWrittenBelowATableIsNotTakenForItsKey) {
  for (const char* table : {"", "[constants]\n", "[derived]\n"})
    for (const char* text : {"graph", "Energy, within=5%", "loss=3%"}) {
      write("", "", std::string(table) + "objective = '" + text + "'");
      EXPECT_TRUE(ends_with(project_.run("tune axpy.toml"), 2, {"objective: move this key above"})) << text;
    }
  write("", "", "[constants]\nobjective = 'rosenbrock'");
  EXPECT_EQ(project_.run("space axpy.toml").status, 0);
}

TEST_F(Objectives, MistakesAreNamed) {
  for (const auto& [objective, cause] : std::vector<std::pair<std::string, std::string>>{
           {"'hot'", "cold"},
           {"{ metre = 'warm' }", "meter"},
           {"{ over = [{ m = 1 }] }", "over[0].m"},
           {"{ over = [] }", "list some problems"},
           {"{ over = [{ n = 1 }, { n = 1 }] }", "listed twice"},
           {"{ over = [{ n = 1 }], weights = [1, 2] }", "1 problem in over"},
           {"{ over = [{ n = 1 }], weights = [0] }", "above 0"},
           {"{ fold = 'worst', loss = 0.1 }", "not both"},
           {"{ loss = 3 }", "\"3%\""},
           {"{ minimize = 'energy' }", "only meter = \"energy\""},
           {"{ within = 0.1 }", "second metric"},
           {"{ versus = 'time' }", "name another"}}) {
    write("objective = " + objective, "");
    EXPECT_TRUE(ends_with(project_.run("tune axpy.toml"), 2, {"axpy.toml:1", cause})) << objective;
  }
  write("", "");
  EXPECT_TRUE(ends_with(project_.run("tune axpy.toml --objective warm,fold"), 2, {"NAME=VALUE"}));
}

TEST_F(Objectives, ATimeThatBeatsTheGpusLimitsIsSuspect) {
  // The stand-in moves a megabyte in a millisecond.
  write("bytes = '50 * n'", "MICROS = [100]");
  const Json limits = project_.json("tune axpy.toml").at("limits");
  EXPECT_EQ(limits.at("memory"), 0.5);
  EXPECT_EQ(limits.at("suspect"), false);
  write("bytes = '1e6 * n'", "MICROS = [100]");
  EXPECT_TRUE(mentions(project_.run("tune axpy.toml --force").out, {"of the memory limit", "suspect"}));
  EXPECT_EQ(project_.run("report").status, 0);
  EXPECT_TRUE(mentions(project_.read("report.html"), {"\"suspect\":true"}));
  write("bytes = '50 * n'", "MICROS = [100]");
  EXPECT_EQ(project_.json("tune axpy.toml").at("cached"), true);
  EXPECT_EQ(project_.run("report").status, 0);
  EXPECT_TRUE(mentions(project_.read("report.html"), {"\"suspect\":false"}));
}

using VariedOptions = OneKernel;

TEST_F(VariedOptions, EachValueReachesTheCompiler) {
  write(
      "__global__ void k(volatile float* y) { float h[60];\n"
      "_Pragma(\"unroll\") for (int i = 0; i < 60; ++i) h[i] = y[i];\n"
      "_Pragma(\"unroll\") for (int i = 0; i < 60; ++i) y[i] = h[59 - i];\n"
      "__shared__ float s[1 + FAST_SEEN]; s[threadIdx.x] = *y; __syncthreads(); *y = s[0]; }",
      "options = ['--maxrregcount={REGISTERS}', '--use_fast_math={FAST}', '--fmad={FAST}', "
      "'-DFAST_SEEN=FAST', '-DLIST={REGISTERS}']\n"
      "params = { REGISTERS = [0, 32], FAST = [false, true] }");
  const Json variants = project_.json("compile k.toml --arch sm_90 --all --keep kept").at("variants");
  ASSERT_EQ(variants.as_array().size(), 4);
  for (const Json& variant : variants.as_array())
    EXPECT_EQ(variant.at("registers").as_int64() <= 32, variant.at("config").at("REGISTERS") == 32)
        << variant;
  std::string kept;
  for (const auto& file : fs::recursive_directory_iterator(project_.path("kept")))
    if (file.is_regular_file()) kept += project_.read(file.path().string());
  EXPECT_TRUE(mentions(kept, {"-use_fast_math", "-fmad=false", "-fmad=true", "-DLIST={REGISTERS}"}));
}

TEST_F(VariedOptions, AValueMayBeTheNextItemOrEmpty) {
  write(kStoresSize,
        "options = ['--maxrregcount', '{R}', '-Xptxas={LEVEL}', '-I', '{R}/include', '-D', 'SIZE=32']\n"
        "params = { R = [32, 64], LEVEL = ['', '-O1'] }");
  EXPECT_EQ(project_.json("compile k.toml --arch sm_90 --all --keep kept").at("variants").as_array().size(),
            4);
  std::string kept;
  for (const auto& file : fs::recursive_directory_iterator(project_.path("kept")))
    if (file.is_regular_file()) kept += project_.read(file.path().string());
  EXPECT_TRUE(mentions(kept, {"maxrregcount=32", "maxrregcount=64", "-O1"}));
}

TEST_F(VariedOptions, OnlyTheOptimisersOptionsCanVary) {
  write(kStoresSize, "options = ['--maxrregcount={REGISTER}']\nparams = { REGISTERS = [32] }");
  EXPECT_TRUE(ends_with(compile(), 2, {"no parameter 'REGISTER'", "REGISTERS"}));
  write(kStoresSize, "options = ['{MATH}']\nparams = { MATH = ['', '--use_fast_math', '-I/usr'] }");
  EXPECT_TRUE(ends_with(compile(), 2, {"'-I/usr'", "optimiser"}));
  write(kStoresSize, "options = ['{MATH}', '-DSIZE=32']\nparams = { MATH = ['', '--use_fast_math'] }");
  EXPECT_EQ(compile(" --all").status, 0);
}

}  // namespace
}  // namespace autotune::test
