#include "tuner/measure/channel.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

namespace autotune::tuner {

namespace asio = boost::asio;

struct Channel::Socket {
  asio::io_context io{1};
  asio::local::stream_protocol::socket stream{io};

  template <class Start>
  Result finish(const Start& start, std::optional<Seconds> limit, const std::stop_token& stop) {
    std::optional<boost::system::error_code> outcome;
    io.restart();
    start([&](const boost::system::error_code& error, std::size_t /*bytes*/) { outcome = error; });
    const std::stop_callback interrupt(stop, [&] { io.stop(); });
    if (!limit) io.run();
    // However long a slice really takes, it counts for no more than was asked.
    constexpr Seconds kSlice{0.1};
    for (Seconds left = limit.value_or(Seconds(0)); left.count() > 0 && !io.stopped(); left -= kSlice)
      io.run_for(std::chrono::duration_cast<Clock::duration>(std::min(left, kSlice)));
    if (outcome) return *outcome ? Result::closed : Result::ok;
    return stop.stop_requested() ? Result::stopped : Result::late;
  }

  Result write(asio::const_buffer head, asio::const_buffer body, std::optional<Seconds> limit,
               const std::stop_token& stop) {
    return finish([&](auto done) { asio::async_write(stream, std::array{head, body}, done); }, limit, stop);
  }

  Result read(asio::mutable_buffer buffer, std::optional<Seconds> limit, const std::stop_token& stop) {
    return finish([&](auto done) { asio::async_read(stream, buffer, done); }, limit, stop);
  }
};

Channel::Channel(int socket) : socket_(std::make_unique<Socket>()) {
  socket_->stream.assign(asio::local::stream_protocol(), socket);
}

Channel::~Channel() {
  boost::system::error_code ignored;
  socket_->stream.release(ignored);
}

Channel::Result Channel::send(std::string_view message, std::optional<Seconds> limit,
                              const std::stop_token& stop) {
  const std::uint64_t size = message.size();
  return socket_->write(asio::buffer(&size, sizeof size), asio::buffer(message.data(), message.size()), limit,
                        stop);
}

Channel::Result Channel::receive(std::string& message, std::optional<Seconds> limit,
                                 const std::stop_token& stop) {
  std::uint64_t size = 0;
  if (const Result result = socket_->read(asio::buffer(&size, sizeof size), limit, stop);
      result != Result::ok)
    return result;
  if (size > std::uint64_t{1} << 31) return Result::closed;  // Whatever is at the other end is no worker.
  message.resize(size);
  return socket_->read(asio::buffer(message), limit, stop);
}

}  // namespace autotune::tuner
