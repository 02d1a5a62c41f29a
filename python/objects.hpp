// Python objects, through the stable interface of Python 3.11, so that one build serves every later release.
// The binding libraries offer that only from 3.12 on, or with a second package at run time.
#pragma once

#include <Python.h>
#include <unistd.h>

#include <autotune/autotune.hpp>
#include <span>
#include <utility>

namespace autotune::python {

/// Python's exception is set in this thread, and waits for the call to return.
struct PythonError : std::exception {
  [[nodiscard]] const char* what() const noexcept override { return "a Python exception"; }
};

/// Owns a reference. Any use needs the GIL.
class Object {
 public:
  Object() = default;
  /// Takes the new reference that a call of Python's has returned, or throws if that has failed.
  explicit Object(PyObject* result) : object_(result) {
    if (result == nullptr) throw PythonError();
  }
  Object(Object&& other) noexcept : object_(other.release()) {}
  Object& operator=(Object&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Object() { Py_XDECREF(object_); }

  static Object borrowed(PyObject* object) { return Object(Py_XNewRef(object)); }
  static Object none() { return borrowed(Py_None); }

  operator PyObject*() const { return object_; }
  [[nodiscard]] PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }

 private:
  PyObject* object_ = nullptr;
};

using Objects = std::span<PyObject* const>;

/// Names are interned, since a launch spends most of its time in Python on them.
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
  PyObject* strides = PyUnicode_InternFromString("strides");
};

inline const AttributeNames& names() {
  static const AttributeNames interned;
  return interned;
}

inline Object attribute(PyObject* object, PyObject* name) { return Object(PyObject_GetAttr(object, name)); }
inline Object attribute(PyObject* object, const char* name) {
  return Object(PyObject_GetAttrString(object, name));
}

/// None if there is no such attribute.
Object attribute_or_none(PyObject* object, const char* name);

/// At exit, Python before 3.14 ends a daemon thread by unwinding it from where it asks for the GIL.
/// Destructors would then run without the GIL, so the thread stays here instead.
template <class Call>
auto unless_ended(const Call& call) noexcept {
  try {
    return call();
  } catch (...) {
    for (;;) pause();
  }
}

template <class Name, class... Arguments>
Object call_method(PyObject* object, Name name, const Arguments&... arguments) {
  const Object method = attribute(object, name);
  return Object(unless_ended(
      [&] { return PyObject_CallFunctionObjArgs(method, static_cast<PyObject*>(arguments)..., nullptr); }));
}

/// Takes anything with `__index__`.
inline std::int64_t to_integer(PyObject* object) {
  const std::int64_t number = PyLong_AsLongLong(object);
  if (number == -1 && PyErr_Occurred() != nullptr) throw PythonError();
  return number;
}

inline void* to_pointer(PyObject* address) { return reinterpret_cast<void*>(to_integer(address)); }

/// The items of anything that can be iterated.
std::vector<Object> items_of(PyObject* sequence);

std::string to_string(PyObject* text);

/// A compiler's log, or a path, need not be UTF-8.
Object to_text(std::string_view text);

/// Such as "numpy.ndarray", or "list".
std::string type_name(PyObject* object);

/// Clears the exception that is set, and returns its `repr`.
std::string take_exception();

}  // namespace autotune::python
