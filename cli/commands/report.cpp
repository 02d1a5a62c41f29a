#include <set>

#include "base/text.hpp"
#include "cli/commands/cache.hpp"
#include "cli/commands/output.hpp"
#include "tuner/results/read.hpp"

namespace autotune::cli {
namespace {

constexpr std::size_t kMostReportedTrials = 500'000;

void add_report_flags(po::options_description& flags) {
  flags.add_options()("output", word("FILE"), "the page to write (default: report.html)");
  flags.add_options()("kernel", word("NAME"), "only this kernel");
  add_own_cache_flag(flags);
}

int run_report(const Invocation& call) {
  std::vector<std::string> files = call.texts("operand");
  if (files.empty() || call.has("cache")) files.push_back(cache_file(call).string());
  const std::string page = call.has("output") ? call.text("output") : "report.html";
  const Output output = Output::page(page, call.environment, {files.begin(), files.end()});

  std::set<std::string> kernels;
  const auto wanted = [&](std::string_view kernel) {
    if (call.stop.stop_requested()) fail_cancelled();
    if (!kernel.empty()) kernels.emplace(kernel);
    return !call.has("kernel") || kernel == call.text("kernel");
  };
  tuner::Runs runs;
  std::size_t trials = 0;
  for (const std::string& file : files)
    for (json::object& run : tuner::read_runs(file, wanted)) {
      trials += tuner::trials_of(run).size();
      if (trials > kMostReportedTrials)
        fail_input("{}: a report holds at most {} trials; choose a part with --kernel, or name fewer files",
                   file, kMostReportedTrials);
      runs.push_back(std::move(run));
    }
  if (runs.empty() && !kernels.empty())
    fail_input("{}: found no kernel '{}'{}", fmt::join(files, ", "), call.text("kernel"),
               suggestion(call.text("kernel"), {kernels.begin(), kernels.end()}));
  if (runs.empty())
    fail_input("{}: found no tuning{}; `autotune tune` makes one", fmt::join(files, ", "),
               call.has("kernel") ? " that names its kernel" : "");

  output.write(runs);
  if (call.has("json"))
    call.terminal.object({{"file", page}, {"tunings", runs.size()}, {"trials", trials}});
  else
    call.terminal.line(fmt::format("wrote {}: {}, {}", page, counted(std::ssize(runs), "tuning"),
                                   counted(static_cast<std::int64_t>(trials), "trial")));
  return 0;
}

}  // namespace

const Command kReport{"report", "[FILE...]", "write an HTML page of results, from files or from the cache",
                      add_report_flags, run_report};

}  // namespace autotune::cli
