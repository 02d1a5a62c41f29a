#include <autotune/autotune.hpp>

#include "device.h"

int main(int count, char** words) {
  REQUIRE(count == 2);
  start_context();
  const autotune::Session session;
  const autotune::Kernel axpy = session.kernel(words[1]);

  const autotune::Choice best = axpy.tune();
  REQUIRE(best.origin == autotune::Origin::exact && std::get<std::int64_t>(best.config.at("MICROS")) == 10);

  float* y = filled(1);
  axpy(nullptr, COUNT, 2.5f, filled(2), y);
  require_all(y, 6);

  try {
    axpy(nullptr, COUNT);
  } catch (const autotune::Error& error) {  // Its type crosses the library's boundary.
    REQUIRE(error.kind() == autotune::Error::Kind::input);
    printf("autotune %s: right\n", autotune_version());
  }
}
