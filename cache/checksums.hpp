// The checksums of winners and checks. A check's covers its whole row. A winner's covers its row and what was
// tuned, but not the GPU and the driver, which decide only how much it is preferred.
#pragma once

#include <vector>

#include "cache/database.hpp"

namespace autotune::cache {

/// An SQL condition that holds if a row of `tunings JOIN winners` has the right checksum.
std::string winner_is_intact();

/// An SQL condition that holds if a row of `checks` has the right checksum.
std::string check_is_intact();

/// Gives the winner that was last inserted its checksum.
void set_checksum_of_new_winner(Database& database);

/// Recomputes the checksums of a kernel's winners. That would hide damage, so remove damaged ones first.
void set_checksums_of_winners(Database& database, const std::string& kernel);

/// A sentence for each winner and check that fails its checksum.
std::vector<std::string> damaged_rows(Database& database);

/// Removes the damaged winners and checks of `kernel`, or of all kernels, and returns their count. A damaged
/// check may have been a failure, so the passes of its configuration go with it.
std::int64_t remove_damaged_rows(Database& database, const std::optional<std::string>& kernel);

}  // namespace autotune::cache
