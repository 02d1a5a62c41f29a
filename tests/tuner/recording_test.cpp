#include <zlib.h>

#include "tests/base/checks.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/results/read.hpp"

namespace autotune::tuner {
namespace {

constexpr const char* kTable =
    "block,scale,time_ms,status,compile_ms\n128,0.5,2.5,ok,700\n32,0.5,,compile_failed,\n64,1.5,1.25,ok,"
    "900\n";
constexpr const char* kTableRows = "32 0.5: failed; 64 1.5: 1.25 900; 128 0.5: 2.5 700; ";

std::string rows_of(const std::string& bytes) {
  Scratch scratch;
  std::string text;
  for (const Recording& recording : read_recordings(scratch.write("f", bytes)))
    for (const auto& [point, measurement] : recording.measurements) {
      for (std::size_t d = 0; d < point.size(); ++d)
        text += (d > 0 ? " " : "") + recording.dimensions[d].values[point[d]].repr();
      text += measurement.time ? fmt::format(": {:g}", *measurement.time) : ": failed";
      text += measurement.cost > 0 ? fmt::format(" {:g}; ", measurement.cost) : "; ";
    }
  return text;
}

std::string gzipped(const std::string& text) {
  const Scratch scratch;
  gzFile file = gzopen((scratch / "z").c_str(), "wb");
  gzputs(file, text.c_str());
  gzclose(file);
  return read_file(scratch / "z", 1 << 20);
}

TEST(Recording, ATableIsReadPlainOrGzippedWithItsNumbersRising) {
  EXPECT_EQ(rows_of(kTable), kTableRows);
  EXPECT_EQ(rows_of(gzipped(kTable)), kTableRows);
  EXPECT_REFUSED(rows_of(gzipped(kTable).substr(0, 60)), "cut short");
}

TEST(Recording, ARepeatIsKnownByItsValuesAndNotByItsText) {
  EXPECT_REFUSED(rows_of("a,time_ms,b\n1,1,x\n1.0,2,y\n"), "repeats a configuration");
  Scratch scratch;
  const fs::path file = scratch.write("t4.json", R"({"results": [
    {"configuration": {"a": 1, "b": 2}, "invalidity": "correct", "measurements": [{"name": "time", "value": 3, "unit": "ms"}]},
    {"configuration": {"b": 2.0, "a": 1}, "invalidity": "correct", "measurements": [{"name": "time", "value": 2, "unit": "ms"}]}]})");
  const Runs runs = read_runs(file, [](std::string_view) { return true; });
  ASSERT_EQ(trials_of(runs.at(0)).size(), 1U);
  EXPECT_EQ(number_of(field_of(trials_of(runs[0])[0], "time_ms")), 2);
}

TEST(Recording, TheLimitIsOfTheUnzippedText) {
  Scratch scratch;
  const fs::path file = scratch.write("f.gz", gzipped(kTable + std::string(1 << 20, '\n')));
  EXPECT_REFUSED(read_recordings(file, 1 << 20), "limit of 1 MiB");
  EXPECT_EQ(read_recordings(file, 2 << 20).at(0).measurements.size(), 3U);
}

TEST(Recording, AZipBombIsRefusedEarly) {
  EXPECT_REFUSED(rows_of(gzipped(kTable + std::string(3 << 20, '\n'))), "unzips to more than 200 times");
}

TEST(Recording, ATableFromASpreadsheetReadsTheSame) {
  EXPECT_EQ(rows_of("\xEF\xBB\xBFRuns, May;;;;\r\n\r\nBlock;Scale;Time "
                    "(ms);STATUS;Compile_ms\r\n128;0,5;2,5;OK;700\r\n;;;;\r\n"
                    "32;0,5;;compile_failed;\r\n\"64\";\"1,5\";\"1,25\";\"ok\";900"),
            kTableRows);
  EXPECT_EQ(rows_of("time_ms,b,a\n(ms),,\n2,3,4\n"), "3 4: 2; ");
  std::string tabs = kTable;
  std::replace(tabs.begin(), tabs.end(), ',', '\t');
  EXPECT_EQ(rows_of(tabs), kTableRows);
  EXPECT_EQ(rows_of("t,time_ms,note\n\"a<\"\"b\"\",c>\",1,\"two\nlines\"\n"), "'a<\"b\",c>': 1; ");
}

