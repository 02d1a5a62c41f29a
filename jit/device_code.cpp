#include "jit/device_code.hpp"

#include <map>

#include "jit/scanner.hpp"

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

class Sorter {
 public:
  Sorter(const std::vector<Outline>& files, std::string_view outside) : files_(files) {
    Scanner scanner(outside);
    for (std::string_view token; !(token = scanner.next()).empty();) outside_.push_back(token);
    for (const Outline& file : files) {
      namespaces_.insert(file.namespaces.begin(), file.namespaces.end());
      for (const Directive& directive : file.directives)
        if (directive.kind() == "define" && !directive.subject().empty())
          macros_.emplace(directive.subject(), &directive.tokens);
    }
    classify_macros();
    for (const Outline& file : files)
      for (const Declaration& declared : file.declarations) note_names(declared);
  }

  DeviceCode sort(bool keep_all) && {
    if (!keep_all)
      for (const Outline& file : files_)
        for (const Declaration& declared : file.declarations) find_host_code(declared, false);
    const bool has_host_code = !code_.left_out.empty();
    code_.has_plain_functions = has_host_code;  // Its headers may declare more.
    for (const Outline& file : files_)
      for (const Declaration& declared : file.declarations) {
        if (code_.left_out.contains(&declared)) continue;
        if (!has_host_code || !is_optional(declared))
          keep(declared);
        else if (code_.left_out.insert(&declared); declared.kind != Declaration::Kind::other)
          for (const std::string_view name : declared.names) optional_.emplace(name, &declared);
      }
    mention(outside_);
    for (const Outline& file : files_)
      for (const Directive& directive : file.directives)
        if (!is_any_of(directive.kind(), {"define", "include", "error", "warning"}))
          mention(directive.tokens);
    follow_mentions();
    return std::move(code_);
  }

 private:
  void classify_macros() {
    std::multimap<std::string_view, std::string_view> users, users_before_body;
    for (const auto& [name, tokens] : macros_) {
      for (const std::string_view token : *tokens) users.emplace(is_device_mark(token) ? "" : token, name);
      const Tokens start = before_body(*tokens);
      for (const std::string_view token : start) users_before_body.emplace(token, name);
      if (begins_type_or_constant(start)) users_before_body.emplace("", name);
    }
    // A parameter or an option may be such a macro too, and which one is not known here.
    if (std::any_of(outside_.begin(), outside_.end(), is_device_mark))
      for (const std::string_view token : outside_)
        if (is_identifier(token)) {
          users.emplace("", token);
          if (token.starts_with('D')) users.emplace("", token.substr(1));
        }
    device_macros_ = all_users(users);
    declaring_macros_ = all_users(users_before_body);
  }

  void note_names(const Declaration& declared) {
    for (const Declaration& member : declared.members) note_names(member);
    if (declared.head.empty() || !declared.specialized.empty()) return;
    if (holds(declared.head, {"template"}))
      own_templates_.insert(declared.names.begin(), declared.names.end());
    if (declared.kind == Declaration::Kind::function && for_device(declared))
      device_functions_.insert(declared.head.back());
  }

  [[nodiscard]] bool for_device(const Declaration& declared) const {
    // A host function may hold a lambda for the device.
    const bool function = declared.kind == Declaration::Kind::function && !is_macro_use(declared) &&
                          !holds(declared.head, {"struct", "class", "union"});
    const Tokens tokens = function ? before_body(declared.tokens) : declared.tokens;
    return std::any_of(tokens.begin(), tokens.end(), is_device_mark) || holds(tokens, device_macros_) ||
           (function &&
            device_functions_.contains(declared.specialized));  // It inherits its template's mark.
  }

  /// It looks like a function, but is the use of a macro, which may stand for anything.
  [[nodiscard]] bool is_macro_use(const Declaration& declared) const {
    return !declared.head.empty() && macros_.contains(declared.head.back()) &&
           (declared.kind == Declaration::Kind::function || declared.head.size() == 1);
  }

  void find_host_code(const Declaration& declared, bool is_member) {
    for (const Declaration& member : declared.members) find_host_code(member, true);
    if (declared.kind == Declaration::Kind::type || declared.kind == Declaration::Kind::other ||
        declared.head.empty() || is_macro_use(declared) || for_device(declared) ||
        holds(declared.head, declaring_macros_))
      return;
    bool host = !is_member && !is_constant(declared);
    if (declared.kind == Declaration::Kind::function) {
      // Without a body it may be a constant, or serve only in decltype. A virtual one shapes its class.
      const bool inert = !declared.has_body && !holds(declared.head, {"__host__"}) &&
                         !names_host_type(declared.tokens) &&
                         (is_member || !declared.template_parameters.empty() || is_constant(declared) ||
                          is_deduction_guide(declared));
      host = !inert && !holds(declared.head, {"constexpr", "consteval", "virtual"});
    }
    if (!host) return;
    code_.left_out.insert(&declared);
    code_.host_names.insert(declared.names.begin(), declared.names.end());
  }

  /// Whether it can go unless device code names it.
  [[nodiscard]] bool is_optional(const Declaration& declared) const {
    if (for_device(declared) || holds(declared.head, {"operator"}) || holds(declared.head, declaring_macros_))
      return false;
    if (is_macro_use(declared)) {
      // Without a semicolon, it runs on into whatever follows.
      const Tokens start = before_body(declared.tokens);
      return !begins_type_or_constant(start) && !holds(start, declaring_macros_) &&
             holds(*macros_.find(declared.head.back())->second, code_.host_names);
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

  void keep(const Declaration& declared) {
    code_.left_out.erase(&declared);
    code_.uses_namespace_std |= declared.head == Tokens{"using", "namespace", "std"};
    code_.has_plain_functions |= declared.kind == Declaration::Kind::function && !for_device(declared);
    if (declared.members.empty()) return mention(declared.tokens);
    Tokens own;
    auto token = declared.tokens.begin();
    for (const Declaration& member : declared.members) {
      for (; token->data() != member.tokens.front().data(); ++token) own.push_back(*token);
      token += static_cast<std::ptrdiff_t>(member.tokens.size());
      if (!code_.left_out.contains(&member)) keep(member);
    }
    own.insert(own.end(), token, declared.tokens.end());
    mention(own);
  }

  void mention(const Tokens& tokens) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (i >= 3 && tokens[i - 3] == "std" && tokens[i - 1] == ":" && (i < 6 || tokens[i - 6] != "cuda"))
        code_.of_std.insert(tokens[i]);
      if ((is_identifier(tokens[i]) || tokens[i] == "##") && code_.mentioned.insert(tokens[i]).second)
        unfollowed_.push_back(tokens[i]);
    }
  }

  void follow_mentions() {
    while (!unfollowed_.empty()) {
      const std::string_view name = unfollowed_.back();
      unfollowed_.pop_back();
      for (auto [macro, end] = macros_.equal_range(name); macro != end; ++macro) mention(*macro->second);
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

  const std::vector<Outline>& files_;
  Tokens outside_;
  Words namespaces_;
  std::multimap<std::string_view, const Tokens*> macros_;
  Words device_macros_;
  Words declaring_macros_;  ///< Those that `begins_type_or_constant` holds for, once expanded.
  Words own_templates_;
  Words device_functions_;
  std::multimap<std::string_view, const Declaration*> optional_;
  Tokens unfollowed_;
  DeviceCode code_;
};

}  // namespace

DeviceCode find_device_code(const std::vector<Outline>& files, std::string_view outside, bool keep_all) {
  return Sorter(files, outside).sort(keep_all);
}

}  // namespace autotune::jit
