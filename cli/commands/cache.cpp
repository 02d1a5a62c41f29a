// `cache prune` and `cache verify`, and what the subcommands share.
#include "cli/commands/cache.hpp"

#include <ctime>

#include "base/text.hpp"
#include "cache/archive/archive.hpp"

namespace autotune::cli {
namespace {

/// In seconds. A bare number is refused, since it could mean days as well as seconds.
std::int64_t parse_age(const std::string& text) {
  const double unit = text.ends_with('d') ? 86400 : text.ends_with('h') ? 3600 : 0;
  const double seconds = unit * to_number<double>(text.substr(0, text.size() - 1)).value_or(0);
  if (!(seconds > 0 && seconds < 1e12))
    fail_input("--older-than {}: expected days or hours above zero, such as 30d or 12h", text);
  return static_cast<std::int64_t>(seconds);
}

void add_prune_flags(po::options_description& flags) {
  flags.add_options()(
      "max-size", word("SIZE"),
      "the most that binaries may take, such as 500M (default: AUTOTUNE_CACHE_LIMIT, else 1G)");
  flags.add_options()("older-than", word("AGE"), "also remove binaries unused for this long, such as 30d");
  flags.add_options()("dry-run", "say what would go, and change nothing");
  add_own_cache_flag(flags);
}

int run_prune(const Invocation& call) {
  cache::PruneOptions options{.dry_run = call.has("dry-run")};
  options.max_bytes =
      call.has("max-size") ? parse_size(call.text("max-size"), "--max-size") : call.environment.cache_limit;
  if (call.has("older-than")) options.used_since = std::time(nullptr) - parse_age(call.text("older-than"));
  const cache::Pruned pruned = cache::prune_cache(cache_file(call), options);
  const std::int64_t removed = pruned.damaged + pruned.unused + pruned.over_size;
  if (call.has("json")) {
    call.terminal.object({{"file", cache_file(call).string()},
                          {"dry_run", options.dry_run},
                          {"removed", removed},
                          {"damaged", pruned.damaged},
                          {"damaged_rows", pruned.damaged_rows},
                          {"unused", pruned.unused},
                          {"over_size", pruned.over_size},
                          {"removed_bytes", pruned.removed_bytes},
                          {"binaries", pruned.kept},
                          {"binary_bytes", pruned.kept_bytes},
                          {"file_bytes", pruned.file_bytes}});
    return 0;
  }
  call.terminal.line(fmt::format("{} {} ({}): {} damaged, {} unused, {} over the limit of {}",
                                 options.dry_run ? "would remove" : "removed",
                                 counted(removed, "binary", "binaries"), size_text(pruned.removed_bytes),
                                 pruned.damaged, pruned.unused, pruned.over_size,
                                 size_text(options.max_bytes)));
  if (pruned.damaged_rows > 0)
    call.terminal.line(
        fmt::format("{} {}", options.dry_run ? "would remove" : "removed",
                    counted(pruned.damaged_rows, "damaged winner or check", "damaged winners and checks")));
  call.terminal.line(fmt::format("{} {} ({}); {} takes {}", options.dry_run ? "would keep" : "kept",
                                 counted(pruned.kept, "binary", "binaries"), size_text(pruned.kept_bytes),
                                 cache_file(call).string(), size_text(pruned.file_bytes)));
  return 0;
}

int run_verify(const Invocation& call) {
  const std::string file = call.has("operand") ? call.text("operand") : cache_file(call).string();
  const cache::DamageReport report = cache::verify_cache(file);
  std::vector<std::string> faults = report.faults;
  for (const cache::BinaryKey& key : report.damaged)
    faults.push_back(fmt::format("the binary {} for {} fails its checksum", key.recipe, key.target));
  faults.insert(faults.end(), report.damaged_rows.begin(), report.damaged_rows.end());
  const std::int64_t damaged = std::ssize(report.damaged) + std::ssize(report.damaged_rows);
  if (call.has("json"))
    call.terminal.object({{"file", file},
                          {"ok", report.ok()},
                          {"binaries", report.binaries},
                          {"damaged", damaged},
                          {"faults", json::array(faults.begin(), faults.end())}});
  else if (report.ok())
    call.terminal.line(
        fmt::format("{} is intact, with {}", file, counted(report.binaries, "binary", "binaries")));
  else
    call.terminal.line(fmt::format("{}", fmt::join(faults, "\n")));
  if (!report.faults.empty())
    fail_input(
        "{} is damaged. Restore it from a copy, or the next run that meets the damage sets it aside and "
        "starts a new cache",
        file);
  if (!report.ok())
    fail_input(
        "{} has {}, which will never be used. `autotune cache prune --cache FILE` removes them, and they are "
        "made again when needed",
        file,
        report.damaged_rows.empty() ? counted(damaged, "damaged binary", "damaged binaries")
                                    : counted(damaged, "damaged entry", "damaged entries"));
  return 0;
}

}  // namespace

const fs::path& cache_file(const Invocation& call) {
  if (call.environment.cache.empty())
    fail_input("no cache is named; name one with --cache or AUTOTUNE_CACHE");
  return call.environment.cache;
}

std::string size_text(std::int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::string_view kPrefixes = "KMGT";
  double size = static_cast<double>(bytes) / 1024;
  std::size_t prefix = 0;
  for (; size >= 1024 && prefix + 1 < kPrefixes.size(); ++prefix) size /= 1024;
  return fmt::format("{:.1f} {}iB", size, kPrefixes[prefix]);
}

const Command kCachePrune{"cache prune", "", "remove old and damaged binaries, and shrink the file",
                          add_prune_flags, run_prune};
const Command kCacheVerify{"cache verify", "[FILE]", "check a cache for damage", add_own_cache_flag,
                           run_verify};

}  // namespace autotune::cli
