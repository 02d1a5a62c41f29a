// Opening the file, and surviving without it. The queries are in binaries.cpp, tunings.cpp and requests.cpp.
#include "cache/store.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <cerrno>
#include <cstring>

#include "cache/schema.hpp"

namespace autotune::cache {
namespace {

/// WAL needs memory that all users of the file share, which machines on a network do not have.
bool on_network(const fs::path& file) {
  constexpr unsigned long kLustre = 0x0BD00BD0, kGpfs = 0x47504653, kBeeGfs = 0x19830326, kCeph = 0x00C36400,
                          kCifs = 0xFF534D42, kSmb2 = 0xFE534D42, kFuse = 0x65735546;
  struct statfs info {};
  if (statfs(file.c_str(), &info) != 0) return false;
  for (const unsigned long type :
       {kLustre, kGpfs, kBeeGfs, kCeph, kCifs, kSmb2, kFuse, 0UL + NFS_SUPER_MAGIC, 0UL + V9FS_MAGIC})
    if (static_cast<unsigned long>(info.f_type) == type) return true;
  return false;
}

/// A cache holds code that will run, so it starts private to its user. mknod opens no descriptor: closing
/// one would drop the locks that other connections of this process hold on the file.
void create_private(const fs::path& file) {
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  if (mknod(file.c_str(), S_IFREG | 0600, 0) == 0 || errno == EEXIST) return;
  if (Descriptor(::open(file.c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0600)).get() < 0)
    throw DatabaseError(std::strerror(errno));
}

}  // namespace

Store::Store(const Environment& environment, Warn warn)
    : file_(environment.cache.empty() ? fs::path() : fs::absolute(environment.cache)),
      warn_(std::move(warn)) {
  for (const fs::path& file : environment.shared_caches) layers_.push_back({fs::absolute(file)});
}

void Store::open(bool create) {
  if (writable_ || (database_ && !create)) return;
  if (!database_) {
    std::error_code ignored;
    if (!fs::exists(file_, ignored)) {
      if (!create) return;
      if (file_.empty()) throw DatabaseError("none of AUTOTUNE_CACHE, XDG_CACHE_HOME and HOME is set");
      create_private(file_);
    }
    database_ = std::make_unique<Database>(file_.string());
    if (format_of(*database_, migrations().size()) == 0 && !create) return database_.reset();
  }
  if (create && !on_network(file_)) database_->use_wal();
  migrate(*database_, migrations());
  writable_ = create;
}

void Store::give_up(const std::string& cause) {
  if (in_memory_) fail_environment("the cache failed in memory too: {}", cause);
  warn_(
      fmt::format("cannot use the cache {}: {}. It is left as it is, and new results will not be kept; name "
                  "another file with --cache or AUTOTUNE_CACHE",
                  file_.string(), cause));
  database_ = std::make_unique<Database>(":memory:");
  migrate(*database_, migrations());
  in_memory_ = writable_ = true;
}

void Store::read(const std::function<bool(Database&)>& work) {
  try {
    open(false);
    if (database_ && work(*database_)) return;
  } catch (const DatabaseError& error) {
    give_up(error.what());
  }
  for (Layer& layer : layers_) {
    try {
      if (layer.failed) continue;
      if (!layer.database) {
        layer.database = std::make_unique<Database>(layer.file.string(), Database::Access::read);
        layer.failed = format_of(*layer.database, migrations().size()) == 0;
      }
      if (!layer.failed && work(*layer.database)) return;
    } catch (const DatabaseError& error) {
      layer.failed = true;
      warn_(fmt::format("cannot read the cache {}: {}", layer.file.string(), error.what()));
    }
  }
}

void Store::write(Work work) {
  if (holding_) return held_.push_back(std::move(work));
  for (;;) {
    try {
      open(true);
      return database_->transaction([&] { work(*database_); });
    } catch (const DatabaseError& error) {
      give_up(error.what());
    }
  }
}

void Store::release() {
  holding_ = false;
  if (held_.empty()) return;
  write([held = std::exchange(held_, {})](Database& database) {
    for (const Work& work : held) work(database);
  });
}

void Store::discard() {
  holding_ = false;
  held_.clear();
}

Summary Store::summary() {
  Summary summary;
  read([&](Database& database) {
    summary = {database.integer("SELECT count(*) FROM binaries"),
               database.integer("SELECT count(*) FROM winners"),
               database.integer("SELECT count(*) FROM trials")};
    return true;
  });
  return summary;
}

}  // namespace autotune::cache
