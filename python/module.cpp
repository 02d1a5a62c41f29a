// autotune._core. The package's classes derive from these, and add all that is not on the path of a launch.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "arguments.hpp"

namespace autotune::python {
namespace {

/// Warnings and misses wait here for a Python thread to take them. So no thread of the library ever needs the
/// GIL, and none can deadlock on it or meet an interpreter that is shutting down.
class ReportQueue {
 public:
  void add(const std::string& message) {
    const std::lock_guard lock(mutex());
    messages_.push_back(message);
    pending_ = true;
  }
  void add(const Miss& miss) {
    const std::lock_guard lock(mutex());
    misses_.push_back(miss);
    pending_ = true;
  }
  std::pair<std::vector<std::string>, std::vector<Miss>> take() {
    const std::lock_guard lock(mutex());
    pending_ = false;
    return {std::exchange(messages_, {}), std::exchange(misses_, {})};
  }
  [[nodiscard]] bool pending() const { return pending_; }

 private:
  /// All queues share one mutex. It is held across a fork, so that a child never inherits it locked by a
  /// thread that the child does not have.
  static std::mutex& mutex() {
    static std::mutex shared;
    [[maybe_unused]] static const int registered =
        pthread_atfork([] { shared.lock(); }, [] { shared.unlock(); }, [] { shared.unlock(); });
    return shared;
  }

  std::vector<std::string> messages_;
  std::vector<Miss> misses_;
  std::atomic<bool> pending_ = false;
};

/// Releases the GIL while it lives.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // At exit, Python before 3.14 ends a daemon thread by unwinding it from here, which would abort.
      for (;;) pause();
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

template <class Work>
auto without_gil(const Work& work) {
  const WithoutGil released;
  return work();
}

struct SessionHandle {
  std::shared_ptr<ReportQueue> reports = std::make_shared<ReportQueue>();
  std::shared_ptr<Session> session;  ///< Null once closed. The GIL guards it.

