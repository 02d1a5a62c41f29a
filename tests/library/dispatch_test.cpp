// Which configuration a launch gets, and what a warm one costs.
#include "tests/library/allocations.hpp"
#include "tests/library/fixture.hpp"

namespace autotune::test {
namespace {

using Dispatch = Application;

TEST_P(Dispatch, ALookupSaysWhereItsConfigurationCameFrom) {
  const Session session(options());
  const Kernel kernel = axpy(session);
  EXPECT_EQ(kernel.lookup().origin, Origin::spec_default);
  EXPECT_EQ(kernel.lookup({{"n", 5000}}).origin, Origin::spec_default);
  EXPECT_EQ(launched_block(kernel), 128);

  const Choice tuned = kernel.tune();
  EXPECT_EQ(tuned.origin, Origin::exact);
  EXPECT_TRUE(tuned.time_ms);
  EXPECT_EQ(launched_block(kernel), 256);
  const Choice borrowed = kernel.lookup({{"n", 5000}});
  EXPECT_EQ(borrowed.origin, Origin::other_size);
  EXPECT_EQ(block_of(borrowed), 256);
  EXPECT_FALSE(borrowed.time_ms);
}

TEST_P(Dispatch, AnotherGpusWinnerIsBorrowed) {
  project_.use_stand_in("name=Another");
  project_.json("tune axpy.toml");
  const Kernel kernel = axpy(Session(options()));
  EXPECT_EQ(kernel.lookup().origin, Origin::other_gpu);
  EXPECT_EQ(launched_block(kernel), 256);
}

TEST_P(Dispatch, AWinnerThatDoesNotFitYieldsToTheBestThatDoes) {
  project_.write("axpy.toml", "constraints = ['n % BLOCK == 0']\n" + scripted_spec("BLOCK = [128, 256, 64]"));
  const Kernel kernel = axpy(Session(options()));
  EXPECT_EQ(block_of(kernel.tune({{"n", 1024}})), 256);
  EXPECT_EQ(block_of(kernel.lookup({{"n", 896}})), 64);
  EXPECT_TRUE(adds_one(kernel, 896));
  EXPECT_EQ(block_of(kernel.lookup({{"n", 768}})), 256);
  EXPECT_THROW(adds_one(kernel, 1000), Error);
  EXPECT_TRUE(adds_one(kernel, 1024));
}

TEST_P(Dispatch, AnIntegerArgumentFollowsTheConfigurationInTuningAndAtLaunch) {
  // The fastest block is told to leave out an element.
  project_.write("axpy.toml",
                 replaced(scripted_spec("BLOCK = [128, 256, 64]"), R"(name = "n", type = "int64")",
                          R"(name = "count", type = "int64", value = "n - BLOCK // 256")"));
  const Kernel kernel = axpy(Session(options()));
  EXPECT_NE(block_of(kernel.tune()), 256);
  EXPECT_EQ(rows("measurements WHERE status = 'wrong_result'"), 1);
  float* y = upload(Floats(900, 2));
  kernel(stream_, Problem{{"n", 900}}, 0, 1.0F, upload(Floats(900, 1)), y);
  EXPECT_EQ(download(y, 900), Floats(900, 3));
}

TEST_P(Dispatch, TheGridIsCheckedAtEveryLaunch) {
  // 600 and 601 are in one class.
  project_.write("axpy.toml", replaced(scripted_spec("BLOCK = [128, 64]"), "\"ceil_div(n, BLOCK)\"",
                                       "['ceil_div(n, BLOCK)', '70000 if BLOCK == 128 and n > 600 else 1']"));
  const Kernel kernel = axpy(Session(options()));
  EXPECT_EQ(block_of(kernel.lookup({{"n", 600}})), 128);
  EXPECT_TRUE(adds_one(kernel, 601));
  EXPECT_EQ(block_of(kernel.lookup({{"n", 601}})), 64);
}

TEST_P(Dispatch, AnEmptyProblemCompilesTunesAndStoresNothing) {
  for (const Mode mode : kModes) {
    const Session session(options(mode));
    const Kernel kernel = axpy(session);
    kernel(stream_, 0, 1.0F, nullptr, nullptr);
    kernel.tune({{"n", 0}});
    session.wait();
  }
  check(driver_->stream_synchronize(stream_));
  EXPECT_EQ(rows("binaries") + rows("tunings") + rows("requests"), 0);
  EXPECT_EQ(warnings(), std::vector<std::string>());
}

TEST_P(Dispatch, MoreElementsThanFitInThirtyTwoBits) {
  constexpr std::int64_t kCount = (std::int64_t{1} << 32) + 1000;
  const Kernel kernel = Session(options()).kernel_from_text(
      R"(kernel = 'mark'
         args = [{ name = 'n', type = 'int64' }, { name = 'y', type = 'uint8', size = 'n', access = 'out' }]
         problem = { n = 1000 }
         params = { BLOCK = [1024] }
         launch = { block = 'BLOCK', grid = 'ceil_div(n, BLOCK)' })",
      R"(__global__ void mark(long long n, unsigned char* y) {
           const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
           if (i < n) y[i] = 7 + (i >> 32);
         })");
  // The stand-in runs no such kernel, so there it needs no such memory.
  auto* y = static_cast<unsigned char*>(allocate(real() ? kCount : 1));
  Arg measured = arg(y);
  measured.bytes = kCount - 1;
  EXPECT_TRUE(refused([&] { kernel(stream_, kCount, measured); }, "needs 4294968296 elements"));
  measured.bytes = kCount;
  kernel(stream_, kCount, measured);
  EXPECT_EQ(sql("SELECT count(*) FROM requests WHERE problem LIKE '%4294968296%'"), 1);
  if (real()) {
    EXPECT_EQ(download(y + kCount - 1, 1)[0], 8);
  }
}

TEST_P(Dispatch, AWarmStartNeedsNoNvrtc) {
  axpy(Session(options())).tune();
  set_variable("AUTOTUNE_NVRTC", project_.path("no-nvrtc.so"));
  const Session session(options());
  EXPECT_EQ(launched_block(axpy(session)), 256);
  EXPECT_TRUE(refused([&] { static_cast<void>(session.compile("__global__ void k() {}", "k")); },
                      "no-nvrtc.so", Error::Kind::environment));
}

TEST_P(Dispatch, AWarmLaunchAllocatesNothing) {
  project_.write("axpy.toml", "constraints = ['n >= BLOCK']\n" + project_.read("axpy.toml"));
  const Kernel kernel = axpy(Session(options()));
  const float* x = upload(Floats(5000, 1));
  float* y = upload(Floats(5000, 0));
  const auto allocations_of_a_round = [&] {
    const std::size_t before = allocations();
    for (const int n : {1000, 5000, 1001, 200}) kernel(stream_, n, 1.0F, x, y);
    return allocations() - before;
  };
  EXPECT_GT(allocations_of_a_round(), 0U);
  for (int round = 0; round < 3; ++round) EXPECT_EQ(allocations_of_a_round(), 0U);
  EXPECT_EQ(download(y, 1)[0], 16);
}

TEST_P(Dispatch, AWarmLaunchWhoseBlockFollowsTheSizeAllocatesNothing) {
  std::string spec =
      scripted_spec("",
                    "[constants]\nT = 'half'\n[derived]\n"
                    "threads = 'min(BLOCK, max(next_pow2(n), 64 // sizeof(T))) if 0 < n < 999 else 64'");
  spec = replaced(replaced(spec, "\"BLOCK\"", "'threads'"), "(n, BLOCK)", "(n, threads)");
  const Kernel kernel = Session(options()).kernel_from_text(spec, kScriptedSource);
  const float* x = upload(Floats(1000, 1));
  float* y = upload(Floats(1000, 0));
  const auto allocations_of_a_round = [&] {
    const std::size_t before = allocations();
    for (const int n : {1, 33, 500, 1000}) kernel(stream_, n, 1.0F, x, y);
    return allocations() - before;
  };
  EXPECT_GT(allocations_of_a_round(), 0U);
  EXPECT_EQ(allocations_of_a_round(), 0U);
  EXPECT_EQ(download(y, 1)[0], 8);
}

AUTOTUNE_ON_EACH_DRIVER(Dispatch);

}  // namespace
}  // namespace autotune::test
