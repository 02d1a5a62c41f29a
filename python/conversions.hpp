// Between Python objects and the library's plain types.
#pragma once

#include "objects.hpp"

namespace autotune::python {

/// Takes a mapping, None or null.
Problem to_problem(PyObject* sizes);

/// Takes an integer, or a sequence of one to three.
Dim to_dim(PyObject* object);

/// Takes a handle, or a stream of any framework.
Stream to_stream(PyObject* object);

std::vector<std::string> to_strings(PyObject* sequence);
Values to_values(PyObject* mapping);

/// `key` names it in an error.
Setting to_setting(PyObject* object, const std::string& key, int depth = 0);

inline Object to_python(const std::string& text) { return to_text(text); }
inline Object to_python(bool flag) { return Object(PyBool_FromLong(flag ? 1 : 0)); }
inline Object to_python(double number) { return Object(PyFloat_FromDouble(number)); }
inline Object to_python(std::integral auto number) {
  return Object(PyLong_FromLongLong(static_cast<long long>(number)));
}

// Each of these becomes a tuple of its members.
Object to_python(const Choice& choice);
Object to_python(const Verification& verification);
Object to_python(const Miss& miss);
Object to_python(const TuningProgress& progress);
Object to_python(const ArgumentInfo& argument);
Object to_python(const autotune_host_arg& argument);

inline Object to_python(const Values::mapped_type& value) {
  return std::visit([](const auto& held) { return to_python(held); }, value);
}

template <class T>
Object to_python(const std::optional<T>& value) {
  return value ? to_python(*value) : Object::none();
}

template <class T>
Object to_python(const std::map<std::string, T>& members) {
  Object dict(PyDict_New());
  for (const auto& [name, value] : members)
    if (PyDict_SetItem(dict, to_text(name), to_python(value)) != 0) throw PythonError();
  return dict;
}

template <class T>
Object to_python(const std::vector<T>& items) {
  Object list(PyList_New(0));
  for (const T& item : items)
    if (PyList_Append(list, to_python(item)) != 0) throw PythonError();
  return list;
}

template <class... Items>
Object to_tuple(const Items&... items) {
  return Object(PyTuple_Pack(sizeof...(items), to_python(items).get()...));
}

}  // namespace autotune::python
