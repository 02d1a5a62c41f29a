#include <csignal>
#include <span>
#include <sstream>
#include <thread>

#include "base/text.hpp"
#include "cache/file.hpp"
#include "cli/commands/cache.hpp"
#include "cli/commands/command.hpp"
#include "cli/completion.hpp"

namespace autotune::cli {
namespace {

constexpr std::array kCommands{&kInit,  &kTune,    &kRun,    &kCompare, &kVerify,  &kWarm,   &kExplain,
                               &kSpace, &kCompile, &kReplay, &kReport,  &kKernels, &kDoctor, &kCompletion};
constexpr std::array kCacheCommands{&kCacheList, &kCacheExport, &kCacheImport, &kCachePrune, &kCacheVerify};
constexpr int kInterrupted = 130;

void add_rows(std::vector<Row>& rows, std::span<const Command* const> commands) {
  for (const Command* command : commands)
    rows.push_back({fmt::format("{} {}", command->name, command->operand), command->summary});
}

void print_overview(Terminal& terminal) {
  terminal.line(
      "autotune compiles CUDA kernels for the GPU that is present, and finds their fastest configuration.\n\n"
      "usage: autotune COMMAND [FLAGS]\n");
  std::vector<Row> rows;
  add_rows(rows, kCommands);
  add_rows(rows, kCacheCommands);
  terminal.table(rows);
  terminal.line(
      "\nSPEC is a .toml or .json spec, a T1 file or a bundled kernel's name. Try: autotune tune pointwise\n"
      "`autotune COMMAND --help` lists a command's flags, and `autotune --version` gives the version.\n"
      "Exit status: 0 done, 1 no configuration worked or compare found a loss, 2 bad usage or input, 3 no "
      "usable GPU, driver or "
      "NVRTC, 130 interrupted.");
}

/// The first Ctrl-C stops the work in good order, and a second one ends the process.
std::stop_token watch_for_interrupts() {
  std::signal(SIGXFSZ, SIG_IGN);  // A write past `ulimit -f` then fails as one to a full disk does.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM}) {
    std::signal(signal, SIG_DFL);  // A shell's background job starts with SIGINT ignored.
    sigaddset(&signals, signal);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::stop_source source;
  std::thread([signals, source]() mutable {
    int received = 0;
    sigwait(&signals, &received);
    source.request_stop();
    const timespec grace{5, 0};
    sigtimedwait(&signals, nullptr, &grace);
    _exit(kInterrupted);
  }).detach();
  return source.get_token();
}

po::variables_map parse_flags(const Command& command, const po::options_description& flags,
                              const std::vector<std::string>& arguments) {
  po::options_description all;
  const std::string_view operand = command.operand;
  const bool several =
      operand.find("...") != std::string_view::npos || operand.find(' ') != std::string_view::npos;
  all.add(flags).add_options()("operand", several ? static_cast<po::value_semantic*>(words("")) : word(""));
  po::positional_options_description operands;
  if (*command.operand != '\0') operands.add("operand", several ? -1 : 1);
  po::variables_map parsed;
  try {
    // An abbreviation would stop working as soon as a flag is added that shares it.
    const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    po::store(po::command_line_parser(arguments).options(all).positional(operands).style(style).run(),
              parsed);
  } catch (const po::unknown_option& error) {
    std::vector<std::string> known;
    for (const auto& option : flags.options()) known.push_back("--" + option->long_name());
    const std::string flag = error.get_option_name().substr(0, error.get_option_name().find('='));
    fail_input("{} has no flag '{}'{}", command.name, flag, suggestion(flag, known));
  } catch (const po::error& error) {
    fail_input("{}; see `autotune {} --help`", error.what(), command.name);
  }
  return parsed;
}

int run_command(const Command& command, const std::vector<std::string>& arguments, Terminal& terminal) {
  const po::options_description flags = flags_of(command);
  Invocation call{parse_flags(command, flags, arguments), Environment::read(), terminal,
                  watch_for_interrupts()};
  if (call.has("help")) {
    std::ostringstream text;
    text << flags;
    terminal.line(fmt::format("usage: autotune {}{}{} [FLAGS]\n{}\n\n{}", command.name,
                              *command.operand != '\0' ? " " : "", command.operand, command.summary,
                              text.str().substr(0, text.str().size() - 1)));
    return 0;
  }
  if (!call.has("operand") && *command.operand != '\0' && *command.operand != '[')
    fail_input("{0} needs a {1}; see `autotune {0} --help`", command.name, command.operand);
  if (call.has("cache")) {
    if (call.text("cache").empty()) fail_input("--cache is empty; name a file, or leave the flag out");
    call.environment.cache = call.text("cache");
  }
  if (const std::vector<std::string> shared = call.texts("shared-cache"); !shared.empty())
    call.environment.shared_caches.assign(shared.begin(), shared.end());
  if (call.has("objective")) call.environment.objective = call.text("objective");
  if (call.has("verbose")) call.environment.log.add_standard_error();
  cache::open_log(call.environment, call.warn());
  call.environment.log("running autotune {} {} {}", AUTOTUNE_VERSION, command.name,
                       fmt::join(arguments, " "));
  return command.run(call);
}

/// `arguments` are those after "cache". Flags may stand before the subcommand too.
int dispatch_cache(std::vector<std::string> arguments, Terminal& terminal) {
  auto word = arguments.begin();
  while (word != arguments.end() && word->starts_with('-'))
    word += *word == "--cache" && word + 1 != arguments.end() ? 2 : 1;
  if (word == arguments.end()) {
    terminal.line("usage: autotune cache COMMAND [FLAGS]\n");
    std::vector<Row> rows;
    add_rows(rows, kCacheCommands);
    terminal.table(rows);
    terminal.line("\n`autotune cache COMMAND --help` lists a command's flags.");
    const auto is_help = [](const std::string& flag) { return flag == "--help" || flag == "-h"; };
    return std::ranges::any_of(arguments, is_help) ? 0 : static_cast<int>(Error::Kind::input);
  }
  const std::string name = *word;
  arguments.erase(word);
  std::vector<std::string> names;
  for (const Command* command : kCacheCommands)
    if (names.emplace_back(split(command->name, " ").back()) == name)
      return run_command(*command, arguments, terminal);
  fail_input("cache has no command '{}'{}", name, suggestion(name, names));
}

int dispatch(std::vector<std::string> arguments, Terminal& terminal) {
  if (!arguments.empty() && arguments[0] == "__complete") {
    std::vector<const Command*> commands(kCommands.begin(), kCommands.end());
    commands.insert(commands.end(), kCacheCommands.begin(), kCacheCommands.end());
    complete(commands, {arguments.begin() + 1, arguments.end()}, terminal);
    return 0;
  }
  const auto given = [&](std::string_view flag) { return contains(arguments, flag); };
  if (given("--version")) {
    given("--json") ? terminal.object({{"version", AUTOTUNE_VERSION}})
                    : terminal.line("autotune " AUTOTUNE_VERSION);
    return 0;
  }
  if (arguments.size() > 1 && is_any_of(arguments[0], {"--json", "--verbose", "help"}))
    std::swap(arguments[0], arguments[1]);
  if (arguments.size() > 1 && arguments[1] == "help") arguments[1] = "--help";
  if (arguments.empty() || arguments[0] == "--help" || arguments[0] == "-h" || arguments[0] == "help") {
    print_overview(terminal);
    return arguments.empty() ? static_cast<int>(Error::Kind::input) : 0;
  }
  if (arguments[0] == "cache") return dispatch_cache({arguments.begin() + 1, arguments.end()}, terminal);
  std::vector<std::string> names{"cache"};
  for (const Command* command : kCommands) {
    if (arguments[0] == command->name)
      return run_command(*command, {arguments.begin() + 1, arguments.end()}, terminal);
    names.emplace_back(command->name);
  }
  if (arguments[0].starts_with('-'))
    fail_input("'{}' is no command, and a command's flags go after it{}", arguments[0],
               suggestion(arguments[0], {"--help", "--version"}));
  fail_input("there is no command '{}'{}", arguments[0], suggestion(arguments[0], names));
}

}  // namespace
}  // namespace autotune::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only printing the error itself can still throw.
int main(int argc, char** argv) {
  using autotune::Error;
  autotune::cli::Terminal terminal;
  try {
    return autotune::cli::dispatch({argv + 1, argv + argc}, terminal);
  } catch (const Error& error) {
    const bool interrupted = error.kind() == Error::Kind::cancelled;
    terminal.note(interrupted ? "interrupted; finished work is kept, and the same command resumes"
                              : error.what());
    return interrupted ? autotune::cli::kInterrupted : static_cast<int>(error.kind());
  } catch (const std::exception& error) {
    terminal.note(error.what());
    return static_cast<int>(Error::Kind::environment);
  }
}
