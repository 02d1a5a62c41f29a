#include "jit/source/overloads.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace autotune::jit {
namespace {

constexpr std::string_view kQualifiers = "const volatile struct class enum typename";
constexpr std::string_view kOtherKeywords =
    "template operator friend virtual override final constexpr explicit extern noexcept decltype sizeof "
    "typedef using true false nullptr "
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

/// Whether it is a default constructor or a destructor that does nothing. A __shared__ or __constant__ object
/// may have one, so it needs its definition.
bool is_empty_special_member(const Declaration& function) {
  const Tokens rest = slice(function.tokens, index_of(function.tokens, function.head.back()) + 1);
  return (rest == Tokens{"(", ")", "{", "}"} || rest == Tokens{"(", "void", ")", "{", "}"}) &&
         std::all_of(function.head.begin(), function.head.end() - 1, [](std::string_view word) {
           return among(word, "explicit ~") || (word != "static" && is_function_specifier(word));
         });
}

/// Replaces `tokens`, in as few edits as the directives among them allow.
void remove(const Tokens& tokens, std::size_t first, Edits& edits) {
  for (std::size_t end = first + 1; first < tokens.size(); first = end++) {
    while (end < tokens.size() &&
           std::string_view(tokens[end - 1].end(), tokens[end].begin()).find('#') == std::string_view::npos)
      ++end;
    edits.replace({tokens[first].begin(), tokens[end - 1].end()});
  }
}

}  // namespace

bool is_function_specifier(std::string_view word) {
  return among(word, "static inline __inline__ __forceinline__ __noinline__ __host__");
}

std::string placeholder_member(const Declaration& member, std::size_t index) {
  const auto is_specifier = [](std::string_view word) {
    return among(word, "explicit template") || (word != "static" && is_function_specifier(word));
  };
  const std::string_view name = member.head.back();
  if (is_empty_special_member(member))
    return fmt::format("__device__ {}{}() {{}}", has(member.head, "~") ? "~" : "", name);
  if (has(member.head, "virtual"))
    return has(member.head, "~") ? fmt::format("__device__ virtual ~{}();", name)
                                 : fmt::format("__device__ virtual void autotune_virtual_{}();", index);
  if (member.kind != Declaration::Kind::function || name == "operator" ||
      !std::all_of(member.head.begin(), member.head.end() - 1, is_specifier))
    return {};
  return fmt::format("__device__ {}(char (&)[{}], char (&)[1]);", name, index + 1);
}

Tokens signature_of(const Declaration& function) {
  const Tokens &head = function.head, &tokens = function.tokens;
  if (function.kind != Declaration::Kind::function || !function.specialized.empty() ||
      (tokens[0] == "template" && tokens[1] != "<") || at(head, head.size() - 2) == ":" ||
      (has(head, "~") && has(head, ":")))
    return {};
  std::size_t name = 0;
  while (name < tokens.size() && tokens[name].data() != head.back().data()) ++name;
  const std::size_t open = index_of(tokens, "(", name);
  if (open + 3 > tokens.size()) return {};
  if (is_empty_special_member(function)) return {};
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
  // An inline or static function must have a definition, even if it repeats a built-in one.
  for (const std::string_view token : slice(declared.tokens, 0, staying))
    if ((is_function_specifier(token) || code.specifier_macros.contains(token)) &&
        !(is_member && token == "static"))
      edits.replace(token);
  remove(declared.tokens, staying, edits);
  if (code.only_declared.contains(&declared))
    edits.insert_after(
        declared.tokens.back(),
        fmt::format("{} {};", has(declared.head, "union") ? "union" : "struct", declared.names.front()));
  // Any use of the name is then an error, and does not go to an outer one.
  if (code.hiding.contains(&declared) && !is_member)
    edits.insert_after(declared.tokens.back(), fmt::format("namespace {} {{}}", declared.names.front()));
  if (staying == 0) return;
  const auto first = std::find_if(declared.head.begin(), declared.head.end() - 1, [](std::string_view token) {
    return !among(token, "template extern") && !token.starts_with('"');
  });
  edits.insert_before(*first, R"(__attribute__((deprecated("it has no __device__"))) )");
  edits.insert_after(declared.tokens.back(), ";");
}

}  // namespace autotune::jit
