#include "objects.hpp"

namespace autotune::python {

Object attribute_or_none(PyObject* object, const char* name) {
  PyObject* found = PyObject_GetAttrString(object, name);
  if (found != nullptr || PyErr_ExceptionMatches(PyExc_AttributeError) == 0) return Object(found);
  PyErr_Clear();
  return Object::none();
}

std::vector<Object> items_of(PyObject* sequence) {
  const Object tuple(PySequence_Tuple(sequence));
  std::vector<Object> items;
  items.reserve(static_cast<std::size_t>(PyTuple_Size(tuple)));
  for (Py_ssize_t i = 0; i < PyTuple_Size(tuple); ++i)
    items.push_back(Object::borrowed(PyTuple_GetItem(tuple, i)));
  return items;
}

std::string to_string(PyObject* text) {
  if (!PyUnicode_Check(text)) throw Error(Error::Kind::input, "expected a str, and got a " + type_name(text));
  const Object bytes(PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape"));
  return {PyBytes_AsString(bytes), static_cast<std::size_t>(PyBytes_Size(bytes))};
}

Object to_text(std::string_view text) {
  return Object(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

std::string type_name(PyObject* object) {
  const Object module = attribute(reinterpret_cast<PyObject*>(Py_TYPE(object)), "__module__");
  const std::string prefix = to_string(Object(PyObject_Str(module))) + ".";
  return (prefix == "builtins." ? "" : prefix) + to_string(Object(PyType_GetName(Py_TYPE(object))));
}

std::string take_exception() {
  PyObject *type = nullptr, *value = nullptr, *traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return to_string(Object(PyObject_Repr(Object(value))));
}

}  // namespace autotune::python
