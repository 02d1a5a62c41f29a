/* A context and memory from the driver that AUTOTUNE_DRIVER names, without CUDA's headers. */
#pragma once

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef AUTOTUNE_VERSION
#error "a private definition of autotune reached its user"
#endif

#define COUNT 100
#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "not true: %s\n", #condition), exit(1)))
#define DRIVER(name, parameters, arguments)                                        \
  do {                                                                             \
    int(*function) parameters;                                                     \
    *(void**)&function = dlsym(dlopen(getenv("AUTOTUNE_DRIVER"), RTLD_NOW), name); \
    REQUIRE(function != NULL && function arguments == 0);                          \
  } while (0)

static void start_context(void) {
  void* context = NULL;
  DRIVER("cuInit", (unsigned), (0));
  DRIVER("cuDevicePrimaryCtxRetain", (void**, int), (&context, 0));
  DRIVER("cuCtxPushCurrent_v2", (void*), (context));
}

static float* filled(float value) {
  float host[COUNT];
  float* memory = NULL;
  for (int i = 0; i < COUNT; ++i) host[i] = value;
  DRIVER("cuMemAlloc_v2", (float**, size_t), (&memory, sizeof host));
  DRIVER("cuMemcpyHtoDAsync_v2", (float*, const void*, size_t, void*), (memory, host, sizeof host, NULL));
  return memory;
}

static void require_all(const float* memory, float value) {
  float host[COUNT];
  DRIVER("cuMemcpyDtoHAsync_v2", (void*, const float*, size_t, void*), (host, memory, sizeof host, NULL));
  DRIVER("cuStreamSynchronize", (void*), (NULL));
  for (int i = 0; i < COUNT; ++i) REQUIRE(host[i] == value);
}
