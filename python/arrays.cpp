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

/// Its element is AUTOTUNE_ANY unless it is on a CUDA device and of a known type.
Arg pointer_of(const DLTensor& tensor) {
  Arg data = autotune_pointer(static_cast<const char*>(tensor.data) + tensor.byte_offset);
  if (tensor.device.device_type == kDLCUDA) data.element = element_of(tensor.dtype);
  data.device = tensor.device.device_id;
  return data;
}

std::span<const std::int64_t> axes_of(const DLTensor& tensor, const std::int64_t* numbers) {
  return {numbers, numbers != nullptr ? static_cast<std::size_t>(tensor.ndim) : 0};
}

bool says(PyObject* object, const char* method) { return call_method(object, method) == Py_True; }

}  // namespace

Arg Arguments::buffer(PyObject* address, PyObject* dtype, int device) const {
  Arg result = autotune_pointer(to_pointer(address));
  result.element = element_of(dtype);
  if (result.element == AUTOTUNE_ANY)
    refuse("has the unsupported dtype " + to_string(Object(PyObject_Str(dtype))));
  result.device = device;
  return result;
}

Arguments::Numbers Arguments::read_numbers(PyObject* sequence, std::int64_t unit) {
  const Object items(PySequence_Tuple(sequence));
  const std::span numbers = allocate<std::int64_t>(static_cast<std::size_t>(PyTuple_Size(items)));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const std::int64_t number = to_integer(PyTuple_GetItem(items, static_cast<Py_ssize_t>(i)));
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
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    own[axis] = shape[axis];
    if (!strides.empty()) own[shape.size() + axis] = strides[axis];
  }
  autotune_view& view = allocate<autotune_view>(1)[0];
  view = {data, shape.size(), own.data(), strides.empty() ? nullptr : own.data() + shape.size()};
  return autotune_strided(&view);
}

void Arguments::follow_torch(const KnownType& type, int device) {
  if (!needs_stream_of(type)) return;
  void* stream = nullptr;
  if (type.exchange == nullptr || type.exchange->current_work_stream == nullptr)
    stream = to_stream(
        Object(PyObject_CallFunctionObjArgs(type.current_stream, to_python(device).get(), nullptr)));
  else if (type.exchange->current_work_stream(kDLCUDA, device, &stream) != 0)
    throw PythonError();
  follow(static_cast<Stream>(stream));
}

/// False unless it is contiguous, on a GPU, and of a known type that is not complex.
bool Arguments::read_packed_tensor(PyObject* tensor, const KnownType& type, Arg& result) {
  DLTensor described;
  if (type.exchange->dltensor_from_py_object_no_sync(tensor, &described) != 0) [[unlikely]] {
    PyErr_Clear();
    return false;
  }
  const auto rank = static_cast<std::size_t>(described.ndim);
  const autotune_element element = element_of(described.dtype);
  // Another thread may change the tensor's own shape once the GIL is released.
  const std::span shape = allocate<std::int64_t>(rank);
  std::int64_t count = 1;
  bool packed =
      described.data != nullptr && described.device.device_type == kDLCUDA && described.strides != nullptr;
  for (std::size_t axis = rank; packed && axis-- > 0; count *= shape[axis]) {
    shape[axis] = described.shape[axis];
    packed = described.strides[axis] == count;
  }
  if (!packed || element == AUTOTUNE_ANY || described.dtype.code == kDLComplex) [[unlikely]]
    return false;
  autotune_view* view = as_views_ ? allocate<autotune_view>(1).data() : nullptr;
  Arg& data = as_views_ ? view->data : result;
  data = {AUTOTUNE_ARG_POINTER,
          static_cast<std::uint8_t>(element),
          described.device.device_id,
          count * (described.dtype.bits / 8),
          {}};
  data.value.pointer = static_cast<const char*>(described.data) + described.byte_offset;
  if (as_views_) {
    std::tie(view->rank, view->shape, view->strides) = std::tuple(rank, shape.data(), nullptr);
    result = autotune_strided(view);
  }
  follow_torch(type, described.device.device_id);
  return true;
}

/// DLPack takes one C call, where Python takes six. A tensor that it rejects goes on to those, which say why.
Arg Arguments::read_torch(PyObject* tensor, const KnownType& type) {
  if (DLTensor described;
      type.exchange != nullptr && type.exchange->dltensor_from_py_object_no_sync(tensor, &described) == 0) {
    const Arg data = pointer_of(described);
    const Numbers shape = axes_of(described, described.shape),
                  strides = axes_of(described, described.strides);
    if (described.data != nullptr && data.element != AUTOTUNE_ANY && !is_complex(data) &&
        (is_row_major(shape, strides) || (as_views_ && !says(tensor, "is_neg")))) {
      follow_torch(type, data.device);
      return laid_out(data, shape, strides);
    }
  }
  PyErr_Clear();
  const AttributeNames& name = names();
  if (attribute(tensor, name.is_cuda) != Py_True) refuse("is a tensor that is not on a CUDA device");
  const bool contiguous = call_method(tensor, name.is_contiguous) == Py_True;
  if (!contiguous && !as_views_) refuse(kNotContiguous);
  const auto device = static_cast<int>(to_integer(call_method(tensor, name.get_device)));
  follow_torch(type, device);
  Arg data = buffer(call_method(tensor, name.data_ptr), attribute(tensor, name.dtype), device);
  if (is_complex(data) && says(tensor, "is_conj"))
    refuse("is conjugated only by a flag; call resolve_conj() on it");
  if ((is_complex(data) || !contiguous) && says(tensor, "is_neg"))
    refuse("is negated only by a flag; call resolve_neg() on it");
  if (as_views_)
    return laid_out(data, read_numbers(attribute(tensor, name.shape)),
                    read_numbers(call_method(tensor, "stride")));
  data.bytes = to_integer(attribute(tensor, name.nbytes));
  return data;
}

