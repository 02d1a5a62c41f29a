// Arguments, their checks, and plain JIT.
#include "tests/library/fixture.hpp"

namespace autotune::test {
namespace {

using Launch = Application;

TEST_P(Launch, BadArgumentsAreRefusedBeforeAnythingRuns) {
  const Kernel kernel = axpy(Session(options()));
  const float* x = upload(Floats(1000, 1));
  float* y = upload(Floats(1000, 0));
  Arg too_short = arg(y), first = arg(x), second = arg(y);
  too_short.bytes = 3999;
  first.device = 0;
  second.device = 1;
  const auto refuses = [&](const std::string& piece, const auto&... values) {
    return refused([&] { kernel(stream_, values...); }, piece);
  };
  EXPECT_TRUE(refuses("takes 4 arguments, and got 3", 1000, 1.0F, x));
  EXPECT_TRUE(refuses("'n' must be a scalar", 1000.0, 1.0F, x, y));
  EXPECT_TRUE(refuses("gives the size n as -1", -1, 1.0F, x, y));
  EXPECT_TRUE(refuses("'a' must be a scalar", 1000, x, x, y));
  EXPECT_TRUE(refuses("'x' must be a buffer", 1000, 1.0F, 5, y));
  EXPECT_TRUE(refuses("holds float64", 1000, 1.0F, reinterpret_cast<const double*>(x), y));
  EXPECT_TRUE(refuses("read-only", 1000, 1.0F, x, x));
  EXPECT_TRUE(refuses("aligned to 4", 1000, 1.0F, x, reinterpret_cast<char*>(y) + 1));
  EXPECT_TRUE(refuses("'y' is null", 1000, 1.0F, x, nullptr));
  EXPECT_TRUE(refuses("too short", 1000, 1.0F, x, too_short));
  EXPECT_TRUE(refuses("on GPU 1", 1000, 1.0F, first, second));
  EXPECT_TRUE(refuses("no problem size 'm'", Problem{{"m", 1}}, 1000, 1.0F, x, y));
  EXPECT_TRUE(refuses("its argument says 1000", Problem{{"n", 1}}, 1000, 1.0F, x, y));
  EXPECT_EQ(download(y, 1000), Floats(1000, 0));
}

TEST_P(Launch, TheSpecIsHeldToTheCompiledKernel) {
  const Kernel kernel =
      Session(options()).kernel_from_text(replaced(scripted_spec(""), "int64", "int32"), kScriptedSource);
  float* y = upload(Floats(1000, 0));
  EXPECT_TRUE(refused([&] { kernel(stream_, 1LL << 31, 1.0F, y, y); }, "2147483648, which does not fit"));
  EXPECT_TRUE(refused([&] { kernel(stream_, 1000, 1.0F, y, y); }, "parameter 1 of axpy"));
}

TEST_P(Launch, ASourceThatDoesNotCompileIsReported) {
  const Kernel kernel =
      Session(options()).kernel_from_text(scripted_spec(""), "__device__ int axpy = undeclared_name;");
  EXPECT_TRUE(refused([&] { adds_one(kernel); }, "undeclared_name", Error::Kind::no_configuration));
}

TEST_P(Launch, SymbolsAreSetAtEveryLaunch) {
  const Kernel kernel = Session(options()).kernel_from_text(
      "symbols = [{ name = 'axpy_script', type = 'int', size = 4, value = 0 }]\n" + scripted_spec(""),
      kScriptedSource);
  const float* x = upload(Floats(1000, 1));
  float* y = upload(Floats(1000, 5));
  const int *assigns = upload<int>({0, kNoFault, 1, 0}), *adds = upload<int>({1, kNoFault, 1, 0});
  kernel(stream_, 1000, 2.0F, x, y, assigns);
  EXPECT_EQ(download(y, 1000), Floats(1000, 2));
  kernel(stream_, 1000, 2.0F, x, y, adds);
  EXPECT_EQ(download(y, 1000), Floats(1000, 4));
  EXPECT_EQ(kernel.tune_on(stream_, args(1000, 2.0F, x, y, adds)).origin, Origin::exact);
}

TEST_P(Launch, PlainJitCompilesChecksAndCaches) {
  const Function function = Session(options()).compile(kScriptedSource, "axpy", {"-DADDS=0"});
  const float* x = upload(Floats(100, 1));
  float* y = upload(Floats(100, 5));
  function(stream_, {4, 32}, 100, 2.0F, x, y);
  function(stream_, {0, 32}, 100, 3.0F, x, y);
  EXPECT_TRUE(refused([&] { function(stream_, {4, 32}, 100, 2.0F, x); }, "takes 4 arguments"));
  EXPECT_TRUE(refused([&] { function(stream_, {4, 32}, 100, 2.0F, x, x); }, "read-only"));
  EXPECT_TRUE(refused([&] { function(stream_, {1, 2048}, 100, 2.0F, x, y); }, "cannot launch"));
  EXPECT_TRUE(refused([&] { function(stream_, {-1, 32}, 100, 2.0F, x, y); }, "cannot launch"));
  EXPECT_EQ(download(y, 100), Floats(100, 2));
  EXPECT_TRUE(refused(
      [&] { static_cast<void>(Session(options()).compile("__device__ int axpy = undeclared_name;", "k")); },
      "undeclared_name"));

  set_variable("AUTOTUNE_NVRTC", project_.path("no-nvrtc.so"));
  Session(options()).compile(kScriptedSource, "axpy", {"-DADDS=0"})(stream_, {4, 32}, 100, 7.0F, x, y);
  EXPECT_EQ(download(y, 100), Floats(100, 7));
}

AUTOTUNE_ON_EACH_DRIVER(Launch);

}  // namespace
}  // namespace autotune::test
