#include "jit/source/standard_library.hpp"

#include <fmt/format.h>

#include <array>

#include "base/text.hpp"
#include "jit/source/host_macros.hpp"

namespace autotune::jit {
namespace {

/// The integer types as glibc has them on 64-bit machines. Each name also has an unsigned twin.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kIntegers{{
    {"char", "int8_t int_least8_t int_fast8_t"},
    {"short", "int16_t int_least16_t"},
    {"int", "int32_t int_least32_t"},
    {"long", "int64_t int_least64_t int_fast16_t int_fast32_t int_fast64_t intptr_t intmax_t"},
}};

/// The other types of glibc's that device code may hold.
constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kAliases{{
    {"unsigned char", "u_char u_int8_t"},
    {"unsigned short", "ushort u_short u_int16_t"},
    {"unsigned int", "uint u_int u_int32_t"},
    {"unsigned long", "ulong u_long u_int64_t"},
    {"long", "ssize_t off_t time_t"},
    {"float", "float_t"},
    {"double", "double_t"},
    {"struct _IO_FILE", "FILE"},
    {"struct cublasContext*", "cublasHandle_t"},
}};

/// Device code can hold a pointer to one of these, and a signature can name it.
constexpr std::string_view kHostTemplates =
    "vector map set list deque unordered_map unordered_set unique_ptr shared_ptr function";
constexpr std::string_view kHostClasses = "string ostream istream";

/// With an integer argument, these work in double.
constexpr std::string_view kUnaryMath =
    "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor ilogb lgamma "
    "llrint "
    "llround log log10 log1p log2 logb lrint lround nearbyint rint round sin sinh sqrt tan tanh tgamma trunc";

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

// In these, {0} is the function's name, and {1} the name that the source's text has for it.
constexpr std::string_view kForIntegers = R"(
template <class _A, char (*)[__is_class(_A) ? -1 : 1] = nullptr, class = decltype(_A() % 2)>
__device__ auto {1}(_A __a) -> decltype({1}(0.0)) {{ return {1}((double)__a); }}
)";
constexpr std::string_view kForMixedTypes = R"(
template <class _A, class _B, char (*)[__is_class(_A) || __is_class(_B) ? -1 : 1] = nullptr,
          class = decltype(_A() * _B())>
__device__ double {1}(_A __a, _B __b) {{ return {0}((double)__a, (double)__b); }}
)";
constexpr std::string_view kOwnPower = R"(
__device__ inline float {1}(float __a, float __b) {{ return {0}(__a, __b); }}
__device__ inline double {1}(double __a, double __b) {{ return {0}(__a, __b); }}
template <class _A, class _B, class = decltype(_A().imag())>
__device__ auto {1}(const _A& __a, const _B& __b) -> decltype({0}(__a, __b)) {{ return {0}(__a, __b); }}
)";
constexpr std::string_view kOwnPredicate = R"(
__device__ inline bool {1}(float __a) {{ return {0}(__a); }}
__device__ inline bool {1}(double __a) {{ return {0}(__a); }}
)";

/// What nvcc has for the device and NVRTC lacks, and what simplification.cpp writes, each by its name.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kDefinitions{{
    {"cudaGridDependencySynchronize",
     R"(__device__ inline void cudaGridDependencySynchronize() { asm volatile("griddepcontrol.wait;" ::: "memory"); })"},
    {"cudaTriggerProgrammaticLaunchCompletion",
     R"(__device__ inline void cudaTriggerProgrammaticLaunchCompletion() { asm volatile("griddepcontrol.launch_dependents;"); })"},
    {"autotune_throw", R"(struct autotune_throw {
  __device__ autotune_throw() { __trap(); }
  template <class _A> __device__ operator _A() const { return _A(); }
};)"},
    {"typeof", R"(template <class _A> struct autotune_value { typedef _A type; };
template <class _A> struct autotune_value<_A&> { typedef _A type; };
template <class _A> using autotune_value_type = typename autotune_value<_A>::type;)"},
}};

