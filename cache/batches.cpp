// When the writes of a Store are committed.
#include "cache/store.hpp"

namespace autotune::cache {

void Store::write(Work work) {
  (holding_ ? held_ : gathered_).push_back(std::move(work));
  commit_if_due();
}

Clock::time_point Store::commit_if_due() {
  if (holding_ || (gathered_.empty() && unwritten_binaries_.empty())) return Clock::time_point::max();
  if (batches_ > 0 && Clock::now() < next_commit_) return next_commit_;
  flush();
  return Clock::time_point::max();
}

void Store::commit_gathered(bool with_binaries) {
  // The claims end with this, once others can find the binaries.
  const auto binaries =
      with_binaries ? std::exchange(unwritten_binaries_, {}) : decltype(unwritten_binaries_)();
  std::vector<Work> works = std::exchange(gathered_, {});
  for (const auto& [key, binary] : binaries) works.push_back(binary_write(key, binary.record));
  if (works.empty()) return;
  const auto start = Clock::now();
  write_now([works = std::move(works)](Database& database) {
    for (const Work& work : works) work(database);
  });
  next_commit_ = Clock::now() + pause_after_commit(Clock::now() - start);
}

void Store::flush() { commit_gathered(true); }

void Store::release() {
  holding_ = false;
  for (Work& work : std::exchange(held_, {})) gathered_.push_back(std::move(work));
  commit_if_due();
}

void Store::discard() {
  if (!std::exchange(holding_, false)) return;
  held_.clear();
  unwritten_binaries_.clear();
}

Store::Batch::~Batch() {
  try {
    if (--store_.batches_ == 0) store_.commit_gathered(!store_.holding_);
  } catch (...) {
    return;  // Only the handler of a warning throws.
  }
}

}  // namespace autotune::cache
