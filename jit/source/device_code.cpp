#include "jit/source/device_code.hpp"

#include <fmt/format.h>

#include <utility>

#include "jit/source/host_only.hpp"
#include "jit/source/overloads.hpp"
#include "jit/source/scanner.hpp"
#include "jit/source/standard_library.hpp"

namespace autotune::jit {
namespace {

Tokens tokens_of(std::string_view text) {
  Tokens tokens;
  Scanner scanner(text);
  for (std::string_view token; !(token = scanner.next()).empty();) tokens.push_back(token);
  return tokens;
}

/// Leaves out the host's functions and variables. If there are any, the other declarations that may go wait
/// until code that stays names them.
class DeviceCodeFinder {
 public:
  DeviceCodeFinder(const std::vector<Outline>& files, std::string_view outside)
      : files_(files),
        outside_(tokens_of(outside)),
        classifier_(files, outside_),
        host_only_(files, classifier_) {}

  DeviceCode find(bool keep_all) && {
    std::ranges::copy_if(outside_, std::inserter(code_.named_outside, code_.named_outside.end()),
                         is_identifier);
    for (const Outline& file : files_)
      for (std::size_t i = 0; i < file.namespaces.size(); ++i)
        if (file.namespaces[i] == "inline") inline_namespaces_.insert(at(file.namespaces, i + 2));
    for (const Outline& file : files_)
      for (const Declaration& declared : file.declarations)
        if (!keep_all) find_host_code(declared, false);
    has_host_code_ = !code_.left_out.empty();
    code_.has_plain_functions = has_host_code_;  // The headers of host code may declare more of them.
    host_macros_ = classifier_.macros_that_name(code_.host_names);
    sort_declarations();
    mention(outside_);
    for (const Outline& file : files_)
      for (const Directive& directive : file.directives) note(directive);
    follow_mentions();
    find_specifier_macros();
    keep_measured_variables();
    keep_signatures();
    find_refusals();
    for (const auto& [name, tokens] : classifier_.macros()) append(code_.macros[name], slice(*tokens, 3));
    return std::move(code_);
  }

 private:
  /// Without host code all stays. With it, a declaration is left out until there is a reason to keep it.
  void sort_declarations() {
    for (const Outline& file : files_)
      for (const Declaration& declared : file.declarations)
        if (has_host_code_) code_.left_out.insert(&declared);
    for (const Outline& file : files_)
      for (const Declaration& declared : file.declarations) {
        if (!has_host_code_)
          keep(declared);
        else if (const std::string_view name = classifier_.host_namespace(declared); !name.empty())
          in_unreached_namespace_.emplace(name, &declared);
        else if (!declared.is_fragment)  // A fragment stays if what includes it does.
          admit(declared);
      }
  }

  /// Beside what is not marked for the device, that is what could not compile for it.
  [[nodiscard]] bool is_for_host(const Declaration& declared, bool is_member) const {
    if (classifier_.for_host(declared, is_member)) return true;
    if (declared.head.empty() || classifier_.for_device(declared)) return false;
    if (declared.kind == Declaration::Kind::variable)
      return (!is_member || has(declared.head, "static")) && !has(declared.head, "template") &&
             host_only_.in_code(declared.tokens);
    return declared.kind == Declaration::Kind::function && has(declared.head, "virtual") &&
           host_only_.in_code(slice(declared.tokens, index_of(declared.tokens, "(")));
  }

  /// Whether it is there only for a type that device code cannot have, so that nothing can choose it.
  [[nodiscard]] bool serves_host_type(const Declaration& declared) const {
    const Tokens& tokens = declared.tokens;
    if (declared.head.empty()) return false;
    if (has(declared.head, "static_assert")) return host_only_.in_code(tokens);
    if (declared.kind == Declaration::Kind::function)
      return !classifier_.is_kernel(declared) && !has(declared.head, "virtual") &&
             host_only_.in(slice(tokens, 0, find_outside(tokens, index_of(tokens, "("), "{")));
    return !declared.specialized.empty() &&
           host_only_.in(inside(tokens, index_of(tokens, declared.specialized) + 1));
  }

