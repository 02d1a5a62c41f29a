#pragma once

#include "tuner/problem/entry.hpp"

namespace autotune::tuner {

/// 0.03 or "3%". A bare number from 1 up is more likely a percentage than a share, and is refused.
double read_share(const Entry& entry);

/// The value of a problem size, which may use the constants among `names`.
std::int64_t read_size(const Entry& entry, const Names& names);

/// The spec's default sizes, with those of the table `problem` in their place.
Sizes read_sizes(const Entry& problem, const Spec& spec, const Names& names);

/// The objective of `spec`, with the keys of `entry` in place of its own. `entry` is a table, or a text.
Objective read_objective(const Entry& entry, const Spec& spec, const Names& names);

/// The same from a user's text: a meter's name, a list of NAME=VALUE, or a JSON object.
Objective parse_objective(std::string_view text, const Spec& spec, const std::string& origin);

/// The same without a spec; empty if the text is no objective.
std::optional<Objective> objective_in(std::string_view text);

/// Reads what Objective::name has written; empty if it is not that.
inline std::optional<Objective> stored_objective(const std::string& meter, const std::string& name) {
  return objective_in(objective_text(meter, name));
}

/// "a=1,b=x" as settings. Commas inside brackets belong to a value. An input Error names `origin`.
Settings parse_settings(std::string_view text, std::string_view origin);

}  // namespace autotune::tuner