TEST(Recording, AFailureHasNoTimeAndARepeatKeepsItsFastest) {
  EXPECT_EQ(rows_of("a,time_ms,status\n1,0.1,wrong_result\n2,5,ok\n2,3,ok\n2,,crashed\n"),
            "1: failed; 2: 3; ");
}

TEST(Recording, AReportListsARepeatOnce) {
  Scratch scratch;
  const Runs runs =
      read_runs(scratch.write("f", "a,time_ms\n2,\n2,5\n2,3\n2,4\n"), [](std::string_view) { return true; });
  ASSERT_EQ(trials_of(runs.at(0)).size(), 1U);
  EXPECT_TRUE(trials_of(runs[0])[0].at("time_ms") == 3.0);
}

TEST(Recording, LinesAreCountedThroughTitlesAndQuotedLineBreaks) {
  EXPECT_REFUSED(rows_of("A 5\" disk\na,time_ms,note\n1,2,\"Gr\xF6\xDF\nx\"\n\n2,-1,\n"),
                 ":6: time_ms is '-1'");
}

TEST(Recording, ADoubtfulTableIsRefusedWithItsLine) {
  EXPECT_REFUSED(rows_of("a;time_ms\n1;2,5\n2;1.250\n"), ":3: '1.250' is ambiguous");
  EXPECT_REFUSED(rows_of("a,time_ms\n\"1,024\",2\n"), ":2: '1,024' is ambiguous");
  EXPECT_REFUSED(rows_of("a,time_ms\n1,2,5\n"), ":2: has 3 fields");
  EXPECT_REFUSED(rows_of("a,time_ms,status\n1,,ok\n"), ":2: time_ms is ''");
  EXPECT_REFUSED(rows_of("a,time_ms,status\n1,2,fine\n"), "'fine' is unknown");
  EXPECT_REFUSED(rows_of("a,time_ms,compile_ms\n1,2,1 200\n"), ":2: compile_ms is '1 200'");
  EXPECT_REFUSED(rows_of("a,time_ms\n1,-2\n"), "above zero");
  EXPECT_REFUSED(rows_of("a,time_ms\n,2\n"), "a has no value");
  EXPECT_REFUSED(rows_of("a,time_ms\n\"1,2\n"), "never closed");
  EXPECT_REFUSED(rows_of("a,time_ms,b\n1,2,0\n1,3,1\n"), "if b is a parameter");
  EXPECT_REFUSED(rows_of("a,speed\n1,2\n"), "no header with a time_ms column");
  EXPECT_REFUSED(rows_of("a,time_ms\n"), "holds no measurements");
}

TEST(Recording, T4TimesAreConvertedToMilliseconds) {
  const std::string t4 = R"({"results": [
    {"configuration": {"a": 2}, "invalidity": "runtime", "times": {"compilation_time": 3000}},
    {"configuration": {"a": 3}, "invalidity": "constraints", "times": {}},
    {"configuration": {"a": 1}, "invalidity": "correct", "times": {"compilation": 8000}, "objectives": ["Total"],
     "measurements": [{"name": "Copy", "value": 7, "unit": "ns"}, {"name": "Total", "value": 250, "unit": "Microseconds"}]}]})";
  EXPECT_EQ(rows_of(t4), "1: 0.25 8; 2: failed 3; ");
  EXPECT_EQ(rows_of(edited(t4, "{\"a\": 2}", "{\"a\": \"2\"}")), "1: 0.25 8; 2: failed 3; ");
  const std::string samples =
      R"({"metadata": {"timeunit": "seconds"}, "results": [{"configuration": {"a": 1}, "times": {"runtimes": [1, 2]}}]})";
  EXPECT_EQ(rows_of(samples), "1: 1500; ");
  EXPECT_REFUSED(rows_of(edited(samples, "seconds", "ticks")), "'ticks' is not a unit");
  EXPECT_REFUSED(rows_of(edited(t4, "{\"a\": 1}", "{\"b\": 1}")), "a has no value");
}