  void find_host_code(const Declaration& declared, bool is_member) {
    for (const Declaration& member : declared.members) find_host_code(member, true);
    if (!is_for_host(declared, is_member)) return;
    if (is_member && has_sequence(declared.tokens, {"=", "default", ";"})) {
      code_.defaulted.insert(&declared);
      return;
    }
    code_.left_out.insert(&declared);
    code_.host_names.insert(declared.names.begin(), declared.names.end());
    if (declared.kind == Declaration::Kind::variable)
      host_variables_.insert(declared.names.begin(), declared.names.end());
  }

  /// Keeps `declared`, or lets it wait for device code to name it.
  void admit(const Declaration& declared) {
    if (const std::string_view space = unreached_namespace(declared); !space.empty()) {
      in_unreached_namespace_.emplace(space, &declared);
      return;
    }
    if (is_for_host(declared, false)) return host_declarations_.push_back(&declared);
    if (serves_host_type(declared) || instantiates_kernel(declared)) return;
    if (!classifier_.is_optional(declared, host_macros_)) return keep(declared);
    if (declared.kind == Declaration::Kind::other) return;
    wait_for_mention(declared);
  }

  /// The kernel that is wanted is instantiated by its name, and the others would only take time.
  [[nodiscard]] bool instantiates_kernel(const Declaration& declared) const {
    return at(declared.tokens, 0) == "template" && at(declared.tokens, 1) != "<" &&
           classifier_.is_kernel(declared);
  }

  /// A namespace around `declared` that device code neither names nor stands in, so far. Nothing in there can
  /// be found, unless a library looks for it or the namespace is inline.
  [[nodiscard]] std::string_view unreached_namespace(const Declaration& declared) const {
    if (among(at(declared.namespaces, 0), "std cuda cub thrust nvcuda cooperative_groups") ||
        (has(declared.head, "static_assert") && has_any(declared.tokens, code_.named_outside)))
      return {};
    for (const std::string_view name : declared.namespaces)
      if (!code_.mentioned.contains(name) && !inline_namespaces_.contains(name)) return name;
    return {};
  }

  void wait_for_mention(const Declaration& declared) {
    for (const std::string_view name : declared.names) {
      optional_.emplace(name, &declared);
      if (code_.mentioned.contains(name) && code_.left_out.contains(&declared)) keep(declared);
    }
  }

  /// A member that could not compile stays only if device code names it.
  void admit_member(const Declaration& member) {
    if (code_.left_out.contains(&member)) return host_declarations_.push_back(&member);
    const bool has_name =
        !member.head.empty() && !has(member.head, "operator") && member.members.empty() &&
        (member.kind == Declaration::Kind::function || has_any(member.head, "typedef using friend")) &&
        placeholder_member(member, 0).empty() && !has(member.head, "~");
    if (!has_host_code_ || !(serves_host_type(member) || (has_name && host_only_.in_code(member.tokens))))
      return keep(member);
    code_.left_out.insert(&member);
    serves_host_type(member) ? host_declarations_.push_back(&member) : wait_for_mention(member);
  }

  void keep(const Declaration& declared) {
    if (has_host_code_ && host_only_.is_type(declared) && declared.has_body &&
        !has(declared.head, "typedef") && declared.specialized.empty() && !has(declared.head, "template")) {
      code_.only_declared.insert(&declared);
      return;
    }
    code_.left_out.erase(&declared);
    if (has_host_code_) mention(declared.namespaces);
    code_.uses_namespace_std |= declared.head == Tokens{"using", "namespace", "std"};
    code_.has_plain_functions |=
        declared.kind == Declaration::Kind::function && !classifier_.for_device(declared);
    // A kernel's name alone must find it, so a host function of the same name keeps no signature.
    if (declared.kind == Declaration::Kind::function && !declared.head.empty() &&
        !classifier_.is_kernel(declared))
      kept_functions_.insert(declared.head.back());
    for (const auto& included : declared.fragments)
      if (code_.left_out.contains(included.second)) keep(*included.second);
    if (declared.members.empty()) return mention(declared.tokens);
    classes_.insert(declared.names.begin(), declared.names.end());
    Tokens own;  // These are the tokens of a class that belong to none of its members.
    auto token = declared.tokens.begin();
    for (const Declaration& member : declared.members) {
      for (; token->data() != member.tokens.front().data(); ++token) own.push_back(*token);
      token += static_cast<std::ptrdiff_t>(member.tokens.size());
      admit_member(member);
    }
    own.insert(own.end(), token, declared.tokens.end());
    mention(own);
  }

