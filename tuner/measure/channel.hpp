#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "base/clock.hpp"

namespace autotune::tuner {

/// Whole messages over a local socket. After any result but `ok`, it must not be used again.
class Channel {
 public:
  enum class Result { ok, closed, late, stopped };

  /// `socket` stays the caller's, and must outlive this.
  explicit Channel(int socket);
  ~Channel();

  // Time during which this process is suspended does not count against `limit`.
  Result send(std::string_view message, std::optional<Seconds> limit = {}, const std::stop_token& stop = {});
  Result receive(std::string& message, std::optional<Seconds> limit = {}, const std::stop_token& stop = {});

 private:
  struct Socket;
  std::unique_ptr<Socket> socket_;
};

}  // namespace autotune::tuner
