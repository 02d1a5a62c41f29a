#include "tuner/measure/channel.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <optional>

namespace autotune::tuner {

namespace asio = boost::asio;

struct Channel::Socket {
  asio::io_context io{1};
  asio::local::stream_protocol::socket stream{io};

  template <class Start>
  Result finish(const Start& start, Clock::time_point deadline, const std::stop_token& stop) {
    std::optional<boost::system::error_code> outcome;
    io.restart();
    start([&](const boost::system::error_code& error, std::size_t /*bytes*/) { outcome = error; });
    const std::stop_callback interrupt(stop, [&] { io.stop(); });
    io.run_until(deadline);
    if (outcome) return *outcome ? Result::closed : Result::ok;
    return stop.stop_requested() ? Result::stopped : Result::late;
  }

  Result write(asio::const_buffer head, asio::const_buffer body, Clock::time_point deadline,
               const std::stop_token& stop) {
    return finish(
        [&](auto done) {
          asio::async_write(stream, std::array{head, body}, done);
        },
        deadline, stop);
  }

  Result read(asio::mutable_buffer buffer, Clock::time_point deadline, const std::stop_token& stop) {
    return finish([&](auto done) { asio::async_read(stream, buffer, done); }, deadline, stop);
  }
};

Channel::Channel(Descriptor socket) : socket_(std::make_unique<Socket>()) {
  socket_->stream.assign(asio::local::stream_protocol(), socket.release());
}

Channel::~Channel() = default;

Channel::Result Channel::send(std::string_view message, Clock::time_point deadline,
                              const std::stop_token& stop) {
  const std::uint64_t size = message.size();
  return socket_->write(asio::buffer(&size, sizeof size), asio::buffer(message.data(), message.size()),
                        deadline, stop);
}

Channel::Result Channel::receive(std::string& message, Clock::time_point deadline,
                                 const std::stop_token& stop) {
  std::uint64_t size = 0;
  if (const Result result = socket_->read(asio::buffer(&size, sizeof size), deadline, stop);
      result != Result::ok)
    return result;
  if (size > std::uint64_t{1} << 31) return Result::closed;  // Whatever is at the other end is no worker.
  message.resize(size);
  return socket_->read(asio::buffer(message), deadline, stop);
}

}  // namespace autotune::tuner
