#include "arguments.hpp"

#include <algorithm>

namespace autotune::python {
namespace {

constexpr int kMaxDepth = 16;
constexpr std::size_t kMaxFields = 32768;  ///< The bytes that the parameters of a kernel can have.

}  // namespace

// NOLINTNEXTLINE(*-member-init): `allocate` hands out room_.
Arguments::Arguments(Objects objects, PyObject* stream, const Expectations& expected, PyObject* workspace)
    : expected_(expected),
      listed_(objects.size()),
      stream_given_(stream != nullptr && stream != Py_None),
      as_views_(expected.as_views) {
  if (stream_given_) stream_ = to_stream(stream);
  values_ = allocate<Arg>(objects.size() + 1);
  try {
    // The arrays that name no stream need to be told the one that the others have chosen.
    for (read_all(objects, workspace); std::exchange(awaits_stream_, false); read_all(objects, workspace))
      stream_given_ = true;
  } catch (const PythonError&) {
    // A sparse tensor, for one, raises when it is asked for its layout.
    if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw;
    refuse("cannot be read: " + take_exception());
  }
}

void Arguments::read_all(Objects objects, PyObject* workspace) {
  // The usual arguments are written in place, since copying a struct that was just filled stalls the
  // processor.
  KnownType type;
  for (done_ = 0; done_ < objects.size(); ++done_) {
    PyObject* object = objects[done_];
    Arg& value = values_[done_];
    int overflow = 1;
    if (PyLong_CheckExact(object)) {
      value = autotune_int(PyLong_AsLongLongAndOverflow(object, &overflow));
      if (overflow == 0) continue;
    } else if (PyFloat_CheckExact(object)) {
      value = autotune_float(PyFloat_AsDouble(object));
      continue;
    } else {
      if (type.type != Py_TYPE(object)) type = classify(Py_TYPE(object));
      if (type.exchange != nullptr && read_packed_tensor(object, type, value)) continue;
    }
    value = read(object);
  }
  if (workspace == nullptr || workspace == Py_None) return;
  values_[done_] = read_workspace(workspace);
  ++done_;
}

void* Arguments::allocate_more(std::size_t bytes) {
  return PyByteArray_AsString(
      kept_.emplace_back(PyByteArray_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(bytes))));
}

void Arguments::refuse(std::string_view cause) const {
  const std::string name = done_ < expected_.names.size() ? "'" + expected_.names[done_] + "': " : "";
  throw Error(Error::Kind::input,
              (done_ == listed_ ? "the workspace " : name + "argument " + std::to_string(done_ + 1) + " ")
                  .append(cause));
}

Arg Arguments::read(PyObject* object) {
  if (PyLong_Check(object)) return read_integer(object);
  if (object == Py_None) return autotune_pointer(nullptr);
  const KnownType type = classify(Py_TYPE(object));
  if (type.family == KnownType::Family::torch) return read_torch(object, type);
  if (type.family == KnownType::Family::cupy) return read_cupy(object, type);
  if (PyBytes_Check(object))
    return autotune_bytes(PyBytes_AsString(object), static_cast<std::size_t>(PyBytes_Size(object)));
  if (type.family == KnownType::Family::numpy_scalar) return read_numpy_scalar(object);
  if (PyTuple_Check(object) || PyComplex_Check(object)) return read_fields(object);
  if (PyFloat_Check(object)) return autotune_float(PyFloat_AsDouble(object));
  if (const Object interface = attribute_or_none(object, "__cuda_array_interface__"); interface != Py_None)
    return read_interface(object, interface);
  return read_dlpack(object);
}

Arg Arguments::read_integer(PyObject* object) const {
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (overflow == 0) return autotune_int(number);
  const std::uint64_t large = PyLong_AsUnsignedLongLong(object);
  if (PyErr_Occurred() == nullptr) return arg(large);
  PyErr_Clear();
  refuse("does not fit in 64 bits");
}

Arg Arguments::read_numpy_scalar(PyObject* object) {
  const Object item = call_method(object, names().item);
  if (PyLong_Check(item.get()) || PyFloat_Check(item.get()) || PyComplex_Check(item.get())) return read(item);
  if (!PyTuple_Check(item.get())) refuse("is a " + type_name(object) + ", which no kernel takes");
  return read(kept_.emplace_back(call_method(object, "tobytes")));  // It is a structured scalar.
}

Arg Arguments::read_fields(PyObject* object) {
  std::vector<Arg> fields;
  add_fields(object, 0, fields);
  const std::span<Arg> kept = allocate<Arg>(fields.size());
  std::ranges::copy(fields, kept.begin());
  return autotune_fields(kept.data(), kept.size());
}

void Arguments::add_fields(PyObject* object, int depth, std::vector<Arg>& fields) {
  if (depth > kMaxDepth)
    refuse("has tuples that are nested more than " + std::to_string(kMaxDepth) + " deep");
  if (fields.size() > kMaxFields) refuse("has more than " + std::to_string(kMaxFields) + " fields");
  if (PyTuple_Check(object)) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(object); ++i)
      add_fields(PyTuple_GetItem(object, i), depth + 1, fields);
  } else if (PyComplex_Check(object)) {
    fields.push_back(autotune_float(PyComplex_RealAsDouble(object)));
    fields.push_back(autotune_float(PyComplex_ImagAsDouble(object)));
  } else if (const Arg field = read(object); field.kind == AUTOTUNE_ARG_FIELDS) {
    std::copy_n(static_cast<const Arg*>(field.value.pointer), field.bytes, std::back_inserter(fields));
  } else {
    fields.push_back(field);
  }
}

Arg Arguments::read_workspace(PyObject* object) {
  as_views_ = false;
  Arg workspace = read(object);
  as_views_ = expected_.as_views;
  if (workspace.kind != AUTOTUNE_ARG_POINTER) refuse("must be an array on the GPU that can be written");
  workspace.kind = AUTOTUNE_ARG_WORKSPACE;
  return workspace;
}

}  // namespace autotune::python
