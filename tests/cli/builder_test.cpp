// The builder in this process, with real workers.
#include "tuner/measure/builder.hpp"

#include <sys/wait.h>

#include <csignal>

#include "base/text.hpp"
#include "jit/compile/compiler.hpp"
#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

/// N = 0 takes minutes to compile, and 3 and 20000 fail.
constexpr const char* kVariants = R"(
  #include <cuda_fp16.h>
  #define TIMES8(code) code code code code code code code code
  static_assert(N != 3, "not three");
  __global__ void k(half* x, float* y) {
    __shared__ int s[N + 1];
    s[threadIdx.x] = N;
    __syncthreads();
    *x = s[1];
  #if N == 0
    TIMES8(TIMES8(TIMES8(TIMES8(TIMES8(*y = tanf(*y);)))))
  #endif
  })";

class Builders : public testing::Test {
 protected:
  void SetUp() override {
    project_.write_script("worker", fmt::format("echo $$ >> '{}'\nexec '{}'", project_.path("pids").string(),
                                                (own_folder() / "autotune-worker").string()));
    environment_.worker = project_.path("worker");
    environment_.cache = project_.path("cache.db");
    store_.emplace(environment_, [](const std::string& warning) { ADD_FAILURE() << warning; });
  }

  void TearDown() override {
    builder_.reset();
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child is left";
  }

  void start(const tuner::CompileOptions& options) {
    builder_.emplace(*store_, environment_, device_, options, std::stop_token());
  }

  [[nodiscard]] jit::Recipe recipe(int value) const {
    return {sources_, fmt::format("#define N {}\n", value), "k"};
  }

  tuner::Builder::Ticket ask(int value) {
    return builder_->build(recipe(value),
                           [this, value](tuner::SharedBinary binary) { got_[value] = std::move(binary); });
  }

  void await(std::size_t count) {
    while (got_.size() < count) builder_->loop().run_one({});
  }

  /// Has the builder see that batches pay, with a header that is heavy enough for that on any machine.
  void warm_up() {
    sources_ = std::make_shared<jit::Sources>(
        jit::collect_sources({"k.cu", std::string("#include <cuda/std/tuple>\n") + kVariants}));
    builder_->build_now(recipe(100));
    EXPECT_GT(builder_->width(), builder_->pool().jobs());
  }

  /// Lets the loop run until someone holds the claim on a binary, and so is compiling it.
  void await_compile(int value) {
    while (store_->binaries().claim(builder_->key(recipe(value))).try_take())
      builder_->loop().run_one({}, Clock::now() + std::chrono::milliseconds(20));
  }

  [[nodiscard]] bool stored(int value) {
    return store_->binaries().get(builder_->key(recipe(value))).has_value();
  }
  [[nodiscard]] std::vector<std::string> spawned() const { return split(project_.read("pids"), "\n"); }

  Project project_;
  Environment environment_ = Environment::read();
  jit::Device device_ = jit::absent_device("sm_90");
  std::shared_ptr<jit::Sources> sources_ =
      std::make_shared<jit::Sources>(jit::collect_sources({"k.cu", kVariants}));
  std::optional<cache::Store> store_;
  std::optional<tuner::Builder> builder_;
  std::map<int, tuner::SharedBinary> got_;
};

TEST_F(Builders, ACancelledBuildFreesItsWorkerAndLeavesNothing) {
  start({1, Seconds(500)});
  const auto running = ask(0), waiting = ask(1), shared = ask(2);
  ask(2);
  await_compile(0);
  for (const auto ticket : {waiting, shared, running}) builder_->cancel(ticket);
  EXPECT_EQ(builder_->compiling(), 1U);
  await(1);
  EXPECT_TRUE(got_.at(2)->ok());
  builder_->cancel(ask(2));  // This one is answered from memory.
  ask(4);
  got_.clear();
  await(1);
  EXPECT_TRUE(got_.contains(4));
  EXPECT_FALSE(stored(0) || stored(1));
}

TEST_F(Builders, ABatchGivesWhatPlainCompilesGive) {
  start({1});
  warm_up();
  const std::vector<int> values{1, 2, 3, 20000, 4, 5};
  for (const int value : values) ask(value);
  const auto cancelled = ask(6);
  builder_->loop().run_one({});  // This lets the batch start.
  builder_->cancel(cancelled);
  await(values.size());
  jit::Compiler compiler(environment_, device_);
  compiler.precompile_in(project_.path("precompiled"));
  for (const int value : values) {
    const jit::Binary plain = compiler.compile(recipe(value), "sm_90");
    EXPECT_EQ(std::tie(got_[value]->outcome, got_[value]->code, got_[value]->log),
              std::tie(plain.outcome, plain.code, plain.log));
    EXPECT_TRUE(stored(value));
  }
  EXPECT_TRUE(got_[1]->image == got_[2]->image);
  EXPECT_NE(got_[1]->entry, got_[2]->entry);
  EXPECT_FALSE(got_.contains(6));
}

TEST_F(Builders, AMemberThatNeverEndsIsTheOnlyOneToTimeOut) {
  start({1, Seconds(2)});
  builder_->build_now(recipe(100));
  for (const int value : {1, 0, 2}) ask(value);
  await(3);
  EXPECT_EQ(got_[0]->outcome, jit::Binary::Outcome::timeout);
  EXPECT_TRUE(got_[1]->ok() && got_[2]->ok());
}

TEST_F(Builders, WorkersAreForkedFromTheOneThatHasTheHeader) {
  start({3});
  if (builder_->pool().toolkit().version < 12080) GTEST_SKIP() << "this NVRTC has no precompiled headers";
  ask(1);
  await(1);
  for (const int value : {2, 4, 5}) ask(value);
  await(4);
  ASSERT_EQ(spawned().size(), 1U);

  builder_->abandon();  // That ends the forks, so the next compile needs a new one.
  kill(std::stoi(spawned()[0]), SIGKILL);
  ask(6);
  await(5);
  EXPECT_EQ(spawned().size(), 2U);
  for (const auto& [value, binary] : got_) {
    EXPECT_TRUE(binary->ok());
    EXPECT_EQ(binary->log, "");  // NVRTC warns of a precompiled header that it cannot use.
  }
}

}  // namespace
}  // namespace autotune::test
