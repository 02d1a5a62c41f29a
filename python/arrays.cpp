// How Arguments reads arrays on the GPU, and finds their stream.
#include <algorithm>
#include <utility>

#include "arguments.hpp"

namespace autotune::python {
namespace {

constexpr const char* kNotContiguous = "is not contiguous in row-major order";

bool is_complex(const Arg& data) {
  return data.element == AUTOTUNE_COMPLEX64 || data.element == AUTOTUNE_COMPLEX128;
}

bool is_row_major(std::span<const std::int64_t> shape, std::span<const std::int64_t> strides) {
  std::uint64_t count = 1;
  for (std::size_t axis = strides.size(); axis-- > 0; count *= static_cast<std::uint64_t>(shape[axis]))
    if (shape[axis] > 1 && static_cast<std::uint64_t>(strides[axis]) != count)
      return std::ranges::count(shape, 0) > 0;
  return true;
}

}  // namespace

Arg Arguments::buffer(nb::handle address, nb::handle dtype, int device) const {
  Arg result = autotune_pointer(to_pointer(address));
  result.element = element_of(dtype);
  if (result.element == AUTOTUNE_ANY)
    refuse(std::string("has the unsupported dtype ") + nb::str(dtype).c_str());
  result.device = device;
  return result;
}

Arguments::Numbers Arguments::read_numbers(nb::handle sequence, std::int64_t unit) {
  const nb::tuple items(sequence);
  const std::span numbers = allocate<std::int64_t>(items.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const std::int64_t number = to_integer(nb::handle(items[i]));
    if (number % unit != 0) refuse("has a stride that is no multiple of its element");
    numbers[i] = number / unit;
  }
  return numbers;
}

Arg Arguments::laid_out(Arg data, Numbers shape, Numbers strides) {
  if (!strides.empty() && strides.size() != shape.size()) refuse("has an impossible shape");
  const bool row_major = is_row_major(shape, strides);
  if (!row_major && !as_views_) refuse(kNotContiguous);
  std::int64_t count = 1;  // From the first element to the last.
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::int64_t reach = 0;
    if (shape[axis] < 0 ||
        __builtin_mul_overflow(shape[axis] - 1, row_major ? count : strides[axis], &reach) ||
        __builtin_add_overflow(count, reach, &count))
      refuse("has an impossible shape");
    if (reach < 0 && !row_major) refuse("has a negative stride");
  }
  if (__builtin_mul_overflow(count, size_of(data.element), &data.bytes)) refuse("has an impossible shape");
  if (!as_views_) return data;
  // Another thread may change the array once the GIL is released.
  const std::span own = allocate<std::int64_t>(shape.size() + strides.size());
  std::ranges::copy(strides, std::ranges::copy(shape, own.begin()).out);
  autotune_view& view = allocate<autotune_view>(1)[0];
  view = {data, shape.size(), own.data(), strides.empty() ? nullptr : own.data() + shape.size()};
  return autotune_strided(&view);
}

