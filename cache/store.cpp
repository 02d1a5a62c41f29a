// Opening the file, and surviving without it. The queries are in binaries.cpp, checks.cpp, tunings.cpp and
// requests.cpp.
#include "cache/store.hpp"

#include <sys/resource.h>

#include "base/once.hpp"
#include "cache/checksums.hpp"
#include "cache/merge.hpp"

namespace autotune::cache {
namespace {

using Cause = DatabaseError::Cause;

constexpr Seconds kBriefly{0.1};
constexpr int kTries = 4;  ///< Each may meet another stage of setting the file aside.
constexpr std::size_t kLongestBacklog = 4096;
constexpr std::uintmax_t kLargestToCheck = 8 << 20;

}  // namespace

Store::Store(const Environment& environment, Warn warn, Seconds patience)
    : own_{ReadOnlyCache(environment.cache.empty() ? fs::path() : fs::absolute(environment.cache)), patience},
      warn_(std::move(warn)),
      warn_once_(environment.warn_once ? environment.warn_once : std::make_shared<WarnOnce>()),
      limit_(environment.cache_limit),
      patience_(patience) {
  for (const fs::path& shared : environment.shared_caches)
    if (!shared.empty()) layers_.push_back({ReadOnlyCache(fs::absolute(shared)), patience});
}

Store::~Store() {
  try {
    if (!backlog_.empty()) catch_up(kBriefly);
    if (!uses_.empty()) write_quietly([](Database&) {});
  } catch (...) {
    return;  // The warning has been given, or none is due.
  }
}

bool Store::open(Seconds patience) {
  if (database_) return true;
  database_ = open_to_write(file(), patience);
  try {
    database_->begin_reading();
    if (const std::size_t format = format_of(*database_, migrations().size()); format > 0) {
      if (format < migrations().size()) {
        check_before_writing();
        migrate(*database_, migrations());
      }
      database_->keep_pages();
      if (!reading_) database_->end_reading();
      return true;
    }
  } catch (const DatabaseError&) {
    close();
    throw;
  }
  database_.reset();
  return false;
}

void Store::end_reading() {
  reading_ = false;
  if (database_) database_->end_reading();
}

void Store::close() {
  database_.reset();
  checked_ = writable_ = false;
}

/// A write shows only the damage in its own way. A large file would take too long to search for more.
void Store::check_before_writing() {
  end_reading();
  if (checked_) return;
  const std::uintmax_t bytes = size_of(file());
  // Past that limit, a write that failed could not even be rolled back.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur)
    throw DatabaseError("it is larger than `ulimit -f` allows", Cause::system);
  if (bytes <= kLargestToCheck) database_->check_pages();
  // One wait for the disk fewer than by default. The journal's own checksums make up for it after a power
  // cut.
  database_->run("PRAGMA synchronous = NORMAL");
  checked_ = true;
}

void Store::prepare_to_write(Seconds patience) {
  if (file().empty()) throw DatabaseError("none of AUTOTUNE_CACHE, XDG_CACHE_HOME and HOME is set");
  create_private(file());
  check_plain(file());
  if (!may_write(file())) throw DatabaseError("it or its folder is read-only", Cause::system);
  if (!open(patience)) {
    auto created = open_to_write(file(), patience);
    migrate(*created, migrations());
    database_ = std::move(created);
  }
  database_->wait_for_locks(patience);
  check_before_writing();
  writable_ = true;
}

void Store::commit(const Work& work, Seconds patience) {
  for (int tries = 1;; ++tries) {
    try {
      if (!writable_) prepare_to_write(patience);
      return transact(work, patience);
    } catch (const DatabaseError& error) {
      if (tries == kTries || !recover(error)) throw;
    }
  }
}

void Store::transact(const Work& work, Seconds patience) {
  end_reading();
  database_->wait_for_locks(patience);
  database_->transaction([&] {
    format_of(*database_, migrations().size());  // A newer release may have migrated it meanwhile.
    record_uses(*database_);
    work(*database_);
  });
  uses_.clear();
  own_.cache.close();
}

bool Store::recover(const DatabaseError& error) {
  if (error.cause == Cause::locked || error.cause == Cause::foreign) return false;
  close();
  own_.cache.close();
  if (error.cause == Cause::system || !may_write(file())) return true;  // It may just have been moved.
  if (keeps_format_) return false;
  try {
    if (const fs::path aside = set_aside_if_damaged(file(), own_.patience); !aside.empty())
      warn_(fmt::format("the cache {} was damaged ({}). It is now {}, and a new cache takes its place",
                        file().string(), error.what(), aside.string()));
  } catch (const DatabaseError&) {
    return true;  // Another process may be doing the same.
  }
  return true;
}

void Store::drop_damaged_rows(const std::string& kernel) {
  if (!keeps_format_) write_quietly([&](Database& database) { remove_damaged_rows(database, kernel); });
  (*warn_once_)(
      warn_, "damaged rows",
      "a winner or a check in the cache fails its checksum, and is not used; tune that problem again. "
      "`autotune cache verify` examines a whole file");
}

void Store::complain(const DatabaseError& error) {
  if (error.cause == Cause::locked) own_.patience = {};
  if (error.lasts()) {
    own_.rejected = abandoned_ = true;
    own_.cache.close();
    backlog_.clear();
    close();
  }
  (*warn_once_)(
      warn_, file().string(),
      fmt::format("cannot use the cache{}{}: {}. {}; name another file with --cache or AUTOTUNE_CACHE",
                  file().empty() ? "" : " ", file().string(), error.what(),
                  file().empty()  ? "New results will not be kept"
                  : own_.rejected ? "It is left as it is, and new results will not be kept"
                                  : "New results will not be kept while that lasts"));
}

bool Store::read_own_file(const Look& look) {
  std::error_code ignored;
  if (own_.rejected || (!database_ && !fs::exists(file(), ignored))) return false;
  try {
    if (!own_.cache.has_current_copy() && (database_ || (may_write(file()) && !keeps_format_))) {
      const Seconds patience = std::min(own_.patience, ReadOnlyCache::kPatienceInPlace);
      if (!open(patience)) return false;
      database_->wait_for_locks(patience);
      if (reading_) database_->begin_reading();
      return look(*database_);
    }
  } catch (const DatabaseError& error) {
    if (error.lasts()) throw;
    if (error.cause == Cause::system) close();
  }
  return own_.read(look);
}

bool Store::read_own(const Look& look) {
  if (memory_ && look(*memory_)) return true;
  for (int tries = 1;; ++tries) {
    try {
      return read_own_file(look);
    } catch (const DatabaseError& error) {
      if (tries < kTries && recover(error)) continue;
      complain(error);
      return false;
    }
  }
}

void Store::read(const Look& look) {
  if (!gathered_.empty()) commit_gathered(!holding_);
  read_committed(look);
}

void Store::read_committed(const Look& look) {
  if (!read_own(look)) read_shared(look);
}

void Store::read_shared(const Look& look) {
  for (Layer& layer : layers_) {
    try {
      if (layer.read(look)) return;
    } catch (const DatabaseError& error) {
      layer.rejected = error.lasts();
      layer.patience = {};
      layer.cache.close();
      const std::string name = layer.cache.file().string();
      (*warn_once_)(warn_, name, fmt::format("cannot read the cache {}: {}", name, error.what()));
    }
  }
}

void Store::write_now(Work work) {
  if (!backlog_.empty() && Clock::now() >= next_attempt_) catch_up({});
  std::optional<DatabaseError> trouble;
  try {
    if (!memory_ && !abandoned_) return commit(work, own_.patience);
  } catch (const DatabaseError& error) {
    trouble = error;
  }
  if (!memory_) {
    memory_ = std::make_unique<Database>(":memory:");
    migrate(*memory_, migrations());
  }
  memory_->transaction([&] { work(*memory_); });
  abandoned_ = abandoned_ || backlog_.size() == kLongestBacklog;
  abandoned_ ? backlog_.clear() : backlog_.push_back(std::move(work));
  if (trouble) complain(*trouble);
}

void Store::catch_up(Seconds patience) {
  const auto start = Clock::now();
  try {
    commit(
        [&](Database& database) {
          for (const Work& work : backlog_) work(database);
        },
        patience);
    backlog_.clear();
    memory_.reset();
    own_.patience = patience_;
  } catch (const DatabaseError& error) {
    next_attempt_ =
        Clock::now() + 20 * (Clock::now() - start);  // So that attempts take 5% of the time at most.
    complain(error);
  }
}

void Store::take_missed_writes(const Store& other) {
  if (!other.memory_) return;
  // The new copy has all that an earlier one of the backlog had and the file still lacks.
  if (const auto earlier = missed_writes_.lock()) earlier->reset();
  const auto missed = std::make_shared<std::unique_ptr<Database>>(other.memory_->temporary_copy(":memory:"));
  missed_writes_ = missed;
  const Selection without_sources{.kernel = [](const std::string&) { return false; }};
  write([missed, without_sources](Database& database) {
    if (*missed) merge(**missed, database, without_sources, {});
  });
}

void Store::require_writable() {
  require_written();
  struct Undo {};
  try {
    // Changing a page writes the journal, which shows a full disk too.
    commit(
        [](Database& database) {
          database.run("UPDATE revision SET number = number + 1");
          throw Undo();
        },
        own_.patience);
  } catch (const Undo&) {
    return;
  } catch (const DatabaseError& error) {
    fail_environment("its results cannot be written to the cache {}: {}", file().string(), error.what());
  }
}

void Store::require_written() {
  commit_gathered(!holding_);
  if (!backlog_.empty()) catch_up(own_.patience);
  if (memory_) fail_environment("its results cannot be written to the cache {}", file().string());
}

void Store::write_quietly(const Work& work) {
  try {
    if (!database_) return;
    database_->wait_for_locks(kBriefly);
    check_before_writing();
    transact(work, kBriefly);
  } catch (const DatabaseError&) {
    return;
  }
}

Claim Store::claim(std::string subject) {
  if (!database_)
    read_committed([](Database&) { return true; });  // A file that is not ours gets no side file.
  std::error_code ignored;
  // Waiting for someone whose result cannot be shared would only make everyone take turns.
  if (file().empty() || memory_ || abandoned_ || (fs::exists(file(), ignored) && !may_write(file())))
    return {};
  return claims_.make(file(), std::move(subject), patience_);
}

std::uint64_t Store::revision() {
  std::uint64_t hash = 0;
  read([&](Database& database) {
    const std::int64_t number = database.integer("SELECT number FROM revision");
    hash =
        hash * 1'000'003 + static_cast<std::uint64_t>(database.opened().time_since_epoch().count() + number);
    return false;
  });
  return hash;
}

Summary Store::summary() {
  Summary summary;
  read([&](Database& database) {
    summary = {summary.binaries + database.integer("SELECT count(*) FROM binaries"),
               summary.winners + database.integer("SELECT count(*) FROM winners"),
               summary.trials + database.integer("SELECT count(*) FROM measurements"),
               summary.checks + database.integer("SELECT count(*) FROM checks")};
    return false;
  });
  return summary;
}

}  // namespace autotune::cache