TEST(Recording, AKernelTunerCacheIsReadWhereverItsRunEnded) {
  const std::string open = R"({"tune_params_keys": ["a"], "cache": {
"2": {"a": 2, "time": "RuntimeFailedConfig"},
"1": {"a": 1, "time": 0.5, "compile_time": 9})";
  for (const char* end : {"}}", "", ",\n", "}", ",\n\"3\": {\"a\": 3, \"time\": 0.1"})
    EXPECT_EQ(rows_of(open + end), "1: 0.5 9; 2: failed; ") << end;
  EXPECT_REFUSED(rows_of("{\"results\": [\n{]"), ":2:");
}

TEST(Recording, TheOutputOfTuneGivesOneForEachLine) {
  const std::string line = R"({"trials":[{"config":{"a":"x"},"status":"ok","time_ms":2}]})"
                           "\n";
  EXPECT_EQ(rows_of(line + edited(line, R"(ok","time_ms":2)", R"(crashed","time_ms":null)")),
            "'x': 2; 'x': failed; ");
}

TEST(Recording, OurOwnTableKeepsItsProblemsApartWhenItsColumnsAreEdited) {
  EXPECT_EQ(rows_of(",a,Time (ms),Problem,note,Role,STATUS\n0,'007,2,n=1,x,winner,ok\n1,'007,3,n=2,y,,ok\n"),
            "'007': 2; '007': 3; ");
  EXPECT_REFUSED(rows_of("a,time_ms,status,role,problem\n,2,ok,,n=1\n"), ":2: the parameter a has no value");
}

TEST(Recording, AReportTakesWhatAReplayDoes) {
  Scratch scratch;
  const auto kernel_of = [&](const std::string& text) {
    return read_runs(scratch.write("f", text), [](std::string_view) { return true; }).at(0).at("kernel");
  };
  EXPECT_TRUE(kernel_of("// Gr\xF6\xDF\n{\"kernel\": \"k\xE9\", \"trials\": [],}") == "k\xE9");
  EXPECT_TRUE(
      kernel_of(R"({"kernel_name": "k", "tune_params_keys": ["a"], "cache": {"1": {"a": 1, "time": 2},)") ==
      "k");
  EXPECT_REFUSED(rows_of(std::string("SQLite format 3\0", 16)), "--shared-cache");
}

TEST(Recording, ThreeFormatsOfOnePublishedRunAgree) {
  const char* data = std::getenv("AUTOTUNE_TEST_DATA");
  if (data == nullptr || *data == '\0')
    GTEST_SKIP() << "AUTOTUNE_TEST_DATA names no folder with spaces/ and t4/";
  const Recording table = read_recordings(fs::path(data) / "spaces/convolution6p_A6000.csv.gz").at(0);
  ASSERT_EQ(table.measurements.size(), 2442U);
  for (const char* name :
       {"t4/hub_convolution_A6000_original_T4.json.gz", "t4/hub_convolution_A6000_original_cache.json.gz"}) {
    const Recording other = read_recordings(fs::path(data) / name).at(0);
    ASSERT_EQ(other.measurements.size(), 2442U);
    for (const auto& [point, measurement] : table.measurements)
      ASSERT_NEAR(other.measurements.at(point).time.value_or(-1) / measurement.time.value_or(-1), 1, 1e-5);
  }
}

TEST(Recording, OurT4HasAllTheTimesThatItsReadersAddUp) {
  Scratch scratch;
  const Runs runs = read_runs(scratch.write("f.csv", kTable), [](std::string_view) { return true; });
  const json::value times = parse_json(t4_text(runs), "t4").at("results").at(0).at("times");
  for (const char* key : {"compilation", "benchmark", "framework", "search_algorithm", "validation"})
    EXPECT_TRUE(times.at(key).is_number()) << key;
}

TEST(Recording, WhatPythonWritesIsRead) {
  EXPECT_EQ(rows_of(edited(edited(edited(kTable, "128,", "128.0,"), "32,", "32.0,"), "64,", "64.0,")),
            kTableRows);
  EXPECT_EQ(rows_of(R"({"tune_params_keys": ["a"], "cache": {"1": {"a": 1, "time": NaN, "note": "\"NaN"},
    "2": {"a": 2, "time": 1.5, "GFLOPs": -Infinity}, "None": {"a": null, "time": 2}}})"),
            "1: failed; 2: 1.5; 'None': 2; ");
}

}  // namespace
}  // namespace autotune::tuner
