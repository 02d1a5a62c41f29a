#include "cli/completion.hpp"

#include <set>

#include "base/embedded.hpp"
#include "base/text.hpp"
#include "tuner/formats/load.hpp"

namespace autotune::cli {
namespace {

struct Offer {
  const char* paths = "words";
  std::vector<std::string> words;
};

std::vector<std::string> shell_names() {
  std::vector<std::string> names;
  for (const EmbeddedFile& script : completion_files())
    names.push_back(fs::path(script.name).extension().string().substr(1));
  return names;
}

/// For an operand or a flag's value, by what the help calls it.
Offer offer_for(std::string_view placeholder) {
  const auto says = [&](std::string_view word) { return placeholder.find(word) != std::string_view::npos; };
  if (says("SPEC")) return {"files", tuner::bundled_names()};
  if (says("DIR")) return {"folders"};
  if (says("FILE") || says(".")) return {"files"};
  if (says("SHELL")) return {.words = shell_names()};
  if (says("[NAME]")) return {.words = tuner::bundled_names()};
  return {};
}

Offer offer_value(const po::option_description& flag, const std::string& typed) {
  if (flag.long_name() == "strategy") return {.words = tuner::strategy_names()};
  if (flag.long_name() == "objective") return {.words = {tuner::kMeters.begin(), tuner::kMeters.end()}};
  if (flag.long_name() != "arch") return offer_for(flag.semantic()->name());
  Offer offer{.words = jit::architecture_names()};
  for (std::string& name : offer.words) name.insert(0, typed.substr(0, typed.rfind(',') + 1));
  return offer;
}

Offer offer_within(const Command& command, const std::string& before, const std::string& current) {
  const po::options_description flags = flags_of(command);
  Offer names;
  for (const auto& flag : flags.options()) {
    names.words.push_back("--" + flag->long_name());
    const std::string letter = flag->canonical_display_name(po::command_line_style::allow_dash_for_short);
    if (flag->semantic()->max_tokens() > 0 &&
        (before == names.words.back() || (before == letter && letter[0] == '-')))
      return offer_value(*flag, current);
  }
  return current.starts_with('-') || *command.operand == '\0' ? names : offer_for(command.operand);
}

Offer offer_after(std::span<const Command* const> commands, const std::vector<std::string>& typed,
                  const std::string& current) {
  std::string path;  // The words of a command's name so far.
  for (const std::string& word : typed)
    for (const Command* command : commands) {
      if (command->name == path + word) return offer_within(*command, typed.back(), current);
      if (std::string_view(command->name).starts_with(path + word + " ")) path += word + " ";
    }
  if (current.starts_with('-')) return {.words = {"--help", "--version"}};
  Offer offer;
  for (const Command* command : commands)
    if (const std::string_view name = command->name; name.starts_with(path))
      offer.words.push_back(split(name.substr(path.size()), " ")[0]);
  return offer;
}

int run_completion(const Invocation& call) {
  const std::string shell = call.text("operand");
  for (const EmbeddedFile& script : completion_files()) {
    if (script.name != "autotune." + shell) continue;
    call.has("json") ? call.terminal.object({{"shell", shell}, {"script", std::string(script.text)}})
                     : call.terminal.line(trimmed(script.text));
    return 0;
  }
  fail_input("there is no completion for '{}'{}", shortened(shell, 64), suggestion(shell, shell_names()));
}

}  // namespace

void complete(std::span<const Command* const> commands, std::vector<std::string> typed, Terminal& terminal) {
  if (typed.empty()) typed.emplace_back();
  const std::string current = typed.back();
  typed.pop_back();
  const Offer offer = offer_after(commands, typed, current);
  terminal.line(offer.paths);
  for (const std::string& word : std::set(offer.words.begin(), offer.words.end()))
    if (word.starts_with(current)) terminal.line(word);
}

const Command kCompletion{"completion", "SHELL", "print the script that completes commands in bash or zsh",
                          [](po::options_description&) {}, run_completion};

}  // namespace autotune::cli
