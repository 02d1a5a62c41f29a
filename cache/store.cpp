#include "cache/store.hpp"

#include "cache/merge.hpp"

namespace autotune::cache {

std::uint64_t Store::revision() {
  std::uint64_t hash = 0;
  layers_.read_all([&](Database& database) {
    const std::int64_t number = database.integer("SELECT number FROM revision");
    hash =
        hash * 1'000'003 + static_cast<std::uint64_t>(database.opened().time_since_epoch().count() + number);
    return true;
  });
  return hash;
}

RowCounts Store::count_rows() {
  RowCounts counts;
  layers_.read_all([&](Database& database) {
    counts = {counts.binaries + database.integer("SELECT count(*) FROM binaries"),
              counts.winners + database.integer("SELECT count(*) FROM winners"),
              counts.trials + database.integer("SELECT count(*) FROM measurements"),
              counts.checks + database.integer("SELECT count(*) FROM checks")};
    return true;
  });
  return counts;
}

void Store::keep_format() {
  const Lock lock(layers_.mutex_);
  layers_.own_.keep_format();
}

void Store::flush() {
  const Lock lock(layers_.mutex_);
  layers_.commit_gathered(true);
}

void Store::unlock_file() {
  const Lock lock(layers_.mutex_);
  layers_.own_.keep_read_lock(false);
}

void Store::take_missed_writes(Store& other) {
  const auto copy = std::make_shared<std::unique_ptr<Database>>();
  if (const Lock lock(other.layers_.mutex_); other.layers_.missed_)
    *copy = other.layers_.missed_->temporary_copy(":memory:");
  if (!*copy) return;
  // The new copy includes all of an earlier one that still waits in the backlog, so that one can be freed.
  if (const Lock lock(layers_.mutex_); const auto earlier = std::exchange(layers_.taken_copy_, copy).lock())
    earlier->reset();
  layers_.write([copy](Database& database) {
    if (*copy) merge(**copy, database, {.kernel = [](const std::string&) { return false; }}, {});
  });
}

void Store::require_written() {
  const Lock lock(layers_.mutex_);
  layers_.commit_gathered(!layers_.in_transaction_);
  layers_.catch_up(layers_.own_.patience());
  if (layers_.missed_)
    fail_environment("its results cannot be written to the cache {}", layers_.own_.path().string());
}

void Store::require_writable() {
  require_written();
  const Lock lock(layers_.mutex_);
  OwnFile& file = layers_.own_;
  struct RollBack {};
  try {
    // Changing a page makes SQLite write its journal, so this finds a full disk too.
    file.commit(
        [](Database& database) {
          database.run("UPDATE revision SET number = number + 1");
          throw RollBack();
        },
        file.patience());
  } catch (const RollBack&) {
    return;
  } catch (const DatabaseError& error) {
    fail_environment("its results cannot be written to the cache {}: {}", file.path().string(), error.what());
  }
}

Transaction::Transaction(Store& store) : layers_(store.layers_) {
  const Lock lock(layers_.mutex_);
  layers_.in_transaction_ = true;
}

void Transaction::commit() {
  if (!std::exchange(open_, false)) return;
  const Lock lock(layers_.mutex_);
  layers_.in_transaction_ = false;
  for (Write& write : std::exchange(layers_.held_, {})) layers_.gathered_.push_back(std::move(write));
  layers_.commit_if_due();
}

Transaction::~Transaction() {
  if (!open_) return;
  const Lock lock(layers_.mutex_);
  layers_.in_transaction_ = false;
  layers_.held_.clear();
  layers_.waiting_binaries_.clear();
}

Batch::Batch(Store& store) : layers_(store.layers_) {
  const Lock lock(layers_.mutex_);
  ++layers_.batches_;
}

Clock::time_point Batch::commit_if_due() {
  const Lock lock(layers_.mutex_);
  return layers_.commit_if_due();
}

Batch::~Batch() {
  try {
    const Lock lock(layers_.mutex_);
    if (--layers_.batches_ == 0) layers_.commit_gathered(!layers_.in_transaction_);
  } catch (...) {
    return;  // Only the handler of a warning throws.
  }
}

ReadLock::ReadLock(Store& store) : store_(store) {
  const Lock lock(store.layers_.mutex_);
  store.layers_.own_.keep_read_lock(true);
}

}  // namespace autotune::cache
