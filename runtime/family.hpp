#pragma once

#include "runtime/dispatcher.hpp"
#include "tuner/sketch/sketch.hpp"

namespace autotune::runtime {

/// A kernel whose spec is a Sketch. It has a member for each kind of call, such as each type of a template.
class Family final : public Launchable {
 public:
  Family(std::shared_ptr<Services> services, std::shared_ptr<const tuner::Sketch> sketch,
         Variation variation);

  void launch(Stream stream, const Problem* sizes, std::span<const Arg> args);

  void serve(Stream stream, const Problem* sizes, std::span<const Arg> args, const Work& work) override;
  Dispatcher& latest() override;
  std::vector<Dispatcher*> all() override;
  std::shared_ptr<Launchable> varied(const std::function<void(Variation&)>& change) override;
  [[nodiscard]] std::vector<ArgumentInfo> arguments() const override;
  void save_spec(const fs::path& path) override;

 private:
  struct Member {
    tuner::Pattern pattern;
    std::shared_ptr<Dispatcher> dispatcher;
    const Member* older = nullptr;
  };
  using PlainArguments = boost::container::small_vector<Arg, 32>;

  /// Null if no member admits the call. A newer one goes first, since it has learnt from the others.
  const Member* find(std::span<const Arg> args, PlainArguments& plain);
  [[nodiscard]] std::vector<const Member*> newest_first() const;
  void add(tuner::Pattern pattern, std::shared_ptr<Dispatcher> dispatcher);

  std::atomic<const Member*> newest_ = nullptr;
  std::atomic<const Member*> last_used_ = nullptr;
  std::shared_ptr<Services> services_;
  std::shared_ptr<const tuner::Sketch> sketch_;
  Variation variation_;
  std::vector<std::unique_ptr<Member>>
      members_;  ///< It changes only while forks are delayed, which is a lock.
};

}  // namespace autotune::runtime
