#include "frameworks.hpp"

#include <algorithm>
#include <bit>
#include <string_view>

namespace autotune::python {
namespace {

/// Bounds each cache, in case a program keeps making types.
constexpr std::size_t kMaxCached = 64;

/// Returns the module `name` if the program has imported it and `type` derives from its class `base`, and
/// otherwise null.
PyObject* module_of(PyTypeObject* type, const char* name, const char* base) {
  PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), name);
  if (module == nullptr) return nullptr;
  const Object parent = attribute_or_none(module, base);
  const bool derives = PyType_Check(parent.get()) &&
                       PyType_IsSubtype(type, reinterpret_cast<PyTypeObject*>(parent.get())) != 0;
  return derives ? module : nullptr;
}

/// Returns DLPack's C interface, through which PyTorch describes a tensor in one call. Older versions of
/// PyTorch have none.
const DLPackExchangeAPI* exchange_of(PyObject* type) {
  constexpr const char* kName = "dlpack_exchange_api";
  const Object capsule = attribute_or_none(type, "__dlpack_c_exchange_api__");
  if (PyCapsule_IsValid(capsule, kName) == 0) return nullptr;
  const auto* exchange = static_cast<const DLPackExchangeAPI*>(PyCapsule_GetPointer(capsule, kName));
  return exchange->header.version.major == DLPACK_MAJOR_VERSION &&
                 exchange->dltensor_from_py_object_no_sync != nullptr
             ? exchange
             : nullptr;
}

[[gnu::noinline]] KnownType examine(PyTypeObject* type) {
  auto* const object = reinterpret_cast<PyObject*>(type);
  KnownType known{type};
  Object current_stream;
  if (PyObject* torch = module_of(type, "torch", "Tensor")) {
    known.family = KnownType::Family::torch;
    known.exchange = exchange_of(object);
    // The public function builds a Stream object, which takes longer than the launch.
    current_stream = attribute_or_none(attribute(torch, "_C"), "_cuda_getCurrentRawStream");
    if (current_stream == Py_None) current_stream = attribute(attribute(torch, "cuda"), "current_stream");
  } else if (PyObject* cupy = module_of(type, "cupy", "ndarray")) {
    known.family = KnownType::Family::cupy;
    known.has_contiguous = PyObject_HasAttr(object, names().own_contiguous) != 0;
    current_stream = attribute(attribute(cupy, "cuda"), "get_current_stream");
  } else if (module_of(type, "numpy", "generic") != nullptr) {
    known.family = KnownType::Family::numpy_scalar;
  }
  known.current_stream = current_stream.release();
  return known;
}

}  // namespace

KnownType classify(PyTypeObject* type) {
  static constinit std::array<KnownType, kMaxCached> cache;
  for (const KnownType& known : cache) {
    if (known.type == type) return known;
    if (known.type == nullptr) break;
  }
  const KnownType known = examine(type);
  if (auto* const free = std::ranges::find(cache, nullptr, &KnownType::type); free != cache.end()) {
    Py_INCREF(reinterpret_cast<PyObject*>(type));
    *free = known;
  }
  return known;
}

autotune_element element_of(PyObject* dtype) {
  static std::vector<std::pair<PyObject*, autotune_element>> cache;
  for (const auto& [known, element] : cache)
    if (known == dtype) return element;
  static constexpr std::pair<autotune_element, std::string_view> kSpellings[] = {
      {AUTOTUNE_INT8, " int8 |i1 <i1 "},
      {AUTOTUNE_INT16, " int16 <i2 "},
      {AUTOTUNE_INT32, " int32 <i4 "},
      {AUTOTUNE_INT64, " int64 <i8 "},
      {AUTOTUNE_UINT8, " uint8 |u1 <u1 "},
      {AUTOTUNE_UINT16, " uint16 <u2 "},
      {AUTOTUNE_UINT32, " uint32 <u4 "},
      {AUTOTUNE_UINT64, " uint64 <u8 "},
      {AUTOTUNE_BOOL, " bool |b1 "},
      {AUTOTUNE_FLOAT16, " float16 <f2 "},
      {AUTOTUNE_BFLOAT16, " bfloat16 "},
      {AUTOTUNE_FLOAT32, " float32 <f4 "},
      {AUTOTUNE_FLOAT64, " float64 <f8 "},
      {AUTOTUNE_FLOAT8_E4M3, " float8_e4m3fn "},
      {AUTOTUNE_FLOAT8_E5M2, " float8_e5m2 "},
      {AUTOTUNE_COMPLEX64, " complex64 <c8 "},
      {AUTOTUNE_COMPLEX128, " complex128 <c16 "}};
  std::string name = to_string(Object(PyObject_Str(dtype)));
  if (name.starts_with("torch.")) name.erase(0, name.find('.') + 1);
  name = " " + name + " ";
  for (const auto& [element, spellings] : kSpellings) {
    if (spellings.find(name) == std::string_view::npos) continue;
    if (cache.size() < kMaxCached && !PyUnicode_Check(dtype)) cache.emplace_back(Py_NewRef(dtype), element);
    return element;
  }
  return AUTOTUNE_ANY;
}

autotune_element element_of(DLDataType type) {
  const unsigned bytes = type.bits / 8U;
  if (type.lanes != 1 || bytes == 0 || (bytes & (bytes - 1)) != 0) return AUTOTUNE_ANY;
  switch (type.code) {
    case kDLInt:
    case kDLUInt:  // Each kind counts up from its 8-bit type.
      return bytes > 8
                 ? AUTOTUNE_ANY
                 : static_cast<autotune_element>((type.code == kDLInt ? AUTOTUNE_INT8 : AUTOTUNE_UINT8) +
                                                 std::countr_zero(bytes));
    case kDLBool: return bytes == 1 ? AUTOTUNE_BOOL : AUTOTUNE_ANY;
    case kDLFloat:
      return bytes == 2   ? AUTOTUNE_FLOAT16
             : bytes == 4 ? AUTOTUNE_FLOAT32
             : bytes == 8 ? AUTOTUNE_FLOAT64
                          : AUTOTUNE_ANY;
    case kDLBfloat: return bytes == 2 ? AUTOTUNE_BFLOAT16 : AUTOTUNE_ANY;
    case kDLFloat8_e4m3fn: return AUTOTUNE_FLOAT8_E4M3;
    case kDLFloat8_e5m2: return AUTOTUNE_FLOAT8_E5M2;
    case kDLComplex:
      return bytes == 8 ? AUTOTUNE_COMPLEX64 : bytes == 16 ? AUTOTUNE_COMPLEX128 : AUTOTUNE_ANY;
    default: return AUTOTUNE_ANY;
  }
}

}  // namespace autotune::python
