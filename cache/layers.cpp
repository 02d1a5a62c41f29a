#include "cache/layers.hpp"

#include "base/once.hpp"
#include "cache/checksums.hpp"
#include "cache/file.hpp"

namespace autotune::cache {
namespace {

Write in_turn(std::vector<Write> writes) {
  return [writes = std::move(writes)](Database& database) {
    for (const Write& write : writes) write(database);
  };
}

}  // namespace

Layers::Layers(const Environment& environment, Warn warn, Seconds patience)
    : warn_([warn = std::move(warn),
             once = environment.warn_once ? environment.warn_once : std::make_shared<WarnOnce>()](
                const std::string& subject, const std::string& message) { (*once)(warn, subject, message); }),
      log_(environment.log),
      patience_(patience),
      has_shared_(!environment.shared_caches.empty()),
      own_(environment.cache, warn_, patience) {
  for (const fs::path& shared : environment.shared_caches)
    if (!shared.empty()) shared_.push_back({ReadOnlyCache(fs::absolute(shared)), patience});
}

Layers::~Layers() {
  try {
    catch_up(OwnFile::kBriefly);
  } catch (...) {
    return;  // Only the handler of a warning throws.
  }
}

bool Layers::read(const Look& look, const ReadOptions& options, bool first_only) {
  const Lock lock(mutex_);
  if (options.commit_first) commit_gathered(!in_transaction_);
  std::vector<std::string_view> hits, misses;
  const auto ends_read = [&](std::string_view layer, bool found) {
    (found ? hits : misses).push_back(layer);
    return found && first_only;
  };
  bool ended = false;
  if (options.from != ReadOptions::From::shared)
    ended = (missed_ && ends_read("memory", look(*missed_))) ||
            (!own_.path().empty() && ends_read(own_.path().native(), own_.read(look)));
  if (options.from != ReadOptions::From::own)
    for (SharedCache& shared : shared_)
      ended = ended || ends_read(shared.file.file().native(), read_shared(shared, look));

  if (misses.empty()) misses.emplace_back("no file");
  if (!options.subject.empty() && (options.log_miss || !hits.empty()))
    log_("looked up {}: {} in {}", options.subject, hits.empty() ? "miss" : "hit",
         fmt::join(hits.empty() ? misses : hits, ", "));
  return !hits.empty();
}

bool Layers::read_shared(SharedCache& shared, const Look& look) {
  try {
    return !shared.rejected && shared.file.read(shared.patience, look);
  } catch (const DatabaseError& error) {
    shared.rejected = error.lasts();
    shared.patience = {};
    shared.file.close();
    const std::string name = shared.file.file().string();
    warn_(name, fmt::format("cannot read the cache {}: {}", name, error.what()));
    return false;
  }
}

void Layers::write(Write write) {
  const Lock lock(mutex_);
  (in_transaction_ ? held_ : gathered_).push_back(std::move(write));
  commit_if_due();
}

void Layers::write_binary(const BinaryKey& key, BinaryRecord record, Write write, Claim claim) {
  const Lock lock(mutex_);
  waiting_binaries_.erase(key);
  waiting_binaries_.emplace(key, WaitingBinary{std::move(record), std::move(write), std::move(claim)});
  commit_if_due();
}

std::optional<BinaryRecord> Layers::waiting_binary(const BinaryKey& key) {
  const Lock lock(mutex_);
  const auto found = waiting_binaries_.find(key);
  return found != waiting_binaries_.end() ? std::optional(found->second.record) : std::nullopt;
}

void Layers::write_quietly(const Write& write) {
  const Lock lock(mutex_);
  own_.read([](Database&) { return true; });  // This opens the file, which another Store may have created.
  own_.commit_quietly(write);
}

void Layers::write_later(const std::string& name, Write write, const Look& done) {
  const Lock lock(mutex_);
  own_.commit_later(name, std::move(write), done);
}

Clock::time_point Layers::commit_if_due() {
  if (in_transaction_ || (gathered_.empty() && waiting_binaries_.empty())) return kNever;
  if (batches_ > 0 && Clock::now() < next_commit_) return next_commit_;
  commit_gathered(true);
  return kNever;
}

void Layers::commit_gathered(bool with_binaries) {
  std::vector<Write> writes = std::exchange(gathered_, {});
  // The claims on the binaries end when this function returns, and so after others can find the binaries.
  std::map<BinaryKey, WaitingBinary> binaries;
  if (with_binaries) binaries.swap(waiting_binaries_);
  for (auto& [key, binary] : binaries) writes.push_back(std::move(binary.write));
  if (writes.empty()) return;
  const auto start = Clock::now();
  commit_or_remember(in_turn(std::move(writes)));
  next_commit_ = Clock::now() + pause_after_commit(Clock::now() - start);
}

void Layers::commit_or_remember(Write write) {
  constexpr std::size_t kLongestBacklog = 4096;
  if (Clock::now() >= next_catch_up_) catch_up({});
  std::optional<DatabaseError> trouble;
  try {
    if (!missed_ && !own_.rejected()) return own_.commit(write, own_.patience());
  } catch (const DatabaseError& error) {
    trouble = error;
  }
  const bool hopeless =
      own_.rejected() || (missed_ && backlog_.empty()) || backlog_.size() == kLongestBacklog;
  if (!missed_) {
    missed_ = std::make_unique<Database>(":memory:");
    migrate(*missed_, migrations());
  }
  Database& memory = *missed_;
  memory.transaction([&] { write(memory); });
  hopeless ? backlog_.clear() : backlog_.push_back(std::move(write));
  if (trouble) own_.report(*trouble);
}

void Layers::catch_up(Seconds patience) {
  if (backlog_.empty() || own_.rejected()) return;
  const auto start = Clock::now();
  try {
    own_.commit(in_turn(backlog_), patience);
    backlog_.clear();
    missed_.reset();
  } catch (const DatabaseError& error) {
    // Attempts that fail take a twentieth of the time at most.
    next_catch_up_ = Clock::now() + 20 * (Clock::now() - start);
    own_.report(error);
  }
}

void Layers::drop_damaged_rows(const std::string& kernel) {
  write_quietly([&](Database& database) { remove_damaged_rows(database, kernel); });
  warn_("damaged rows",
        "a winner or a check in the cache fails its checksum, and is not used; tune that problem again. "
        "`autotune cache verify` examines a whole file");
}

Claim Layers::claim(std::string subject) {
  const Lock lock(mutex_);
  own_.read([](Database&) { return true; });  // This rejects another program's file, which gets no side file.
  const fs::path& file = own_.path();
  // Where a result cannot be shared, waiting for it would only make everyone take turns.
  if (file.empty() || missed_ || own_.rejected() || (path_exists(file) && !may_write(file))) return {};
  return claims_.make(file, std::move(subject), patience_);
}

}  // namespace autotune::cache
