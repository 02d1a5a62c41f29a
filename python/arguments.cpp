// Most of what Python adds to a launch is spent here, so names are interned and types are looked up once.
#include "arguments.hpp"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <string_view>
#include <utility>

namespace autotune::python {

/// What is known of one Python type. Its references are never dropped, so no other type can come to have its
/// address.
struct KnownType {
  enum class Family { torch, cupy, numpy_scalar, other };
  PyTypeObject* type = nullptr;
  Family family = Family::other;
  PyObject* current_stream = nullptr;  ///< A Python function that gives a device's current stream.
  const DLPackExchangeAPI* exchange = nullptr;
  bool has_contiguous = false;  ///< It has CuPy's `_c_contiguous`, which is faster than `flags`.
};

namespace {

/// Bounds each cache, in case a program keeps making types.
constexpr std::size_t kMaxCached = 64;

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
};

const AttributeNames& names() {
  static const AttributeNames interned;
  return interned;
}

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

nb::object attribute(nb::handle object, PyObject* name) {
  return checked(PyObject_GetAttr(object.ptr(), name));
}

nb::object call_method(nb::handle object, PyObject* name) {
  return checked(PyObject_CallMethodNoArgs(object.ptr(), name));
}

void* to_pointer(nb::handle address) { return reinterpret_cast<void*>(to_integer(address)); }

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

/// Returns the module `name` if the program has imported it and `type` derives from its class `base`, and
/// otherwise null.
nb::object module_of(PyTypeObject* type, const char* name, const char* base) {
  nb::object module = nb::borrow(PyDict_GetItemString(PyImport_GetModuleDict(), name));
  if (!module.is_valid()) return {};
  const nb::object parent = nb::getattr(module, base, nb::none());
  const bool derives =
      parent.is_type() && PyType_IsSubtype(type, reinterpret_cast<PyTypeObject*>(parent.ptr()));
  return derives ? module : nb::object();
}

/// Returns DLPack's C interface, through which PyTorch describes a tensor in one call. Older versions of
/// PyTorch have none.
const DLPackExchangeAPI* exchange_of(PyTypeObject* type) {
  constexpr const char* kName = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(nb::handle(type), "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return nullptr;
  const auto* exchange = static_cast<const DLPackExchangeAPI*>(PyCapsule_GetPointer(capsule.ptr(), kName));
  return exchange->header.version.major == DLPACK_MAJOR_VERSION &&
                 exchange->dltensor_from_py_object_no_sync != nullptr
             ? exchange
             : nullptr;
}

KnownType classify(PyTypeObject* type) {
  static std::vector<KnownType> cache;
  for (const KnownType& known : cache)
    if (known.type == type) return known;
  KnownType known{type};
  nb::object current_stream;
  if (const nb::object torch = module_of(type, "torch", "Tensor"); torch.is_valid()) {
    known.family = KnownType::Family::torch;
    known.exchange = exchange_of(type);
    // The public function builds a Stream object, which takes longer than the launch.
    current_stream = nb::getattr(torch.attr("_C"), "_cuda_getCurrentRawStream", nb::none());
    if (current_stream.is_none()) current_stream = torch.attr("cuda").attr("current_stream");
  } else if (const nb::object cupy = module_of(type, "cupy", "ndarray"); cupy.is_valid()) {
    known.family = KnownType::Family::cupy;
    known.has_contiguous = nb::hasattr(nb::handle(type), names().own_contiguous);
    current_stream = cupy.attr("cuda").attr("get_current_stream");
  } else if (module_of(type, "numpy", "generic").is_valid()) {
    known.family = KnownType::Family::numpy_scalar;
  }
  known.current_stream = current_stream.release().ptr();
  if (cache.size() < kMaxCached) {
    Py_INCREF(type);
    cache.push_back(known);
  }
  return known;
}

/// Takes a dtype of PyTorch or NumPy, or a type string of the array interface. An unknown one gives
/// AUTOTUNE_ANY.
autotune_element element_of(nb::handle dtype) {
  static std::vector<std::pair<PyObject*, autotune_element>> cache;
  for (const auto& [known, element] : cache)
    if (known == dtype.ptr()) return element;
  static constexpr std::pair<autotune_element, std::string_view> kSpellings[] = {
      {AUTOTUNE_INT8, " int8 uint8 bool |i1 |u1 |b1 <i1 <u1 "},
      {AUTOTUNE_INT16, " int16 uint16 <i2 <u2 "},
      {AUTOTUNE_INT32, " int32 uint32 <i4 <u4 "},
      {AUTOTUNE_INT64, " int64 uint64 <i8 <u8 "},
      {AUTOTUNE_FLOAT16, " float16 <f2 "},
      {AUTOTUNE_BFLOAT16, " bfloat16 "},
      {AUTOTUNE_FLOAT32, " float32 <f4 "},
      {AUTOTUNE_FLOAT64, " float64 <f8 "}};
  std::string name = nb::str(dtype).c_str();
  if (name.starts_with("torch.")) name.erase(0, name.find('.') + 1);
  name = " " + name + " ";
  for (const auto& [element, spellings] : kSpellings) {
    if (spellings.find(name) == std::string_view::npos) continue;
    if (cache.size() < kMaxCached && !PyUnicode_Check(dtype.ptr()))
      cache.emplace_back(dtype.inc_ref().ptr(), element);
    return element;
  }
  return AUTOTUNE_ANY;
}

autotune_element element_of(DLDataType type) {
  const unsigned bytes = type.bits / 8U;
  if (type.lanes != 1 || !std::has_single_bit(type.bits) || bytes > 8) return AUTOTUNE_ANY;
  if (type.code == kDLInt || type.code == kDLUInt || type.code == kDLBool)
    return static_cast<autotune_element>(std::bit_width(bytes));  // AUTOTUNE_INT8 is 1, and so on up.
  if (type.code == kDLBfloat && bytes == 2) return AUTOTUNE_BFLOAT16;
  if (type.code != kDLFloat || bytes < 2) return AUTOTUNE_ANY;
  return bytes == 2 ? AUTOTUNE_FLOAT16 : bytes == 4 ? AUTOTUNE_FLOAT32 : AUTOTUNE_FLOAT64;
}

/// Returns nothing unless `object` is contiguous, on a CUDA device and of a known type.
std::optional<Arg> read_through_dlpack(nb::handle object, const DLPackExchangeAPI& exchange) {
  DLTensor tensor;
  if (exchange.dltensor_from_py_object_no_sync(object.ptr(), &tensor) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  if (tensor.device.device_type != kDLCUDA || tensor.data == nullptr) return std::nullopt;
  Arg result = autotune_pointer(static_cast<const char*>(tensor.data) + tensor.byte_offset);
  result.element = element_of(tensor.dtype);
  if (result.element == AUTOTUNE_ANY) return std::nullopt;
  std::int64_t count = 1;
  for (int axis = tensor.ndim; axis-- > 0; count *= tensor.shape[axis])
    if (tensor.strides != nullptr && tensor.shape[axis] > 1 && tensor.strides[axis] != count)
      return std::nullopt;
  result.bytes = count * (tensor.dtype.bits / 8);
  result.device = tensor.device.device_id;
  return result;
}

constexpr const char* kNotContiguous = "is not contiguous in row-major order";

}  // namespace

Arguments::Arguments(std::span<PyObject* const> objects, nb::handle stream)
    : stream_given_(stream.is_valid() && !stream.is_none()) {
  if (stream_given_) stream_ = to_stream(stream);
  values_.reserve(objects.size());
  try {
    for (PyObject* object : objects) values_.push_back(read(object));
    wait_for_producers();
  } catch (const nb::python_error& error) {
    // A sparse tensor, for one, raises when it is asked for its layout.
    if (!error.matches(PyExc_Exception)) throw;
    refuse(std::string("cannot be read: ") + nb::repr(error.value()).c_str());
  }
}

void Arguments::refuse(const std::string& cause) const {
  throw Error(Error::Kind::input, "argument " + std::to_string(values_.size() + 1) + " " + cause);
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
    default: return PyFloat_Check(raw) ? autotune_float(PyFloat_AS_DOUBLE(raw)) : read_interface(object);
  }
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
  if (PyLong_Check(item.ptr()) || PyFloat_Check(item.ptr())) return read(item);
  if (!PyTuple_Check(item.ptr()))
    refuse(std::string("is a ") + Py_TYPE(object.ptr())->tp_name + ", which no kernel takes");
  return read(structs_.emplace_back(object.attr("tobytes")()));  // It is a structured scalar.
}

Arg Arguments::buffer(nb::handle address, nb::handle dtype, std::int64_t bytes, int device) const {
  Arg result = autotune_pointer(to_pointer(address));
  result.element = element_of(dtype);
  if (result.element == AUTOTUNE_ANY)
    refuse(std::string("has the unsupported dtype ") + nb::str(dtype).c_str());
  result.bytes = bytes;
  result.device = device;
  return result;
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
  if (!call_method(tensor, name.is_contiguous).is(Py_True)) refuse(kNotContiguous);
  const auto device = static_cast<int>(to_integer(call_method(tensor, name.get_device)));
  follow_stream(device);
  return buffer(call_method(tensor, name.data_ptr), attribute(tensor, name.dtype),
                to_integer(attribute(tensor, name.nbytes)), device);
}

Arg Arguments::read_cupy(nb::handle array, const KnownType& type) {
  const AttributeNames& name = names();
  const nb::object contiguous = type.has_contiguous
                                    ? attribute(array, name.own_contiguous)
                                    : attribute(attribute(array, name.flags), name.c_contiguous);
  if (!contiguous.is(Py_True)) refuse(kNotContiguous);
  const nb::object memory = attribute(array, name.data);
  const nb::object device = attribute(memory, name.device_id);
  if (needs_stream_of(type))
    follow(to_stream(attribute(checked(PyObject_CallOneArg(type.current_stream, device.ptr())), name.ptr)));
  return buffer(attribute(memory, name.ptr), attribute(array, name.dtype),
                to_integer(attribute(array, name.nbytes)), static_cast<int>(to_integer(device)));
}

Arg Arguments::read_interface(nb::handle object) {
  const nb::object interface = nb::getattr(object, "__cuda_array_interface__", nb::none());
  if (interface.is_none())
    refuse(std::string("is a ") + Py_TYPE(object.ptr())->tp_name +
           "; a kernel takes arrays on the GPU, numbers, bytes and None");
  const nb::object get = interface.attr("get");
  if (!get("mask").is_none()) refuse("has a mask");
  const nb::tuple data(nb::object{interface["data"]});
  const nb::tuple shape(nb::object{interface["shape"]});
  const nb::object typestr = interface["typestr"];
  const nb::object strides = get("strides");
  if (data.size() != 2) refuse("has an array interface whose data is not a pair");

  Arg result = buffer(nb::object(data[0]), typestr, 0, AUTOTUNE_FIND_DEVICE);
  result.bytes = std::atoi(nb::str(typestr).c_str() + 2);
  bool contiguous = true;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const std::int64_t extent = to_integer(nb::object(shape[axis]));
    if (extent > 1 && !strides.is_none())
      contiguous &= to_integer(nb::object(strides[nb::int_(axis)])) == result.bytes;
    if (extent < 0 || __builtin_mul_overflow(result.bytes, extent, &result.bytes))
      refuse("has an impossible shape");
  }
  if (!contiguous && result.bytes > 0) refuse(kNotContiguous);
  if (nb::bool_(nb::object(data[1]))) result.kind = AUTOTUNE_ARG_CONST_POINTER;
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

std::int64_t to_integer(nb::handle object) {
  const std::int64_t number = PyLong_AsLongLong(object.ptr());
  if (number == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return number;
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
