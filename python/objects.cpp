#include "objects.hpp"

namespace autotune::python {

Stream to_stream(nb::handle object) {
  if (PyLong_Check(object.ptr())) return static_cast<Stream>(to_pointer(object));
  for (const char* name : {"cuda_stream", "ptr"})  // PyTorch's and CuPy's.
    if (const nb::object handle = nb::getattr(object, name, nb::none()); !handle.is_none())
      return static_cast<Stream>(to_pointer(handle));
  if (nb::hasattr(object, "__cuda_stream__"))
    return static_cast<Stream>(to_pointer(nb::object(object.attr("__cuda_stream__")()[nb::int_(1)])));
  throw Error(Error::Kind::input, std::string("stream must be a CUDA stream or its handle, and is a ") +
                                      Py_TYPE(object.ptr())->tp_name);
}

Problem to_problem(nb::handle sizes) {
  Problem problem;
  if (!sizes.is_valid() || sizes.is_none()) return problem;
  if (!PyDict_Check(sizes.ptr()) && !nb::hasattr(sizes, "keys"))
    throw Error(Error::Kind::input, "sizes must map names to integers");
  for (const nb::handle name : sizes) problem[nb::str(name).c_str()] = to_integer(nb::object(sizes[name]));
  return problem;
}

Dim to_dim(nb::handle object) {
  if (PyIndex_Check(object.ptr())) return {to_integer(object)};
  const nb::tuple extents(object);
  if (extents.size() < 1 || extents.size() > 3)
    throw Error(Error::Kind::input, "a grid or a block has one to three extents");
  const auto extent = [&](std::size_t axis) {
    return axis < extents.size() ? to_integer(nb::object(extents[axis])) : 1;
  };
  return {extent(0), extent(1), extent(2)};
}

}  // namespace autotune::python
