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

/// The three extents after `directive` in the head of a kernel, or zeros without it.
std::array<int, 3> extents_after(std::string_view head, std::string_view directive) {
  std::array<int, 3> extents{};
  const std::vector<std::string> words = split(between(head, directive, "\n"), ", ");
  for (std::size_t axis = 0; axis < 3 && !words.empty(); ++axis)
    extents.at(axis) = axis < words.size() ? to_number<int>(words[axis]).value_or(1) : 1;
  return extents;
}

}  // namespace

void read_resources(std::string_view log, Binary& binary) {
  const auto part =
      between(log, fmt::format("Compiling entry function '{}'", binary.entry), "Compiling entry function");
  binary.resources.registers = static_cast<int>(number_before(part, " registers"));
  binary.resources.shared_bytes = number_before(part, " bytes smem");
  binary.resources.spill_bytes = number_before(part, " bytes spill stores");
}

Binary read_failure(std::string_view log) {
  if (auto reason = read_resource_refusal(log))
    return {.outcome = Binary::Outcome::over_limit, .log = std::move(*reason)};
  return {.outcome = tells_of_no_memory(log) ? Binary::Outcome::interrupted : Binary::Outcome::error,
          .log = shortened(read_diagnostics(log), kLongestLog)};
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
  // A declaration of the kernel may come first, and its definition is the last.
  const std::string opening = fmt::format(".entry {}(", binary.entry);
  const std::string_view head = between(ptx.substr(std::min(ptx.rfind(opening), ptx.size())), opening, "{");
  for (const std::string& declaration : split(head.substr(0, head.find(')')), ","))
    binary.parameters.push_back({parameter_bytes(declaration), ""});
  Resources& resources = binary.resources;
  const auto [x, y, z] = extents_after(head, ".maxntid");
  resources.max_threads = x * y * z;
  resources.block = extents_after(head, ".reqntid");
  resources.cluster = extents_after(head, ".reqnctapercluster");
  resources.max_cluster = extents_after(head, ".maxclusterrank")[0];
  resources.grid_counts_clusters = head.find(".blocksareclusters") != kNowhere;
}

void read_signature(const std::string& mangled, Binary& binary) {
  const std::vector<std::string> types = read_parameter_types(mangled.c_str());
  if (types.size() == binary.parameters.size())
    for (std::size_t i = 0; i < types.size(); ++i) binary.parameters[i].type = types[i];
}

}  // namespace autotune::jit
