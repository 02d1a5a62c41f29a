// The C interface, over the C++ one. No exception crosses it.
#include "base/fail.hpp"
#include "base/text.hpp"
#include "runtime/conversions.hpp"
#include "tuner/problem/json_values.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names of C.
struct autotune_session {
  autotune::Session value;
};
struct autotune_kernel {
  autotune::Kernel value;
};
struct autotune_function {
  autotune::Function value;
};
// NOLINTEND(readability-identifier-naming)

namespace autotune::c_api {
namespace {

// Programs hold arrays of these, so their layout can never change.
static_assert(sizeof(autotune_arg) == 24 && offsetof(autotune_arg, element) == 1 &&
              offsetof(autotune_arg, device) == 4 && offsetof(autotune_arg, bytes) == 8 &&
              offsetof(autotune_arg, value) == 16);
static_assert(sizeof(autotune_size) == 16 && sizeof(autotune_setting) == 16);

// The enums of C++ are cast to those of C.
static_assert(static_cast<int>(Origin::exact) == AUTOTUNE_EXACT &&
              static_cast<int>(Origin::provisional) == AUTOTUNE_PROVISIONAL &&
              static_cast<int>(Origin::other_size) == AUTOTUNE_OTHER_SIZE &&
              static_cast<int>(Origin::other_gpu) == AUTOTUNE_OTHER_GPU &&
              static_cast<int>(Origin::spec_default) == AUTOTUNE_DEFAULT &&
              static_cast<int>(Origin::reference) == AUTOTUNE_REFERENCE_KERNEL);

thread_local std::array<char, 8192> last_error;  // Fixed, so that reporting cannot fail.

template <class Work>
autotune_status guarded(const Work& work) noexcept {
  const auto report = [](const char* message, autotune_status status) {
    std::snprintf(last_error.data(), last_error.size(), "%s", message);
    return status;
  };
  try {
    work();
    return AUTOTUNE_OK;
  } catch (const Error& error) {
    return report(error.what(), static_cast<autotune_status>(error.kind()));
  } catch (const std::exception& error) {
    return report(error.what(), AUTOTUNE_INTERNAL_ERROR);
  } catch (...) {
    return report("an unknown exception", AUTOTUNE_INTERNAL_ERROR);
  }
}

template <class T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) fail_input("the argument '{}' is null", name);
  return pointer;
}

/// Puts a new handle for what `make` returns in `place`, which holds null if that fails.
template <class Handle, class Make>
autotune_status create(Handle** place, const char* name, const Make& make) {
  return guarded([&] {
    *given(place, name) = nullptr;
    *place = new Handle{make()};
  });
}

Problem problem_of(const autotune_size* sizes) {
  Problem problem;
  for (; sizes != nullptr && sizes->name != nullptr; ++sizes) problem[sizes->name] = sizes->value;
  return problem;
}

Values values_of(const autotune_setting* settings) {
  Values values;
  for (; settings != nullptr && settings->name != nullptr; ++settings)
    values[settings->name] = runtime::to_public(tuner::value_of_word(given(settings->value, settings->name)));
  return values;
}

const Arg* array_of(const Arg* args, std::size_t count) { return count > 0 ? given(args, "args") : args; }

std::vector<Arg> vector_of(const Arg* args, std::size_t count) {
  return {array_of(args, count), args + count};
}

/// Null gives an empty text, and any other result one that is not empty.
std::string answer_of(autotune_callback callback, const HostArguments& args, void* user) {
  const char* why = callback(args.all().data(), args.all().size(), user);
  return why == nullptr ? "" : *why == '\0' ? "it gives no reason" : why;
}

int jobs_of(const std::string& text) {
  const auto jobs = to_number<int>(text);
  if (!jobs) fail_input("jobs is '{}', and must be a whole number", text);
  return *jobs;
}

