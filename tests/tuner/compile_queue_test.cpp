#include "tuner/measure/compile_queue.hpp"

#include <gtest/gtest.h>

namespace autotune::tuner {
namespace {

using Counts = std::vector<std::size_t>;

void push_jobs(CompileQueue& queue, int count) {
  for (int i = 0; i < count; ++i) queue.push({.header = "header", .family = "family"});
  queue.release();
}

/// Has one variant compiled in `milliseconds`, with a header that costs each program 360.
void teach(CompileQueue& queue, double milliseconds, bool batchable = true) {
  push_jobs(queue, 1);
  const auto taken = queue.try_take();
  queue.note_header("header", 2000);
  const jit::Binary binary{.compile_ms = milliseconds, .batchable = batchable};
  queue.finish(taken, {&binary});
}

/// The sizes of the programs that would start now.
Counts programs(CompileQueue& queue) {
  Counts sizes;
  while (const std::size_t size = queue.try_take().size()) sizes.push_back(size);
  return sizes;
}

TEST(CompileQueue, BatchesWaitForProofThatTheyPay) {
  for (const auto& [milliseconds, batchable] : {std::pair(3000.0, true), {420.0, false}}) {
    CompileQueue queue(2, false);
    teach(queue, milliseconds, batchable);
    push_jobs(queue, 5);
    EXPECT_EQ(programs(queue), Counts(5, 1));
    EXPECT_EQ(queue.width(), 0U);
  }
  CompileQueue untaught(2, false);
  push_jobs(untaught, 5);
  EXPECT_EQ(programs(untaught), Counts(2, 1));
}

TEST(CompileQueue, NoCompilerIdlesForABatchUnlessThriftIsAskedFor) {
  CompileQueue hurried(4, false), thrifty(4, true);
  teach(hurried, 420);
  teach(thrifty, 420);
  EXPECT_EQ(hurried.width(), 64U);
  push_jobs(hurried, 9);
  push_jobs(thrifty, 40);
  EXPECT_EQ(programs(hurried), (Counts{3, 2, 2, 2}));
  EXPECT_EQ(programs(thrifty), (Counts{20, 20}));
}

TEST(CompileQueue, JobsAreHeldForABatchAndDroppedWhenUnwanted) {
  CompileQueue queue(1, false);
  teach(queue, 420);
  const CompileJob unwanted{.header = "header", .family = "family"};
  EXPECT_TRUE(queue.push(unwanted));
  EXPECT_EQ(programs(queue), Counts());
  std::stop_source(unwanted.unwanted).request_stop();
  push_jobs(queue, 3);
  EXPECT_EQ(programs(queue), Counts{3});
}

TEST(CompileQueue, ARefusedBatchIsNotTriedAgain) {
  CompileQueue queue(1, false);
  teach(queue, 420);
  push_jobs(queue, 3);
  const auto taken = queue.try_take();
  queue.finish(taken, {}, taken, true);
  EXPECT_EQ(programs(queue), Counts(3, 1));
}

}  // namespace
}  // namespace autotune::tuner
