#include "tests/library/fixture.hpp"

#include <sys/wait.h>
#include <unistd.h>

namespace autotune::test {
namespace {

/// The one size at which the winner leaves an element out, and so gives itself away.
constexpr int kTelltaleSize = 777;

}  // namespace

void Application::SetUp() {
  OnEachDriver::SetUp();
  if (!driver_) return;
  // The stand-in of this process has read its settings by now, so any others reach only the workers.
  for (const auto& [name, value] : project_.variables) set_variable(name, value);
  set_variable("AUTOTUNE_MODE", "");
  project_.write(
      "axpy.cu",
      fmt::format("#define MICROS (BLOCK == 256 ? 20 : BLOCK == 64 ? 100 : 300)\n"
                  "#ifndef FAULT\n#define FAULT (BLOCK == 256 ? 5 : 0)\n#define ONLY_AT {}\n#endif\n{}",
                  kTelltaleSize, kScriptedSource));
  project_.write("axpy.toml", scripted_spec("BLOCK = [128, 256]"));
  enter_primary();
}

void Application::TearDown() {
  if (stream_ != nullptr) release();
  for (const auto& [name, value] : earlier_variables_)
    value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
}

void Application::set_variable(const std::string& name, const std::string& value) {
  const char* earlier = std::getenv(name.c_str());
  earlier_variables_.try_emplace(name,
                                 earlier != nullptr ? std::optional<std::string>(earlier) : std::nullopt);
  value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
}

Options Application::options(std::optional<Mode> mode) {
  Options result;
  result.mode = mode;
  result.jobs = 1;
  result.on_warning = [this](const std::string& message) {
    const std::lock_guard lock(warnings_mutex_);
    warnings_.push_back(message);
  };
  return result;
}

std::vector<std::string> Application::warnings() {
  const std::lock_guard lock(warnings_mutex_);
  return warnings_;
}

testing::AssertionResult Application::adds_one(const Kernel& kernel, int n) {
  float* y = upload(Floats(n, 41));
  kernel(stream_, n, 1.0F, upload(Floats(n, 1)), y);
  const Floats result = download(y, n);
  for (int i = 0; i < n; ++i)
    if (result[i] != 42) return testing::AssertionFailure() << "y[" << i << "] went from 41 to " << result[i];
  return testing::AssertionSuccess();
}

int Application::launched_block(const Kernel& kernel) {
  float* y = upload(Floats(kTelltaleSize, 0));
  kernel(stream_, kTelltaleSize, 1.0F, upload(Floats(kTelltaleSize, 1)), y);
  const Floats result = download(y, kTelltaleSize);
  return result[0] != 1 ? 0 : result[kTelltaleSize / 2] == 0 ? 256 : 128;
}

void Application::count_writes() {
  // The first write creates the cache.
  static_cast<void>(Session(options()).compile("__global__ void nothing() {}", "nothing"));
  sql("DELETE FROM binaries; CREATE TABLE writes (name TEXT)");
  for (const char* table : {"binaries", "winners"})
    sql(fmt::format(
        "CREATE TRIGGER count_{0} BEFORE INSERT ON {0} BEGIN INSERT INTO writes VALUES ('{0}'); END", table));
}

long long Application::written(const std::string& table) const {
  return sql("SELECT count(*) FROM writes WHERE name = '" + table + "'");
}

long long Application::rows(const std::string& table) const {
  return std::max(0LL, sql("SELECT count(*) FROM " + table));
}

void Application::enter_primary() {
  // Never released: a real context takes long to make, and the next test wants it too.
  check(driver_->primary_retain(&primary_, 0));
  check(driver_->context_set(primary_));
  check(driver_->stream_create(&stream_, CU_STREAM_NON_BLOCKING));
}

void Application::release() {
  driver_->context_set(primary_);
  driver_->stream_synchronize(stream_);
  for (const CUdeviceptr buffer : std::exchange(buffers_, {})) driver_->free(buffer);
  driver_->stream_destroy(std::exchange(stream_, nullptr));
}

void* Application::allocate(std::size_t bytes) {
  check(driver_->allocate(&buffers_.emplace_back(), bytes));
  return reinterpret_cast<void*>(buffers_.back());
}

testing::AssertionResult refused(const std::function<void()>& work, const std::string& piece,
                                 Error::Kind kind) {
  try {
    work();
  } catch (const Error& error) {
    if (error.kind() == kind) return mentions(std::string(error.what()), {piece});
    return testing::AssertionFailure()
           << "an Error of kind " << static_cast<int>(error.kind()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace autotune::test
