#include "jit/source/classifier.hpp"

#include "base/text.hpp"

namespace autotune::jit {
namespace {

bool holds(const Tokens& tokens, std::initializer_list<std::string_view> words) {
  return std::any_of(tokens.begin(), tokens.end(),
                     [&](std::string_view token) { return is_any_of(token, words); });
}

bool holds(const Tokens& tokens, const Words& words) {
  return std::any_of(tokens.begin(), tokens.end(),
                     [&](std::string_view token) { return words.contains(token); });
}

/// The users of "", their users, and so on.
Words all_users(const std::multimap<std::string_view, std::string_view>& users) {
  Words found;
  for (Tokens fresh{""}; !fresh.empty();) {
    const auto [first, last] = users.equal_range(fresh.back());
    fresh.pop_back();
    for (auto user = first; user != last; ++user)
      if (found.insert(user->second).second) fresh.push_back(user->second);
  }
  return found;
}

/// The toolkit's own macros for it have DEVICE in their names.
bool is_device_mark(std::string_view word) {
  return is_any_of(word, {"__device__", "__global__", "__constant__", "__shared__", "__managed__"}) ||
         ((word.starts_with("_CCCL_") || word.starts_with("_LIBCUDACXX_") || word.starts_with("THRUST_")) &&
          word.find("DEVICE") != std::string_view::npos);
}

/// The tokens before the first brace.
Tokens before_body(const Tokens& tokens) {
  return {tokens.begin(), std::find(tokens.begin(), tokens.end(), "{")};
}

/// Whether these, which stand before any body, begin something that is neither a host function nor a
/// variable.
bool begins_type_or_constant(const Tokens& tokens) {
  // A template's parameter is no class.
  const auto begins_class = [](std::string_view before, std::string_view token) {
    return token == "class" && before != "<" && before != ",";
  };
  return holds(tokens,
               {"struct", "union", "enum", "typedef", "using", "namespace", "constexpr", "virtual"}) ||
         std::adjacent_find(tokens.begin(), tokens.end(), begins_class) != tokens.end();
}

/// Whether it names a part of the standard library that the device does not have.
bool names_host_type(const Tokens& tokens) {
  return holds(tokens, {"std"}) && holds(tokens, {"string", "vector", "ostream", "istream"});
}

/// As in `Box(int) -> Box<long>;`.
bool is_deduction_guide(const Declaration& declared) {
  const Tokens arrow{")", "-", ">"};
  return !holds(declared.head, {"auto"}) && std::search(declared.tokens.begin(), declared.tokens.end(),
                                                        arrow.begin(), arrow.end()) != declared.tokens.end();
}

/// Whether a variable itself is constant, and not just what it points to.
bool is_constant(const Declaration& declared) {
  const auto last = std::find_if(declared.head.rbegin(), declared.head.rend(),
                                 [](std::string_view token) { return token == "*" || token == "const"; });
  return holds(declared.head, {"constexpr"}) || (last != declared.head.rend() && *last == "const");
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

std::string_view Classifier::namespace_of(const Declaration& declared) const {
  const auto [first, last] = macros_.equal_range(declared.scope);
  if (first == last) return namespaces_.contains(declared.scope) ? declared.scope : "";
  const Tokens& definition = *first->second;
  return std::next(first) == last && definition.size() > 4 && definition[3] == "namespace" &&
                 is_identifier(definition[4]) && !macros_.contains(definition[4])
             ? definition[4]
             : "";
}

std::string_view Classifier::gate(const Declaration& declared) const {
  if (const std::string_view name = namespace_of(declared); host_namespaces_.contains(name)) return name;
  if (declared.specialized.empty() || for_device(declared)) return {};
  // A specialisation for one of such a library's types.
  const Tokens start = before_body(declared.tokens);
  auto token = std::find(start.begin(), start.end(), declared.specialized);
  if (start.end() - token < 4 || token[3] != ":" || !host_namespaces_.contains(token[2])) return {};
  return token[2];
}

void Classifier::classify_macros(const Tokens& outside) {
  std::multimap<std::string_view, std::string_view> users, users_before_body;
  for (const auto& [name, tokens] : macros_) {
    for (const std::string_view token : *tokens) users.emplace(is_device_mark(token) ? "" : token, name);
    const Tokens start = before_body(*tokens);
    for (const std::string_view token : start) users_before_body.emplace(token, name);
    if (begins_type_or_constant(start)) users_before_body.emplace("", name);
  }
  // A parameter or an option may be such a macro too, and which one is not known here.
  if (std::any_of(outside.begin(), outside.end(), is_device_mark))
    for (const std::string_view token : outside)
      if (is_identifier(token)) {
        users.emplace("", token);
        if (token.starts_with('D')) users.emplace("", token.substr(1));
      }
  device_macros_ = all_users(users);
  declaring_macros_ = all_users(users_before_body);
}

void Classifier::note_names(const Declaration& declared) {
  for (const Declaration& member : declared.members) note_names(member);
  if (declared.head.empty() || !declared.specialized.empty()) return;
  if (holds(declared.head, {"template"})) own_templates_.insert(declared.names.begin(), declared.names.end());
  if (declared.kind == Declaration::Kind::function && for_device(declared))
    device_functions_.insert(declared.head.back());
}

Words Classifier::macros_that_name(const Words& names) const {
  Words found;
  for (const auto& [name, tokens] : macros_)
    if (holds(*tokens, names)) found.insert(name);
  return found;
}

bool Classifier::is_macro_use(const Declaration& declared) const {
  return !declared.head.empty() && macros_.contains(declared.head.back()) &&
         (declared.kind == Declaration::Kind::function || declared.head.size() == 1);
}

bool Classifier::for_device(const Declaration& declared) const {
  const auto marked = [&](const Tokens& tokens) {
    return std::any_of(tokens.begin(), tokens.end(), is_device_mark) || holds(tokens, device_macros_);
  };
  if (declared.kind != Declaration::Kind::function || is_macro_use(declared)) return marked(declared.tokens);
  // A specialisation inherits its template's mark.
  if (device_functions_.contains(declared.specialized)) return true;
  // A host function may hold a lambda for the device.
  const Tokens start = before_body(declared.tokens);
  return marked(begins_type_or_constant(start) ? declared.tokens : start);
}

bool Classifier::for_host(const Declaration& declared, bool is_member) const {
  if (declared.kind == Declaration::Kind::type || declared.kind == Declaration::Kind::other ||
      declared.head.empty() || is_macro_use(declared) || for_device(declared) ||
      holds(declared.head, declaring_macros_))
    return false;
  if (declared.kind == Declaration::Kind::variable) return !is_member && !is_constant(declared);
  // Without a body it may be a constant, or serve only in decltype. A virtual one shapes its class.
  const bool inert = !declared.has_body && !holds(declared.head, {"__host__"}) &&
                     !names_host_type(declared.tokens) &&
                     (is_member || !declared.template_parameters.empty() || is_constant(declared) ||
                      is_deduction_guide(declared));
  return !inert && !holds(declared.head, {"constexpr", "consteval", "virtual"});
}

bool Classifier::is_kernel(const Declaration& declared) const { return holds(declared.head, kernel_marks_); }

bool Classifier::is_optional(const Declaration& declared, const Words& host_macros) const {
  if (holds(declared.head, {"operator"}) || holds(declared.head, declaring_macros_)) return false;
  // Kernels and types are found only by name. A library may call any other function that suits its arguments,
  // so that goes only if it seems to be for Thrust, which may well not compile.
  if (for_device(declared) && (is_macro_use(declared) || (declared.kind != Declaration::Kind::type &&
                                                          !(declared.kind == Declaration::Kind::function &&
                                                            (holds(declared.head, {"__global__"}) ||
                                                             holds(declared.tokens, {"thrust"}))))))
    return false;
  if (is_macro_use(declared)) {
    // Without a semicolon, it runs on into whatever follows.
    const Tokens start = before_body(declared.tokens);
    return !begins_type_or_constant(start) && !holds(start, declaring_macros_) &&
           host_macros.contains(declared.head.back());
  }
  // A library may use a specialisation of its own template without the source naming it.
  if (!declared.specialized.empty() && !own_templates_.contains(declared.specialized))
    return is_any_of(declared.specialized, {"hash", "formatter"});
  if (declared.kind != Declaration::Kind::other) return true;
  // The namespaces of host libraries do not exist here.
  if (declared.head.size() < 3 || declared.head[0] != "using" || namespaces_.contains(declared.head.back()))
    return false;
  return declared.head[2] == "std"
             ? declared.head.size() > 3
             : !is_any_of(declared.head[2], {"cub", "cuda", "nvcuda", "wmma", "cg", "cooperative_groups"});
}

}  // namespace autotune::jit
