#include "jit/source/device_code.hpp"

#include <map>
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

class Sorter {
 public:
  Sorter(const std::vector<Outline>& files, std::string_view outside)
      : files_(files), outside_(tokens_of(outside)), classifier_(files, outside_) {}

  DeviceCode sort(bool keep_all) && {
    if (!keep_all)
      for (const Outline& file : files_)
        for (const Declaration& declared : file.declarations) find_host_code(declared, false);
    has_host_code_ = !code_.left_out.empty();
    code_.has_plain_functions = has_host_code_;  // Its headers may declare more.
    host_macros_ = classifier_.macros_that_name(code_.host_names);
    for (const Outline& file : files_)
      for (const Declaration& declared : file.declarations)
        if (declared.is_fragment && has_host_code_) code_.left_out.insert(&declared);
    for (const Outline& file : files_)
      for (const Declaration& declared : file.declarations) {
        if (declared.is_fragment && has_host_code_) continue;  // It waits for what includes it.
        if (const std::string_view gate = has_host_code_ ? classifier_.gate(declared) : ""; !gate.empty()) {
          code_.left_out.insert(&declared);
          gated_.emplace(gate, &declared);
        } else {
          admit(declared);
        }
      }
    mention(outside_);
    for (const std::string_view token : outside_)
      if (token.starts_with('D')) mention({token.substr(1)});  // As in -DNAME.
    for (const Outline& file : files_)
      for (const Directive& directive : file.directives) note(directive);
    follow_mentions();
    find_rivals();
    return std::move(code_);
  }

 private:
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
    if (classifier_.for_host(declared, false) && has_host_code_) return host_functions_.push_back(&declared);
    if (!has_host_code_ || !classifier_.is_optional(declared, host_macros_)) return keep(declared);
    code_.left_out.insert(&declared);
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
    // A kernel has no rivals. Its name alone must find it, also where the function that launches it shares
    // that.
    if (declared.kind == Declaration::Kind::function && !declared.head.empty() &&
        !classifier_.is_kernel(declared))
      functions_.insert(declared.head.back());
    for (const auto& included : declared.fragments)
      if (code_.left_out.contains(included.second)) keep(*included.second);
    if (declared.members.empty()) return mention(declared.tokens);
    Tokens own;
    auto token = declared.tokens.begin();
    for (const Declaration& member : declared.members) {
      for (; token->data() != member.tokens.front().data(); ++token) own.push_back(*token);
      token += static_cast<std::ptrdiff_t>(member.tokens.size());
      if (code_.left_out.contains(&member))
        host_functions_.push_back(&member);
      else
        keep(member);
    }
    own.insert(own.end(), token, declared.tokens.end());
    mention(own);
  }

  void note(const Directive& directive) {
    const std::string_view kind = directive.kind();
    if (kind == "pragma" && (directive.subject() == "unroll" || directive.subject() == "pack"))
      mention(directive.tokens);
    if (!kind.starts_with("if") && !kind.starts_with("elif")) return;
    bool asks_if_defined = kind.ends_with("def");
    for (std::size_t i = 2; i < directive.tokens.size(); ++i) {
      const std::string_view word = directive.tokens[i];
      if (!is_identifier(word)) continue;
      if (std::exchange(asks_if_defined, word == "defined"))
        code_.tested.insert(word);
      else
        mention({word});
    }
  }

  void mention(const Tokens& tokens) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (i >= 3 && tokens[i - 3] == "std" && tokens[i - 1] == ":" && (i < 6 || tokens[i - 6] != "cuda"))
        code_.of_std.insert(tokens[i]);
      if (i >= 3 && tokens[i - 3] == "thrust" && tokens[i - 1] == ":") code_.of_thrust.insert(tokens[i]);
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
      for (auto [one, end] = gated_.equal_range(name); one != end; ++one) admit(*one->second);
      for (auto [one, end] = optional_.equal_range(name); one != end; ++one)
        if (code_.left_out.contains(one->second)) keep(*one->second);
      if (!unfollowed_.empty() || !code_.mentioned.contains("##")) continue;
      for (const auto& [other, declared] : optional_)
        if (code_.left_out.contains(declared) && may_be_pasted(other)) keep(*declared);
    }
  }

  /// Whether `name` is a mentioned word, and then another or a number.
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

  void find_rivals() {
    find_specifier_macros();
    Tokens needed;
    for (const Declaration* function : host_functions_) {
      const std::string_view name = function->head.back();
      if (name != "operator" &&
          !(code_.mentioned.contains(name) && (functions_.contains(name) || is_built_in(name))))
        continue;
      const Tokens signature = signature_of(*function);
      if (signature.empty() || !device_knows(*function, signature, 0)) continue;
      code_.rivals.insert(function);
      for (const std::string_view word : names_needed(*function, signature)) needed.push_back(word);
    }
    mention(needed);
    follow_mentions();
  }

  void find_specifier_macros() {
    Words others;
    for (const auto& [name, tokens] : classifier_.macros())
      (std::all_of(tokens->begin() + 3, tokens->end(), is_function_specifier) ? code_.specifier_macros
                                                                              : others)
          .insert(name);
    std::erase_if(code_.specifier_macros, [&](std::string_view name) { return others.contains(name); });
  }

  /// Whether all that `tokens` of `declared` name is in device code already, or is an alias of such a thing.
  [[nodiscard]] bool device_knows(const Declaration& declared, const Tokens& tokens, int depth) const {
    for (std::size_t i = 3; i < tokens.size(); ++i)
      if (tokens[i - 3] == "std" && !code_.of_std.contains(tokens[i])) return false;
    const Words names = names_needed(declared, tokens);
    return std::all_of(names.begin(), names.end(), [&](std::string_view name) {
      // Device code may have a local variable of the same name.
      if (!optional_.contains(name) &&
          (host_variables_.contains(name) || is_any_of(name, {"vector", "string", "list", "map", "set"})))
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
  Words host_macros_;
  Words host_variables_;
  std::multimap<std::string_view, const Declaration*> optional_,
      gated_;                                       ///< By the names that they wait for.
  std::vector<const Declaration*> host_functions_;  ///< And variables. Not the members of what is left out.
  Words functions_;                                 ///< The names of those that stay.
  Tokens unfollowed_;
  DeviceCode code_;
};

}  // namespace

DeviceCode find_device_code(const std::vector<Outline>& files, std::string_view outside, bool keep_all) {
  return Sorter(files, outside).sort(keep_all);
}

}  // namespace autotune::jit
