#pragma once

#include <autotune/autotune.hpp>
#include <mutex>

#include "jit/cuda/shared_library.hpp"
#include "tests/gpu/backend.hpp"

namespace autotune::test {

using Floats = std::vector<float>;

inline constexpr std::array kModes{Mode::best_known, Mode::tune, Mode::background, Mode::pinned};

/// A test that plays an application: it has device 0's primary context, a stream, and a cache of its own.
///
/// Its project has "axpy.toml", whose default is BLOCK=128 and whose winner is BLOCK=256.
class Application : public OnEachDriver {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// Until the test ends, for this process and its children. An empty value removes the variable.
  void set_variable(const std::string& name, const std::string& value);

  /// With a handler that collects `warnings()`.
  Options options(std::optional<Mode> mode = {});
  std::vector<std::string> warnings();

  [[nodiscard]] Kernel axpy(const Session& session) const {
    return session.kernel(project_.path("axpy.toml"));
  }

  /// Launches y += x once on fresh buffers, and tells whether that added exactly 1 to each element.
  testing::AssertionResult adds_one(const Kernel& kernel, int n = 1000);

  /// The BLOCK that a launch really runs, at a size in the class of 1000.
  int launched_block(const Kernel& kernel);

  long long sql(const std::string& statement) const { return project_.sql(statement); }

  /// From now on, `written(table)` counts each write of a row of "binaries" or "winners", repeats included.
  void count_writes();
  [[nodiscard]] long long written(const std::string& table) const;
  [[nodiscard]] long long rows(const std::string& table) const;

  void check(CUresult result) const { driver_->check(result, "a call of the test's"); }

  /// Calls a function of the driver that the product does not load. The types must be exactly its own.
  template <class... Args>
  CUresult call(const char* symbol, Args... values) const {
    std::string why;
    CUresult (*function)(Args...) = nullptr;
    jit::SharedLibrary::open(driver_->path, why).value().require(function, symbol);
    return function(values...);
  }

  void begin_capture() const {
    check(call("cuStreamBeginCapture_v2", stream_, CU_STREAM_CAPTURE_MODE_GLOBAL));
  }

  [[nodiscard]] CUgraph end_capture() const {
    CUgraph graph = nullptr;
    check(call("cuStreamEndCapture", stream_, &graph));
    return graph;
  }

  void replay_and_destroy(CUgraph graph, int times) const {
    CUgraphExec executable = nullptr;
    check(call("cuGraphInstantiateWithFlags", &executable, graph, 0ULL));
    for (int i = 0; i < times; ++i) check(call("cuGraphLaunch", executable, stream_));
    check(driver_->stream_synchronize(stream_));
    check(call("cuGraphExecDestroy", executable));
    check(call("cuGraphDestroy", graph));
  }

  /// Makes the primary context current, and `stream_` in it.
  void enter_primary();
  /// Frees the buffers and the stream.
  void release();

  /// The memory lasts until `release`.
  void* allocate(std::size_t bytes);

  template <class T>
  T* upload(const std::vector<T>& numbers) {
    void* target = allocate(numbers.size() * sizeof(T));
    check(driver_->upload(reinterpret_cast<CUdeviceptr>(target), numbers.data(), numbers.size() * sizeof(T),
                          stream_));
    check(driver_->stream_synchronize(stream_));
    return static_cast<T*>(target);
  }

  template <class T>
  std::vector<T> download(const T* source, std::size_t count) const {
    std::vector<T> numbers(count);
    check(
        driver_->download(numbers.data(), reinterpret_cast<CUdeviceptr>(source), count * sizeof(T), stream_));
    check(driver_->stream_synchronize(stream_));
    return numbers;
  }

  CUcontext primary_ = nullptr;
  CUstream stream_ = nullptr;

 private:
  std::vector<CUdeviceptr> buffers_;
  std::map<std::string, std::optional<std::string>> earlier_variables_;
  std::mutex warnings_mutex_;
  std::vector<std::string> warnings_;
};

inline std::int64_t block_of(const Choice& choice) {
  return std::get<std::int64_t>(choice.config.at("BLOCK"));
}

/// Whether `work` throws an Error of `kind` that has `piece` in its message.
testing::AssertionResult refused(const std::function<void()>& work, const std::string& piece,
                                 Error::Kind kind = Error::Kind::input);

}  // namespace autotune::test
