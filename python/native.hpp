// What the extension's three types share. The package's classes derive from them, and add all that is not on
// the path of a launch.
#pragma once

#include "arguments.hpp"
#include "reports.hpp"

namespace autotune::python {

/// An object uses the members that its type needs. The GIL guards them.
struct State {
  std::optional<Kernel> kernel;
  std::shared_ptr<ReportQueue> reports;
  Expectations expected;
  std::optional<Function> function;
  std::shared_ptr<Session> session;  ///< Null once closed.
};

struct Native {
  PyObject head;
  State state;
};

inline State& state_of(PyObject* self) { return reinterpret_cast<Native*>(self)->state; }

template <class T>
const T& made(const std::optional<T>& target) {
  if (!target) [[unlikely]]
    throw Error(Error::Kind::input, "this object was not made by a Session");
  return *target;
}

/// A call into the library, which releases the GIL while it lives. The library calls back only on the same
/// thread and meanwhile, so it holds no Python object, and none of its own threads ever needs the GIL.
class LibraryCall {
 public:
  explicit LibraryCall(PyObject* self, Objects arguments = {})
      : self_(self), arguments_(arguments), outer_(std::exchange(innermost(), this)) {}
  LibraryCall(const LibraryCall&) = delete;
  LibraryCall& operator=(const LibraryCall&) = delete;
  ~LibraryCall() {
    innermost() = outer_;
    take_gil();
  }

  /// Runs `work` with the GIL, on the object and the arguments of this thread's call.
  template <class Work>
  static auto call_back(const Work& work) {
    LibraryCall& call = *innermost();
    call.take_gil();
    const std::shared_ptr<void> release(nullptr,
                                        [&](void* /*nothing*/) { call.thread_ = PyEval_SaveThread(); });
    return work(call.self_, call.arguments_);
  }

 private:
  static LibraryCall*& innermost() {
    thread_local LibraryCall* call = nullptr;
    return call;
  }

  void take_gil() const noexcept {
    unless_ended([&] { PyEval_RestoreThread(thread_); });
  }

  PyObject* self_;
  Objects arguments_;
  LibraryCall* outer_;
  PyThreadState* thread_ = PyEval_SaveThread();
};

template <class Work>
auto without_gil(PyObject* self, const Work& work, Objects arguments = {}) {
  const LibraryCall call(self, arguments);
  return work();
}

/// Runs `work` without the GIL, on a session that lasts even if another thread closes it meanwhile.
template <class Work>
auto with_session(PyObject* owner, const Work& work) {
  std::shared_ptr<Session> held = state_of(owner).session;
  if (!held) throw Error(Error::Kind::input, "the session is closed");
  return without_gil(owner, [&] { return work(*std::exchange(held, nullptr)); });
}

/// Sets Python's exception from the one that is being handled.
void raise_current() noexcept;

using Method = Object (*)(PyObject* self, Objects arguments);

/// Only the package calls these, and it passes what each needs.
template <Method kMethod>
PyMethodDef method(const char* name) {
  constexpr auto kCall = [](PyObject* self, PyObject* const* arguments, Py_ssize_t count) -> PyObject* {
    try {
      return kMethod(self, {arguments, static_cast<std::size_t>(count)}).release();
    } catch (const std::exception&) {
      raise_current();
      return nullptr;
    }
  };
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(+kCall)), METH_FASTCALL, nullptr};
}

// Each list ends with an empty entry.
PyMethodDef* session_methods();
PyMethodDef* kernel_methods();
PyMethodDef* function_methods();

// The types' call slots.
PyObject* launch_kernel(PyObject* self, PyObject* positional, PyObject* keywords);
PyObject* launch_function(PyObject* self, PyObject* positional, PyObject* keywords);

}  // namespace autotune::python
