#include <autotune/autotune.h>
#include <string.h>

#include "device.h"

static void check(autotune_status status) {
  if (status == AUTOTUNE_OK) return;
  fprintf(stderr, "%s\n", autotune_last_error());
  exit(1);
}

int main(int count, char** words) {
  REQUIRE(count == 2);
  start_context();
  autotune_session* session = NULL;
  autotune_kernel* axpy = NULL;
  check(autotune_session_create(NULL, NULL, NULL, &session));
  check(autotune_kernel_load(session, words[1], NULL, &axpy));

  autotune_origin origin = AUTOTUNE_DEFAULT;
  const char* config = NULL;
  check(autotune_tune(axpy, NULL));
  check(autotune_lookup(axpy, NULL, &origin, &config));
  REQUIRE(origin == AUTOTUNE_EXACT && strcmp(config, "{\"MICROS\":10}") == 0);

  float* y = filled(1);
  const autotune_arg args[] = {autotune_int(COUNT), autotune_float(2.5), autotune_pointer(filled(2)),
                               autotune_pointer(y)};
  check(autotune_launch(axpy, NULL, NULL, args, 4));
  require_all(y, 6);
  REQUIRE(autotune_launch(axpy, NULL, NULL, args, 3) == AUTOTUNE_BAD_INPUT);

  autotune_kernel_destroy(axpy);
  autotune_session_destroy(session);
  printf("autotune %s: right\n", autotune_version());
  return 0;
}
