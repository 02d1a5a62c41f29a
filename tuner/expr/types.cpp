#include "tuner/expr/types.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.hpp"

namespace autotune::tuner {
namespace {

struct NamedScalar {
  Scalar scalar;
  std::array<std::string_view, 7> names;  ///< The first is ours.
};

constexpr std::array<NamedScalar, 15> kScalars{{
    {{Scalar::floating, 4, 23}, {"float32", "float"}},
    {{Scalar::floating, 8, 52}, {"float64", "double"}},
    {{Scalar::floating, 2, 10}, {"float16", "half", "__half"}},
    {{Scalar::floating, 2, 7}, {"bfloat16", "__nv_bfloat16", "nv_bfloat16"}},
    {{Scalar::floating, 1, 3}, {"float8_e4m3", "__nv_fp8_e4m3", "float8_e4m3fn", "e4m3"}},
    {{Scalar::floating, 1, 2}, {"float8_e5m2", "__nv_fp8_e5m2", "e5m2"}},
    {{Scalar::signed_integer, 1, 0}, {"int8", "char", "signed char", "int8_t"}},
    {{Scalar::signed_integer, 2, 0}, {"int16", "short", "int16_t"}},
    {{Scalar::signed_integer, 4, 0}, {"int32", "int", "int32_t"}},
    {{Scalar::signed_integer, 8, 0}, {"int64", "long", "long long", "longlong", "int64_t"}},
    {{Scalar::unsigned_integer, 1, 0}, {"uint8", "uchar", "unsigned char", "uint8_t"}},
    {{Scalar::unsigned_integer, 2, 0}, {"uint16", "ushort", "unsigned short", "uint16_t"}},
    {{Scalar::unsigned_integer, 4, 0}, {"uint32", "uint", "unsigned int", "unsigned", "uint32_t"}},
    {{Scalar::unsigned_integer, 8, 0},
     {"uint64", "unsigned long", "unsigned long long", "size_t", "uint64_t", "ulong", "ulonglong"}},
    {{Scalar::boolean, 1, 0}, {"bool"}},
}};

constexpr std::array<NamedScalar, 2> kComplex{{
    {{Scalar::floating, 4, 23},
     {"complex64", "cucomplex", "cufloatcomplex", "cuda::std::complex<float>", "thrust::complex<float>"}},
    {{Scalar::floating, 8, 52},
     {"complex128", "cudoublecomplex", "cuda::std::complex<double>", "thrust::complex<double>"}},
}};

std::optional<Scalar> find_scalar(std::string_view name, std::span<const NamedScalar> among = kScalars) {
  for (const NamedScalar& entry : among)
    if (!name.empty() && contains(entry.names, name)) return entry.scalar;
  return std::nullopt;
}

}  // namespace

bool same_scalar(Scalar a, Scalar b) {
  return a.family == b.family && a.bytes == b.bytes && a.fraction_bits == b.fraction_bits;
}

std::int64_t Type::alignment() const {
  return lanes == 3 ? scalar.bytes : std::min<std::int64_t>(bytes(), 16);
}

std::string Type::name() const {
  if (complex) return "complex" + std::to_string(8 * bytes());
  const auto* entry = std::ranges::find_if(
      kScalars, [&](const NamedScalar& known) { return same_scalar(known.scalar, scalar); });
  return std::string(entry->names[0]) + (lanes > 1 ? "x" + std::to_string(lanes) : "");
}

std::optional<Type> find_type(std::string_view name) {
  const std::string lower = lower_case(trimmed(name));
  if (const auto scalar = find_scalar(lower)) return Type{*scalar, 1};
  if (const auto part = find_scalar(lower, kComplex)) return Type{*part, 2, true};
  if (lower.starts_with("__nv_fp8x") && lower.size() > 10)
    return find_type(lower.substr(11) + "x" + lower[9]);
  if (lower.empty() || lower.back() < '2' || lower.back() > '4') return std::nullopt;
  std::string_view element = std::string_view(lower).substr(0, lower.size() - 1);
  if (element.ends_with('x')) element.remove_suffix(1);  // As Type::name writes it.
  if (const auto scalar = find_scalar(element)) return Type{*scalar, lower.back() - '0'};
  return std::nullopt;
}

std::vector<std::string> type_names() {
  std::vector<std::string> names{"float", "double", "half", "int", "float4", "complex64", "complex128"};
  for (const NamedScalar& entry : kScalars) names.emplace_back(entry.names[0]);
  return names;
}

std::optional<Bits> encode(Scalar type, const Value& value) {
  if (!value.is_number()) return std::nullopt;
  if (type.family == Scalar::floating) return encode_float(type, value.real());
  if (!value.is_integer() &&
      (value.real() != std::floor(value.real()) || value.real() < -0x1p63 || value.real() >= 0x1p63))
    return std::nullopt;
  const std::int64_t number = value.is_integer() ? value.integer() : static_cast<std::int64_t>(value.real());
  const int width = type.family == Scalar::boolean ? 1 : 8 * type.bytes;
  const bool fits = type.family == Scalar::signed_integer
                        ? number >> (width - 1) == 0 || number >> (width - 1) == -1
                        : number >= 0 && (width == 64 || number >> width == 0);
  if (!fits) return std::nullopt;
  return static_cast<Bits>(number) & ~Bits{0} >> (64 - 8 * type.bytes);
}

bool holds_range(Scalar type, double low, double high) {
  return std::ranges::all_of(std::array{low, std::nextafter(high, low)}, [&](double end) {
    return type.family == Scalar::floating ? std::isfinite(decode(type, encode_float(type, end)))
                                           : encode(type, std::floor(end)).has_value();
  });
}

}  // namespace autotune::tuner
