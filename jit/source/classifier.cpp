#include "jit/source/classifier.hpp"

#include "base/text.hpp"
#include "jit/source/standard_library.hpp"

namespace autotune::jit {
namespace {

/// Whether `word` marks device code. The toolkit's own macros for that have DEVICE in their names.
bool is_device_mark(std::string_view word) {
  return among(word, "__device__ __global__ __constant__ __shared__ __managed__") ||
         (word.find("DEVICE") != std::string_view::npos &&
          matches(word, "_CCCL_* _LIBCUDACXX_* THRUST_* C10_*"));
}

Tokens before_body(const Tokens& tokens) { return slice(tokens, 0, index_of(tokens, "{")); }

/// Whether the tokens before a body begin something that is neither a host function nor a variable.
bool begins_type_or_constant(const Tokens& tokens) {
  for (std::size_t i = 1; i < tokens.size(); ++i)
    if (tokens[i] == "class" && !among(tokens[i - 1], "< ,")) return true;  // It is no template's parameter.
  return has_any(tokens, "struct union enum typedef using namespace constexpr virtual");
}

/// Whether `tokens` name a part of the standard library that the device does not have.
bool names_host_type(const Tokens& tokens) {
  return has(tokens, "std") && has_any(tokens, "string vector ostream istream");
}

/// Whether it has the form of `Box(int) -> Box<long>;`.
bool is_deduction_guide(const Declaration& declared) {
  return !has(declared.head, "auto") && has_sequence(declared.tokens, {")", "-", ">"});
}

/// Whether a variable itself is constant, and not just what it points to.
bool is_constant(const Declaration& declared) {
  const auto last = std::find_if(declared.head.rbegin(), declared.head.rend(),
                                 [](std::string_view token) { return among(token, "* const"); });
  return has(declared.head, "constexpr") || (last != declared.head.rend() && *last == "const");
}

}  // namespace

Classifier::Classifier(const std::vector<Outline>& files, const Tokens& outside) {
  for (const Outline& file : files) {
    namespaces_.insert(file.namespaces.begin(), file.namespaces.end());
    for (const Directive& directive : file.directives)
      if (directive.kind() == "define" && !directive.subject().empty())
        macros_.emplace(directive.subject(), &directive.tokens);
  }
  classify_macros(outside);
  kernel_marks_ = macros_that_name({"__global__"});
  kernel_marks_.insert("__global__");
  for (const Outline& file : files)
    for (const Declaration& declared : file.declarations) note_names(declared);
  // A library may call what is added to its namespace.
  Words open{"", "std", "cuda", "cub", "thrust", "nvcuda", "cooperative_groups"};
  for (const Outline& file : files)
    for (const Declaration& declared : file.declarations)
      (for_device(declared) ? open : host_namespaces_).insert(namespace_of(declared));
  for (const std::string_view name : open) host_namespaces_.erase(name);
}

/// The outermost namespace around `declared`, also where `#define BEGIN_NAMESPACE namespace lib {` opens it.
std::string_view Classifier::namespace_of(const Declaration& declared) const {
  const auto [first, last] = macros_.equal_range(declared.scope);
  if (first == last) return namespaces_.contains(declared.scope) ? declared.scope : "";
  const std::string_view keyword = at(*first->second, 3), name = at(*first->second, 4);
  return std::next(first) == last && keyword == "namespace" && is_identifier(name) && !macros_.contains(name)
             ? name
             : "";
}

std::string_view Classifier::host_namespace(const Declaration& declared) const {
  if (const std::string_view name = namespace_of(declared); host_namespaces_.contains(name)) return name;
  if (declared.specialized.empty() || for_device(declared)) return {};
  // A specialisation such as `hash<lib::Type>` belongs to the namespace of its argument.
  const Tokens start = before_body(declared.tokens);
  const std::size_t argument = index_of(start, declared.specialized) + 2;
  return at(start, argument + 1) == ":" && host_namespaces_.contains(start[argument]) ? start[argument] : "";
}

void Classifier::classify_macros(const Tokens& outside) {
  // These list the macros that use each word. The empty word stands for all the words that are sought.
  Definitions users, users_before_body;
  for (const auto& [name, tokens] : macros_) {
    for (const std::string_view token : *tokens) users[is_device_mark(token) ? "" : token].push_back(name);
    const Tokens start = before_body(*tokens);
    for (const std::string_view token : start) users_before_body[token].push_back(name);
    if (begins_type_or_constant(start)) users_before_body[""].push_back(name);
  }
  // If a parameter or an option holds a device mark, any macro among them may stand for it.
  if (std::ranges::any_of(outside, is_device_mark))
    for (std::size_t i = 1; i < outside.size(); ++i)
      if (outside[i - 1] == "define") users[""].push_back(outside[i]);
  for (const std::string_view name : closure({""}, users)) device_macros_.insert(name);
  for (const std::string_view name : closure({""}, users_before_body)) declaring_macros_.insert(name);
}

void Classifier::note_names(const Declaration& declared) {
  for (const Declaration& member : declared.members) note_names(member);
  if (declared.head.empty() || !declared.specialized.empty()) return;
  if (has(declared.head, "template")) own_templates_.insert(declared.names.begin(), declared.names.end());
  if (declared.kind == Declaration::Kind::function && for_device(declared))
    device_functions_.insert(declared.head.back());
}

Words Classifier::macros_that_name(const Words& names) const {
  Words found;
  for (const auto& [name, tokens] : macros_)
    if (has_any(*tokens, names)) found.insert(name);
  return found;
}

bool Classifier::is_macro_use(const Declaration& declared) const {
  const auto macro = declared.head.empty() ? macros_.end() : macros_.find(declared.head.back());
  // A macro that calls a function of its own name is a wrapper, and this is that function.
  return macro != macros_.end() &&
         !(declared.head.size() > 1 && has(slice(*macro->second, 3), macro->first)) &&
         (declared.kind == Declaration::Kind::function || declared.head.size() == 1);
}

bool Classifier::for_device(const Declaration& declared) const {
  const auto marked = [&](const Tokens& tokens) {
    return std::ranges::any_of(tokens, is_device_mark) || has_any(tokens, device_macros_);
  };
  if (declared.kind != Declaration::Kind::function || is_macro_use(declared)) return marked(declared.tokens);
  // A specialisation inherits its template's mark.
  if (device_functions_.contains(declared.specialized)) return true;
  // A mark in a function's body does not count, since a host function may hold a lambda for the device.
  const Tokens start = before_body(declared.tokens);
  return marked(begins_type_or_constant(start) ? declared.tokens : start);
}

bool Classifier::for_host(const Declaration& declared, bool is_member) const {
  if (declared.kind == Declaration::Kind::type || declared.kind == Declaration::Kind::other ||
      declared.head.empty() || is_macro_use(declared) || for_device(declared) ||
      has_any(declared.head, declaring_macros_))
    return false;
  if (declared.kind == Declaration::Kind::variable) return !is_member && !is_constant(declared);
  // Without a body it may be a constant, or serve only in decltype. A virtual function shapes its class.
  const bool harmless = !declared.has_body && !has(declared.head, "__host__") &&
                        !names_host_type(declared.tokens) &&
                        (is_member || !declared.template_parameters.empty() || is_constant(declared) ||
                         is_deduction_guide(declared));
  return !harmless && !has_any(declared.head, "constexpr consteval virtual");
}

bool Classifier::is_optional(const Declaration& declared, const Words& host_macros) const {
  const Tokens& head = declared.head;
  if (head.empty() || has(head, "operator") || has_any(head, declaring_macros_)) return false;
  if (is_macro_use(declared)) {
    // Without a semicolon, it runs on into whatever follows.
    const Tokens start = before_body(declared.tokens);
    return !for_device(declared) && !begins_type_or_constant(start) && !has_any(start, declaring_macros_) &&
           host_macros.contains(head.back());
  }
  // Device code is found only by name, unless a library's templates may call it for its arguments' sake.
  if (declared.kind == Declaration::Kind::function && for_device(declared) && !is_kernel(declared) &&
      (is_customization(head.back()) || is_math_function(head.back()) ||
       among(declared.scope, "std cuda cub thrust")) &&
      !has(declared.tokens, "thrust"))
    return false;
  if (declared.kind == Declaration::Kind::other && for_device(declared)) return false;
  // A library may use a specialisation of its own template without the source naming it.
  if (!declared.specialized.empty() && !own_templates_.contains(declared.specialized))
    return among(declared.specialized, "hash formatter");
  if (declared.kind != Declaration::Kind::other) return true;
  // A `using namespace` goes if it names a host library's namespace, which does not exist under NVRTC.
  if (head.size() < 3 || head[0] != "using" || namespaces_.contains(head.back())) return false;
  return head[2] == "std" ? head.size() > 3 : !among(head[2], "cub cuda nvcuda wmma cg cooperative_groups");
}

}  // namespace autotune::jit
