#pragma once

#include <optional>
#include <vector>

#include "base/clock.hpp"

// When to launch again, and when to stop. These take plain numbers, in milliseconds.
namespace autotune::tuner {

/// The mean of the middle half: it ignores outliers as the median does, but is finer than the timer's ticks.
double typical_time(std::vector<double> times);

/// A short launch takes about 0.6 us longer every second time on an H200, so two neighbours are steadier
/// than one. A last time without a neighbour is left out.
std::vector<double> means_of_pairs(const std::vector<double>& times);

/// The standard error of `typical_time`; empty for fewer than four times.
std::optional<double> uncertainty_of(std::vector<double> times);

/// Launches that a variant gets after its first; none if that one was clearly slower than the best so far.
int further_launches(double first, double best);

/// Whether a variant is near enough to the best to be timed again at the end. `rank` counts from 0.
bool is_finalist(std::size_t rank, double time, double best);

/// Launches that a finalist gets in each round.
int launches_a_round(double time);

/// Whether a finalist is still in the race after `rounds`.
bool stays_in(double time, double best, int rounds);

/// Whether the finals are over after `rounds` that took `elapsed`, with `left` finalists in the race.
bool finals_over(int rounds, double elapsed, std::size_t left);

// The same three for a field, whose times must be sure to half a percent. Those beyond `limit` need not be.
// Its launches come in pairs.
int launches_in_a_field(double time, int rounds);
bool is_settled(double time, std::optional<double> uncertainty, double limit, int rounds);
bool field_over(int rounds, double elapsed);

/// Whether two times are too close to tell apart, so that the order of the space decides.
bool is_tie(double time, double best);

/// Whether `times`, of variants that were once in order of speed, still are, noise aside.
bool keeps_order(const std::vector<double>& times);

/// When a launch is killed, given the time of one that is known to be right and the bytes to reset and check.
Seconds launch_deadline(double known, double bytes);

}  // namespace autotune::tuner
