#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace autotune::tuner {

/// Whole messages over a local socket. After any result but `ok`, it must not be used again.
class Channel {
 public:
  enum class Result { ok, closed, late, stopped };

  explicit Channel(Descriptor socket);
  ~Channel();

  Result send(std::string_view message, Clock::time_point deadline = Clock::time_point::max(),
              const std::stop_token& stop = {});
  Result receive(std::string& message, Clock::time_point deadline = Clock::time_point::max(),
                 const std::stop_token& stop = {});

 private:
  struct Socket;
  std::unique_ptr<Socket> socket_;
};

}  // namespace autotune::tuner
