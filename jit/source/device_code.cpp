#include "jit/source/device_code.hpp"

#include <utility>

#include "jit/source/classifier.hpp"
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
      : files_(files), outside_(tokens_of(outside)), classifier_(files, outside_) {}

  DeviceCode find(bool keep_all) && {
    for (const Outline& file : files_)
      for (const Declaration& declared : file.declarations)
        if (!keep_all) find_host_code(declared, false);
    has_host_code_ = !code_.left_out.empty();
    code_.has_plain_functions = has_host_code_;  // The headers of host code may declare more of them.
    host_macros_ = classifier_.macros_that_name(code_.host_names);
    sort_declarations();
    mention(outside_);
    for (const std::string_view token : outside_)
      if (token.starts_with('D')) mention({token.substr(1)});  // The option -DNAME mentions NAME.
    for (const Outline& file : files_)
      for (const Directive& directive : file.directives) note(directive);
    follow_mentions();
    find_specifier_macros();
    keep_signatures();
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
          in_host_namespace_.emplace(name, &declared);
        else if (!declared.is_fragment)  // A fragment stays if what includes it does.
          admit(declared);
      }
  }

  void find_host_code(const Declaration& declared, bool is_member) {
    for (const Declaration& member : declared.members) find_host_code(member, true);
    if (!classifier_.for_host(declared, is_member)) return;
    code_.left_out.insert(&declared);
    code_.host_names.insert(declared.names.begin(), declared.names.end());
    if (declared.kind == Declaration::Kind::variable)
      host_variables_.insert(declared.names.begin(), declared.names.end());
  }

  /// Keeps `declared`, or lets it wait for device code to name it.
  void admit(const Declaration& declared) {
    if (classifier_.for_host(declared, false)) return host_declarations_.push_back(&declared);
    if (!classifier_.is_optional(declared, host_macros_)) return keep(declared);
    if (declared.kind == Declaration::Kind::other) return;
    for (const std::string_view name : declared.names) {
      optional_.emplace(name, &declared);
      if (code_.mentioned.contains(name) && code_.left_out.contains(&declared)) keep(declared);
    }
  }

  void keep(const Declaration& declared) {
    code_.left_out.erase(&declared);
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
    Tokens own;  // These are the tokens of a class that belong to none of its members.
    auto token = declared.tokens.begin();
    for (const Declaration& member : declared.members) {
      for (; token->data() != member.tokens.front().data(); ++token) own.push_back(*token);
      token += static_cast<std::ptrdiff_t>(member.tokens.size());
      if (code_.left_out.contains(&member))
        host_declarations_.push_back(&member);
      else
        keep(member);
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
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const std::string_view qualifier = at(tokens, i - 1) == ":" ? at(tokens, i - 3) : "";
      if (qualifier == "std" && at(tokens, i - 6) != "cuda") code_.of_std.insert(tokens[i]);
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
      for (auto [one, end] = in_host_namespace_.equal_range(name); one != end; ++one) admit(*one->second);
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

  /// Finds the host functions that overload one which device code uses, and keeps what their signatures name.
  void keep_signatures() {
    Tokens needed;
    for (const Declaration* function : host_declarations_) {
      const std::string_view name = function->head.back();
      if (name != "operator" &&
          !(code_.mentioned.contains(name) && (kept_functions_.contains(name) || is_built_in(name))))
        continue;
      const Tokens signature = signature_of(*function);
      if (signature.empty() || !device_knows(*function, signature, 0)) continue;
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
  bool has_host_code_ = false;
  Words host_macros_;  ///< The macros that name a host function or variable.
  Words host_variables_;
  std::multimap<std::string_view, const Declaration*> optional_;  ///< Each stays once its key is mentioned.
  std::multimap<std::string_view, const Declaration*> in_host_namespace_;  ///< By the namespace's name.
  std::vector<const Declaration*> host_declarations_;  ///< Those of the host in a file or class that stays.
  Words kept_functions_;  ///< The names of the functions that stay, other than kernels.
  Tokens unfollowed_;     ///< Names that were mentioned, and whose declarations are yet to be kept.
  DeviceCode code_;
};

}  // namespace

DeviceCode find_device_code(const std::vector<Outline>& files, std::string_view outside, bool keep_all) {
  return DeviceCodeFinder(files, outside).find(keep_all);
}

}  // namespace autotune::jit
