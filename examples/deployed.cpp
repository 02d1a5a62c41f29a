// An application that never tunes. It launches what the cache has, and tells where that came from.
#include <autotune/autotune.hpp>

#include "common.hpp"

static void example() {
  const autotune::Session session;
  const autotune::Kernel axpy = session.kernel(beside_program("axpy.toml"));
  for (const auto& [n, launches] : {std::pair{1000, 1}, {50'000'000, 20}, {300'007, 5}}) {
    float* x = filled(n, 2);
    float* y = filled(n, 0);
    for (int i = 0; i < launches; ++i) axpy(nullptr, n, 0.5f, x, y);
    expect_all(y, n, static_cast<float>(launches));
    const bool exact = axpy.lookup({{"n", n}}).origin == autotune::Origin::exact;
    std::printf("n = %d: %s\n", n, exact ? "an exact hit" : "a miss");
    check(cudaFree(x));
    check(cudaFree(y));
  }
}

int main() { return run(example); }
