#include "jit/compile/compiler_output.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <cstdlib>
#include <memory>

#include "base/text.hpp"

namespace autotune::jit {
namespace {

constexpr auto kNowhere = std::string_view::npos;

/// The text between the first `opening` and the `closing` after it, or the end.
std::string_view between(std::string_view text, std::string_view opening, std::string_view closing) {
  const std::size_t start = text.find(opening);
  if (start == kNowhere) return {};
  text.remove_prefix(start + opening.size());
  return text.substr(0, text.find(closing));
}

/// The 24 of "Used 24 registers", given " registers"; 0 if that is missing.
std::int64_t number_before(std::string_view text, std::string_view unit) {
  const std::size_t end = text.find(unit);
  if (end == kNowhere) return 0;
  const std::size_t start = text.find_last_not_of("0123456789", end - 1) + 1;
  return to_number<std::int64_t>(text.substr(start, end - start)).value_or(0);
}

/// The size of ".param .u64 .ptr name" or ".param .align 8 .b8 name[16]".
std::int64_t parameter_bytes(std::string_view declaration) {
  for (const std::string& word : split(declaration, " \t"))
    if (word.size() > 2 && word[0] == '.')
      if (const auto bits = to_number<std::int64_t>(std::string_view(word).substr(2)))
        return *bits / 8 * to_number<std::int64_t>(between(declaration, "[", "]")).value_or(1);
  return 0;
}

}  // namespace

Resources read_resources(std::string_view log, std::string_view entry) {
  const auto part =
      between(log, fmt::format("Compiling entry function '{}'", entry), "Compiling entry function");
  return {.registers = static_cast<int>(number_before(part, " registers")),
          .shared_bytes = number_before(part, " bytes smem"),
          .spill_bytes = number_before(part, " bytes spill stores")};
}

std::optional<std::string> read_resource_refusal(std::string_view log) {
  if (const auto sizes = between(log, "uses too much shared data (0x", "\n"); !sizes.empty()) {
    const auto hex = [](std::string_view digits) {
      return std::strtoll(std::string(digits).c_str(), nullptr, 16);
    };
    return fmt::format("{} bytes of static shared memory are over the limit of {} a block", hex(sizes),
                       hex(between(sizes, "0x", " ")));
  }
  for (const std::string& line : split(log, "\n"))
    if (line.starts_with("ptxas") &&
        (line.find("uses too much") != kNowhere || line.find("Insufficient registers") != kNowhere))
      return std::string(between(line, ": ", "\n"));
  return std::nullopt;
}

std::string read_diagnostics(std::string_view log) {
  std::string kept;
  while (!log.empty()) {
    const std::string_view line = log.substr(0, std::min(log.find('\n'), log.size() - 1) + 1);
    // The count of errors names the generated main file, which the user has never seen.
    if (!line.starts_with("ptxas info") && line.find(" bytes stack frame") == kNowhere &&
        line.find(" detected in the compilation of ") == kNowhere)
      kept += line;
    log.remove_prefix(line.size());
  }
  return std::string(trimmed(kept));
}

void read_entry(std::string_view ptx, Binary& binary) {
  const std::string_view head = between(ptx, fmt::format(".entry {}(", binary.entry), "{");
  for (const std::string& declaration : split(head.substr(0, head.find(')')), ","))
    binary.parameters.push_back({parameter_bytes(declaration), ""});
  for (const std::string& extent : split(between(head, ".maxntid", "\n"), ","))
    binary.resources.max_threads =
        std::max(binary.resources.max_threads, 1) * to_number<int>(extent).value_or(1);
  const std::vector<std::string> cluster = split(between(head, ".reqnctapercluster", "\n"), ", ");
  for (std::size_t axis = 0; axis < 3 && !cluster.empty(); ++axis)
    binary.resources.cluster[axis] = axis < cluster.size() ? to_number<int>(cluster[axis]).value_or(1) : 1;
}

std::vector<std::string> read_parameter_types(const char* mangled) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), std::free);
  if (!demangled) return {};
  const std::string_view text = demangled.get();  // "variable<void (float*, pair<int, int>)>"
  std::vector<std::string> types;
  std::size_t start = text.find('(') + 1;
  int depth = 0;
  for (std::size_t i = start; i < text.size() && depth >= 0; ++i) {
    if (text[i] == '(' || text[i] == '<') ++depth;
    if (text[i] == ')' || text[i] == '>') --depth;
    if ((depth == 0 && text[i] == ',') || (depth < 0 && i > start)) {
      types.emplace_back(trimmed(text.substr(start, i - start)));
      start = i + 1;
    }
  }
  return types;
}

}  // namespace autotune::jit
