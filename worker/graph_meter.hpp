#pragma once

#include "worker/warm_meter.hpp"

namespace autotune::tuner {

/// Times launches that follow each other in a CUDA graph.
class GraphMeter : public WarmMeter {
 public:
  explicit GraphMeter(const Tools& tools) : WarmMeter(tools) {
    driver_.check(driver_.stream_create(&stream_, CU_STREAM_NON_BLOCKING), "making a stream");
  }

  void queue(std::size_t sample, const Work& work) override {
    if (sample == 0) capture(work);
    queue_behind_gate(sample, [this](CUstream /*stream*/) { replay(); });
  }

 protected:
  /// Makes the graph, and replays it once, which uploads it.
  void capture(const Work& work) {
    choose_count(work);
    if (graph_ != nullptr) driver_.graph_exec_destroy(std::exchange(graph_, nullptr));
    driver_.check(driver_.begin_capture(stream_, CU_STREAM_CAPTURE_MODE_RELAXED), "capturing a graph");
    std::exception_ptr failure;
    try {
      repeated(work)(stream_);
    } catch (const Error&) {
      failure = std::current_exception();
    }
    CUgraph captured = nullptr;
    CUresult result = driver_.end_capture(stream_, &captured);
    if (result == CUDA_SUCCESS) result = driver_.graph_instantiate(&graph_, captured, 0);
    if (captured != nullptr) driver_.graph_destroy(captured);
    if (failure) std::rethrow_exception(failure);
    driver_.check(result, "making a graph");
    replay();
  }

  void replay() const { driver_.check(driver_.graph_launch(graph_, nullptr), "replaying a graph"); }

 private:
  CUstream stream_ = nullptr;  ///< The default stream cannot capture.
  CUgraphExec graph_ = nullptr;
};

}  // namespace autotune::tuner