/// The declaration of the type `name` of the C library, or an empty text.
std::string type_declaration(std::string_view name) {
  const bool is_unsigned = name.starts_with('u');
  for (const auto& [type, names] : kIntegers)
    if (among(name.substr(is_unsigned ? 1 : 0), names))
      return fmt::format("typedef {}signed {} {};\n", is_unsigned ? "un" : "", type, name);
  for (const auto& [type, names] : kAliases)
    if (among(name, names)) return fmt::format("typedef {} {};\n", type, name);
  return {};
}

const Header* header_of(std::string_view name) {
  const auto* header =
      std::ranges::find_if(kInNamespace, [&](const Header& one) { return matches(name, one.names); });
  return header != kInNamespace.end() ? header : nullptr;
}

bool is_global_built_in(std::string_view name) {
  return among(name, kBuiltIn) || (name.ends_with('f') && among(name.substr(0, name.size() - 1), kBuiltIn));
}

class LibraryWriter {
 public:
  LibraryWriter(const DeviceCode& code, const Words& taken) : code_(code), taken_(taken) {}

  StandardLibrary write() && {
    for (const std::string_view name : code_.mentioned)
      if (!taken_.contains(name) || name != public_name(name)) add_global(name);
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
    const std::string_view plain = public_name(name);
    text += type_declaration(name);
    if (name != plain && has_own_overloads(plain))
      text += fmt::format(fmt::runtime(plain == "pow" ? kOwnPower : kOwnPredicate), plain, name);
    if (name != plain ? has_own_overloads(plain) && plain != "pow" : among(name, kUnaryMath))
      text += fmt::format(kForIntegers, plain, name);
    if (name != plain ? plain == "pow" : among(name, kBinaryMath))
      text += fmt::format(kForMixedTypes, plain, name);
    for (const auto& [needed_by, definition] : kDefinitions)
      if ((needed_by == "typeof" ? among(plain, "typeof __typeof __typeof__") : name == needed_by) &&
          text.find(definition) == std::string::npos)
        text.append(definition).append("\n");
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
    if (is_global_built_in(public_name(name)) ||
        (!type_declaration(name).empty() && !taken_.contains(name))) {
      if (qualified) text += fmt::format("using ::{};\n", name);
      return;
    }
    if (qualified && (among(name, kHostTemplates) || among(name, kHostClasses)))
      text += fmt::format("{}struct {};\n", among(name, kHostClasses) ? "" : "template <class...> ", name);
    const Header* header = header_of(name);
    if (header == nullptr) return;
    const bool is_exact = among(name, header->names) || among(name, kCommonTraits);
    if (!qualified && (!is_exact || among(name, kCommonWords))) return;
    include(header->name);
    text += fmt::format("using ::cuda::std::{};\n", name);
  }

  const DeviceCode& code_;
  const Words& taken_;
  StandardLibrary library_;
};

}  // namespace

StandardLibrary standard_library(const DeviceCode& code, const Words& taken) {
  return LibraryWriter(code, taken).write();
}

bool is_supplied_in_std(std::string_view name) {
  return is_global_built_in(public_name(name)) || header_of(name) != nullptr || among(name, kOfComplex) ||
         among(name, "min max clamp initializer_list move forward") || !type_declaration(name).empty();
}

std::string with_host_integers(std::string_view header) {
  std::string kept;
  for (std::string_view line; !header.empty(); header.remove_prefix(line.size())) {
    line = header.substr(0, std::min(header.find('\n'), header.size() - 1) + 1);
    const std::vector<std::string> words = split(line, " ;\n");
    const std::string own = words.size() < 3                         ? ""
                            : words[0] == "typedef"                  ? type_declaration(words.back())
                            : words[0] == "using" && words[2] == "=" ? type_declaration(words[1])
                                                                     : "";
    kept += own.empty() ? line : own;
  }
  return kept;
}

bool is_math_function(std::string_view name) { return among(name, kBuiltIn) || among(name, "min max conj"); }

bool is_built_in(std::string_view name) {
  return is_global_built_in(name) ||
         matches(name, "__* atomic* make_* min max rsqrt rsqrtf sincos sincosf exp10 exp10f");
}

}  // namespace autotune::jit
