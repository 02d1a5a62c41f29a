#include "jit/source/overloads.hpp"

#include "base/text.hpp"
#include "jit/source/word_list.hpp"

namespace autotune::jit {
namespace {

constexpr std::string_view kTypeWords =
    " void bool char short int long signed unsigned float double auto size_t ptrdiff_t dim3 ";
constexpr std::string_view kQualifiers = " const volatile struct class enum typename ";
constexpr std::string_view kOtherKeywords =
    " template operator friend explicit extern noexcept decltype sizeof typedef using true false nullptr "
    "__restrict__ __restrict ";

/// These include the vector types, such as float3 and uchar4.
bool is_built_in_type(std::string_view word) {
  if (word.back() < '1' || word.back() > '4') return listed(kTypeWords, word);
  word.remove_suffix(1);
  return listed(" char uchar short ushort int uint long ulong longlong ulonglong float double ", word);
}

/// Whether the identifier at `index` is the name that a parameter or a typedef is given.
bool is_given_name(const Tokens& tokens, std::size_t index) {
  if (index == 0 || index + 1 == tokens.size() || !is_any_of(tokens[index + 1], {",", ")", "=", "[", ";"}))
    return false;
  const std::string_view before = tokens[index - 1];
  return is_identifier(before) ? !listed(kQualifiers, before) : is_any_of(before, {"*", "&", ">"});
}

}  // namespace

bool is_function_specifier(std::string_view word) {
  return is_any_of(word, {"static", "inline", "__inline__", "__forceinline__", "__noinline__", "__host__"});
}

std::string stand_in(const Declaration& member, std::size_t index) {
  const auto is_specifier = [](std::string_view word) {
    return word == "explicit" || word == "template" || (word != "static" && is_function_specifier(word));
  };
  const std::string_view name = member.head.back();
  if (name == "operator" || !std::all_of(member.head.begin(), member.head.end() - 1, is_specifier)) return {};
  const Tokens rest(std::find(member.tokens.begin(), member.tokens.end(), name) + 1, member.tokens.end());
  // A __shared__ or __constant__ object may have an empty one.
  if (rest == Tokens{"(", ")", "{", "}"} || rest == Tokens{"(", "void", ")", "{", "}"})
    return fmt::format("__device__ {}() {{}}", name);
  return fmt::format("__device__ {}(char (&)[{}], char (&)[1]);", name, index + 1);
}

Tokens signature_of(const Declaration& function) {
  const Tokens &head = function.head, &tokens = function.tokens;
  if (function.kind != Declaration::Kind::function || !function.specialized.empty() ||
      (tokens[0] == "template" && tokens[1] != "<") ||
      (head.size() > 1 && is_any_of(head[head.size() - 2], {":", "~"})))
    return {};
  const auto name = std::find_if(tokens.begin(), tokens.end(),
                                 [&](std::string_view token) { return token.data() == head.back().data(); });
  const auto opening = std::find(name, tokens.end(), "(");
  if (tokens.end() - opening < 3) return {};
  // Without a body it may be a variable, as in `dim3 grid(N);`.
  if (!function.has_body && opening[1] != ")" && opening[1] != "const" && !is_built_in_type(opening[1]))
    return {};
  // A default constructor has no rival, and needs a definition if it is empty.
  if (!stand_in(function, 0).empty() && is_any_of(opening[1], {")", "void"})) return {};
  int depth = 0;
  for (auto token = opening; token != tokens.end(); ++token) {
    depth += *token == "(" ? 1 : *token == ")" ? -1 : 0;
    const bool initialises =
        *token == ":" && token[-1] != ":" && token + 1 != tokens.end() && token[1] != ":";
    if (depth == 0 && (initialises || is_any_of(*token, {"{", "try", ";"}))) return {tokens.begin(), token};
  }
  return {};
}

Words names_needed(const Declaration& function, const Tokens& signature) {
  Words names, own(function.template_parameters.begin(), function.template_parameters.end());
  own.insert(function.head.back());
  for (std::size_t i = 0; i < signature.size(); ++i) {
    const std::string_view word = signature[i];
    if (!is_identifier(word) || is_built_in_type(word) || is_function_specifier(word) ||
        listed(kQualifiers, word) || listed(kOtherKeywords, word))
      continue;
    if (is_given_name(signature, i)) own.insert(word);
    if (!own.contains(word)) names.insert(word);
  }
  return names;
}

void leave_out(const Declaration& declared, bool is_member, const DeviceCode& code, Edits& edits) {
  const std::size_t staying = code.rivals.contains(&declared) ? signature_of(declared).size() : 0;
  for (std::size_t i = 0; i < declared.tokens.size(); ++i) {
    const std::string_view token = declared.tokens[i];
    // An inline or static function must have a definition, even if it repeats a built-in one.
    if (i >= staying || ((is_function_specifier(token) || code.specifier_macros.contains(token)) &&
                         !(is_member && token == "static")))
      edits.replace(token);
  }
  if (staying == 0) return;
  const auto first = std::find_if(declared.head.begin(), declared.head.end() - 1, [](std::string_view token) {
    return token != "template" && token != "extern" && !token.starts_with('"');
  });
  edits.insert_before(*first, R"(__attribute__((deprecated("it has no __device__"))) )");
  edits.insert_after(declared.tokens.back(), ";");
}

}  // namespace autotune::jit
