// Format 2 digests a kernel differently from format 1, in a way that the migration cannot compute. So
// migrated rows keep their former digest until a caller that knows both digests puts the kernel.
#pragma once

#include "cache/database.hpp"
#include "cache/records.hpp"

namespace autotune::cache {

/// Moves the tunings, checks and requests of `record.former` to `record.kernel`, and removes the former
/// kernel's row, whose place the caller fills with `record`. Where both digests have a winner or a
/// measurement with one key, that of `record.kernel` stays. With nothing to move, it costs one query.
void move_former_rows(Database& database, const KernelRecord& record);

}  // namespace autotune::cache
