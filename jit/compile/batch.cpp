#include "jit/compile/batch.hpp"

#include <fmt/format.h>

#include <array>

#include "jit/source/edits.hpp"
#include "jit/source/scanner.hpp"

namespace autotune::jit {
namespace {

constexpr std::string_view kMemberPrefix = "autotune_batch_";

/// `text` for the namespace `name`. It includes the member's own copies of the user's files, which
/// `#pragma once` takes for new ones, and declares nothing extern "C", which would be one name for all.
std::string for_member(std::string_view text, const std::string& name) {
  Edits edits(text);
  Scanner scanner(text);
  std::array<std::string_view, 3> before;  // The latest is last.
  for (std::string_view token; !(token = scanner.next()).empty(); before = {before[1], before[2], token}) {
    if (!token.starts_with('"')) continue;
    if (before[2] == "extern" && token == "\"C\"") edits.replace(token, "\"C++\"");
    if (before[0] == "#" && before[1] == "line") edits.insert_after(token.substr(0, 1), name + "/");
    if (before[2] == "include" && is_virtual_path(token.substr(1)))
      edits.insert_before(token.substr(token.size() - 1), "-" + name);
  }
  return edits.apply();
}

std::string refusal_of_macro(const std::string& name) {
  return fmt::format("#ifdef {}\n#error a macro is in the way\n#endif\n", name);
}

/// Notes which macros there are already. One that a member may change could not be brought back.
std::string lines_before_members(const Footprint& footprint) {
  std::string text;
  for (const std::string& name : footprint.macros) text += refusal_of_macro(name);
  for (const std::string& name : footprint.names) text += refusal_of_macro(name);
  for (const std::string& name : footprint.default_macros)
    text += fmt::format("#ifdef {0}\n#define autotune_had_{0}\n#endif\n", name);
  return text;
}

std::string lines_after_member(const Footprint& footprint) {
  std::string text;
  for (const std::string& name : footprint.macros)
    text += fmt::format("#undef {0}\n#undef autotune_retired_{0}\n", name);
  for (const std::string& name : footprint.default_macros)
    text += fmt::format("#ifndef autotune_had_{0}\n#undef {0}\n#endif\n", name);
  return text;
}

/// Fails if one of the names is also global, or comes in through a using-directive. A member's own would hide
/// that one, where a plain compile weighs both.
std::string lines_after_members(const Footprint& footprint) {
  std::string text = "#line 1 \"(batch)\"\n";
  for (const std::string& name : footprint.names)
    text += fmt::format("typedef struct autotune_unique {};\n", name);
  text += "namespace autotune_lookup {\n";
  for (const std::string& name : footprint.used_namespaces)
    text += fmt::format("using namespace {};\n", name);
  for (const std::string& name : footprint.names)
    text += fmt::format("static_assert(sizeof({}*) != 0, \"\");\n", name);
  return text + "}\n";
}

}  // namespace

std::string member_name(std::size_t index) { return fmt::format("{}{:02}", kMemberPrefix, index); }

bool is_member_name(std::string_view lowered) {
  return lowered.find(kMemberPrefix) != std::string_view::npos;
}

Translation batch_program(const std::vector<TranslatedRecipe>& members) {
  Translation program = members.front().translation;
  std::erase_if(program.headers, [](const auto& header) { return is_virtual_path(header.first); });
  Footprint all;
  std::string namespaces;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const auto& [recipe, translation] = members[i];
    const std::string name = member_name(i);
    for (const auto& [path, text] : translation.headers)
      if (is_virtual_path(path)) program.headers[fmt::format("{}-{}", path, name)] = for_member(text, name);
    Footprint own = translation.footprint.value();
    // A variable that held the kernel's address would change how its registers are allocated.
    namespaces += fmt::format(
        "namespace {0} {{\n{1}using autotune_kernel_type = decltype({2});\n"
        "__device__ constexpr autotune_kernel_type* autotune_kernel() {{ return &{2}; }}\n{3}}}\n",
        name, for_member(translation.rest, name), recipe.kernel, lines_after_member(own));
    all.names.merge(own.names);
    all.macros.merge(own.macros);
    all.default_macros.merge(own.default_macros);
    all.used_namespaces.merge(own.used_namespaces);
  }
  program.rest = lines_before_members(all) + namespaces + lines_after_members(all);
  return program;
}

}  // namespace autotune::jit
