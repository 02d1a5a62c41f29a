#include "jit/source/standard_library.hpp"

#include <fmt/format.h>

#include <array>

#include "base/text.hpp"

namespace autotune::jit {
namespace {

constexpr std::string_view kIntegers =
    "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t uintptr_t intmax_t "
    "uintmax_t int_fast8_t int_fast16_t int_fast32_t int_fast64_t uint_fast8_t uint_fast16_t uint_fast32_t "
    "uint_fast64_t int_least8_t int_least16_t int_least32_t int_least64_t uint_least8_t uint_least16_t "
    "uint_least32_t uint_least64_t";

/// NVRTC has these in the global namespace.
constexpr std::string_view kBuiltIn =
    "size_t ptrdiff_t printf memcpy memset malloc free clock clock_t abs labs llabs acos acosh asin asinh "
    "atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs fdim floor fma fmax fmin fmod "
    "frexp hypot ilogb isfinite isinf isnan ldexp lgamma llrint llround log log10 log1p log2 logb lrint "
    "lround modf nearbyint nextafter pow remainder remquo rint round scalbn signbit sin sinh sqrt tan tanh "
    "tgamma trunc";

/// The functions that have overloads for std::complex.
constexpr std::string_view kOfComplex =
    "abs arg conj cos cosh exp imag log norm polar pow real sin sinh sqrt tan tanh";

/// A header of libcu++, and the names that it declares. Among them, "is_*" and "*_t" are patterns.
struct Header {
  std::string_view name;
  std::string_view names;
};

/// Sources use these names for things of their own too often for them to count without std::.
constexpr std::string_view kCommonWords =
    "size data begin end count next prev copy fill equal ref get find rank extent";
/// Of the names that match a pattern, only these count without std::.
constexpr std::string_view kCommonTraits =
    "is_same is_same_v is_integral is_integral_v is_floating_point is_floating_point_v enable_if_t "
    "conditional_t decay_t true_type false_type";

/// What namespace std gets from libcu++. A name comes from the first header that declares it.
constexpr std::array kInNamespace{
    Header{"cstdint", kIntegers},
    Header{"cstddef", "byte nullptr_t max_align_t to_integer"},
    Header{"limits", "numeric_limits"},
    Header{"array", "array to_array size data begin end"},
    Header{"tuple",
           "tuple make_tuple tie forward_as_tuple tuple_cat tuple_size tuple_size_v tuple_element "
           "tuple_element_t get apply ignore"},
    Header{"utility",
           "pair make_pair swap exchange declval as_const integer_sequence index_sequence "
           "make_integer_sequence make_index_sequence index_sequence_for"},
    Header{"functional",
           "plus minus multiplies divides modulus negate less less_equal greater greater_equal equal_to "
           "not_equal_to logical_* bit_and bit_or bit_xor invoke ref cref"},
    Header{"bit", "bit_* popcount countl_* countr_* rotl rotr has_single_bit"},
    Header{"complex", "complex"},
    Header{"optional", "optional nullopt make_optional"},
    Header{"variant", "variant visit holds_alternative get_if monostate"},
    Header{"span", "span dynamic_extent"},
    Header{"ratio", "ratio"},
    Header{"atomic", "atomic atomic_ref memory_*"},
    Header{"concepts", "same_as integral floating_point signed_integral unsigned_integral convertible_to"},
    Header{"numeric", "accumulate inner_product iota gcd lcm partial_sum"},
    Header{"iterator", "distance advance next prev iterator_traits"},
    Header{"__algorithm_",
           "all_of any_of none_of for_each count count_if find find_if copy copy_n fill fill_n transform "
           "reverse rotate equal lower_bound upper_bound binary_search min_element max_element minmax "
           "is_sorted"},
    Header{"type_traits",
           "is_* remove_* add_* has_* make_signed make_unsigned *_t *_v *_type enable_if conditional decay "
           "integral_constant bool_constant conjunction disjunction negation extent rank alignment_of"},
};

/// libcu++ defines these types and macros globally.
constexpr std::array kGlobal{
    Header{"cstdint", kIntegers},
    Header{"cstdint", "INT8_* INT16_* INT32_* INT64_* UINT8_* UINT16_* UINT32_* UINT64_* SIZE_MAX"},
    Header{"cstdint", "INTPTR_* UINTPTR_MAX INTMAX_* UINTMAX_* PTRDIFF_*"},
    Header{"climits",
           "CHAR_BIT CHAR_MIN CHAR_MAX SCHAR_MIN SCHAR_MAX UCHAR_MAX SHRT_MIN SHRT_MAX USHRT_MAX INT_MIN "
           "INT_MAX UINT_MAX LONG_MIN LONG_MAX ULONG_MAX LLONG_MIN LLONG_MAX ULLONG_MAX"},
};

/// The macros of the C headers and of the host's compiler, as NAME=VALUE.
constexpr std::string_view kMacros =
    "INFINITY=(1.0f/0.0f) HUGE_VALF=(1.0f/0.0f) HUGE_VAL=(1.0/0.0) NAN=(0.0f/0.0f) RAND_MAX=2147483647 "
    "M_E=2.718281828459045235 M_LOG2E=1.442695040888963407 M_LOG10E=0.434294481903251828 "
    "M_LN2=0.693147180559945309 M_LN10=2.302585092994045684 M_PI=3.141592653589793238 "
    "M_PI_2=1.570796326794896619 M_PI_4=0.785398163397448310 M_1_PI=0.318309886183790672 "
    "M_2_PI=0.636619772367581343 M_2_SQRTPI=1.128379167095512574 M_SQRT2=1.414213562373095049 "
    "M_SQRT1_2=0.707106781186547524 FLT_MAX=3.402823466e38f FLT_MIN=1.175494351e-38f "
    "FLT_EPSILON=1.192092896e-7f FLT_TRUE_MIN=1.401298464e-45f FLT_RADIX=2 FLT_MANT_DIG=24 FLT_DIG=6 "
    "FLT_MAX_EXP=128 FLT_MIN_EXP=(-125) DBL_MAX=1.7976931348623157e308 DBL_MIN=2.2250738585072014e-308 "
    "DBL_EPSILON=2.2204460492503131e-16 DBL_MANT_DIG=53 DBL_DIG=15 DBL_MAX_EXP=1024 DBL_MIN_EXP=(-1021) "
    "__BYTE_ORDER__=1234 __ORDER_LITTLE_ENDIAN__=1234 __ORDER_BIG_ENDIAN__=4321";

/// These are written out, since libcu++'s <algorithm> takes over a second to compile.
constexpr std::string_view kExtremes = R"(
template <class A> __device__ constexpr const A& min(const A& a, const A& b) { return b < a ? b : a; }
template <class A> __device__ constexpr const A& max(const A& a, const A& b) { return a < b ? b : a; }
template <class A> __device__ constexpr const A& clamp(const A& a, const A& low, const A& high) {
  return a < low ? low : high < a ? high : a;
}
template <class A> __device__ constexpr A min(initializer_list<A> all) {
  A least = *all.begin();
  for (const A& a : all) least = a < least ? a : least;
  return least;
}
template <class A> __device__ constexpr A max(initializer_list<A> all) {
  A most = *all.begin();
  for (const A& a : all) most = most < a ? a : most;
  return most;
}
)";

/// Of the standard's overloads for mixed and integer arguments, nvcc has this one on the device.
constexpr std::string_view kMixedPower = R"(
template <class _A, class _B, char (*)[__is_class(_A) || __is_class(_B) ? -1 : 1] = nullptr>
__device__ double pow(_A __a, _B __b) { return pow((double)__a, (double)__b); }
)";

