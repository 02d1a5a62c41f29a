#include "cli/commands/command.hpp"
#include "tuner/tune/checkup.hpp"

namespace autotune::cli {
namespace {

int run_doctor(const Invocation& call) {
  constexpr std::array kStates{"ok", "warning", "failed"};
  bool healthy = true;
  std::vector<Row> rows;
  json::array checks;
  for (const tuner::CheckupItem& item : tuner::check_up(call.environment, call.stop)) {
    const char* state = kStates[static_cast<std::size_t>(item.state)];
    healthy = healthy && item.state != tuner::CheckupItem::State::failed;
    rows.push_back({state, item.subject, item.detail});
    checks.push_back(json::object{{"check", item.subject}, {"status", state}, {"detail", item.detail}});
  }
  if (call.has("json"))
    call.terminal.object({{"ok", healthy}, {"version", AUTOTUNE_VERSION}, {"checks", checks}});
  else
    call.terminal.table(rows);
  return healthy ? 0 : static_cast<int>(Error::Kind::environment);
}

}  // namespace

const Command kDoctor{"doctor", "", "check the driver, the GPUs, NVRTC and the cache, and run a test kernel",
                      add_cache_flag, run_doctor};

}  // namespace autotune::cli
