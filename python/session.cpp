// The methods of _core.Session.
#include <algorithm>

#include "native.hpp"

namespace autotune::python {
namespace {

/// This is also where Ctrl-C takes effect.
void show_progress(const TuningProgress& progress) {
  LibraryCall::call_back([&](PyObject* self, Objects /*arguments*/) {
    if (PyErr_CheckSignals() != 0) throw PythonError();
    if (!progress.kernel.empty()) call_method(attribute(self, "_session"), "_show", to_python(progress));
  });
}

Object open_session(PyObject* self, Objects given) {
  const auto reports = state_of(self).reports = std::make_shared<ReportQueue>();
  Options options;
  options.cache = to_string(given[0]);
  options.worker = to_string(given[1]);
  if (given[2] != Py_None) options.mode = mode_named(to_string(given[2]));
  if (given[7] != Py_None) options.objective = to_string(given[7]);
  options.budget = to_string(given[3]);
  options.jobs = static_cast<int>(std::clamp<std::int64_t>(to_integer(given[4]), INT32_MIN, INT32_MAX));
  options.shared_caches = to_strings(given[5]);
  options.on_warning = [reports](const std::string& text) { reports->add(text); };
  auto session = without_gil(self, [&] { return std::make_shared<Session>(std::move(options)); });
  if (given[6] == Py_True) session->on_miss([reports](const Miss& miss) { reports->add(miss); });
  session->on_progress(show_progress);
  state_of(self).session = std::move(session);
  return Object::none();
}

Object wait_for_session(PyObject* self, Objects /*given*/) {
  with_session(self, [](const Session& session) { session.wait(); });
  return Object::none();
}

Object close_session(PyObject* self, Objects /*given*/) {
  std::shared_ptr<Session> last = std::move(state_of(self).session);
  without_gil(self, [&] { last.reset(); });
  return Object::none();
}

Object take_reports(PyObject* self, Objects /*given*/) {
  const auto [messages, misses] = state_of(self).reports->take();
  return to_tuple(messages, misses);
}

/// Returns an object whose life is that of the scope.
Object tune_every_launch(PyObject* self, Objects /*given*/) {
  using Scope = std::shared_ptr<void>;
  auto scope = std::make_unique<Scope>(
      with_session(self, [](const Session& session) { return session.tune_every_launch(); }));
  Object capsule(PyCapsule_New(scope.get(), nullptr, [](PyObject* held) {
    delete static_cast<Scope*>(PyCapsule_GetPointer(held, nullptr));
  }));
  std::ignore = scope.release();
  return capsule;
}

}  // namespace

PyMethodDef* session_methods() {
  static std::array methods{method<open_session>("open"),
                            method<wait_for_session>("wait"),
                            method<close_session>("close"),
                            method<take_reports>("take_reports"),
                            method<tune_every_launch>("tune_every_launch"),
                            PyMethodDef()};
  return methods.data();
}

}  // namespace autotune::python
