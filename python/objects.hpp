// Reading plain Python objects. Names are interned, since a launch spends most of its time in Python here.
#pragma once

#include <nanobind/nanobind.h>

#include <autotune/autotune.hpp>

namespace autotune::python {

namespace nb = nanobind;

/// Takes anything with `__index__`.
inline std::int64_t to_integer(nb::handle object) {
  const std::int64_t number = PyLong_AsLongLong(object.ptr());
  if (number == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return number;
}

/// Takes a mapping, None or null.
Problem to_problem(nb::handle sizes);

/// Takes an integer, or a sequence of one to three.
Dim to_dim(nb::handle object);

/// Takes a handle, or a stream of any framework.
Stream to_stream(nb::handle object);

struct AttributeNames {
  PyObject* c_contiguous = PyUnicode_InternFromString("c_contiguous");
  PyObject* own_contiguous = PyUnicode_InternFromString("_c_contiguous");
  PyObject* data = PyUnicode_InternFromString("data");
  PyObject* data_ptr = PyUnicode_InternFromString("data_ptr");
  PyObject* device_id = PyUnicode_InternFromString("device_id");
  PyObject* dtype = PyUnicode_InternFromString("dtype");
  PyObject* flags = PyUnicode_InternFromString("flags");
  PyObject* get_device = PyUnicode_InternFromString("get_device");
  PyObject* is_contiguous = PyUnicode_InternFromString("is_contiguous");
  PyObject* is_cuda = PyUnicode_InternFromString("is_cuda");
  PyObject* item = PyUnicode_InternFromString("item");
  PyObject* nbytes = PyUnicode_InternFromString("nbytes");
  PyObject* ptr = PyUnicode_InternFromString("ptr");
  PyObject* shape = PyUnicode_InternFromString("shape");
};

inline const AttributeNames& names() {
  static const AttributeNames interned;
  return interned;
}

inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

inline nb::object attribute(nb::handle object, PyObject* name) {
  return checked(PyObject_GetAttr(object.ptr(), name));
}

inline nb::object call_method(nb::handle object, PyObject* name) {
  return checked(PyObject_CallMethodNoArgs(object.ptr(), name));
}

inline void* to_pointer(nb::handle address) { return reinterpret_cast<void*>(to_integer(address)); }

}  // namespace autotune::python
