/* The C interface of autotune. docs/library.md has the rules of threads and lifetimes. */
#ifndef AUTOTUNE_AUTOTUNE_H
#define AUTOTUNE_AUTOTUNE_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

#define AUTOTUNE_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* The same type as cudaStream_t and CUstream. Null is the default stream, as it is to <<<>>> in the same
 * file. */
typedef struct CUstream_st* autotune_stream;

typedef struct autotune_session autotune_session;
typedef struct autotune_kernel autotune_kernel;
typedef struct autotune_function autotune_function;

typedef enum autotune_status {
  AUTOTUNE_OK = 0,
  AUTOTUNE_NO_CONFIGURATION = 1, /* None compiled, fitted and gave the right result. */
  AUTOTUNE_BAD_INPUT = 2,        /* A bad spec, source or argument. */
  AUTOTUNE_BAD_ENVIRONMENT = 3,  /* No usable GPU, driver, NVRTC or worker. */
  AUTOTUNE_CANCELLED = 4,
  AUTOTUNE_INTERNAL_ERROR = 5 /* Such as running out of host memory. */
} autotune_status;

/* Where a configuration came from. */
typedef enum autotune_origin {
  AUTOTUNE_EXACT = 0,       /* Tuned on this GPU and driver, for this class of sizes. */
  AUTOTUNE_PROVISIONAL = 1, /* The same, but timed under load, or among other parameter values. */
  AUTOTUNE_OTHER_SIZE = 2,  /* Or another tag. */
  AUTOTUNE_OTHER_GPU = 3,   /* Or another driver. */
  AUTOTUNE_DEFAULT = 4,
  AUTOTUNE_REFERENCE_KERNEL = 5 /* The default is known to be wrong. */
} autotune_origin;

typedef enum autotune_arg_kind {
  AUTOTUNE_ARG_INT = 0,
  AUTOTUNE_ARG_UINT = 1,
  AUTOTUNE_ARG_FLOAT = 2,
  AUTOTUNE_ARG_POINTER = 3,
  AUTOTUNE_ARG_CONST_POINTER = 4,
  AUTOTUNE_ARG_BYTES = 5,   /* A struct or a vector, by value. */
  AUTOTUNE_ARG_ADDRESS = 6, /* A CUdeviceptr: a pointer or an unsigned integer, as the kernel takes it. */
  AUTOTUNE_ARG_FIELDS = 7,
  AUTOTUNE_ARG_VIEW = 8,
  AUTOTUNE_ARG_WORKSPACE = 9
} autotune_arg_kind;

/* What a pointer points at. The low four bits are compared with the spec's type, so signs are not told apart.
 */
typedef enum autotune_element {
  AUTOTUNE_ANY = 0,
  AUTOTUNE_INT8 = 1,
  AUTOTUNE_INT16 = 2,
  AUTOTUNE_INT32 = 3,
  AUTOTUNE_INT64 = 4,
  AUTOTUNE_FLOAT16 = 5,
  AUTOTUNE_BFLOAT16 = 6,
  AUTOTUNE_FLOAT32 = 7,
  AUTOTUNE_FLOAT64 = 8,
  AUTOTUNE_FLOAT8_E4M3 = 9,
  AUTOTUNE_FLOAT8_E5M2 = 10,
  AUTOTUNE_COMPLEX64 = 11,
  AUTOTUNE_COMPLEX128 = 12,
  AUTOTUNE_UINT8 = 17,
  AUTOTUNE_UINT16 = 18,
  AUTOTUNE_UINT32 = 19,
  AUTOTUNE_UINT64 = 20,
  AUTOTUNE_BOOL = 33
} autotune_element;

/* As the `device` of a pointer: the driver is asked which GPU it is on. */
#define AUTOTUNE_FIND_DEVICE (-2)

/* One argument of a launch. Numbers are converted to the kernel's types, and refused if they do not fit. */
typedef struct autotune_arg {
  uint8_t kind;    /* An autotune_arg_kind. */
  uint8_t element; /* An autotune_element, for a pointer. */
  int32_t device;  /* The GPU that a pointer is on, -1 for the current one, or AUTOTUNE_FIND_DEVICE. */
  int64_t bytes;   /* At a pointer, or -1 if that is unknown; or of a struct. For fields, their count. */
  union {
    int64_t integer;
    double real;
    const void* pointer;
  } value;
} autotune_arg;

static inline autotune_arg autotune_int(int64_t number) {
  autotune_arg arg = {AUTOTUNE_ARG_INT, AUTOTUNE_ANY, -1, -1, {number}};
  return arg;
}

static inline autotune_arg autotune_float(double number) {
  autotune_arg arg = {AUTOTUNE_ARG_FLOAT, AUTOTUNE_ANY, -1, -1, {0}};
  arg.value.real = number;
  return arg;
}

