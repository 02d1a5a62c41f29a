#include <cmath>
#include <ctime>
#include <set>

#include "base/text.hpp"
#include "cache/archive/archive.hpp"
#include "cli/commands/cache.hpp"
#include "cli/commands/results.hpp"
#include "tuner/problem/json_values.hpp"

namespace autotune::cli {
namespace {

std::string stored_settings(const std::string& text) { return settings_text(tuner::json_or_null(text)); }

std::string age_text(std::int64_t created) {
  const double minutes =
      std::max(0.0, (static_cast<double>(std::time(nullptr)) - static_cast<double>(created)) / 60);
  return minutes < 60        ? fmt::format("{:.0f}m", std::floor(minutes))
         : minutes < 48 * 60 ? fmt::format("{:.0f}h", std::floor(minutes / 60))
                             : fmt::format("{:.0f}d", std::floor(minutes / (24 * 60)));
}

std::optional<double> speed_up(const cache::WinnerRecord& winner) {
  if (!winner.default_ms || winner.time_ms <= 0) return std::nullopt;
  return *winner.default_ms / winner.time_ms;
}

json::object listed_json(const cache::WinnerRecord& winner) {
  return {{"type", "winner"},
          {"kernel", winner.name},
          {"digest", winner.key.kernel},
          {"problem", tuner::json_or_null(winner.key.problem)},
          {"tag", winner.key.tag},
          {"meter", winner.key.meter},
          {"objective", winner.objective},
          {"device", winner.key.gpu},
          {"cc", winner.key.cc},
          {"sm_count", winner.key.sm_count},
          {"driver", winner.key.driver},
          {"config", tuner::json_or_null(winner.config)},
          {"time_ms", winner.time_ms},
          {"default_ms", tuner::number_or_null(winner.default_ms)},
          {"speedup", tuner::number_or_null(speed_up(winner))},
          {"trials", winner.trials},
          {"under_load", winner.under_load},
          {"throttled", winner.throttled},
          {"created", winner.created}};
}

void print_listing_json(Terminal& terminal, const cache::Listing& listing, const fs::path& file) {
  for (const cache::WinnerRecord& winner : listing.winners) terminal.object(listed_json(winner));
  for (const auto& [name, request] : listing.untuned)
    terminal.object({{"type", "untuned"},
                     {"kernel", name},
                     {"digest", request.kernel},
                     {"problem", tuner::json_or_null(request.problem)},
                     {"uses", request.count},
                     {"tag", request.tag}});
  terminal.object({{"type", "totals"},
                   {"file", file.string()},
                   {"winners", listing.winners.size()},
                   {"untuned", listing.untuned.size()},
                   {"binaries", listing.binaries},
                   {"binary_bytes", listing.binary_bytes},
                   {"file_bytes", listing.file_bytes}});
}

void print_listing(Terminal& terminal, const cache::Listing& listing, const fs::path& file) {
  // A name that has winners from before and after an edit is told apart by the start of its digest.
  std::map<std::string, std::set<std::string>> digests;
  for (const cache::WinnerRecord& winner : listing.winners) digests[winner.name].insert(winner.key.kernel);
  for (const auto& [name, request] : listing.untuned) digests[name].insert(request.kernel);
  const auto label = [&](const std::string& name, const std::string& digest) {
    return digests[name].size() > 1 ? fmt::format("{} ({})", name, digest.substr(0, 6)) : name;
  };
  std::vector<Row> rows{{"kernel", "problem", "GPU", "driver", "configuration", "time", "speed-up", "age"}};
  for (const cache::WinnerRecord& winner : listing.winners) {
    const auto gain = speed_up(winner);
    rows.push_back({label(winner.name, winner.key.kernel), stored_settings(winner.key.problem),
                    winner.key.gpu, winner.key.driver, stored_settings(winner.config),
                    time_text(winner.time_ms), gain ? fmt::format("{:.2f}x", *gain) : "-",
                    age_text(winner.created)});
    if (!winner.key.tag.empty()) rows.back().push_back("tag " + winner.key.tag);
    if (const std::string aim = tuner::objective_text(winner.key.meter, winner.objective); !aim.empty())
      rows.back().push_back("for " + aim);
    if (winner.under_load) rows.back().emplace_back("under load");
    if (winner.throttled) rows.back().emplace_back("throttled");
  }
  if (rows.size() > 1) terminal.table(rows);
  if (!listing.untuned.empty()) {
    terminal.line("asked for, and without a winner:");
    rows.clear();
    for (const auto& [name, request] : listing.untuned)
      rows.push_back(
          {label(name, request.kernel), stored_settings(request.problem), counted(request.count, "time")});
    terminal.table(rows);
  }
  terminal.line(fmt::format("{}; {} takes {}, with {} ({})", counted(std::ssize(listing.winners), "winner"),
                            file.string(), size_text(listing.file_bytes),
                            counted(listing.binaries, "binary", "binaries"),
                            size_text(listing.binary_bytes)));
}

int run_list(const Invocation& call) {
  const fs::path& file = cache_file(call);
  const std::string name = call.has("operand") ? call.text("operand") : "";
  const cache::Listing listing = cache::list_cache(file, name);
  if (!name.empty() && !contains(listing.names, name))
    fail_input("the cache {} has no kernel '{}'{}", file.string(), name, suggestion(name, listing.names));
  if (call.has("json"))
    print_listing_json(call.terminal, listing, file);
  else if (!fs::exists(file))
    call.terminal.line(fmt::format("there is no cache at {} yet", file.string()));
  else
    print_listing(call.terminal, listing, file);
  return 0;
}

}  // namespace

const Command kCacheList{"cache list", "[NAME]", "list the stored winners, of all kernels or of one",
                         add_own_cache_flag, run_list};

}  // namespace autotune::cli
