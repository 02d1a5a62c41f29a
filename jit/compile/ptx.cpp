#include "jit/compile/ptx.hpp"

#include "base/text.hpp"
#include "jit/source/tokens.hpp"

namespace autotune::jit {
namespace {

/// The names in some PTX. Instructions count too, but not registers, numbers and words that start with a dot.
Tokens names_in_ptx(std::string_view ptx) {
  const auto is_part = [](char c) { return is_identifier_char(c) || c == '$' || c == '.' || c == '%'; };
  Tokens names;
  for (std::size_t start = 0, end = 0; start < ptx.size(); start = end + 1) {
    for (end = start; end < ptx.size() && is_part(ptx[end]);) ++end;
    if (end > start && std::string_view(".%0123456789").find(ptx[start]) == std::string_view::npos)
      names.push_back(ptx.substr(start, end - start));
  }
  return names;
}

/// The 16 of ".extern .shared .align 16 .b8 name[];".
int alignment_in(std::string_view line) {
  const std::vector<std::string> words = split(line, " \t");
  return words.size() > 3 && words[2] == ".align" ? to_number<int>(words[3]).value_or(1) : 1;
}

/// The first word of a line that begins a kernel, a function or a variable of the whole program.
constexpr std::string_view kDefinitions =
    ".visible .weak .extern .common .entry .func .global .const .shared";

}  // namespace

std::vector<PtxKernel> read_kernels(std::string_view ptx) {
  std::vector<PtxKernel> kernels;
  std::map<std::string_view, std::string_view> dynamic_shared;  // Each line by its name.
  Words outside;
  std::vector<Tokens> used;
  bool in_kernel = false;
  for (std::string_view line; !ptx.empty(); ptx.remove_prefix(line.size())) {
    line = ptx.substr(0, std::min(ptx.find('\n'), ptx.size() - 1) + 1);
    const auto holds = [&](std::string_view word) { return line.find(word) != std::string_view::npos; };
    const bool defines = among(line.substr(0, line.find_first_of(" \t")), kDefinitions);
    const Tokens names = names_in_ptx(line.substr(0, line.find(defines ? "=" : "//")));
    if (defines && holds(".entry ")) {
      // A kernel that is only declared here has no closing brace, so its text stays empty.
      kernels.push_back({at(names, 0), line.substr(0, 0)});
      used.emplace_back();
      in_kernel = true;
    } else if (line.starts_with(".extern .shared")) {
      dynamic_shared[at(names, 0)] = line;
    } else if (defines) {
      outside.insert(names.begin(), names.end());
      in_kernel &= !holds(".func ");
    } else if (in_kernel) {
      append(used.back(), names);
      if (line == "}\n") kernels.back().text = {kernels.back().text.begin(), line.end()};
    }
  }
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    kernels[i].self_contained = !kernels[i].text.empty() && !has_any(used[i], outside);
    for (const auto& [name, line] : dynamic_shared) {
      if (!has(used[i], name)) continue;
      kernels[i].dynamic_shared.push_back(line);
      kernels[i].dynamic_alignment = std::max(kernels[i].dynamic_alignment, alignment_in(line));
    }
  }
  return kernels;
}

std::string source_around(std::string_view definitions) {
  // The assembly ends the kernel that it stands in, and begins another for that kernel's own end.
  std::string source = R"(extern "C" __global__ void autotune_before() { asm volatile("ret;\n}\n)";
  for (const char c : definitions) {
    if (c == '"' || c == '\\' || c == '\n') source += '\\';
    source += c == '\n' ? 'n' : c;
  }
  return source + R"(.visible .entry autotune_after()\n{"); })" + "\n";
}

}  // namespace autotune::jit
