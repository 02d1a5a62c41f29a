// autotune._core: its types, and its exceptions.
#include "native.hpp"

namespace autotune::python {
namespace {

PyObject* create(PyTypeObject* type, PyObject* /*positional*/, PyObject* /*keywords*/) {
  PyObject* self = PyType_GenericAlloc(type, 0);
  if (self != nullptr) std::construct_at(&state_of(self));
  return self;
}

void destroy(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  std::destroy_at(&state_of(self));
  reinterpret_cast<freefunc>(PyType_GetSlot(type, Py_tp_free))(self);
  Py_DECREF(reinterpret_cast<PyObject*>(type));
}

void add_type(PyObject* module, const char* name, PyMethodDef* methods, ternaryfunc call) {
  std::array<PyType_Slot, 5> slots{{{Py_tp_new, reinterpret_cast<void*>(create)},
                                    {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                                    {Py_tp_methods, methods},
                                    {call != nullptr ? Py_tp_call : 0, reinterpret_cast<void*>(call)}}};
  PyType_Spec spec{name, sizeof(Native), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots.data()};
  const Object type(PyType_FromSpec(&spec));
  if (PyModule_AddType(module, reinterpret_cast<PyTypeObject*>(type.get())) != 0) throw PythonError();
}

Object make_module() {
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "autotune._core", nullptr, -1};
  Object module(PyModule_Create(&definition));
  if (PyModule_AddStringConstant(module, "version", AUTOTUNE_VERSION) != 0) throw PythonError();
  add_type(module, "autotune._core.Session", session_methods(), nullptr);
  add_type(module, "autotune._core.Kernel", kernel_methods(), launch_kernel);
  add_type(module, "autotune._core.Function", function_methods(), launch_function);
  return module;
}

}  // namespace

void raise_current() noexcept {
  constexpr std::array kClasses{"NoConfigurationError", "InputError", "BadEnvironmentError",
                                "CancelledError"};
  try {
    try {
      throw;
    } catch (const Error& error) {
      const Object package(PyImport_ImportModule("autotune"));
      PyErr_SetObject(attribute(package, kClasses[static_cast<std::size_t>(error.kind()) - 1]),
                      to_text(error.what()));
    }
  } catch (const PythonError&) {
    return;
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

}  // namespace autotune::python

PyMODINIT_FUNC PyInit__core() {  // NOLINT: Python's name.
  try {
    return autotune::python::make_module().release();
  } catch (const std::exception&) {
    autotune::python::raise_current();
    return nullptr;
  }
}
