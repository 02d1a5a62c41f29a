// Specs that are built in code, and an application's own reference or judge.
#include <thread>

#include "tests/safety/fixture.hpp"

namespace autotune::test {
namespace {

using Built = Safety;

void write_twice(const HostArguments& args) {
  const auto* x = args.buffer<const float>("x");
  std::transform(x, x + args.value<int>("columns"), args.buffer<float>("y"),
                 [](float one) { return 2 * one; });
}

TEST_P(Built, ALaunchCompletesTheSpecAndTunes) {
  plant(plant_with({{{{planted::kMultipleOf, planted::kColumns, 4}}}}));
  const Kernel kernel = Session(options()).kernel(sketch_of_plant());
  EXPECT_TRUE(refused([&] { static_cast<void>(kernel.lookup()); }, "no spec yet"));
  EXPECT_TRUE(runs(1, kernel, {1024}));
  EXPECT_TRUE(runs(0, kernel, {1023}));
  EXPECT_TRUE(runs(0, kernel.with_config({}), {1024}));
  kernel.save_spec(project_.path("saved.json"));
  EXPECT_TRUE(project_.json("tune saved.json").at("cached").as_bool());
  EXPECT_TRUE(mentions(kernel.results(), {R"("best":{"config":{"VARIANT":1})"}));
}

TEST_P(Built, RawPointersNeedTheirSizesStated) {
  plant(plant_with({}));
  const Session session(options());
  SpecBuilder spec = SpecBuilder::from_file(project_.path("planted.cu"), "planted_twice");
  spec.param("VARIANT", {0, 1})
      .block(256)
      .grid({4, 1})
      .set("args.note", Setting::table({{"size", 1}, {"access", "scratch"}}));
  EXPECT_TRUE(refused([&] { launch(session.kernel(spec), {1024}); }, "'x' comes without a length"));
  EXPECT_TRUE(runs(1, session.kernel(spec.arg("x", "size", "columns").arg("y", "size", "columns")), {1024}));
  EXPECT_TRUE(refused([&] { static_cast<void>(session.kernel(spec.set("launch.block.x", 1))); }, "no table"));
}

TEST_P(Built, ThreadsThatMeetAColdKernelShareOneTuning) {
  plant(plant_with({}));
  const Session session(options());
  std::atomic<int> runs = 0;
  session.on_progress([&](const TuningProgress& progress) { runs += progress.finished ? 1 : 0; });
  const Kernel kernel = session.kernel(sketch_of_plant());
  const std::vector<Arg> all = planted_arguments({1024});
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads)
    thread = std::jthread([&] { kernel.launch(stream_, nullptr, all.data(), all.size()); });
  threads.clear();
  EXPECT_EQ(runs, 1);
}

TEST_P(Built, AReferenceRejectsAFastDefault) {
  plant({{always(planted::kMiscalculates), slow_variant()}});
  EXPECT_TRUE(runs(1, load("planted", Mode::tune).with_reference("twice", write_twice), {1024}));
  // The plain kernel is another version, and has learnt nothing.
  EXPECT_EQ(load("planted").lookup().origin, Origin::spec_default);
}

TEST_P(Built, WhatAJudgeThrowsLeavesTheLaunch) {
  plant(plant_with({}));
  const Kernel kernel =
      load("planted", Mode::background)
          .with_judge("one", [thread = std::this_thread::get_id()](const HostArguments&) -> std::string {
            throw std::range_error(thread == std::this_thread::get_id() ? "here" : "elsewhere");
          });
  try {
    launch(kernel, {1024});
    ADD_FAILURE();
  } catch (const std::range_error& error) {
    EXPECT_STREQ(error.what(), "here");
  }
}

TEST_P(Built, AHandlerOfProgressCanStopTuning) {
  plant(plant_with({}));
  const Session session(options(Mode::tune));
  const Kernel kernel = session.kernel(project_.path("planted.toml"));
  session.on_progress([](const TuningProgress&) { throw std::range_error("enough"); });
  EXPECT_THROW(launch(kernel, {1024}), std::range_error);
  session.on_progress({});
  EXPECT_TRUE(runs(1, kernel, {1024}));
}

TEST_P(Built, ABufferOfAnySizeMustComeWithItsLength) {
  plant(plant_with({}));
  edit("planted.toml", "name = 'x', type = 'float', size = 'columns'",
       "name = 'x', type = 'float', size = 1024, any_size = true");
  const Kernel kernel = load("planted", Mode::tune);
  EXPECT_TRUE(refused([&] { launch(kernel, {1024}); }, "'x' may have any size"));
  EXPECT_TRUE(refused([&] { kernel.tune({{"columns", 4096}}); }, "needs real arguments"));
  sketch_of_plant();
  EXPECT_TRUE(runs(1, kernel, {4096}));
}

AUTOTUNE_ON_EACH_DRIVER(Built);

}  // namespace
}  // namespace autotune::test