bool is_global_built_in(std::string_view name) {
  return among(name, kBuiltIn) || (name.ends_with('f') && among(name.substr(0, name.size() - 1), kBuiltIn));
}

class LibraryWriter {
 public:
  LibraryWriter(const DeviceCode& code, const Words& taken) : code_(code), taken_(taken) {
    for (const std::string& macro : split(kMacros, " "))
      macros_.emplace(macro.substr(0, macro.find('=')), macro.substr(macro.find('=') + 1));
  }

  StandardLibrary write() && {
    Words names = code_.mentioned;
    names.insert(code_.tested.begin(), code_.tested.end());
    for (const std::string_view name : names)
      if (!taken_.contains(name)) add_global(name);
    if (code_.mentioned.contains("std") && !taken_.contains("std")) {
      library_.declarations += "namespace std {\n";
      for (const std::string_view name : code_.mentioned)
        if (code_.of_std.contains(name) || (code_.uses_namespace_std && !taken_.contains(name)))
          add_to_std(name);
      if (has_any({"min", "max", "clamp"}, code_.of_std) ||
          (code_.uses_namespace_std && code_.mentioned.contains("clamp") && !taken_.contains("clamp")))
        library_.declarations += kExtremes;
      library_.declarations += "}\n";
    }
    return std::move(library_);
  }

