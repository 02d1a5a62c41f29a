#include "tests/safety/fixture.hpp"

#include <cstring>

#include "tests/safety/kernel_files.hpp"

namespace autotune::test {
namespace {

constexpr int kCanaries = 256;
constexpr int kMostOffset = 64;
constexpr unsigned char kCanaryByte = 0x5C;

/// No number is zero, and their period divides no size that a test favours.
Floats make_numbers(float factor) {
  Floats numbers(kMostElements + kMostOffset);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = factor * (static_cast<float>((i * 37 + 900) % 1021) - 510.5F);
  return numbers;
}

const Floats& doubled_input() {
  static const Floats numbers = make_numbers(2);
  return numbers;
}

bool is_canary(const float* first, std::size_t count) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(first);
  return std::all_of(bytes, bytes + count * sizeof(float), [](auto byte) { return byte == kCanaryByte; });
}

/// As std::mismatch, but quick in a build that is not optimised.
int first_mismatch(const float* found, const float* expected, int count) {
  if (std::memcmp(static_cast<const void*>(found), expected, count * sizeof(float)) == 0) return count;
  return static_cast<int>(std::mismatch(found, found + count, expected).first - found);
}

}  // namespace

void Safety::SetUp() {
  Application::SetUp();
  if (!driver_) return;
  project_.write("axpy.cu", kScriptedSource);
  for (const auto& [name, text] : safety_kernel_files()) project_.write(std::string(name), std::string(text));
}

Kernel Safety::load(const std::string& name, Mode mode) {
  return Session(options(mode)).kernel(project_.path(name + ".toml"));
}

void Safety::edit(const std::string& file, const std::string& from, const std::string& to) const {
  project_.write(file, replaced(project_.read(file), from, to));
}

const float* Safety::input(int offset) {
  if (input_ == nullptr) input_ = upload(make_numbers(1));
  return input_ + offset;
}

float* Safety::output(int offset) {
  if (output_ == nullptr)
    output_ = static_cast<float*>(allocate(sizeof(float) * (kMostElements + kMostOffset + 2 * kCanaries)));
  return output_ + kCanaries + offset;
}

int* Safety::note(int offset) {
  if (note_ == nullptr) note_ = static_cast<int*>(allocate(sizeof(int) * (kMostOffset + 1)));
  return note_ + offset;
}

void Safety::set_bytes(void* target, std::size_t bytes) {
  check(driver_->set_bytes(reinterpret_cast<CUdeviceptr>(target), kCanaryByte, bytes, stream_));
}

testing::AssertionResult Safety::compare(const Shape& shape, const Floats& found) const {
  const float* y = found.data() + kCanaries;
  if (!is_canary(found.data(), kCanaries))
    return testing::AssertionFailure() << "the launch of " << shape << " wrote before y";
  if (!is_canary(y + shape.count(), kCanaries))
    return testing::AssertionFailure() << "the launch of " << shape << " wrote past y";
  const int length = shape.stride == 0 ? static_cast<int>(shape.count()) : shape.columns;
  const float* expected = doubled_input().data() + shape.x_offset;
  for (int first = 0; first < shape.count(); first += length, expected += shape.stride)
    if (const int i = first_mismatch(y + first, expected, length); i < length)
      return testing::AssertionFailure() << "the launch of " << shape << " left " << y[first + i] << " in y["
                                         << first + i << "], and not " << expected[i];
  return testing::AssertionSuccess();
}

testing::AssertionResult Safety::doubles(const Shape& shape,
                                         const std::function<void(const float*, float*)>& work) {
  const std::size_t with_canaries = shape.count() + 2LL * kCanaries;
  const float* x = input(shape.x_offset);
  float* y = output(shape.y_offset);
  set_bytes(y - kCanaries, with_canaries * sizeof(float));
  if (shape.in_place)
    check(driver_->copy(reinterpret_cast<CUdeviceptr>(y), reinterpret_cast<CUdeviceptr>(x),
                        shape.count() * sizeof(float), stream_));
  work(shape.in_place ? y : x, y);
  return compare(shape, download(y - kCanaries, with_canaries));
}

testing::AssertionResult Safety::doubles(const Kernel& kernel, const Shape& shape) {
  return doubles(shape, [&](const float* x, float* y) { kernel(stream_, shape.columns, x, y); });
}

void Safety::plant(const Plant& kernel) {
  plant_ = kernel;
  project_.write("planted.toml", kernel.spec());
  project_.write("planted.cu", kernel.source());
}

std::vector<Arg> Safety::planted_arguments(const Shape& shape) {
  std::vector<Arg> all = args(shape.planes, shape.rows, shape.columns);
  all.erase(all.begin(), all.end() - plant_.sizes);
  if (plant_.stride != Stride::none) all.push_back(arg(shape.stride));
  float* y = output(shape.y_offset);
  const float* x = shape.in_place ? y : input(shape.x_offset);
  all.insert(all.end(), {arg(x), arg(y), arg(note(shape.note_offset))});
  if (!with_lengths_) return all;
  all.end()[-3].bytes = shape.span() * 4;
  all.end()[-2].bytes = shape.count() * 4;
  all.back().bytes = 4;
  return all;
}

SpecBuilder Safety::sketch_of_plant() {
  with_lengths_ = true;
  SpecBuilder builder = SpecBuilder::from_file(project_.path("planted.cu"));
  builder.param("VARIANT", fmt::format("range({})", plant_.variants.size()))
      .block(256)
      .arg("note", "access", "scratch");
  return builder.grid(plant_.sizes > 1 ? "min(ceil_div(rows * columns, 256), 1024)"
                                       : "min(ceil_div(columns, 256), 1024)");
}

Launched Safety::launch(const Kernel& kernel, const Shape& shape) {
  const std::vector<Arg> all = planted_arguments(shape);
  set_bytes(note(shape.note_offset), sizeof(int));
  return {
      doubles(shape, [&](const float*, float*) { kernel.launch(stream_, nullptr, all.data(), all.size()); }),
      download(note(shape.note_offset), 1)[0]};
}

testing::AssertionResult Safety::runs(int variant, const Kernel& kernel, const Shape& shape) {
  Launched launched = launch(kernel, shape);
  if (!launched.right) return launched.right << ", with VARIANT=" << launched.variant;
  if (launched.variant == variant) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the launch of " << shape << " ran VARIANT=" << launched.variant
                                     << ", after the warnings " << testing::PrintToString(warnings());
}

std::int64_t best_value(const Json& result, const char* parameter) {
  if (result.at("best").is_null()) throw std::runtime_error("there is no winner: " + serialize(result));
  return result.at("best").at("config").at(parameter).as_int64();
}

testing::AssertionResult all_trials_ok(const Json& result) {
  const auto& trials = result.at("trials").as_array();
  if (trials.size() < 2) return testing::AssertionFailure() << "too few trials: " << serialize(result);
  for (const Json& trial : trials)
    if (trial.at("status") != "ok") return testing::AssertionFailure() << serialize(trial);
  return testing::AssertionSuccess();
}

testing::AssertionResult any_mentions(const std::vector<std::string>& texts, const std::string& piece) {
  return mentions(fmt::format("{}", fmt::join(texts, "\n")), {piece});
}

}  // namespace autotune::test
