// A claim is a lock on a range of bytes that starts at a hash of its subject. The kernel frees it when its
// holder dies. The holder keeps changing the range's length, its pulse, by which others tell that it runs.
#include "cache/claim.hpp"

#include <fcntl.h>
#include <xxhash.h>

#include <cerrno>
#include <set>
#include <thread>

#include "base/fail.hpp"
#include "base/mailbox.hpp"
#include "cache/file.hpp"

namespace autotune::cache {
namespace {

constexpr std::int64_t kPlaceBytes = 1 << 12;
constexpr std::chrono::milliseconds kPulsePeriod{100};

std::int64_t place_of(std::string_view subject) {
  return static_cast<std::int64_t>(XXH3_64bits(subject.data(), subject.size()) >> 2) & -kPlaceBytes;
}

}  // namespace

/// The side file on which claims are locks, and the thread that changes their pulse. Thread-safe.
class ClaimFile {
 public:
  explicit ClaimFile(UnsharedDescriptor file)
      : file_(std::move(file)), heart_([this](const std::stop_token& stop) {
          Mailbox<int> never;
          while (!never.pop(stop, Clock::now() + kPulsePeriod) && !stop.stop_requested()) beat();
        }) {}

  /// Takes `place`, or returns its holder's pulse. Where locks do not work, everyone gets it.
  std::optional<std::int64_t> take(std::int64_t place) {
    const Lock lock(mutex_);
    if (held_.contains(place)) return pulse_;
    if (!set(F_WRLCK, place, pulse_) && (errno == EAGAIN || errno == EACCES)) {
      struct flock holder = byte_range(F_WRLCK, place, 1);
      fcntl(file_.get(), F_OFD_GETLK, &holder);
      return holder.l_len;
    }
    held_.insert(place);
    return std::nullopt;
  }

  void give_back(std::int64_t place) {
    const Lock lock(mutex_);
    set(F_UNLCK, place, kPlaceBytes);
    held_.erase(place);
  }

 private:
  bool set(short type, std::int64_t start, std::int64_t length) const {
    struct flock wanted = byte_range(type, start, length);
    return fcntl(file_.get(), F_OFD_SETLK, &wanted) == 0;
  }

  void beat() {
    const Lock lock(mutex_);
    pulse_ = pulse_ % (kPlaceBytes - 1) + 1;
    for (const std::int64_t place : held_)
      pulse_ > 1 ? set(F_WRLCK, place, pulse_) : set(F_UNLCK, place + 1, kPlaceBytes - 1);
  }

  UnsharedDescriptor file_;
  Mutex mutex_;
  std::set<std::int64_t> held_ GUARDED_BY(mutex_);
  std::int64_t pulse_ GUARDED_BY(mutex_) = 1;
  std::jthread heart_;  // Last, so that it ends before what it uses.
};

Claim::Claim(std::shared_ptr<ClaimFile> file, std::string subject, Seconds patience)
    : file_(std::move(file)), subject_(std::move(subject)), patience_(patience), place_(place_of(subject_)) {}

Claim::~Claim() {
  if (file_ && taken_) file_->give_back(place_);
}

bool Claim::try_take() {
  while (file_ && !taken_) {
    const auto pulse = file_->take(place_);
    taken_ = !pulse;
    if (taken_) break;
    if (std::exchange(pulse_, *pulse) != *pulse) pulse_changed_ = Clock::now();
    if (Clock::now() - pulse_changed_ < patience_) return false;
    // All who pass this holder over meet at the same new place, so still only one of them works.
    place_ = place_of(subject_ += '+');
    pulse_ = 0;
  }
  return true;
}

void Claim::take(const std::stop_token& stop, const std::function<void()>& while_waiting) {
  for (; !try_take(); std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    if (stop.stop_requested()) fail_cancelled();
    if (while_waiting) while_waiting();
  }
}

Claim Claims::make(const fs::path& cache, std::string subject, Seconds patience) {
  std::shared_ptr<ClaimFile> file = file_.lock();
  if (!file) {
    create_private_folder(cache.parent_path());
    UnsharedDescriptor opened([path = side_file(cache, kClaimsSuffix)] {
      return ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    });
    if (opened.get() < 0) return {};
    file_ = file = std::make_shared<ClaimFile>(std::move(opened));
  }
  return {std::move(file), std::move(subject), patience};
}

}  // namespace autotune::cache
