#pragma once

#include <autotune/autotune.h>

#include <autotune/error.hpp>
#include <cstring>
#include <vector>

namespace autotune {

/// What a reference or a judge gets: a copy of a launch's arguments in the host's memory, which lasts for
/// that call.
class HostArguments {
 public:
  explicit HostArguments(std::vector<autotune_host_arg> all) : all_(std::move(all)) {}

  [[nodiscard]] const std::vector<autotune_host_arg>& all() const { return all_; }

  [[nodiscard]] const autotune_host_arg& at(const std::string& name) const {
    for (const autotune_host_arg& arg : all_)
      if (name == arg.name) return arg;
    throw Error(Error::Kind::input, "the kernel has no argument '" + name + "'");
  }

  template <class T>
  [[nodiscard]] T* buffer(const std::string& name) const {
    return static_cast<T*>(at(name).data);
  }

  /// A scalar or a struct.
  template <class T>
  [[nodiscard]] T value(const std::string& name) const {
    const autotune_host_arg& arg = at(name);
    if (arg.type != nullptr || arg.bytes != sizeof(T))
      throw Error(Error::Kind::input,
                  "the argument '" + name + "' is no value of " + std::to_string(sizeof(T)) + " bytes");
    T result;
    std::memcpy(&result, arg.data, sizeof result);
    return result;
  }

 private:
  std::vector<autotune_host_arg> all_;
};

}  // namespace autotune
