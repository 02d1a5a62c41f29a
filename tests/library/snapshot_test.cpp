// Tuning on a copy of a launch's own arguments, at once or from a file.
#include <sys/resource.h>

#include <boost/json/parse.hpp>
#include <csignal>

#include "base/text.hpp"
#include "tests/library/fixture.hpp"

namespace autotune::test {
namespace {

// CUT=1 is right only for rows of up to four entries, and much faster on longer ones.
constexpr const char* kSparseSource = R"(
__global__ void spmv(int rows, int entries, const int* starts, const int* columns, const float* values,
                     const float* x, float* y) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  if (starts[rows] != entries) __trap();
  float sum = y[row];
  for (int i = starts[row]; i < (CUT ? min(starts[row + 1], starts[row] + 4) : starts[row + 1]); ++i)
    sum += values[i] * x[columns[i]];
  y[row] = sum;
})";

constexpr const char* kSparseSpec = R"(kernel = 'spmv'
args = [
  { name = 'rows', type = 'int' },
  { name = 'entries', type = 'int' },
  { name = 'starts', type = 'int', size = 'rows + 1' },
  { name = 'columns', type = 'int', size = 'entries' },
  { name = 'values', type = 'float', size = 'entries' },
  { name = 'x', type = 'float', size = 'rows' },
  { name = 'y', type = 'float', size = 'rows', access = 'inout' },
]
problem = { rows = 10, entries = 10 }
params = { BLOCK = [128, 64], CUT = [0, 1] }
constraints = ['CUT == 0 or BLOCK == 64']
launch = { block = 'BLOCK', grid = 'ceil_div(rows, BLOCK)' })";

class Snapshots : public Application {
 protected:
  /// Small whole numbers keep the product exact. On the stand-in this kernel does nothing, so all variants
  /// agree, which is no evidence.
  void tune_a_sparse_product(Mode mode) {
    constexpr int kRows = 3000;
    std::vector<int> starts{0}, columns;
    Floats values, x(kRows), product(kRows, 1);
    for (int i = 0; i < kRows; ++i) x[i] = static_cast<float>(i % 7);
    for (int row = 0; row < kRows; ++row) {
      for (int i = 0; i < row % 40; ++i) {
        columns.push_back((row * 31 + i * 97) % kRows);
        values.push_back(static_cast<float>(1 + i % 3));
        product[row] += values.back() * x[columns.back()];
      }
      starts.push_back(static_cast<int>(columns.size()));
    }
    const int *their_starts = upload(starts), *their_columns = upload(columns);
    const float *their_values = upload(values), *their_x = upload(x);
    float* y = upload(Floats(kRows, 1));
    const std::vector<Arg> all =
        args(kRows, starts.back(), their_starts, their_columns, their_values, their_x, y);

    const Kernel kernel = Session(options(mode)).kernel_from_text(kSparseSpec, kSparseSource);
    if (mode != Mode::tune) {
      kernel.tune_on(stream_, all);
      EXPECT_EQ(download(y, kRows), Floats(kRows, 1));
    }
    kernel.launch(stream_, nullptr, all.data(), all.size());
    EXPECT_EQ(download(y, kRows), real() ? product : Floats(kRows, 1));
    EXPECT_EQ(kernel.lookup({{"rows", kRows}, {"entries", starts.back()}}).origin,
              real() ? Origin::exact : Origin::spec_default)
        << testing::PrintToString(warnings());
    EXPECT_EQ(rows("measurements WHERE status = 'ok'"), real() ? 2 : 3);
    EXPECT_EQ(rows("measurements WHERE status = 'wrong_result'"), real() ? 1 : 0);
    EXPECT_EQ(download(their_starts, starts.size()), starts);
    EXPECT_EQ(download(their_columns, columns.size()), columns);
    EXPECT_EQ(download(their_values, values.size()), values);
    EXPECT_EQ(download(their_x, x.size()), x);
  }
};

TEST_P(Snapshots, ASparseProductIsTunedOnRequest) { tune_a_sparse_product(Mode::best_known); }
TEST_P(Snapshots, ASparseProductIsTunedByItsLaunch) { tune_a_sparse_product(Mode::tune); }

TEST_P(Snapshots, AKernelThatWorksInPlaceIsTunedOnACopy) {
  float* y = upload(Floats(1001, 3));
  const Choice choice = axpy(Session(options())).tune_on(stream_, args(1000, 1.0F, y + 1, y + 1));
  EXPECT_EQ(choice.origin, Origin::exact);
  EXPECT_EQ(block_of(choice), 256);
  EXPECT_EQ(download(y, 1001), Floats(1001, 3));
}

