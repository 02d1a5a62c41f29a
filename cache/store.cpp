// Opening the file, and surviving without it. The queries are in binaries.cpp, checks.cpp, tunings.cpp and
// requests.cpp.
#include "cache/store.hpp"

#include "base/once.hpp"
#include "cache/merge.hpp"

namespace autotune::cache {
namespace {

using Cause = DatabaseError::Cause;

constexpr Seconds kBriefly{0.1};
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

bool Store::open() {
  if (database_) return true;
  check_plain(file());
  database_ = std::make_unique<Database>(file().string());
  database_->wait_for_locks(own_.patience);
  try {
    if (const std::size_t format = format_of(*database_, migrations().size()); format > 0) {
      if (format < migrations().size()) check_before_writing();
      migrate(*database_, migrations());
      database_->keep_pages();
      return true;
    }
  } catch (const DatabaseError&) {
    close();
    throw;
  }
  database_.reset();
  return false;
}

bool Store::is_older() const {
  check_plain(file());
  Database database(file().string());
  database.wait_for_locks(own_.patience);
  return format_of(database, migrations().size()) < migrations().size();
}

void Store::close() {
  if (database_ && log_bytes(file()) > 0) database_->keep_log_on_close();
  database_.reset();
  checked_ = writable_ = false;
}

/// A write shows only the damage in its own way. A large file would take too long to search for more.
void Store::check_before_writing() {
  std::error_code ignored;
  if (!checked_ && fs::file_size(file(), ignored) <= kLargestToCheck) database_->check_pages();
  checked_ = true;
}

void Store::commit(const Work& work, Seconds patience) {
  if (!writable_) {
    if (file().empty()) throw DatabaseError("none of AUTOTUNE_CACHE, XDG_CACHE_HOME and HOME is set");
    create_private(file());
    check_plain(file());
    if (!may_write(file())) throw DatabaseError("it or its folder is read-only", Cause::system);
    const bool fresh = !open();
    auto created = fresh ? std::make_unique<Database>(file().string()) : nullptr;
    Database& database = fresh ? *created : *database_;
    database.wait_for_locks(patience);
    if (!fresh) check_before_writing();
    on_network(file()) ? database.avoid_wal() : database.use_wal();
    migrate(database, migrations());
    if (fresh) database_ = std::move(created);
    checked_ = writable_ = true;
  }
  transact(work, patience);
}

void Store::transact(const Work& work, Seconds patience) {
  database_->wait_for_locks(patience);
  database_->transaction([&] {
    format_of(*database_, migrations().size());  // A newer release may have migrated it meanwhile.
    record_uses(*database_);
    work(*database_);
  });
  uses_.clear();
}

void Store::complain(const DatabaseError& error) {
  if (error.cause == Cause::locked) own_.patience = {};
  if (error.cause == Cause::contents) {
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

bool Store::Layer::read(const Look& look) {
  Database* database = rejected ? nullptr : cache.open(patience);
  return database != nullptr && look(*database);
}

bool Store::read_own_file(const Look& look) {
  std::error_code ignored;
  if (own_.rejected || (!database_ && !fs::exists(file(), ignored))) return false;
  try {
    if (database_ || (may_write(file()) && !(keeps_format_ && is_older()))) {
      if (!open()) return false;
      database_->wait_for_locks(own_.patience);
      return look(*database_);
    }
  } catch (const DatabaseError& error) {
    if (error.cause != Cause::system) throw;  // On a full disk, only the way without side files works.
  }
  return own_.read(look);
}

bool Store::read_own(const Look& look) {
  if (memory_ && look(*memory_)) return true;
  try {
    return read_own_file(look);
  } catch (const DatabaseError& error) {
    complain(error);
    return false;
  }
}

void Store::read(const Look& look) {
  if (!read_own(look)) read_shared(look);
}

void Store::read_shared(const Look& look) {
  for (Layer& layer : layers_) {
    try {
      if (layer.read(look)) return;
    } catch (const DatabaseError& error) {
      layer.rejected = error.cause == Cause::contents;
      layer.patience = {};
      layer.cache.close();
      const std::string name = layer.cache.file().string();
      (*warn_once_)(warn_, name, fmt::format("cannot read the cache {}: {}", name, error.what()));
    }
  }
}

void Store::write(Work work) {
  if (holding_) return held_.push_back(std::move(work));
  write_now(std::move(work));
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
  const std::shared_ptr<Database> missed = other.memory_->temporary_copy(":memory:");
  const Selection without_sources{.kernel = [](const std::string&) { return false; }};
  write([missed, without_sources](Database& database) { merge(*missed, database, without_sources, {}); });
}

void Store::require_written() {
  if (!backlog_.empty()) catch_up(own_.patience);
  if (memory_) fail_environment("its results cannot be written to the cache {}", file().string());
}

void Store::write_quietly(const Work& work) {
  try {
    if (!database_) return;
    database_->wait_for_locks(kBriefly);
    check_before_writing();
    database_->relax_sync_if_wal();
    transact(work, kBriefly);
  } catch (const DatabaseError&) {
    return;
  }
}

void Store::write_all(std::vector<Work> works) {
  if (works.empty()) return;
  write_now([works = std::move(works)](Database& database) {
    for (const Work& work : works) work(database);
  });
}

void Store::release() {
  holding_ = false;
  std::vector<Work> works = std::exchange(held_, {});
  release_binaries();
  write_all(std::move(works));
}

void Store::release_binaries() {
  const std::vector<Claim> claims = std::exchange(held_claims_, {});
  write_all(std::exchange(held_binaries_, {}));
}

void Store::discard() {
  holding_ = false;
  held_.clear();
  held_binaries_.clear();
  held_claims_.clear();
}

Claim Store::claim(std::string subject) {
  read([](Database&) { return true; });  // A file that is not ours gets no side file.
  std::error_code ignored;
  // Waiting for someone whose result cannot be shared would only make everyone take turns.
  if (file().empty() || memory_ || abandoned_ || (fs::exists(file(), ignored) && !may_write(file())))
    return {};
  return claims_.make(file(), std::move(subject), patience_);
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
