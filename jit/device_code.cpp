#include "jit/device_code.hpp"

#include <map>

#include "jit/classifier.hpp"
#include "jit/scanner.hpp"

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
    const bool has_host_code = !code_.left_out.empty();
    code_.has_plain_functions = has_host_code;  // Its headers may declare more.
    const Words host_macros = classifier_.macros_that_name(code_.host_names);
    for (const Outline& file : files_)
      for (const Declaration& declared : file.declarations) {
        if (code_.left_out.contains(&declared)) continue;
        if (!has_host_code || !classifier_.is_optional(declared, host_macros))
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
  void find_host_code(const Declaration& declared, bool is_member) {
    for (const Declaration& member : declared.members) find_host_code(member, true);
    if (!classifier_.for_host(declared, is_member)) return;
    code_.left_out.insert(&declared);
    code_.host_names.insert(declared.names.begin(), declared.names.end());
  }

  void keep(const Declaration& declared) {
    code_.left_out.erase(&declared);
    code_.uses_namespace_std |= declared.head == Tokens{"using", "namespace", "std"};
    code_.has_plain_functions |=
        declared.kind == Declaration::Kind::function && !classifier_.for_device(declared);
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
      for (auto [macro, end] = classifier_.macros().equal_range(name); macro != end; ++macro)
        mention(*macro->second);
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
  Classifier classifier_;
  std::multimap<std::string_view, const Declaration*> optional_;
  Tokens unfollowed_;
  DeviceCode code_;
};

}  // namespace

DeviceCode find_device_code(const std::vector<Outline>& files, std::string_view outside, bool keep_all) {
  return Sorter(files, outside).sort(keep_all);
}

}  // namespace autotune::jit
