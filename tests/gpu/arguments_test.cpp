// What a spec describes reaches the kernel: outputs are held to data that the test computed.
#include <cstdint>

#include "tests/gpu/backend.hpp"

namespace autotune::test {
namespace {

template <class T>
std::string npy(const char* type, const std::vector<T>& numbers) {
  const std::string header = fmt::format(
      "{:<117}\n",
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({},), }}", type, numbers.size()));
  return std::string("\x93NUMPY\x01\x00\x76\x00", 10) + header +
         std::string(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T));
}

class Arguments : public OnEachDriver {
 protected:
  /// Tunes the kernel `k` with four threads, which must be right for OFF=0 and wrong for OFF=1. The stand-in
  /// cannot run it, so there it must get as far as the launch, and be caught writing nothing.
  void expect_only_the_first_right(const std::string& source, const std::string& arguments) {
    project_.write("k.cu", source);
    project_.write("k.toml", "source = 'k.cu'\nkernel = 'k'\n" + arguments +
                                 "\n[params]\nOFF = [0, 1]\n[launch]\nblock = 4\ngrid = 1");
    const Outcome outcome = project_.run("tune k.toml --json");
    ASSERT_TRUE(ends_with(outcome, real() ? 0 : 1, {}));
    const Json result = outcome.json(), first = trial_with(result, "OFF", 0);
    EXPECT_TRUE(real() ? judged(first, "ok") : judged(first, "wrong_result", "y[0] is left unwritten"));
    EXPECT_TRUE(judged(trial_with(result, "OFF", 1), "wrong_result", "y[0] is"));
  }
};

TEST_P(Arguments, NpyFilesFillBuffersAndGiveTheAnswer) {
  project_.write("x.npy", npy<float>("<f4", {2, 4, 6, 8}));
  project_.write("y.npy", npy<float>("<f4", {6, 11, 16, 21}));
  std::string spec =
      replaced(scripted_spec("FAULT = [5, 0]"), "size = \"n\" }", "size = \"n\", file = 'x.npy' }");
  spec = replaced(spec, "\"inout\"", "'inout', value = 1, expected = 'y.npy'");
  const Json result = project_.tune(spec, "--problem n=4");
  EXPECT_TRUE(judged(result.at("default"), "wrong_result", "y[2] is 1, and should be 16"));
  EXPECT_EQ(result.at("best").at("config").at("FAULT"), 0);
  EXPECT_EQ(result.at("reference"), "the spec's expected data");
}

TEST_P(Arguments, ConstantSymbolsAreSet) {
  project_.write("y.npy", npy<float>("<f4", {1, 4, 7, 10}));
  expect_only_the_first_right(
      "__constant__ float taps[4];\n__global__ void k(float* y) { y[threadIdx.x] = taps[threadIdx.x] + OFF; "
      "}",
      "args = [{ name = 'y', type = 'float', size = 4, access = 'out', expected = 'y.npy' }]\n"
      "symbols = [{ name = 'taps', type = 'float', size = 4, generate = '3 * i + 1' }]");
}

TEST_P(Arguments, StructsArePaddedAsInCxx) {
  project_.write("y.npy", npy<double>("<f8", {307, 307.5, 308, 308.5}));
  expect_only_the_first_right(
      "struct Line { unsigned char base; double slope; short lift; };\n"
      "__global__ void k(Line l, double* y) { y[threadIdx.x] = l.base + l.slope * threadIdx.x + l.lift + "
      "OFF; }",
      R"(args = [
        { name = 'l', fields = [{ name = 'base', type = 'uint8', value = 7 },
                                { name = 'slope', type = 'double', value = 0.5 },
                                { name = 'lift', type = 'int16', value = 300 }] },
        { name = 'y', type = 'double', size = 4, access = 'out', expected = 'y.npy' }])");
}

TEST_P(Arguments, HalfTypesAreEncodedAsCudaDoes) {
  struct Case {
    const char *header, *type, *numpy;
    std::vector<std::uint16_t> three_six_nine_twelve;
  };
  for (const Case& half : {Case{"cuda_fp16.h", "__half", "<f2", {0x4200, 0x4600, 0x4880, 0x4A00}},
                           Case{"cuda_bf16.h", "__nv_bfloat16", "<u2", {0x4040, 0x40C0, 0x4110, 0x4140}}}) {
    SCOPED_TRACE(half.type);
    project_.write("y.npy", npy(half.numpy, half.three_six_nine_twelve));
    expect_only_the_first_right(
        fmt::format("#include <{0}>\n__global__ void k({1} a, const {1}* x, {1}* y) {{\n"
                    "  y[threadIdx.x] = float(a) * float(x[threadIdx.x]) * (threadIdx.x + 1) + OFF;\n}}",
                    half.header, half.type),
        fmt::format("args = [{{ name = 'a', type = '{0}', value = 1.5 }}, {{ name = 'x', type = '{0}', size "
                    "= 4, value = 2 }},\n"
                    "{{ name = 'y', type = '{0}', size = 4, access = 'out', expected = 'y.npy' }}]",
                    half.type));
  }
}

TEST_P(Arguments, RandomFillsKeepToTheirRange) {
  project_.write("y.npy", npy<int>("<i4", {1, 1, 1, 1}));
  expect_only_the_first_right(
      R"(__global__ void k(const int* x, int* y) {
        int low = x[0], high = x[0];
        for (int i = 0; i < 1000; ++i) low = min(low, x[i]), high = max(high, x[i]);
        y[threadIdx.x] = (low == -3 && high == 4) + OFF;
      })",
      "args = [{ name = 'x', type = 'int', size = 1000, random = [-3, 5] },\n"
      "{ name = 'y', type = 'int', size = 4, access = 'out', expected = 'y.npy' }]");
}

AUTOTUNE_ON_EACH_DRIVER(Arguments);

}  // namespace
}  // namespace autotune::test
