#include "conversions.hpp"

namespace autotune::python {
namespace {

bool is_mapping(PyObject* object) {
  return PyDict_Check(object) || PyObject_HasAttrString(object, "keys") != 0;
}

/// Empty for anything but a number, a boolean or a string.
std::optional<Values::mapped_type> plain_value(PyObject* object) {
  if (PyBool_Check(object)) return object == Py_True;
  if (PyUnicode_Check(object)) return to_string(object);
  if (PySequence_Check(object) != 0) return std::nullopt;
  if (PyIndex_Check(object) != 0) return to_integer(object);
  if (PyNumber_Check(object) != 0) return PyFloat_AsDouble(Object(PyNumber_Float(object)));
  return std::nullopt;
}

}  // namespace

Stream to_stream(PyObject* object) {
  if (PyLong_Check(object)) return static_cast<Stream>(to_pointer(object));
  for (const char* name : {"cuda_stream", "ptr"})  // PyTorch's and CuPy's.
    if (const Object handle = attribute_or_none(object, name); handle != Py_None)
      return static_cast<Stream>(to_pointer(handle));
  if (PyObject_HasAttrString(object, "__cuda_stream__") != 0)
    return static_cast<Stream>(
        to_pointer(Object(PySequence_GetItem(call_method(object, "__cuda_stream__"), 1))));
  throw Error(Error::Kind::input,
              "stream must be a CUDA stream or its handle, and is a " + type_name(object));
}

Problem to_problem(PyObject* sizes) {
  Problem problem;
  if (sizes == nullptr || sizes == Py_None) return problem;
  if (!is_mapping(sizes)) throw Error(Error::Kind::input, "sizes must map names to integers");
  for (const Object& name : items_of(sizes))
    problem[to_string(Object(PyObject_Str(name)))] = to_integer(Object(PyObject_GetItem(sizes, name)));
  return problem;
}

Dim to_dim(PyObject* object) {
  if (PyIndex_Check(object) != 0) return {to_integer(object)};
  const std::vector<Object> extents = items_of(object);
  if (extents.empty() || extents.size() > 3)
    throw Error(Error::Kind::input, "a grid or a block has one to three extents");
  const auto extent = [&](std::size_t axis) { return axis < extents.size() ? to_integer(extents[axis]) : 1; };
  return {extent(0), extent(1), extent(2)};
}

std::vector<std::string> to_strings(PyObject* sequence) {
  if (PyUnicode_Check(sequence))
    throw Error(Error::Kind::input, "expected a list of strings, and got one string");
  std::vector<std::string> texts;
  for (const Object& item : items_of(sequence)) texts.push_back(to_string(item));
  return texts;
}

Values to_values(PyObject* mapping) {
  Values values;
  for (const Object& key : items_of(mapping)) {
    const Object item(PyObject_GetItem(mapping, key));
    const auto value = plain_value(item);
    if (!value)
      throw Error(Error::Kind::input,
                  to_string(key) + " must be a number, a boolean or a string, and is a " + type_name(item));
    values[to_string(key)] = *value;
  }
  return values;
}

Setting to_setting(PyObject* object, const std::string& key, int depth) {
  constexpr int kMostLevels = 32;
  constexpr Py_ssize_t kMostItems = 100'000;
  const auto refuse = [&](const std::string& cause) { return Error(Error::Kind::input, key + ": " + cause); };
  if (depth > kMostLevels) throw refuse("it is nested more than " + std::to_string(kMostLevels) + " deep");
  if (PyObject_HasAttrString(object, "__fspath__") != 0) return to_string(Object(PyOS_FSPath(object)));
  if (const auto value = plain_value(object))
    return std::visit([](const auto& held) { return Setting(held); }, *value);
  if (!is_mapping(object) && PySequence_Check(object) == 0)
    throw refuse(
        "a spec holds numbers, booleans, strings, lists and dicts, and this is a " + type_name(object) +
        (PyCallable_Check(object) != 0 ? R"x(; write an expression, such as "ceil_div(n, BLOCK)")x" : ""));
  const Py_ssize_t count = PyObject_Size(object);
  if (count < 0) throw PythonError();
  if (count > kMostItems) throw refuse("it has more than " + std::to_string(kMostItems) + " items");
  if (is_mapping(object)) {
    Setting::Table table{to_strings(object), {}};
    for (const std::string& name : table.keys)
      table.values.push_back(
          to_setting(Object(PyObject_GetItem(object, to_text(name))), (key + ".").append(name), depth + 1));
    return table;
  }
  Setting::List list;
  for (const Object& item : items_of(object)) list.items.push_back(to_setting(item, key, depth + 1));
  return list;
}

Object to_python(const Choice& choice) {
  return to_tuple(choice.config, static_cast<int>(choice.origin), choice.time_ms);
}

Object to_python(const Verification& verification) {
  return to_tuple(verification.choice, verification.checks, verification.lessons);
}

Object to_python(const Miss& miss) { return to_tuple(miss.kernel, miss.problem, miss.reason); }

Object to_python(const TuningProgress& progress) {
  return to_tuple(progress.kernel, progress.problem, progress.trials, progress.total, progress.best_ms,
                  progress.finished);
}

Object to_python(const ArgumentInfo& argument) {
  return to_tuple(argument.name, static_cast<int>(argument.kind), argument.written, argument.output);
}

Object to_python(const autotune_host_arg& argument) {
  return to_tuple(std::string(argument.name), std::string(argument.type != nullptr ? argument.type : ""),
                  reinterpret_cast<std::intptr_t>(argument.data),
                  reinterpret_cast<std::intptr_t>(argument.before), argument.bytes, argument.written != 0);
}

}  // namespace autotune::python
