// The checksums of winners and checks. A check's covers its whole row. A winner's covers its row and what was
// tuned, but not the GPU and the driver, which decide only how much it is preferred.
#pragma once

#include <vector>

#include "cache/database.hpp"

namespace autotune::cache {

/// A condition on a row of `tunings JOIN winners`.
std::string winner_is_intact();

/// A condition on a row of `checks`.
std::string check_is_intact();

/// Gives the winner that was last inserted its checksum.
void seal_new_winner(Database& database);

/// Gives all winners of a kernel their checksums anew, so none of them may be damaged.
void seal_winners(Database& database, const std::string& kernel);

/// A sentence for each winner and check that fails its checksum.
std::vector<std::string> damaged_rows(Database& database);

/// Removes the damaged winners and checks of `kernel`, or of all kernels, and returns their count. A damaged
/// check may have been a failure, so the passes of its configuration go with it.
std::int64_t remove_damaged_rows(Database& database, const std::optional<std::string>& kernel);

}  // namespace autotune::cache
