#pragma once

#include <autotune/autotune.hpp>

#include "runtime/callback.hpp"

namespace autotune::runtime {

class Dispatcher;

/// How a Kernel differs from its plain spec.
struct Variation {
  std::string tag;
  std::optional<tuner::Settings> config;
  std::shared_ptr<const Callback> callback;
  bool sketched = false;  ///< Its spec was completed from a call.
};

/// What stands behind a Kernel: one Dispatcher, or a Family that has one for each kind of call.
class Launchable : boost::noncopyable {
 public:
  using Work = std::function<void(Dispatcher&, std::span<const Arg>)>;

  virtual ~Launchable() = default;

  /// Gives `work` the dispatcher of a call, and the arguments as that takes them.
  virtual void serve(Stream stream, const Problem* sizes, std::span<const Arg> args, const Work& work) = 0;

  /// The dispatcher for the calls that have no arguments to go by.
  virtual Dispatcher& latest() = 0;
  virtual std::vector<Dispatcher*> all() = 0;

  virtual std::shared_ptr<Launchable> varied(const std::function<void(Variation&)>& change) = 0;
  [[nodiscard]] virtual std::vector<ArgumentInfo> arguments() const = 0;
  virtual void save_spec(const fs::path& path) = 0;

  // A launch reads these, and so makes no virtual call.
  const bool is_family;
  const bool has_shapes;

 protected:
  Launchable(bool family, bool shapes) : is_family(family), has_shapes(shapes) {}
};

/// The kind of an argument that is passed by value.
inline ArgumentInfo::Kind kind_of(const std::optional<tuner::Type>& type) {
  using Kind = ArgumentInfo::Kind;
  if (!type || type->lanes > 1) return type && type->complex ? Kind::complex : Kind::other;
  return type->floating()                                ? Kind::real
         : type->scalar.family == tuner::Scalar::boolean ? Kind::boolean
                                                         : Kind::integer;
}

}  // namespace autotune::runtime