Arg Arguments::read_cupy(PyObject* array, const KnownType& type) {
  const AttributeNames& name = names();
  const bool contiguous =
      (type.has_contiguous ? attribute(array, name.own_contiguous)
                           : attribute(attribute(array, name.flags), name.c_contiguous)) == Py_True;
  if (!contiguous && !as_views_) refuse(kNotContiguous);
  const Object memory = attribute(array, name.data), device = attribute(memory, name.device_id);
  if (needs_stream_of(type))
    follow(to_stream(attribute(
        Object(PyObject_CallFunctionObjArgs(type.current_stream, device.get(), nullptr)), name.ptr)));
  Arg data =
      buffer(attribute(memory, name.ptr), attribute(array, name.dtype), static_cast<int>(to_integer(device)));
  if (as_views_)
    return laid_out(data, read_numbers(attribute(array, name.shape)),
                    read_numbers(attribute(array, name.strides), size_of(data.element)));
  data.bytes = to_integer(attribute(array, name.nbytes));
  return data;
}

Arg Arguments::read_interface(PyObject* object, PyObject* interface) {
  const auto required = [&](const char* key) { return Object(PyMapping_GetItemString(interface, key)); };
  const auto optional = [&](const char* key) { return call_method(interface, "get", to_text(key)); };
  if (optional("mask") != Py_None) refuse("has a mask");
  const std::vector<Object> pair = items_of(required("data"));
  const Numbers shape = read_numbers(required("shape"));
  const Object strides = optional("strides"), stream = optional("stream");
  if (pair.size() != 2) refuse("has an array interface whose data is not a pair");

  Arg data = buffer(pair[0], required("typestr"), AUTOTUNE_FIND_DEVICE);
  if (PyObject_IsTrue(pair[1]) != 0) data.kind = AUTOTUNE_ARG_CONST_POINTER;
  const Arg result =
      laid_out(data, shape, strides == Py_None ? Numbers() : read_numbers(strides, size_of(data.element)));
  if (stream != Py_None && !stream_given_) follow(to_stream(stream));
  if (stream != Py_None || PyObject_HasAttrString(object, "__dlpack__") == 0) return result;
  // JAX's array interface names no stream, though the array may still be being computed.
  awaits_stream_ = !stream_given_;
  try {
    if (stream_given_) export_dlpack(object);
  } catch (const PythonError&) {
    // An array that DLPack cannot describe, such as a read-only one, is taken to be ready.
    if (PyErr_ExceptionMatches(PyExc_BufferError) == 0) throw;
    PyErr_Clear();
  }
  return result;
}

/// The array's producer makes our stream wait for it.
Object Arguments::export_dlpack(PyObject* object) const {
  // DLPack forbids 0, and calls the legacy default stream 1.
  const auto handle = std::max<unsigned long long>(reinterpret_cast<std::uintptr_t>(stream()), 1);
  const Object method = attribute(object, "__dlpack__"), none(PyTuple_New(0));
  PyObject* capsule = PyObject_Call(method, none,
                                    Object(Py_BuildValue("{sKs(ii)}", "stream", handle, "max_version",
                                                         DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION)));
  if (capsule != nullptr || PyErr_ExceptionMatches(PyExc_TypeError) == 0) return Object(capsule);
  PyErr_Clear();  // The protocol has a consumer try again for a producer that knows no versions.
  return Object(PyObject_Call(method, none, Object(Py_BuildValue("{sK}", "stream", handle))));
}

Arg Arguments::read_dlpack(PyObject* object) {
  if (PyObject_HasAttrString(object, "__dlpack__") == 0 ||
      (PyObject_HasAttrString(object, "__dlpack_device__") != 0 &&
       to_integer(Object(PySequence_GetItem(call_method(object, "__dlpack_device__"), 0))) != kDLCUDA))
    refuse("is a " + type_name(object) +
           "; a kernel takes arrays on the GPU, numbers, tuples, bytes and None");
  awaits_stream_ = !stream_given_;
  if (awaits_stream_) return autotune_pointer(nullptr);
  // A capsule that keeps its name frees its tensor by itself.
  PyObject* capsule = kept_.emplace_back(export_dlpack(object));
  const bool versioned = PyCapsule_IsValid(capsule, "dltensor_versioned") != 0;
  const void* managed = PyCapsule_GetPointer(capsule, versioned ? "dltensor_versioned" : "dltensor");
  if (managed == nullptr) throw PythonError();
  const auto* recent = versioned ? static_cast<const DLManagedTensorVersioned*>(managed) : nullptr;
  if (versioned && recent->version.major != DLPACK_MAJOR_VERSION) refuse("has an unknown version of DLPack");
  if (versioned && (recent->flags & DLPACK_FLAG_BITMASK_IS_COPIED) != 0)
    refuse("gives DLPack only a copy of itself");
  const DLTensor& tensor =
      versioned ? recent->dl_tensor : static_cast<const DLManagedTensor*>(managed)->dl_tensor;
  Arg data = pointer_of(tensor);
  if (data.element == AUTOTUNE_ANY)
    refuse(tensor.device.device_type != kDLCUDA ? "is not on a CUDA device" : "has an unsupported dtype");
  if (versioned && (recent->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0)
    data.kind = AUTOTUNE_ARG_CONST_POINTER;
  return laid_out(data, axes_of(tensor, tensor.shape), axes_of(tensor, tensor.strides));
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
