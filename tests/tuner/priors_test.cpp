#include "tuner/results/priors.hpp"

#include "tests/base/checks.hpp"
#include "tests/tuner/specs.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/results/formats.hpp"

namespace autotune::tuner {
namespace {

Recording recording_from(std::string_view csv, const std::string& file) {
  return recording_of(trials_of(csv_runs(csv, file).at(0)), file);
}

std::string prior_text(const Prior& prior) {
  std::string text;
  for (const auto& [point, observation] : prior)
    text += fmt::format("{}={} ", fmt::join(point, ","), observation.time.value_or(-1));
  return text;
}

TEST(Priors, RowsAreMappedByNameAndValue) {
  const Space space({{"BLOCK", {256, 64}}, {"PAD", {false, true}}, {"NEW", {7, 8}}}, {{0, 0, 1}, {1, 1, 0}});
  const Recording recording =
      recording_from("old,pad,block,time_ms\n0,1,64,3\n1,1,64,2\n0,0,256.0,\n0,0,32,1\n", "f");
  EXPECT_EQ(prior_text(file_priors({recording}, space, {}).at(0)), "0,0,1=-1 1,1,1=2 ");
}

TEST(Priors, AFileWithNothingInCommonIsAWarning) {
  const Space space({{"A", {1, 2}}}, {{0}, {1}});
  std::string warnings;
  const auto priors =
      file_priors({recording_from("B,time_ms\n1,1\n", "names"), recording_from("A,time_ms\n3,1\n", "values"),
                   recording_from("A,time_ms\n2,4\n", "good")},
                  space, [&](const std::string& text) { warnings += text; });
  ASSERT_EQ(priors.size(), 1U);
  EXPECT_EQ(prior_text(priors[0]), "1=4 ");
  EXPECT_HAS(warnings, "names: not used as a prior, since it has no parameter's name");
  EXPECT_HAS(warnings, "values: not used as a prior, since none of its timed");
}

TEST(Priors, TheCacheGivesItsNearestThreeOtherTunings) {
  const Scratch scratch;
  cache::Store store({.cache = scratch / "cache.db"}, [](const std::string& text) { ADD_FAILURE() << text; });
  const Program program(
      spec_from_text(edited(edited(kAxpy, "UNROLL = ", "A = [1, 2]\nUNROLL = "), "[256, 64]", "[64]"),
                     "__global__ void axpy() {}", {}));
  const std::string& k = program.identity();
  const Binding binding(program.spec(), jit::absent_device("sm_90"), {1024});
  const auto add = [&](const cache::TuningKey& key, double time_ms) {
    store.trials().put(key, {{.time_ms = time_ms}, R"({"A":2,"UNROLL":1,"BLOCK":64})", "ok"});
    store.winners().put({.key = key, .config = R"({"A":2,"UNROLL":1,"BLOCK":64})", .time_ms = time_ms});
  };
  const cache::TuningKey own{k, "G", 90, 4, "1", R"({"n":1024})"};
  add(own, 9);
  add({"other", "G", 90, 4, "1", own.problem}, 8);
  add({k, "G", 90, 4, "1", R"({"n":1048576})"}, 4);
  add({k, "H", 80, 4, "1", own.problem}, 3);
  add({k, "G", 90, 4, "1", R"({"n":4096})"}, 2);
  add({k, "G", 90, 4, "2", own.problem}, 1);
  std::string found;
  History history(program, store);
  for (const Prior& prior : cached_priors(history, own, binding, Space(binding))) found += prior_text(prior);
  EXPECT_EQ(found, "1,0,0=1 1,0,0=2 1,0,0=3 ");
}

}  // namespace
}  // namespace autotune::tuner