Options options_of(const autotune_setting* settings) {
  Options options;
  for (; settings != nullptr && settings->name != nullptr; ++settings) {
    const std::string name = settings->name, value = given(settings->value, settings->name);
    if (name == "cache")
      options.cache = value;
    else if (name == "shared_caches")
      options.shared_caches = split(value, ":");
    else if (name == "worker")
      options.worker = value;
    else if (name == "mode")
      options.mode = mode_named(value);
    else if (name == "budget")
      options.budget = value;
    else if (name == "objective")
      options.objective = value;
    else if (name == "jobs")
      options.jobs = jobs_of(value);
    else
      fail_input(
          "unknown option '{}'{}", name,
          suggestion(name, {"cache", "shared_caches", "worker", "mode", "objective", "budget", "jobs"}));
  }
  return options;
}

}  // namespace

// Within a namespace, GCC does not give these the visibility that the header declares.
#pragma GCC visibility push(default)
extern "C" {

const char* autotune_version() { return AUTOTUNE_VERSION; }

const char* autotune_last_error() { return last_error.data(); }

autotune_status autotune_session_create(const autotune_setting* options, autotune_warning_handler on_warning,
                                        void* user, autotune_session** session) {
  return create(session, "session", [&] {
    Options converted = options_of(options);
    if (on_warning != nullptr)
      converted.on_warning = [=](const std::string& message) { on_warning(message.c_str(), user); };
    return Session(std::move(converted));
  });
}

autotune_status autotune_session_wait(autotune_session* session) {
  return guarded([&] { given(session, "session")->value.wait(); });
}

autotune_status autotune_session_on_miss(autotune_session* session, autotune_miss_handler handler,
                                         void* user) {
  const auto pass_on = [=](const Miss& miss) {
    std::vector<autotune_size> sizes(miss.problem.size() + 1);
    auto size = sizes.begin();
    for (const auto& [name, value] : miss.problem) *size++ = {name.c_str(), value};
    if (handler != nullptr) handler(miss.kernel.c_str(), sizes.data(), miss.reason.c_str(), user);
  };
  return guarded([&] { given(session, "session")->value.on_miss(pass_on); });
}

void autotune_session_destroy(autotune_session* session) { delete session; }

autotune_status autotune_kernel_load(autotune_session* session, const char* spec,
                                     const autotune_setting* constants, autotune_kernel** kernel) {
  return create(kernel, "kernel", [&] {
    return given(session, "session")->value.kernel(given(spec, "spec"), values_of(constants));
  });
}

autotune_status autotune_kernel_from_text(autotune_session* session, const char* spec, const char* source,
                                          const autotune_setting* constants, autotune_kernel** kernel) {
  return create(kernel, "kernel", [&] {
    return given(session, "session")
        ->value.kernel_from_text(given(spec, "spec"), given(source, "source"), values_of(constants));
  });
}

autotune_status autotune_kernel_with_tag(autotune_kernel* kernel, const char* tag, autotune_kernel** tagged) {
  return create(tagged, "tagged", [&] { return given(kernel, "kernel")->value.with_tag(given(tag, "tag")); });
}

autotune_status autotune_kernel_with_reference(autotune_kernel* kernel, const char* name,
                                               autotune_callback reference, void* user,
                                               autotune_kernel** checked) {
  return create(checked, "checked", [&] {
    return given(kernel, "kernel")
        ->value.with_reference(given(name, "name"),
                               [user, callback = given(reference, "reference")](const HostArguments& args) {
                                 if (const std::string why = answer_of(callback, args, user); !why.empty())
                                   fail_input("the reference has failed: {}", why);
                               });
  });
}

autotune_status autotune_kernel_with_judge(autotune_kernel* kernel, const char* name, autotune_callback judge,
                                           void* user, autotune_kernel** checked) {
  return create(checked, "checked", [&] {
    return given(kernel, "kernel")
        ->value.with_judge(given(name, "name"),
                           [user, callback = given(judge, "judge")](const HostArguments& args) {
                             return answer_of(callback, args, user);
                           });
  });
}

autotune_status autotune_kernel_with_config(autotune_kernel* kernel, const autotune_setting* config,
                                            autotune_kernel** fixed) {
  return create(fixed, "fixed",
                [&] { return given(kernel, "kernel")->value.with_config(values_of(config)); });
}

autotune_status autotune_kernel_misses(autotune_kernel* kernel, int64_t* count) {
  return guarded([&] { *given(count, "count") = given(kernel, "kernel")->value.misses(); });
}

void autotune_kernel_destroy(autotune_kernel* kernel) { delete kernel; }

autotune_status autotune_launch(autotune_kernel* kernel, autotune_stream stream, const autotune_size* sizes,
                                const autotune_arg* args, size_t count) {
  return guarded([&] {
    const Problem problem = problem_of(sizes);
    given(kernel, "kernel")
        ->value.launch(stream, problem.empty() ? nullptr : &problem, array_of(args, count), count);
  });
}

autotune_status autotune_tune(autotune_kernel* kernel, const autotune_size* problem) {
  return guarded([&] { given(kernel, "kernel")->value.tune(problem_of(problem)); });
}

autotune_status autotune_tune_on(autotune_kernel* kernel, autotune_stream stream, const autotune_size* sizes,
                                 const autotune_arg* args, size_t count) {
  return guarded(
      [&] { given(kernel, "kernel")->value.tune_on(stream, vector_of(args, count), problem_of(sizes)); });
}

autotune_status autotune_retune(autotune_kernel* kernel, const autotune_size* problem) {
  return guarded([&] { given(kernel, "kernel")->value.tune(problem_of(problem), Retune::force); });
}

autotune_status autotune_retune_on(autotune_kernel* kernel, autotune_stream stream,
                                   const autotune_size* sizes, const autotune_arg* args, size_t count) {
  return guarded([&] {
    given(kernel, "kernel")->value.tune_on(stream, vector_of(args, count), problem_of(sizes), Retune::force);
  });
}

autotune_status autotune_verify(autotune_kernel* kernel, const autotune_size* problem, const char** report) {
  return guarded([&] {
    const Verification found = given(kernel, "kernel")->value.verify(problem_of(problem));
    const auto list = [](const std::vector<std::string>& texts) {
      return tuner::json::array(texts.begin(), texts.end());
    };
    thread_local std::string text;
    text = tuner::json_text(
        tuner::json::object{{"checks", list(found.checks)}, {"lessons", list(found.lessons)}});
    if (report != nullptr) *report = text.c_str();
  });
}

autotune_status autotune_capture(autotune_kernel* kernel, const char* path, autotune_stream stream,
                                 const autotune_size* sizes, const autotune_arg* args, size_t count) {
  return guarded([&] {
    given(kernel, "kernel")
        ->value.capture(given(path, "path"), stream, vector_of(args, count), problem_of(sizes));
  });
}

autotune_status autotune_lookup(autotune_kernel* kernel, const autotune_size* problem,
                                autotune_origin* origin, const char** config) {
  return guarded([&] {
    const Choice choice = given(kernel, "kernel")->value.lookup(problem_of(problem));
    tuner::json::object object;
    for (const auto& [name, value] : runtime::to_settings(choice.config))
      object[name] = tuner::to_json(value);
    thread_local std::string text;
    text = tuner::json_text(object);
    if (origin != nullptr) *origin = static_cast<autotune_origin>(choice.origin);
    if (config != nullptr) *config = text.c_str();
  });
}

autotune_status autotune_workspace_bytes(autotune_kernel* kernel, const autotune_size* problem,
                                         size_t* bytes) {
  return guarded(
      [&] { *given(bytes, "bytes") = given(kernel, "kernel")->value.workspace_bytes(problem_of(problem)); });
}

autotune_status autotune_compile(autotune_session* session, const char* source, const char* name,
                                 const char* const* options, autotune_function** function) {
  return create(function, "function", [&] {
    std::vector<std::string> list;
    while (options != nullptr && *options != nullptr) list.emplace_back(*options++);
    return given(session, "session")->value.compile(given(source, "source"), given(name, "name"), list);
  });
}

autotune_status autotune_function_launch(autotune_function* function, autotune_stream stream,
                                         const int64_t grid[3], const int64_t block[3], int64_t shared_bytes,
                                         const autotune_arg* args, size_t count) {
  return guarded([&] {
    const auto dim = [](const int64_t* extent) { return Dim(extent[0], extent[1], extent[2]); };
    given(function, "function")
        ->value.launch(stream, {dim(given(grid, "grid")), dim(given(block, "block")), shared_bytes},
                       array_of(args, count), count);
  });
}

void autotune_function_destroy(autotune_function* function) { delete function; }

}  // extern "C"
#pragma GCC visibility pop
}  // namespace autotune::c_api