  void note(const Directive& directive) {
    const std::string_view kind = directive.kind();
    if (kind == "pragma" && among(directive.subject(), "unroll pack")) mention(directive.tokens);
    if (!directive.is_condition()) return;
    bool asks_if_defined = kind.ends_with("def");
    for (const std::string_view word : slice(directive.tokens, 2)) {
      if (!is_identifier(word)) continue;
      if (std::exchange(asks_if_defined, word == "defined"))
        code_.tested.insert(word);
      else
        mention({word});
    }
  }

  void mention(const Tokens& tokens) {
    for (std::size_t i = 0, asked_until = 0; i < tokens.size(); ++i) {
      if (i >= asked_until && among(tokens[i], "sizeof decltype alignof noexcept requires"))
        asked_until = past(tokens, at(tokens, past(tokens, i + 1)) == "{" ? past(tokens, i + 1) : i + 1);
      if (is_identifier(tokens[i])) (i < asked_until ? asked_about_ : evaluated_).insert(tokens[i]);
      const std::string_view qualifier = at(tokens, i - 1) == ":" ? at(tokens, i - 3) : "";
      if (qualifier == "std" && at(tokens, i - 6) != "cuda") code_.of_std.insert(tokens[i]);
      code_.names_pytorch |= among(qualifier, "at c10 torch") && is_supplied_in_pytorch(tokens[i]);
      if (qualifier == "thrust") code_.of_thrust.insert(tokens[i]);
      if ((is_identifier(tokens[i]) || tokens[i] == "##") && code_.mentioned.insert(tokens[i]).second)
        unfollowed_.push_back(tokens[i]);
    }
  }

  void follow_mentions() {
    while (!unfollowed_.empty()) {
      const std::string_view name = unfollowed_.back();
      unfollowed_.pop_back();
      for (auto [macro, end] = classifier_.macros().equal_range(name); macro != end; ++macro)
        mention(*macro->second);
      while (const auto waiting = in_unreached_namespace_.extract(name)) admit(*waiting.mapped());
      for (auto [one, end] = optional_.equal_range(name); one != end; ++one)
        if (code_.left_out.contains(one->second)) keep(*one->second);
      if (!unfollowed_.empty() || !code_.mentioned.contains("##")) continue;
      for (const auto& [other, declared] : optional_)
        if (code_.left_out.contains(declared) && may_be_pasted(other)) keep(*declared);
    }
  }

  /// Whether `##` could make `name` from a mentioned word, followed by another or by a number.
  [[nodiscard]] bool may_be_pasted(std::string_view name) const {
    for (std::size_t cut = 1; cut < name.size(); ++cut) {
      std::string_view end = name.substr(cut);
      if (end.starts_with('_') && !code_.mentioned.contains(end)) end.remove_prefix(1);
      if (code_.mentioned.contains(name.substr(0, cut)) &&
          (code_.mentioned.contains(end) || to_number<int>(end)))
        return true;
    }
    return false;
  }

  /// Keeps the host's variables of which device code asks only for the size or the type.
  void keep_measured_variables() {
    for (const Declaration* variable : std::vector(host_declarations_)) {
      if (variable->kind != Declaration::Kind::variable || variable->names.empty()) continue;
      const std::string_view name = variable->names.front();
      if (asked_about_.contains(name) && !evaluated_.contains(name) && !host_only_.in_code(variable->tokens))
        keep(*variable);
      else if (code_.mentioned.contains(name) && !variable->namespaces.empty() &&
               !has_any(variable->head, ": template"))
        code_.hiding.insert(variable);
    }
    follow_mentions();
  }

  [[nodiscard]] bool is_used(std::string_view name) const {
    return code_.mentioned.contains(name) || code_.tested.contains(name);
  }