  /// Runs `work` without the GIL, on a session that lasts even if another thread closes it meanwhile.
  template <class Work>
  auto use(const Work& work) const {
    std::shared_ptr<Session> held = session;
    if (!held) throw Error(Error::Kind::input, "the session is closed");
    return without_gil([&] { return work(*std::exchange(held, nullptr)); });
  }
};

template <class Target>
struct Handle {
  std::shared_ptr<ReportQueue> reports;
  Target target;
};
using KernelHandle = Handle<Kernel>;
using FunctionHandle = Handle<Function>;

/// A compiler's log, or a path, need not be UTF-8.
nb::object to_text(std::string_view text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

void set_error(const Error& error) {
  constexpr std::array kClasses{"NoConfigurationError", "InputError", "BadEnvironmentError",
                                "CancelledError"};
  const nb::object package = nb::steal(PyImport_ImportModule("autotune"));
  if (!package.is_valid()) return;
  const char* name = kClasses[static_cast<std::size_t>(error.kind()) - 1];
  const nb::object type = nb::steal(PyObject_GetAttrString(package.ptr(), name));
  if (type.is_valid()) PyErr_SetObject(type.ptr(), to_text(error.what()).ptr());
}

std::span<PyObject* const> items(nb::handle tuple) {
  return {PySequence_Fast_ITEMS(tuple.ptr()), static_cast<std::size_t>(PyTuple_GET_SIZE(tuple.ptr()))};
}

/// The values of the keywords `known`, null where they are not given.
template <std::size_t kCount>
std::array<nb::handle, kCount> read_keywords(PyObject* keywords, const std::array<const char*, kCount>& known,
                                             const char* listed) {
  std::array<nb::handle, kCount> values;
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t at = 0; keywords != nullptr && PyDict_Next(keywords, &at, &key, &value) != 0;) {
    const auto found = std::ranges::find_if(
        known, [&](const char* name) { return PyUnicode_CompareWithASCIIString(key, name) == 0; });
    if (found == known.end()) {
      PyErr_Format(PyExc_TypeError, "a launch takes the keywords %s, and got %R", listed, key);
      throw nb::python_error();
    }
    values[static_cast<std::size_t>(found - known.begin())] = value;
  }
  return values;
}

void launch(const Kernel& kernel, std::span<PyObject* const> objects, PyObject* keywords) {
  const auto [stream, sizes, workspace] =
      read_keywords<3>(keywords, {"stream", "sizes", "workspace"}, "stream, sizes and workspace");
  const Arguments arguments(objects, stream, kernel.has_shapes(), workspace);
  const Problem problem = to_problem(sizes);
  const WithoutGil released;  // Any launch may compile, tune, or wait for room in the queue.
  kernel.launch(arguments.stream(), problem.empty() ? nullptr : &problem, arguments.values().data(),
                arguments.values().size());
}

void launch(const Function& function, std::span<PyObject* const> objects, PyObject* keywords) {
  if (objects.size() < 2) throw Error(Error::Kind::input, "a launch starts with a grid and a block");
  const auto [stream, shared] =
      read_keywords<2>(keywords, {"stream", "shared_bytes"}, "stream and shared_bytes");
  const LaunchShape shape{to_dim(objects[0]), to_dim(objects[1]), shared.is_valid() ? to_integer(shared) : 0};
  const Arguments arguments(objects.subspan(2), stream, false);
  const WithoutGil released;
  function.launch(arguments.stream(), shape, arguments.values().data(), arguments.values().size());
}

/// This is the type's call slot, which spares a launch the method lookup and nanobind's overload dispatch.
template <class Target>
PyObject* call(PyObject* self, PyObject* objects, PyObject* keywords) {
  try {
    if (!nb::inst_ready(self)) throw Error(Error::Kind::input, "this object was not made by a Session");
    const Handle<Target>& handle = *nb::inst_ptr<Handle<Target>>(self);
    launch(handle.target, items(objects), keywords);
    if (handle.reports->pending()) nb::handle(self).attr("_session").attr("_report")();
    Py_RETURN_NONE;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const Error& error) {
    set_error(error);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

template <class Target>
nb::class_<Handle<Target>> bind_callable(nb::module_& module, const char* name) {
  static const PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(&call<Target>)}, {0, nullptr}};
  return nb::class_<Handle<Target>>(module, name, nb::type_slots(slots));
}

Retune retune_of(bool force) { return force ? Retune::force : Retune::if_needed; }

nb::tuple to_tuple(const Choice& choice) {
  return nb::make_tuple(choice.config, static_cast<int>(choice.origin), choice.time_ms);
}

void bind_session(nb::module_& module) {
  nb::class_<SessionHandle>(module, "Session")
      .def("__init__",
           [](SessionHandle* self, const std::string& cache, const std::string& worker,
              const std::string& mode, const std::string& budget, int jobs,
              std::vector<std::string> shared_caches, bool wants_misses) {
             SessionHandle handle;
             Options options;
             options.cache = cache;
             options.worker = worker;
             options.budget = budget;
             options.jobs = jobs;
             options.on_warning = [reports = handle.reports](const std::string& text) { reports->add(text); };
             options.shared_caches = std::move(shared_caches);
             if (!mode.empty()) options.mode = mode_named(mode);
             handle.session = without_gil([&] { return std::make_shared<Session>(std::move(options)); });
             if (wants_misses)
               handle.session->on_miss([reports = handle.reports](const Miss& miss) { reports->add(miss); });
             new (self) SessionHandle(std::move(handle));
           })
      .def("wait",
           [](const SessionHandle& self) { self.use([](const Session& session) { session.wait(); }); })
      .def("close",
           [](SessionHandle& self) {
             std::shared_ptr<Session> last = std::move(self.session);
             without_gil([&] { last.reset(); });
           })
      .def("take_reports", [](const SessionHandle& self) {
        const auto [messages, misses] = self.reports->take();
        nb::list texts, fields;
        for (const std::string& message : messages) texts.append(to_text(message));
        for (const Miss& miss : misses)
          fields.append(nb::make_tuple(to_text(miss.kernel), miss.problem, to_text(miss.reason)));
        return nb::make_tuple(texts, fields);
      });
}

void bind_kernel(nb::module_& module) {
  bind_callable<Kernel>(module, "Kernel")
      .def(
          "__init__",
          [](KernelHandle* self, const SessionHandle& owner, const std::string& spec,
             const std::optional<std::string>& source, const Values& constants) {
            new (self) KernelHandle{owner.reports, owner.use([&](const Session& session) {
                                      return source ? session.kernel_from_text(spec, *source, constants)
                                                    : session.kernel(spec, constants);
                                    })};
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("__init__",
           [](KernelHandle* self, const KernelHandle& untagged, const std::string& tag) {
             new (self)
                 KernelHandle{untagged.reports, without_gil([&] { return untagged.target.with_tag(tag); })};
           })
      .def_prop_ro("misses", [](const KernelHandle& self) { return self.target.misses(); })
      .def("_verify",
           [](const KernelHandle& self, const nb::dict& sizes) {
             const Problem problem = to_problem(sizes);
             const Verification found = without_gil([&] { return self.target.verify(problem); });
             nb::list lessons;
             for (const std::string& lesson : found.lessons) lessons.append(to_text(lesson));
             return nb::make_tuple(to_tuple(found.choice), found.checks, lessons);
           })
      .def("_tune",
           [](const KernelHandle& self, const nb::dict& sizes, bool force) {
             const Problem problem = to_problem(sizes);
             return to_tuple(without_gil([&] { return self.target.tune(problem, retune_of(force)); }));
           })
      .def("_lookup",
           [](const KernelHandle& self, const nb::dict& sizes) {
             const Problem problem = to_problem(sizes);
             return to_tuple(without_gil([&] { return self.target.lookup(problem); }));
           })
      .def("_workspace_bytes",
           [](const KernelHandle& self, const nb::dict& sizes) {
             const Problem problem = to_problem(sizes);
             return without_gil([&] { return self.target.workspace_bytes(problem); });
           })
      .def(
          "_tune_on",
          [](const KernelHandle& self, const nb::tuple& objects, nb::handle stream, const nb::dict& sizes,
             bool force) {
            const Arguments arguments(items(objects), stream, self.target.has_shapes());
            const Problem problem = to_problem(sizes);
            return to_tuple(without_gil([&] {
              return self.target.tune_on(arguments.stream(), arguments.values(), problem, retune_of(force));
            }));
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def(
          "_capture",
          [](const KernelHandle& self, const std::string& path, const nb::tuple& objects, nb::handle stream,
             const nb::dict& sizes) {
            const Arguments arguments(items(objects), stream, self.target.has_shapes());
            const Problem problem = to_problem(sizes);
            without_gil([&] { self.target.capture(path, arguments.stream(), arguments.values(), problem); });
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

void bind(nb::module_& module) {
  nb::set_leak_warnings(false);  // A daemon thread may hold a kernel to the end.
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      set_error(error);
    }
  });
  module.attr("version") = AUTOTUNE_VERSION;
  bind_session(module);
  bind_kernel(module);
  bind_callable<Function>(module, "Function")
      .def("__init__", [](FunctionHandle* self, const SessionHandle& owner, const std::string& source,
                          const std::string& name, const std::vector<std::string>& options) {
        new (self) FunctionHandle{owner.reports, owner.use([&](const Session& session) {
                                    return session.compile(source, name, options);
                                  })};
      });
}

}  // namespace
}  // namespace autotune::python

NB_MODULE(_core, module) { autotune::python::bind(module); }  // NOLINT: nanobind's macro.