static inline autotune_arg autotune_pointer(const void* device_pointer) {
  autotune_arg arg = {AUTOTUNE_ARG_POINTER, AUTOTUNE_ANY, -1, -1, {0}};
  arg.value.pointer = device_pointer;
  return arg;
}

/* `host_value` is read during the call that takes the argument. */
static inline autotune_arg autotune_bytes(const void* host_value, size_t bytes) {
  autotune_arg arg = {AUTOTUNE_ARG_BYTES, AUTOTUNE_ANY, -1, (int64_t)bytes, {0}};
  arg.value.pointer = host_value;
  return arg;
}

/* A struct, a vector or a complex number from its numbers and pointers, which autotune lays out. Those of an
 * inner struct stand in its place. `fields` is read during the call that takes the argument. */
static inline autotune_arg autotune_fields(const autotune_arg* fields, size_t count) {
  autotune_arg arg = {AUTOTUNE_ARG_FIELDS, AUTOTUNE_ANY, -1, (int64_t)count, {0}};
  arg.value.pointer = fields;
  return arg;
}

/* A buffer with its shape, which is checked against the spec's and gives the sizes that no argument carries.
 */
typedef struct autotune_view {
  autotune_arg data; /* A pointer. */
  size_t rank;
  const int64_t* shape;
  const int64_t* strides; /* In elements. Null stands for a contiguous, row-major array. */
} autotune_view;

/* `view` is read during the call that takes the argument. */
static inline autotune_arg autotune_strided(const autotune_view* view) {
  autotune_arg arg = {AUTOTUNE_ARG_VIEW, AUTOTUNE_ANY, view->data.device, 0, {0}};
  arg.value.pointer = view;
  return arg;
}

/* One more argument after a launch's last: memory for the spec's workspaces, in place of autotune's own. It
 * must be aligned to 256 bytes. */
static inline autotune_arg autotune_workspace(void* device_pointer, size_t bytes) {
  autotune_arg arg = {AUTOTUNE_ARG_WORKSPACE, AUTOTUNE_ANY, -1, (int64_t)bytes, {0}};
  arg.value.pointer = device_pointer;
  return arg;
}

/* A list of sizes, or of settings, ends at a null name. A null list is empty. */
typedef struct autotune_size {
  const char* name;
  int64_t value;
} autotune_size;

typedef struct autotune_setting {
  const char* name;
  const char* value;
} autotune_setting;

/* A copy of one argument of a launch in the host's memory. A buffer inside a struct has one of its own, with
 * a name such as "p.x", and the rows of a table follow each other. Buffers that overlap do so here too. */
typedef struct autotune_host_arg {
  const char* name;
  const char*
      type;   /* The spec's name for a buffer's elements, such as "float32"; null for any other argument. */
  void* data; /* The value, or the elements. It is null where the launch passed null. */
  const void* before; /* For a judge, what `data` held before the launch. */
  size_t bytes;
  int written; /* The kernel may write it. */
} autotune_host_arg;

/* A reference writes the right outputs, and returns null or why it could not. A judge gets a variant's
 * outputs, and returns null or why they are wrong. */
typedef const char* (*autotune_callback)(const autotune_host_arg* args, size_t count, void* user);

typedef void (*autotune_warning_handler)(const char* message, void* user);
typedef void (*autotune_miss_handler)(const char* kernel, const autotune_size* problem, const char* reason,
                                      void* user);

AUTOTUNE_API const char* autotune_version(void);

/* The message of this thread's latest failure. It is valid until its next one. */
AUTOTUNE_API const char* autotune_last_error(void);

/* The options are "cache", "shared_caches" (files with colons between them), "worker", "mode", "objective",
 * "budget" and "jobs". A null `on_warning` prints to standard error. */
AUTOTUNE_API autotune_status autotune_session_create(const autotune_setting* options,
                                                     autotune_warning_handler on_warning, void* user,
                                                     autotune_session** session);
/* Waits until no background tuning is left. */
AUTOTUNE_API autotune_status autotune_session_wait(autotune_session* session);
/* `handler` gets the first miss of each kind in each class of sizes, on the launching thread. */
AUTOTUNE_API autotune_status autotune_session_on_miss(autotune_session* session,
                                                      autotune_miss_handler handler, void* user);
/* Each destroy function takes null. Kernels and functions may outlive their session. */
AUTOTUNE_API void autotune_session_destroy(autotune_session* session);

/* `spec` is a .toml or .json spec, a T1 file or a bundled kernel's name. */
AUTOTUNE_API autotune_status autotune_kernel_load(autotune_session* session, const char* spec,
                                                  const autotune_setting* constants,
                                                  autotune_kernel** kernel);
AUTOTUNE_API autotune_status autotune_kernel_from_text(autotune_session* session, const char* spec,
                                                       const char* source, const autotune_setting* constants,
                                                       autotune_kernel** kernel);
/* The same kernel for one kind of data, with winners of its own. */
AUTOTUNE_API autotune_status autotune_kernel_with_tag(autotune_kernel* kernel, const char* tag,
                                                      autotune_kernel** tagged);
