// Between a Workload and the Case that it is.
#pragma once

#include "tuner/measure/workload.hpp"
#include "tuner/problem/case.hpp"

namespace autotune::tuner {

/// In place of an alignment that `arrange` is asked for: the buffer ends as near to the edge of its memory as
/// an alignment of 16 bytes, that of the widest access, allows.
inline constexpr std::int64_t kSnug = -1;

inline constexpr std::int64_t kPlacement = 512;  ///< A Region's misalignment counts from a multiple of this.

/// `at`, with kSnug for each buffer that is aligned to 16 bytes or more.
Case made_snug(const Spec& spec, Case at);

Case case_of(const Spec& spec, const Sizes& sizes, const Workload& workload);

/// Gives `workload`, which was made for other sizes, buffers of the lengths of `binding` on the same data.
/// False if one would have to grow.
bool shrink(const Binding& binding, Workload& workload);

/// Gives `workload` the sizes in its arguments, the traits and the overlaps of `wanted`, as far as its
/// buffers' lengths allow them. False if a number does not fit its type, a buffer would not be aligned to
/// its own, or an optional one that is wanted has no data.
bool arrange(const Spec& spec, const Case& wanted, Workload& workload);

/// Names the contents of a copy of a caller's arguments.
std::string real_data_name(const Workload& workload);

/// Names the contents of the spec's data files; empty if it has none.
std::string file_data_name(const Spec& spec);

}  // namespace autotune::tuner
