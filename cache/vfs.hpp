#pragma once

namespace autotune::cache {

/// The name of the SQLite VFS through which caches are opened. The first call registers it.
///
/// It is SQLite's "unix-none" with a FileLock for each connection. It has no shared memory, so a file in
/// write-ahead mode opens only for a connection that excludes all others.
const char* vfs_name();

}  // namespace autotune::cache
