#include "jit/source/overloads.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace autotune::jit {
namespace {

constexpr std::string_view kQualifiers = "const volatile struct class enum typename";
constexpr std::string_view kOtherKeywords =
    "template operator friend explicit extern noexcept decltype sizeof typedef using true false nullptr "
    "__restrict__ __restrict";

/// Whether `word` names a type that needs no declaration. The vector types, such as float3, are among them.
bool is_built_in_type(std::string_view word) {
  if (word.back() < '1' || word.back() > '4')
    return among(word,
                 "void bool char short int long signed unsigned float double auto size_t ptrdiff_t dim3");
  word.remove_suffix(1);
  return among(word, "char uchar short ushort int uint long ulong longlong ulonglong float double");
}

/// Whether the identifier at `index` is the name that a parameter or a typedef is given.
bool is_given_name(const Tokens& tokens, std::size_t index) {
  if (!among(at(tokens, index + 1), ", ) = [ ;")) return false;
  const std::string_view before = at(tokens, index - 1);
  return is_identifier(before) ? !among(before, kQualifiers) : among(before, "* & >");
}

}  // namespace

bool is_function_specifier(std::string_view word) {
  return among(word, "static inline __inline__ __forceinline__ __noinline__ __host__");
}

std::string placeholder_constructor(const Declaration& member, std::size_t index) {
  const auto is_specifier = [](std::string_view word) {
    return among(word, "explicit template") || (word != "static" && is_function_specifier(word));
  };
  const std::string_view name = member.head.back();
  if (name == "operator" || !std::all_of(member.head.begin(), member.head.end() - 1, is_specifier)) return {};
  const Tokens rest = slice(member.tokens, index_of(member.tokens, name) + 1);
  // A __shared__ or __constant__ object may have a default constructor only if that is empty.
  if (rest == Tokens{"(", ")", "{", "}"} || rest == Tokens{"(", "void", ")", "{", "}"})
    return fmt::format("__device__ {}() {{}}", name);
  return fmt::format("__device__ {}(char (&)[{}], char (&)[1]);", name, index + 1);
}

Tokens signature_of(const Declaration& function) {
  const Tokens &head = function.head, &tokens = function.tokens;
  if (function.kind != Declaration::Kind::function || !function.specialized.empty() ||
      (tokens[0] == "template" && tokens[1] != "<") || among(at(head, head.size() - 2), ": ~"))
    return {};
  std::size_t name = 0;
  while (name < tokens.size() && tokens[name].data() != head.back().data()) ++name;
  const std::size_t open = index_of(tokens, "(", name);
  if (open + 3 > tokens.size()) return {};
  const std::string_view first = tokens[open + 1];
  // Without a body it may be a variable, as in `dim3 grid(N);`.
  if (!function.has_body && !among(first, ") const") && !is_built_in_type(first)) return {};
  // A default constructor competes with no other, and needs a definition if it is empty.
  if (!placeholder_constructor(function, 0).empty() && among(first, ") void")) return {};
  std::size_t end = find_outside(tokens, open, "{ try ; :");
  while (at(tokens, end) == ":" && at(tokens, end + 1) == ":")
    end = find_outside(tokens, end + 2, "{ try ; :");
  return end < tokens.size() ? slice(tokens, 0, end) : Tokens();
}

Words names_needed(const Declaration& function, const Tokens& signature) {
  Words names, own(function.template_parameters.begin(), function.template_parameters.end());
  own.insert(function.head.back());
  for (std::size_t i = 0; i < signature.size(); ++i) {
    const std::string_view word = signature[i];
    if (!is_identifier(word) || is_built_in_type(word) || is_function_specifier(word) ||
        among(word, kQualifiers) || among(word, kOtherKeywords))
      continue;
    if (is_given_name(signature, i)) own.insert(word);
    if (!own.contains(word)) names.insert(word);
  }
  return names;
}

void leave_out(const Declaration& declared, bool is_member, const DeviceCode& code, Edits& edits) {
  const std::size_t staying = code.kept_signatures.contains(&declared) ? signature_of(declared).size() : 0;
  for (std::size_t i = 0; i < declared.tokens.size(); ++i) {
    const std::string_view token = declared.tokens[i];
    // An inline or static function must have a definition, even if it repeats a built-in one.
    if (i >= staying || ((is_function_specifier(token) || code.specifier_macros.contains(token)) &&
                         !(is_member && token == "static")))
      edits.replace(token);
  }
  if (staying == 0) return;
  const auto first = std::find_if(declared.head.begin(), declared.head.end() - 1, [](std::string_view token) {
    return !among(token, "template extern") && !token.starts_with('"');
  });
  edits.insert_before(*first, R"(__attribute__((deprecated("it has no __device__"))) )");
  edits.insert_after(declared.tokens.back(), ";");
}

}  // namespace autotune::jit
