#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <vector>

namespace autotune::runtime {

/// A hash table that only grows. Readers need no lock; writers need one between them.
template <class T>
class AppendOnlyTable {
 public:
  template <class Matches>
  T* find(std::size_t hash, const Matches& matches) const {
    for (Entry* entry = buckets_[hash % kBuckets].load(std::memory_order_acquire); entry != nullptr;
         entry = entry->next)
      if (matches(*entry->item)) return entry->item.get();
    return nullptr;
  }

  T& add(std::size_t hash, std::unique_ptr<T> item) {
    std::atomic<Entry*>& bucket = buckets_[hash % kBuckets];
    entries_.push_back(std::make_unique<Entry>(Entry{std::move(item), bucket.load()}));
    bucket.store(entries_.back().get(), std::memory_order_release);
    return *entries_.back()->item;
  }

  /// The caller must hold the lock that writers hold.
  template <class Visit>
  void for_each(const Visit& visit) {
    for (const auto& entry : entries_) visit(*entry->item);
  }

 private:
  static constexpr std::size_t kBuckets = 512;

  struct Entry {
    std::unique_ptr<T> item;
    Entry* next;
  };

  std::array<std::atomic<Entry*>, kBuckets> buckets_{};
  std::vector<std::unique_ptr<Entry>> entries_;
};

}  // namespace autotune::runtime
