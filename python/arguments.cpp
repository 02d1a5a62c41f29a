#include "arguments.hpp"

#include <algorithm>

namespace autotune::python {
namespace {

constexpr int kMaxDepth = 16;
constexpr std::size_t kMaxFields = 32768;  ///< The bytes that the parameters of a kernel can have.

}  // namespace

// NOLINTNEXTLINE(*-member-init): the arena hands out room_.
Arguments::Arguments(std::span<PyObject* const> objects, nb::handle stream, bool as_views,
                     nb::handle workspace)
    : stream_given_(stream.is_valid() && !stream.is_none()), as_views_(as_views), listed_(objects.size()) {
  if (stream_given_) stream_ = to_stream(stream);
  values_.reserve(objects.size() + 1);
  try {
    for (PyObject* object : objects) values_.push_back(read(object));
    if (workspace.is_valid() && !workspace.is_none()) values_.push_back(read_workspace(workspace));
    wait_for_producers();
  } catch (const nb::python_error& error) {
    // A sparse tensor, for one, raises when it is asked for its layout.
    if (!error.matches(PyExc_Exception)) throw;
    refuse(std::string("cannot be read: ") + nb::repr(error.value()).c_str());
  }
}

void Arguments::refuse(const std::string& cause) const {
  throw Error(
      Error::Kind::input,
      (values_.size() == listed_ ? "the workspace" : "argument " + std::to_string(values_.size() + 1)) + " " +
          cause);
}

Arg Arguments::read(nb::handle object) {
  PyObject* const raw = object.ptr();
  if (PyLong_Check(raw)) return read_integer(object);
  if (PyFloat_CheckExact(raw)) return autotune_float(PyFloat_AS_DOUBLE(raw));
  if (object.is_none()) return autotune_pointer(nullptr);
  if (PyBytes_Check(raw))
    return autotune_bytes(PyBytes_AS_STRING(raw), static_cast<std::size_t>(PyBytes_GET_SIZE(raw)));
  switch (const KnownType type = classify(Py_TYPE(raw)); type.family) {
    case KnownType::Family::torch: return read_torch(object, type);
    case KnownType::Family::cupy: return read_cupy(object, type);
    case KnownType::Family::numpy_scalar: return read_numpy_scalar(object);
    default: break;
  }
  if (PyTuple_Check(raw) || PyComplex_Check(raw)) return read_fields(object);
  return PyFloat_Check(raw) ? autotune_float(PyFloat_AS_DOUBLE(raw)) : read_interface(object);
}

Arg Arguments::read_integer(nb::handle object) const {
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow == 0) return autotune_int(number);
  const std::uint64_t large = PyLong_AsUnsignedLongLong(object.ptr());
  if (PyErr_Occurred() == nullptr) return arg(large);
  PyErr_Clear();
  refuse("does not fit in 64 bits");
}

Arg Arguments::read_numpy_scalar(nb::handle object) {
  const nb::object item = call_method(object, names().item);
  if (PyLong_Check(item.ptr()) || PyFloat_Check(item.ptr()) || PyComplex_Check(item.ptr())) return read(item);
  if (!PyTuple_Check(item.ptr()))
    refuse(std::string("is a ") + Py_TYPE(object.ptr())->tp_name + ", which no kernel takes");
  return read(structs_.emplace_back(object.attr("tobytes")()));  // It is a structured scalar.
}

Arg Arguments::read_fields(nb::handle object) {
  std::pmr::vector<Arg> fields(&arena_);  // The arena frees nothing, so they outlive the vector.
  add_fields(object, 0, fields);
  return autotune_fields(fields.data(), fields.size());
}

void Arguments::add_fields(nb::handle object, int depth, std::pmr::vector<Arg>& fields) {
  if (depth > kMaxDepth)
    refuse("has tuples that are nested more than " + std::to_string(kMaxDepth) + " deep");
  if (fields.size() > kMaxFields) refuse("has more than " + std::to_string(kMaxFields) + " fields");
  if (PyTuple_Check(object.ptr())) {
    for (const nb::handle field : nb::borrow<nb::tuple>(object)) add_fields(field, depth + 1, fields);
  } else if (PyComplex_Check(object.ptr())) {
    fields.push_back(autotune_float(PyComplex_RealAsDouble(object.ptr())));
    fields.push_back(autotune_float(PyComplex_ImagAsDouble(object.ptr())));
  } else if (const Arg field = read(object); field.kind == AUTOTUNE_ARG_FIELDS) {
    std::copy_n(static_cast<const Arg*>(field.value.pointer), field.bytes, std::back_inserter(fields));
  } else {
    fields.push_back(field);
  }
}

Arg Arguments::read_workspace(nb::handle object) {
  as_views_ = false;
  Arg workspace = read(object);
  if (workspace.kind != AUTOTUNE_ARG_POINTER) refuse("must be an array on the GPU that can be written");
  workspace.kind = AUTOTUNE_ARG_WORKSPACE;
  return workspace;
}

}  // namespace autotune::python
