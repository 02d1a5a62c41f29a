// Plans and meters, through the GPU worker.
#include "tests/gpu/contract.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/measure/gpu.hpp"

namespace autotune::test {
namespace {

class Plans : public Contract {
 protected:
  void SetUp() override {
    Contract::SetUp();
    if (!driver_) return;
    tuner::OpenDevice choice{Environment::read()};
    choice.environment.driver = real() ? fs::path() : stand_in_library();
    gpu_.emplace(choice, std::stop_token());
    const jit::Binary binary = compile(kScriptedSource, {.kernel = "axpy"});
    const tuner::Binding binding(spec_, device_, spec_.default_sizes);
    launch_ = {
        binary.image, binary.entry, {}, binding.fit(spec_.steps[0], {128}).geometry, spec_.steps[0].operands};
    const std::string target = jit::choose_target(compiler_->toolkit(), device_);
    stage_ = {{compiler_->compile(tuner::probes_recipes(1)[0], target).image}, tuner::make_workload(binding)};
  }

  const tuner::Spec spec_ = tuner::parse_spec(scripted_spec(""), "axpy.toml");
  std::optional<tuner::Gpu> gpu_;
  tuner::Launch launch_;
  tuner::Stage stage_;
};

TEST_P(Plans, AllLaunchesAreMeasuredAndCheckedAsOne) {
  const tuner::Plan once{{launch_}}, twice{{launch_, launch_}};
  for (const char* meter : {"cold", tuner::kPlainMeter}) {
    stage_.meter = meter;
    gpu_->set_workload(stage_);
    ASSERT_TRUE(gpu_->set_reference({twice}, Seconds(60)).ok());
    const tuner::Measurement measured = gpu_->run({twice, 3}, Seconds(60));
    EXPECT_TRUE(measured.ok()) << measured.reason;
    EXPECT_EQ(measured.metrics.at(tuner::kTimeMetric).size(), 3U);
    EXPECT_GT(measured.first_ms(), 0);
    EXPECT_EQ(gpu_->run({once}, Seconds(60)).flaw, tuner::Flaw::mismatch);
  }
  stage_.meter = "sundial";
  gpu_->set_workload(stage_);
  EXPECT_THROW(gpu_->set_reference({once}, Seconds(60)), Error);
}

AUTOTUNE_ON_EACH_DRIVER(Plans);

}  // namespace
}  // namespace autotune::test
