#include "tuner/measure/race.hpp"

#include <algorithm>
#include <cmath>

#include "tuner/measure/rules.hpp"

namespace autotune::tuner {

void race(std::vector<Runner> runners, const std::function<std::optional<double>(std::size_t, int)>& launch,
          const std::function<double()>& elapsed) {
  std::vector<std::size_t> field;
  for (std::size_t i = 0; i < runners.size(); ++i)
    if (runners[i].time) field.push_back(i);
  for (int rounds = 1; !field.empty(); ++rounds) {
    for (const std::size_t i : field) runners[i].time = launch(i, launches_a_round(*runners[i].time));
    double best = HUGE_VAL;
    for (const Runner& runner : runners)
      if (runner.racing) best = std::min(best, runner.time.value_or(HUGE_VAL));
    std::erase_if(field, [&](std::size_t i) {
      return !runners[i].time || !runners[i].racing || !stays_in(*runners[i].time, best, rounds);
    });
    if (finals_over(rounds, elapsed(), field.size())) break;
    std::ranges::reverse(field);
  }
}

}  // namespace autotune::tuner