TEST_P(Snapshots, AliasingAndAlignmentAreKept) {
  // On a GPU, tuning succeeds only if the kernel finds its buffers as the caller had them.
  const Kernel kernel = Session(options()).kernel_from_text(scripted_spec(""), R"(
    extern "C" __global__ void axpy(long long n, float a, const float* x, float* y) {
      if ((unsigned long long)y - (unsigned long long)x != 12 || (unsigned long long)x % 256 != 4) __trap();
      const long long i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] += a;
    })");
  float* memory = upload(Floats(1004, 3));
  const std::vector<Arg> overlapping = args(1000, 1.0F, memory + 1, memory + 4);
  kernel.capture(project_.path("launch"), stream_, overlapping);
  const Json layout = boost::json::parse(split(project_.read("launch"), "\n").at(2));
  ASSERT_EQ(layout.at("regions").as_array().size(), 1U);
  EXPECT_EQ(layout.at("regions").at(0).at("misalignment").to_number<int>() % 256, 4);
  EXPECT_EQ(layout.at("views").at(1).at("offset"), 12);
  if (real()) {
    EXPECT_EQ(kernel.tune_on(stream_, overlapping).origin, Origin::exact);
  }
  EXPECT_EQ(download(memory, 1004), Floats(1004, 3));
}

TEST_P(Snapshots, ACaptureIsTunedWithoutItsSources) {
  const std::string source = project_.read("axpy.cu"), spec = project_.read("axpy.toml");
  const std::vector<Arg> all = args(3000, 1.0F, upload(Floats(3000, 1)), upload(Floats(3000, 2)));
  const Kernel kernel = axpy(Session(options()));
  kernel.capture(project_.path("launch"), stream_, all);
  EXPECT_TRUE(refused([&] { kernel.capture(project_.path("no/folder"), stream_, all); }, "cannot write"));
  fs::remove(project_.path("axpy.cu"));
  fs::remove(project_.path("axpy.toml"));

  const std::string whole = project_.read("launch");
  for (const std::size_t bytes : {whole.size() - 1, std::size_t{100}}) {
    project_.write("cut", whole.substr(0, bytes));
    EXPECT_TRUE(ends_with(project_.run("tune cut"), 2, {"damaged"}));
  }
  project_.json("tune launch");
  project_.write("axpy.cu", source);
  project_.write("axpy.toml", spec);
  const Choice choice = axpy(Session(options())).lookup({{"n", 3000}});
  EXPECT_EQ(choice.origin, Origin::exact);
  EXPECT_EQ(block_of(choice), 256);
}

TEST_P(Snapshots, ACaptureThatRunsOutOfRoomLeavesTheEarlierFile) {
  constexpr int kCount = 8191 * 4;  // Whole buffers of a stream, so that closing has nothing left to write.
  const std::vector<Arg> all = args(kCount, 1.0F, upload(Floats(kCount, 1)), upload(Floats(kCount, 2)));
  const Kernel kernel = axpy(Session(options()));
  kernel.capture(project_.path("launch"), stream_, all);
  const std::uintmax_t whole = fs::file_size(project_.path("launch"));

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{whole - 1, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const auto outcome =
      refused([&] { kernel.capture(project_.path("launch"), stream_, all); }, "cannot write");
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(outcome);
  EXPECT_EQ(fs::file_size(project_.path("launch")), whole);
}

TEST_P(Snapshots, AScratchBufferIsCheckedAtALaunchAndResetWhileTuning) {
  const Kernel kernel =
      Session(options()).kernel_from_text(replaced(scripted_spec("FAULT = [0, 4]"), "size = \"n\" }",
                                                   "size = 'n', access = 'scratch', value = 1 }"),
                                          scripted_source_with_writable_x());
  float *x = upload(Floats(1000, 1)), *y = upload(Floats(1000, 2));
  Arg too_short = arg(x);
  too_short.bytes = 3999;
  EXPECT_TRUE(refused([&] { kernel(stream_, 1000, 1.0F, too_short, y); }, "too short"));
  EXPECT_TRUE(refused([&] { kernel(stream_, 1000, 1.0F, static_cast<const float*>(x), y); }, "read-only"));

  EXPECT_EQ(kernel.tune_on(stream_, args(1000, 1.0F, x, y)).origin, Origin::exact);
  EXPECT_EQ(rows("measurements WHERE status = 'ok'"), 2);
  kernel.capture(project_.path("launch"), stream_, args(1000, 1.0F, x, y));
  EXPECT_TRUE(
      judged(trial_with(project_.json("tune launch --force --cache other.db"), "FAULT", kWritesInput), "ok"));
  EXPECT_EQ(download(x, 1000), Floats(1000, 1));
}

AUTOTUNE_ON_EACH_DRIVER(Snapshots);

}  // namespace
}  // namespace autotune::test
