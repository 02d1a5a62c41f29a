// Running a reference on data that gives evidence.
#pragma once

#include "tuner/measure/candidate.hpp"

namespace autotune::tuner {

inline constexpr Seconds kReferenceDeadline{60};

/// The image of one of the `probes_recipes`. Throws an environment Error if it did not compile.
std::string probes_image(const Builder& builder, const jit::Binary& binary);

/// Returns the images for Stage::probes.
std::vector<std::string> build_probes(Builder& builder);

/// Why a comparison with `reference` could not fail, or would show next to nothing; empty if it is evidence.
std::string blindness_of(const Measurement& reference, const Workload& workload);

/// Makes `plan` the reference of `stage`, which must be the workload of `gpu`.
///
/// Ordinary floats are signed. They become positive if the reference needs that, as a root or a division by
/// a sum does, and get a wider range if that cures blindness. `stage` is left with the range that was chosen.
/// A crash is blamed on the signs only with `doubt_signs`.
Measurement run_reference(Gpu& gpu, Stage& stage, const Plan& plan, Seconds limit, bool doubt_signs);

/// The largest share of an output that `reference` leaves as it was.
double unwritten_share(const Measurement& reference);

/// Warnings about outputs that `reference` leaves unwritten or NaN in part.
std::vector<std::string> doubts_about(const Measurement& reference);

}  // namespace autotune::tuner
