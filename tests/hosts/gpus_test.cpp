// Machines with MPS or several GPUs.
#include "tests/library/fixture.hpp"

namespace autotune::test {
namespace {

class Gpus : public Application {
 protected:
  /// A copy of the stand-in is another library, with settings of its own.
  void use_other_machine(const std::string& settings) {
    release();
    fs::copy_file(stand_in_library(), project_.path("driver.so"));
    set_variable("AUTOTUNE_DRIVER", project_.path("driver.so"));
    set_variable("AUTOTUNE_STAND_IN", settings);
    driver_.emplace(Environment::read());
    enter_primary();
  }
};

TEST_P(Gpus, UnderMpsLaunchesTuneNothingUnlessThatIsAllowed) {
  use_other_machine("mps=1");
  for (const Mode mode : {Mode::tune, Mode::background}) {
    const Session session(options(mode));
    EXPECT_TRUE(adds_one(axpy(session)));
    session.wait();
    EXPECT_TRUE(mentions(warnings().back(), {"MPS", "AUTOTUNE_TUNE_UNDER_MPS"}));
  }
  EXPECT_EQ(std::pair(rows("requests"), rows("measurements")), std::pair(1LL, 0LL));
  EXPECT_EQ(axpy(Session(options())).tune().origin, Origin::provisional);
  set_variable("AUTOTUNE_TUNE_UNDER_MPS", "1");
  EXPECT_TRUE(adds_one(axpy(Session(options(Mode::tune))), 5000));
  EXPECT_EQ(sql("SELECT count(*) FROM winners WHERE under_load"), 2);
}

TEST_P(Gpus, APointerWhoseDeviceIsToBeFoundIsLaunchedOnItsOwnGpu) {
  use_other_machine("name=A;name=B");
  const Kernel kernel = axpy(Session(options()));
  const auto found = [](const float* pointer) {
    Arg result = autotune_pointer(pointer);
    result.device = AUTOTUNE_FIND_DEVICE;
    return result;
  };
  const float* on_first = upload(Floats(1000, 1));
  CUcontext second = nullptr;
  check(driver_->primary_retain(&second, 1));
  check(driver_->context_set(second));
  CUdeviceptr memory = 0;
  check(driver_->allocate(&memory, 8000));
  check(driver_->context_set(primary_));
  auto* x = reinterpret_cast<float*>(memory);
  std::fill_n(x, 2000, 1.0F);

  kernel(nullptr, 1000, 1.0F, found(x), found(x + 1000));
  EXPECT_EQ(Floats(x + 1000, x + 2000), Floats(1000, 2));
  EXPECT_TRUE(refused([&] { kernel(nullptr, 1000, 1.0F, found(on_first), found(x)); },
                      "on GPU 1, and another on GPU 0"));
  EXPECT_TRUE(adds_one(kernel));
}

INSTANTIATE_TEST_SUITE_P(On, Gpus, testing::Values(Backend::stand_in),
                         [](const auto&) { return "stand_in"; });

}  // namespace
}  // namespace autotune::test