/* The same kernel, checked by a function of yours. Change `name` whenever the function changes its meaning.
 */
AUTOTUNE_API autotune_status autotune_kernel_with_reference(autotune_kernel* kernel, const char* name,
                                                            autotune_callback reference, void* user,
                                                            autotune_kernel** checked);
AUTOTUNE_API autotune_status autotune_kernel_with_judge(autotune_kernel* kernel, const char* name,
                                                        autotune_callback judge, void* user,
                                                        autotune_kernel** checked);
/* The same kernel, which launches just this configuration. */
AUTOTUNE_API autotune_status autotune_kernel_with_config(autotune_kernel* kernel,
                                                         const autotune_setting* config,
                                                         autotune_kernel** fixed);
/* How many of its launches have been misses. */
AUTOTUNE_API autotune_status autotune_kernel_misses(autotune_kernel* kernel, int64_t* count);
AUTOTUNE_API void autotune_kernel_destroy(autotune_kernel* kernel);

/* `sizes` are the problem sizes that no argument carries. */
AUTOTUNE_API autotune_status autotune_launch(autotune_kernel* kernel, autotune_stream stream,
                                             const autotune_size* sizes, const autotune_arg* args,
                                             size_t count);

/* Tunes on the data that the spec describes, unless the cache has an exact winner. */
AUTOTUNE_API autotune_status autotune_tune(autotune_kernel* kernel, const autotune_size* problem);
/* Tunes on a copy of these arguments, unless the winner comes from the same data. Nothing is launched on
 * them. */
AUTOTUNE_API autotune_status autotune_tune_on(autotune_kernel* kernel, autotune_stream stream,
                                              const autotune_size* sizes, const autotune_arg* args,
                                              size_t count);
/* The last two, whatever the cache has. */
AUTOTUNE_API autotune_status autotune_retune(autotune_kernel* kernel, const autotune_size* problem);
AUTOTUNE_API autotune_status autotune_retune_on(autotune_kernel* kernel, autotune_stream stream,
                                                const autotune_size* sizes, const autotune_arg* args,
                                                size_t count);
/* Checks the winner and its fallbacks around `problem`, and times nothing. `report`, which may be null, gets
 * a JSON object with the lists "checks" and "lessons", valid until this thread's next verification. */
AUTOTUNE_API autotune_status autotune_verify(autotune_kernel* kernel, const autotune_size* problem,
                                             const char** report);
/* Writes the kernel and a copy of these arguments to `path`, for `autotune tune PATH`. */
AUTOTUNE_API autotune_status autotune_capture(autotune_kernel* kernel, const char* path,
                                              autotune_stream stream, const autotune_size* sizes,
                                              const autotune_arg* args, size_t count);

/* What a launch would run. `config` gets a JSON object, valid until this thread's next lookup. Either may be
 * null. */
AUTOTUNE_API autotune_status autotune_lookup(autotune_kernel* kernel, const autotune_size* problem,
                                             autotune_origin* origin, const char** config);

/* The bytes of an autotune_workspace that are enough for what a launch would run now. */
AUTOTUNE_API autotune_status autotune_workspace_bytes(autotune_kernel* kernel, const autotune_size* problem,
                                                      size_t* bytes);

/* Plain JIT, with no tuning. `options`, for NVRTC, is null or ends at a null. */
AUTOTUNE_API autotune_status autotune_compile(autotune_session* session, const char* source, const char* name,
                                              const char* const* options, autotune_function** function);
AUTOTUNE_API autotune_status autotune_function_launch(autotune_function* function, autotune_stream stream,
                                                      const int64_t grid[3], const int64_t block[3],
                                                      int64_t shared_bytes, const autotune_arg* args,
                                                      size_t count);
AUTOTUNE_API void autotune_function_destroy(autotune_function* function);

/* nvcc defines this macro for --default-stream per-thread. The library itself takes null for the legacy
 * stream. */
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
static inline autotune_stream autotune_own_stream(autotune_stream stream) {
  return stream ? stream : (autotune_stream)2; /* CU_STREAM_PER_THREAD */
}
#define autotune_launch(kernel, stream, ...) autotune_launch(kernel, autotune_own_stream(stream), __VA_ARGS__)
#define autotune_tune_on(kernel, stream, ...) \
  autotune_tune_on(kernel, autotune_own_stream(stream), __VA_ARGS__)
#define autotune_retune_on(kernel, stream, ...) \
  autotune_retune_on(kernel, autotune_own_stream(stream), __VA_ARGS__)
#define autotune_capture(kernel, path, stream, ...) \
  autotune_capture(kernel, path, autotune_own_stream(stream), __VA_ARGS__)
#define autotune_function_launch(function, stream, ...) \
  autotune_function_launch(function, autotune_own_stream(stream), __VA_ARGS__)
#endif

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */
#endif
