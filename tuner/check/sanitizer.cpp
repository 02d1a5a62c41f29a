#include "tuner/check/sanitizer.hpp"

#include <unistd.h>

#include <algorithm>
#include <future>

#include "base/text.hpp"
#include "tuner/check/shapes.hpp"
#include "tuner/measure/process.hpp"
#include "tuner/search/space.hpp"

namespace autotune::tuner {
namespace {

constexpr Seconds kSanitizerDeadline{120};

struct ToolRun {
  std::string finding;  ///< The first; empty if there is none.
  std::string trouble;  ///< Why the tool did not see the launches through.
};

ToolRun read_log(const std::string& log) {
  constexpr std::string_view kMark = "=========";
  ToolRun run;
  std::vector<std::string> said;
  for (const std::string& line : split(log, "\n"))
    if (line.starts_with(kMark) && line.size() > kMark.size())
      said.emplace_back(trimmed(line.substr(kMark.size())));
  for (const std::string& line : said) {
    const std::string lower = lower_case(line);
    if (lower.starts_with("error: race reported") || lower.starts_with("invalid __") ||
        lower.starts_with("barrier error"))
      return {shortened(line, 300)};
    if (run.trouble.empty() && lower.starts_with("error: ")) run.trouble = line;
  }
  if (run.trouble.empty() && log.find(kPlayedMark) == std::string::npos)
    run.trouble = "it ended early: " + shortened(trimmed(log), 300);
  return run;
}

/// The largest passes that the tools get through quickly: the roundest of them, and the least round.
std::vector<Case> cases_for(Checker& checker, const Config& config) {
  constexpr double kQuickBytes = 2 << 20;
  std::vector<std::pair<double, Case>> passes;
  for (const Check& check : checker.tools().logbook.checks(config)) {
    const auto data = data_size_of({checker.spec(), checker.tools().gpu.device(), check.at.sizes});
    const bool usable = checker.generates() ||
                        std::ranges::equal(check.at.sizes, checker.own_case().sizes, std::less_equal());
    if (check.passed() && data && usable && check.at.overlaps == checker.own_case().overlaps)
      passes.emplace_back(data->bytes <= kQuickBytes ? data->bytes : -data->bytes, check.at);
  }
  std::vector<Case> cases;
  for (const bool odd : {false, true}) {
    const auto merit = [&](const std::pair<double, Case>& pass) {
      const Case& at = pass.second;
      const bool has_odd = std::ranges::any_of(at.sizes, [](std::int64_t size) { return size % 2 == 1; });
      return std::tuple(pass.first > 0, has_odd == odd, !contains(at.sizes, 1), pass.first, at.traits);
    };
    if (const auto best = std::ranges::max_element(passes, {}, merit);
        best != passes.end() && !contains(cases, best->second))
      cases.push_back(best->second);
  }
  return cases;
}

std::map<Method, ToolRun> run_tools(Checker& checker, const Config& config, const std::vector<Case>& cases,
                                    const std::vector<Method>& tools, const fs::path& sanitizer,
                                    const std::stop_token& stop) {
  Gpu& gpu = checker.tools().gpu;
  std::vector<Request> script{gpu.choice()};
  for (const Case& at : cases)
    if (auto rehearsal = checker.rehearsal(config, at)) {
      script.emplace_back(std::move(rehearsal->first));  // It keeps its generated contents alive.
      script.emplace_back(RunReference{std::move(rehearsal->second), false});
    }
  if (script.size() == 1) return {};
  const MemoryFile file;
  file.append(encode_script(script));
  const std::string worker = find_worker(gpu.choice().environment).string();
  const Turns::Turn turn = gpu.take_turn();
  std::map<Method, std::future<std::string>> logs;
  for (const Method tool : tools)
    logs[tool] = std::async(
        std::launch::async, output_of,
        std::vector<std::string>{sanitizer.string(), "--tool", std::string(name_of(tool)), "--print-limit",
                                 "4", "--show-backtrace", "no", worker, file.path().string()},
        kSanitizerDeadline, stop);
  std::map<Method, ToolRun> runs;
  for (auto& [tool, log] : logs) runs[tool] = read_log(log.get());
  return runs;
}

}  // namespace

std::optional<fs::path> find_sanitizer(const Environment& environment) {
  if (environment.sanitizer == "none") return std::nullopt;
  if (!environment.sanitizer.empty()) {
    if (access(environment.sanitizer.c_str(), X_OK) == 0) return environment.sanitizer;
    fail_environment("AUTOTUNE_SANITIZER is {}, which is no program; name compute-sanitizer, or none",
                     environment.sanitizer.string());
  }
  std::vector<fs::path> folders = environment.toolkits;
  for (fs::path& folder : folders) folder /= "bin";
  std::ranges::copy(split(variable("PATH"), ":"), std::back_inserter(folders));
  folders.insert(folders.end(), {"/usr/local/cuda/bin", "/opt/cuda/bin"});
  for (const fs::path& folder : folders)
    if (fs::path program = folder / "compute-sanitizer";
        folder.is_absolute() && access(program.c_str(), X_OK) == 0)
      return program;
  return std::nullopt;
}

std::vector<std::string> sanitize(Checker& checker, const Config& config, const fs::path& sanitizer,
                                  const std::stop_token& stop) {
  Logbook& logbook = checker.tools().logbook;
  std::vector<Method> tools;
  for (const Method tool : kSanitizerTools)
    if (std::ranges::count(logbook.checks(config), tool, &Check::method) == 0) tools.push_back(tool);
  const std::vector<Case> cases = tools.empty() ? std::vector<Case>() : cases_for(checker, config);
  const std::map<Method, ToolRun> runs = run_tools(checker, config, cases, tools, sanitizer, stop);

  std::erase_if(tools, [&](Method tool) { return !runs.contains(tool) || runs.at(tool).finding.empty(); });
  const Config plain =
      default_config(bind_case(checker.spec(), checker.tools().gpu.device(), checker.own_case()));
  std::map<Method, ToolRun> in_default =
      config == plain || tools.empty() ? runs : run_tools(checker, plain, cases, tools, sanitizer, stop);

  std::vector<std::string> notes;
  for (const auto& [tool, run] : runs) {
    const bool excused = !run.finding.empty() && !in_default[tool].finding.empty();
    if (!run.trouble.empty())
      notes.push_back(fmt::format("compute-sanitizer's {} could not run: {}", name_of(tool), run.trouble));
    else
      logbook.add(config, {cases.front(), tool, "",
                           run.finding.empty() || excused ? Status::ok : Status::wrong_result, run.finding});
    if (excused)
      notes.push_back(
          fmt::format("compute-sanitizer's {} finds a fault in the default configuration itself: {}",
                      name_of(tool), in_default[tool].finding));
  }
  return notes;
}

}  // namespace autotune::tuner
