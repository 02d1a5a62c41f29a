// Inputs that once crashed a reader, or took it too long or too much memory. Each is replayed through the
// fuzzer's own target, and must meet the limit that now stops it.
#include <sys/stat.h>

#include "tests/fuzz/targets.hpp"
#include "tests/tuner/specs.hpp"
#include "tuner/measure/check_values.hpp"

namespace autotune::tuner {
namespace {

/// `pattern`, `count` times, with the index in place of its first @.
std::string copies(const std::string& pattern, int count) {
  std::string text;
  for (int i = 0; i < count; ++i)
    text += pattern.find('@') != std::string::npos ? edited(pattern, "@", std::to_string(i)) : pattern;
  return text;
}

std::string fuzz_space(const std::string& constraints, const std::string& rest) {
  return fuzz::run("toml", "kernel = 'k'\nlaunch = { block = 1, grid = 1 }\nconstraints = [" + constraints +
                               "]\n[params]\n" + rest);
}

TEST(Findings, TomlOfAShapeThatItsParserCannotAfford) {
  const std::string key = copies("a.", 70) + "a";
  for (const std::string& text :
       {key + " = 1", "x = { " + key + " = 1 }", "','." + key + " = 1", "x = " + copies("[", 70)})
    EXPECT_HAS(fuzz::run("manifest", "\n" + text), "a key or a value nests more than 64 deep");
  EXPECT_HAS(fuzz::run("manifest", copies("[t@.a]\n", 5001)), "more than 10000 tables");
  const std::string noise = copies("[.", 70);
  EXPECT_EQ(fuzz::run("manifest", "a = \"\\\"" + noise + "\" # " + noise + "\nb = '''\n'" + noise +
                                      "''''\nc = [" + copies("1.5,", 70) + "]"),
            "");
}

TEST(Findings, MistakesThatTheParsingLibrariesMishandle) {
  EXPECT_HAS(fuzz::run("manifest", "[[?]]"), "fuzz.toml:1:3");
  EXPECT_HAS(fuzz::run("toml", "a\u00E9 = 1"), "TOML is ASCII");
  EXPECT_HAS(fuzz::run("toml", "a = \"\"\"\\\n \u00E9\"\"\""), "fuzz.toml:2:2: what follows a backslash");
  EXPECT_EQ(fuzz::run("manifest", "a = '\\\u00E9' # \u00E9\nb = \"\\\\\u00E9\""), "");
  EXPECT_HAS(fuzz::run("toml", "a = { b = 1, '\u00E9' = 1 }"), "a key must be ASCII");
  EXPECT_EQ(fuzz::run("manifest", "a = [{ b = '\u00E9', c = ['', '\u00E9'] },\n'\u00E9']"), "");
  EXPECT_HAS(fuzz::run("toml", "a = 0'\u00E9'"), "a string cannot start here");
  EXPECT_HAS(fuzz::run("toml", "a = 'b\nc = '\u00E9'"), "fuzz.toml:1:7: a string is never closed");
  EXPECT_HAS(fuzz::run("toml", "[=]"), "fuzz.toml:1:2");
  EXPECT_HAS(fuzz::run("results", "{\"a\":/x"), "not valid JSON");
}

TEST(Findings, ExpressionsShareTheirLimits) {
  EXPECT_EQ(fuzz_space("", copies("A@ = 'len(range(999999))'\n", 2)), "");
  EXPECT_HAS(fuzz_space("", copies("A@ = 'len(range(999999))'\n", 3)), "with the expressions before it");
  EXPECT_HAS(fuzz_space(copies("'A < len(range(999999))',", 3), "A = [1, 2]"),
             "with the expressions before it");
  EXPECT_HAS(fuzz_space(copies("'S == S',", 30), "[constants]\nS = '" + std::string(100'000, 'x') + "'"),
             "more than 300000 terms");
  EXPECT_HAS(fuzz_space(copies("1,", 4097), ""), "over the limit of 4096");
  EXPECT_HAS(fuzz::run("expression", fmt::format("'{0}b' in '{0}'", std::string(20'000, 'a'))), "list items");
}

TEST(Findings, CostlyConstraintsEndTheSearchForADefault) {
  EXPECT_HAS(fuzz_space("'A + B < -len(range(400000))'", "A = 'range(100)'\nB = 'range(100)'"),
             "too costly to list, and seems empty");
}

TEST(Findings, AmountsAreCheckedBeforeAnyBufferIsMade) {
  const auto check = [](std::string_view from, std::string_view to, bool real_device = false) {
    check_values(on_sm90(axpy_with(from, to)), real_device);
  };
  EXPECT_REFUSED(check("size = \"n\"", "size = '2**37', generate = 'i'"), "limit of 8 GiB");
  EXPECT_REFUSED(check("size = \"n\"", "size = '10**6', generate = 'len(range(99999))'"), "2e10 terms");
  EXPECT_REFUSED(check("[launch]", "[verify]\nproblems = [{ n = '2**50' }]\n[launch]"), "limit of 1 TiB");
  EXPECT_REFUSED(check("args", "bytes = '-n'\nargs"), "bytes: in \"-n\": it comes to -1000");
  EXPECT_NO_THROW(check("args", "flops = '-sm_count'\nargs"));
  EXPECT_REFUSED(check("args", "flops = '-sm_count'\nargs", true), "cannot be negative");
}

TEST(Findings, ARandomRangeMustFitItsType) {
  const auto check = [](const std::string& type, const std::string& range) {
    check_values(on_sm90(axpy_with("\"T\", size", fmt::format("'{}', random = [{}], size", type, range))),
                 true);
  };
  EXPECT_NO_THROW(check("uint8", "0, 256"));
  EXPECT_NO_THROW(check("int64", "'-2**62 * 2', 9223372036854775807"));
  EXPECT_NO_THROW(check("bool", "0, 2"));
  EXPECT_NO_THROW(check("uint32", "0, 0"));
  EXPECT_REFUSED(check("uint8", "0, 'n'"), "from 0 up to 1000 do not all fit in uint8");
  EXPECT_REFUSED(check("ulonglong2", "-1, 1"), "random[0]");
  EXPECT_REFUSED(check("half", "0, 1e5"), "do not all fit in float16");
}

TEST(Findings, ResultsOfAnAbsurdShape) {
  EXPECT_HAS(fuzz::run("results", copies("c@,", 1100) + "time_ms\n"), "over the limit of 1024");
  EXPECT_HAS(fuzz::run("results", "a,time_ms\n" + std::string(2000, 'x') + ",1\n"), "limit of 1 KiB");
  EXPECT_REFUSED(read_recordings("/dev/zero"), "holds NUL bytes");
}

TEST(Findings, RunsThatLackFieldsCanBeWritten) {
  EXPECT_EQ(fuzz::run("report", R"({"trials":[{"config":{"a":"</script>"},"status":"ok","time_ms":1}]})"),
            "");
  EXPECT_EQ(
      fuzz::run("report", R"({"kernel":{"a":1,"b":2},"problem":[8],"trials":[{"config":{},"status":"x"}]})"),
      "");
}

TEST(Findings, APipeThatNothingWritesTo) {
  const Scratch folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_REFUSED(read_file(folder / "pipe", 9), "nothing was written");
}

}  // namespace
}  // namespace autotune::tuner
