#include "frameworks.hpp"

#include <bit>
#include <string_view>

namespace autotune::python {
namespace {

/// Bounds each cache, in case a program keeps making types.
constexpr std::size_t kMaxCached = 64;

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

}  // namespace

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
      {AUTOTUNE_FLOAT64, " float64 <f8 "},
      {AUTOTUNE_FLOAT8_E4M3, " float8_e4m3fn "},
      {AUTOTUNE_FLOAT8_E5M2, " float8_e5m2 "},
      {AUTOTUNE_COMPLEX64, " complex64 <c8 "},
      {AUTOTUNE_COMPLEX128, " complex128 <c16 "}};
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
  if (type.lanes != 1 || !std::has_single_bit(bytes)) return AUTOTUNE_ANY;
  switch (type.code) {
    case kDLInt:
    case kDLUInt:
    case kDLBool:  // AUTOTUNE_INT8 is 1, and so on up.
      return bytes <= 8 ? static_cast<autotune_element>(std::bit_width(bytes)) : AUTOTUNE_ANY;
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