 private:
  void include(std::string_view header) {
    const std::string path = fmt::format("<cuda/std/{}>", header);
    if (!has(library_.headers, path)) library_.headers.push_back(path);
  }

  void add_global(std::string_view name) {
    std::string& text = library_.declarations;
    for (const Header& header : kGlobal)
      if (matches(name, header.names)) include(header.name);
    if (const auto macro = macros_.find(name); macro != macros_.end())
      text += fmt::format("#ifndef {0}\n#define {0} {1}\n#endif\n", name, macro->second);
    if (among(name, "uint ushort ulong"))
      text += fmt::format("typedef unsigned {} {};\n", name.substr(1), name);
    if (name == "pow") text += kMixedPower;
    if (name == "ssize_t") text += "typedef long ssize_t;\n";
    if (name == "offsetof")
      text += "#ifndef offsetof\n#define offsetof(type, member) ((size_t)&((type*)0)->member)\n#endif\n";
  }

  void add_to_std(std::string_view name) {
    std::string& text = library_.declarations;
    const bool qualified = code_.of_std.contains(name);
    // This is less specialised than libcu++'s own, so that one wins where both are seen.
    if (qualified && code_.mentioned.contains("complex") && among(name, kOfComplex))
      text += fmt::format(
          "template <class A, class... B, class = {1}> __device__ auto {0}(const A& a, const B&... b) {{\n  "
          "return ::cuda::std::{0}(a, b...);\n}}\n",
          name, name == "polar" ? "void" : "typename A::value_type");
    if (is_global_built_in(name)) {
      if (qualified) text += fmt::format("using ::{};\n", name);
      return;
    }
    const auto header =
        std::ranges::find_if(kInNamespace, [&](const Header& one) { return matches(name, one.names); });
    if (header == kInNamespace.end()) return;
    const bool is_exact = among(name, header->names) || among(name, kCommonTraits);
    if (!qualified && (!is_exact || among(name, kCommonWords))) return;
    include(header->name);
    text += fmt::format("using ::cuda::std::{};\n", name);
  }

  const DeviceCode& code_;
  const Words& taken_;
  std::map<std::string, std::string, std::less<>> macros_;
  StandardLibrary library_;
};

}  // namespace

StandardLibrary standard_library(const DeviceCode& code, const Words& taken) {
  return LibraryWriter(code, taken).write();
}

bool is_built_in(std::string_view name) {
  return is_global_built_in(name) ||
         matches(name, "__* atomic* make_* min max rsqrt rsqrtf sincos sincosf exp10 exp10f");
}

}  // namespace autotune::jit