/// Returns nothing unless `object` is contiguous, on a CUDA device and of a known type that is not complex.
std::optional<Arg> Arguments::read_through_dlpack(nb::handle object, const DLPackExchangeAPI& exchange) {
  DLTensor tensor;
  if (exchange.dltensor_from_py_object_no_sync(object.ptr(), &tensor) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  if (tensor.device.device_type != kDLCUDA || tensor.data == nullptr) return std::nullopt;
  Arg data = autotune_pointer(static_cast<const char*>(tensor.data) + tensor.byte_offset);
  data.element = element_of(tensor.dtype);
  data.device = tensor.device.device_id;
  const Numbers shape(tensor.shape, static_cast<std::size_t>(tensor.ndim));
  const Numbers strides(tensor.strides, tensor.strides != nullptr ? shape.size() : 0);
  if (data.element == AUTOTUNE_ANY || is_complex(data)) return std::nullopt;
  if (!is_row_major(shape, strides) && (!as_views_ || object.attr("is_neg")().is(Py_True)))
    return std::nullopt;
  return laid_out(data, shape, strides);
}

Arg Arguments::read_torch(nb::handle tensor, const KnownType& type) {
  const auto follow_stream = [&](int device) {
    if (needs_stream_of(type))
      follow(to_stream(checked(PyObject_CallOneArg(type.current_stream, nb::int_(device).ptr()))));
  };
  // DLPack takes one C call, where Python takes six. A tensor that it rejects goes on to those, which say
  // why.
  if (const auto result =
          type.exchange != nullptr ? read_through_dlpack(tensor, *type.exchange) : std::nullopt) {
    follow_stream(result->device);
    return *result;
  }
  const AttributeNames& name = names();
  if (!attribute(tensor, name.is_cuda).is(Py_True)) refuse("is a tensor that is not on a CUDA device");
  const bool contiguous = call_method(tensor, name.is_contiguous).is(Py_True);
  if (!contiguous && !as_views_) refuse(kNotContiguous);
  const auto device = static_cast<int>(to_integer(call_method(tensor, name.get_device)));
  follow_stream(device);
  Arg data = buffer(call_method(tensor, name.data_ptr), attribute(tensor, name.dtype), device);
  if (is_complex(data) && tensor.attr("is_conj")().is(Py_True))
    refuse("is conjugated only by a flag; call resolve_conj() on it");
  if ((is_complex(data) || !contiguous) && tensor.attr("is_neg")().is(Py_True))
    refuse("is negated only by a flag; call resolve_neg() on it");
  if (as_views_)
    return laid_out(data, read_numbers(attribute(tensor, name.shape)), read_numbers(tensor.attr("stride")()));
  data.bytes = to_integer(attribute(tensor, name.nbytes));
  return data;
}

Arg Arguments::read_cupy(nb::handle array, const KnownType& type) {
  const AttributeNames& name = names();
  const bool contiguous = (type.has_contiguous ? attribute(array, name.own_contiguous)
                                               : attribute(attribute(array, name.flags), name.c_contiguous))
                              .is(Py_True);
  if (!contiguous && !as_views_) refuse(kNotContiguous);
  const nb::object memory = attribute(array, name.data);
  const nb::object device = attribute(memory, name.device_id);
  if (needs_stream_of(type))
    follow(to_stream(attribute(checked(PyObject_CallOneArg(type.current_stream, device.ptr())), name.ptr)));
  Arg data =
      buffer(attribute(memory, name.ptr), attribute(array, name.dtype), static_cast<int>(to_integer(device)));
  if (as_views_)
    return laid_out(data, read_numbers(attribute(array, name.shape)),
                    read_numbers(array.attr("strides"), size_of(data.element)));
  data.bytes = to_integer(attribute(array, name.nbytes));
  return data;
}

Arg Arguments::read_interface(nb::handle object) {
  const nb::object interface = nb::getattr(object, "__cuda_array_interface__", nb::none());
  if (interface.is_none())
    refuse(std::string("is a ") + Py_TYPE(object.ptr())->tp_name +
           "; a kernel takes arrays on the GPU, numbers, tuples, bytes and None");
  const nb::object get = interface.attr("get");
  if (!get("mask").is_none()) refuse("has a mask");
  const nb::tuple pair(nb::object{interface["data"]});
  const Numbers shape = read_numbers(nb::object{interface["shape"]});
  const nb::object typestr = interface["typestr"];
  const nb::object strides = get("strides");
  if (pair.size() != 2) refuse("has an array interface whose data is not a pair");

  Arg data = buffer(nb::object(pair[0]), typestr, AUTOTUNE_FIND_DEVICE);
  if (nb::bool_(nb::object(pair[1]))) data.kind = AUTOTUNE_ARG_CONST_POINTER;
  const Arg result =
      laid_out(data, shape, strides.is_none() ? Numbers() : read_numbers(strides, size_of(data.element)));
  const nb::object stream = get("stream");
  if (!stream.is_none() && !stream_given_) follow(to_stream(stream));
  if (stream.is_none() && nb::hasattr(object, "__dlpack__"))
    without_stream_.emplace_back(values_.size(), object);
  return result;
}

/// JAX's array interface names no stream, though the array may still be being computed. DLPack has its
/// producer make our stream wait for that.
void Arguments::wait_for_producers() {
  // DLPack forbids 0, and calls the legacy default stream 1.
  const std::uintptr_t handle = std::max<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(stream()), 1);
  for (const auto& [index, array] : without_stream_) {
    try {
      array.attr("__dlpack__")(nb::arg("stream") = handle);
    } catch (const nb::python_error& error) {
      // An array that DLPack cannot describe, such as a read-only one, is taken to be ready.
      if (error.matches(PyExc_BufferError)) continue;
      values_.resize(index);  // The error names the argument that comes next.
      throw;
    }
  }
}

bool Arguments::needs_stream_of(const KnownType& type) {
  return !stream_given_ && std::exchange(last_asked_, type.current_stream) != type.current_stream;
}

void Arguments::follow(Stream stream) {
  if (reinterpret_cast<std::uintptr_t>(stream) == 1) stream = nullptr;  // 1 is CU_STREAM_LEGACY.
  if (stream_ && *stream_ != stream)
    refuse("is on another stream than an earlier one; order the two streams yourself, and pass stream=");
  stream_ = stream;
}

}  // namespace autotune::python
