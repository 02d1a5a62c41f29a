#include "tuner/formats/manifest.hpp"

#include <algorithm>

#include "tuner/formats/load.hpp"
#include "tuner/formats/readers.hpp"

namespace autotune::tuner {
namespace {

ManifestEntry read_entry(const Entry& table, const fs::path& folder) {
  ManifestEntry entry{.origin = table.origin()};
  entry.spec = (table.is_string() ? table : table["spec"]).string();
  const std::vector<std::string> bundled = bundled_names();
  // A bare word that is no file is left for load_spec, which knows the bundled name that was meant.
  if (!contains(bundled, entry.spec) && (!is_identifier(entry.spec) || path_exists(folder / entry.spec)))
    entry.spec = (folder / entry.spec).string();
  if (table.is_string()) return entry;

  table.allow_only({"spec", "constants", "problems"});
  for (const Entry& constant : table["constants"].members())
    entry.constants.emplace_back(constant.key(), constant.value());
  for (const Entry& problem : table["problems"].items()) {
    Settings& sizes = entry.problems.emplace_back();
    for (const Entry& size : problem.members()) {
      const Expression expression = size.expression({});
      sizes.emplace_back(size.key(), expression.to_integer(size.evaluate(expression)));
    }
  }
  return entry;
}

}  // namespace

std::optional<std::vector<ManifestEntry>> read_manifest(const fs::path& path) {
  if (lower_case(path.extension().string()) != ".toml" || !is_plain_file(path)) return std::nullopt;
  return parse_manifest(read_text(path, kMaxSpecBytes), path);
}

std::optional<std::vector<ManifestEntry>> parse_manifest(const std::string& text, const fs::path& path) {
  const Document document = parse_toml(text, path.string());
  // A spec's `kernel` is a string. Tables under that name, or under another case, are meant as a manifest.
  if (std::ranges::none_of(document.root.get_object(), [](const auto& member) {
        return lower_case(member.key()).starts_with("kernel") && !member.value().is_string();
      }))
    return std::nullopt;
  const Entry root(document);
  root.allow_only({"kernels"});
  std::vector<ManifestEntry> entries;
  for (const Entry& entry : root["kernels"].items()) entries.push_back(read_entry(entry, path.parent_path()));
  return entries;
}

}  // namespace autotune::tuner
