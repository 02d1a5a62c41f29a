#include "tuner/tune/tuning.hpp"

#include "base/text.hpp"

namespace autotune::tuner {

Seconds parse_duration(std::string_view text) {
  const std::string lower = lower_case(trimmed(text));
  const std::size_t end = std::min(lower.find_first_not_of("0123456789."), lower.size());
  const std::string_view unit = trimmed(std::string_view(lower).substr(end));
  const double scale = unit.empty() || unit == "s"    ? 1
                       : unit == "ms"                 ? 1e-3
                       : unit == "m" || unit == "min" ? 60
                       : unit == "h"                  ? 3600
                                                      : 0;
  const double seconds = scale * to_number<double>(lower.substr(0, end)).value_or(0);
  if (!(seconds > 0 && seconds < 1e8))
    fail_input("'{}' is not a time; write one above zero, such as 500ms, 30s, 2m or 1h", text);
  return Seconds(seconds);
}

Budget parse_budget(std::string_view text) {
  text = trimmed(text);
  if (!text.empty() && std::isalpha(static_cast<unsigned char>(text.back())) != 0)
    return {.time = parse_duration(text)};
  const auto count = to_number<std::size_t>(text);
  if (!count || *count == 0)
    fail_input("'{}' is not a budget; write a count above zero, such as 200, or a time, such as 30s", text);
  return {.trials = count};
}

}  // namespace autotune::tuner
