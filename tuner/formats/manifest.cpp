#include "tuner/formats/manifest.hpp"

#include "tuner/formats/load.hpp"
#include "tuner/formats/toml_entry.hpp"

namespace autotune::tuner {
namespace {

ManifestEntry read_entry(const TomlEntry& table, const fs::path& folder) {
  ManifestEntry entry{.origin = table.origin()};
  entry.spec = (table.is_string() ? table : table["spec"]).string();
  const std::vector<std::string> bundled = bundled_names();
  std::error_code ignored;
  // A bare word that is no file is left for load_spec, which knows the bundled name that was meant.
  if (std::find(bundled.begin(), bundled.end(), entry.spec) == bundled.end() &&
      (!is_identifier(entry.spec) || fs::exists(folder / entry.spec, ignored)))
    entry.spec = (folder / entry.spec).string();
  if (table.is_string()) return entry;

  table.allow_only({"spec", "constants", "problems"});
  for (const TomlEntry& constant : table["constants"].members())
    entry.constants.emplace_back(constant.key(), constant.value());
  for (const TomlEntry& problem : table["problems"].items()) {
    Settings& sizes = entry.problems.emplace_back();
    for (const TomlEntry& size : problem.members()) {
      const Expression expression = size.expression({});
      sizes.emplace_back(size.key(), expression.to_integer(size.evaluate(expression)));
    }
  }
  return entry;
}

}  // namespace

std::optional<std::vector<ManifestEntry>> read_manifest(const fs::path& path) {
  std::error_code ignored;
  if (lower_case(path.extension().string()) != ".toml" || !fs::is_regular_file(path, ignored))
    return std::nullopt;
  return parse_manifest(read_text(path, kMaxSpecBytes), path);
}

std::optional<std::vector<ManifestEntry>> parse_manifest(const std::string& text, const fs::path& path) {
  const std::string file = path.string();
  const toml::table table = parse_toml(text, file);
  // A spec's `kernel` is a string. Tables under that name, or under another case, are meant as a manifest.
  if (std::none_of(table.begin(), table.end(), [](const auto& member) {
        return lower_case(member.first.str()).starts_with("kernel") && !member.second.is_string();
      }))
    return std::nullopt;
  const TomlEntry root(table, file);
  root.allow_only({"kernels"});
  std::vector<ManifestEntry> entries;
  for (const TomlEntry& entry : root["kernels"].items())
    entries.push_back(read_entry(entry, path.parent_path()));
  return entries;
}

}  // namespace autotune::tuner