  void find_refusals() {
    for (const Declaration* function : host_declarations_) {
      const std::string_view name = function->head.back();
      if (function->kind == Declaration::Kind::function && asked_about_.contains(name) &&
          name != "operator" && !classes_.contains(name) &&
          !(kept_functions_.contains(name) && serves_host_type(*function)) &&
          !code_.kept_signatures.contains(function) && at(function->head, function->head.size() - 2) != ":")
        code_.refusals.emplace_back(
            function->tokens.front(),
            fmt::format("device code may ask about the host function {}, whose types NVRTC does not have",
                        name));
    }
    for (const Outline& file : files_)
      for (const Directive& directive : file.directives)
        if (const std::string_view quoted = at(directive.tokens, 4);
            directive.subject() == "pop_macro" && quoted.size() > 2 &&
            is_used(quoted.substr(1, quoted.size() - 2)))
          code_.refusals.emplace_back(directive.tokens[0],
                                      fmt::format("device code uses {}, and NVRTC has no pop_macro", quoted));
    if (!code_.mentioned.contains("__COUNTER__")) return;
    Words counting = classifier_.macros_that_name({"__COUNTER__"});
    counting.insert("__COUNTER__");
    for (const Declaration* declared : code_.left_out)
      if (has_any(declared->tokens, counting))
        code_.refusals.emplace_back(declared->tokens.front(),
                                    "host code advances __COUNTER__, which device code reads too");
  }

  /// Finds the host functions that overload one which device code uses, and keeps what their signatures name.
  void keep_signatures() {
    Tokens needed;
    for (const Declaration* function : host_declarations_) {
      if (function->kind != Declaration::Kind::function) continue;
      const std::string_view name = function->head.back();
      // A class's constructors and destructor decide its layout and its traits.
      const bool is_special = name == "operator" || classes_.contains(name);
      if (!is_special && !asked_about_.contains(name) &&
          !(code_.mentioned.contains(name) && (kept_functions_.contains(name) || is_built_in(name))))
        continue;
      const Tokens signature = signature_of(*function);
      const bool is_asked = asked_about_.contains(name) && !host_only_.in_code(signature);
      if (signature.empty() || !(is_asked || device_knows(*function, signature, 0))) continue;
      code_.kept_signatures.insert(function);
      append(needed, names_needed(*function, signature));
    }
    mention(needed);
    follow_mentions();
  }

  void find_specifier_macros() {
    Words others;
    for (const auto& [name, tokens] : classifier_.macros())
      (std::ranges::all_of(slice(*tokens, 3), is_function_specifier) ? code_.specifier_macros : others)
          .insert(name);
    std::erase_if(code_.specifier_macros, [&](std::string_view name) { return others.contains(name); });
  }

  /// Whether all that `tokens` of `declared` name is in device code already, or is an alias of such a thing.
  [[nodiscard]] bool device_knows(const Declaration& declared, const Tokens& tokens, int depth) const {
    for (std::size_t i = 3; i < tokens.size(); ++i)
      if (tokens[i - 3] == "std" && !code_.of_std.contains(tokens[i])) return false;
    if (host_only_.in(tokens)) return false;
    const Words names = names_needed(declared, tokens);
    return std::ranges::all_of(names, [&](std::string_view name) {
      // A mention of the host's variable or container may be only a local variable of the same name.
      if (!optional_.contains(name) &&
          (host_variables_.contains(name) || among(name, "vector string list map set")))
        return false;
      if (code_.mentioned.contains(name) || code_.specifier_macros.contains(name)) return true;
      if (optional_.count(name) != 1 || depth > 3) return false;
      const Declaration& alias = *optional_.find(name)->second;
      return alias.kind == Declaration::Kind::type && !alias.has_body &&
             device_knows(alias, alias.tokens, depth + 1);
    });
  }

  const std::vector<Outline>& files_;
  Tokens outside_;
  Classifier classifier_;
  HostOnly host_only_;
  bool has_host_code_ = false;
  Words host_macros_;  ///< The macros that name a host function or variable.
  Words host_variables_;
  Words inline_namespaces_;
  std::multimap<std::string_view, const Declaration*> optional_;  ///< Each stays once its key is mentioned.
  std::multimap<std::string_view, const Declaration*> in_unreached_namespace_;  ///< By the namespace's name.
  std::vector<const Declaration*> host_declarations_;  ///< Those of the host in a file or class that stays.
  Words kept_functions_;  ///< The names of the functions that stay, other than kernels.
  Words classes_;         ///< The names of the classes that stay.
  Words asked_about_;     ///< The mentions inside sizeof, decltype and the like.
  Words evaluated_;       ///< All other mentions.
  Tokens unfollowed_;     ///< Names that were mentioned, and whose declarations are yet to be kept.
  DeviceCode code_;
};

}  // namespace

DeviceCode find_device_code(const std::vector<Outline>& files, std::string_view outside, bool keep_all) {
  return DeviceCodeFinder(files, outside).find(keep_all);
}

}  // namespace autotune::jit
