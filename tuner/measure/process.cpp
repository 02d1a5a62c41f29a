#include "tuner/measure/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <thread>

#include "base/fail.hpp"

namespace autotune::tuner {
namespace {

/// A message of one byte, with room for two descriptors.
struct DescriptorMessage : boost::noncopyable {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> control{};
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

}  // namespace

bool send_descriptors(int socket, std::array<int, 2> descriptors) {
  DescriptorMessage message;
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_len = CMSG_LEN(sizeof descriptors);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), descriptors.data(), sizeof descriptors);
  return TEMP_FAILURE_RETRY(sendmsg(socket, &message.header, MSG_NOSIGNAL)) == 1;
}

std::array<Descriptor, 2> receive_descriptors(int socket) {
  pollfd readable{socket, POLLIN, 0};
  while (poll(&readable, 1, -1) <= 0) continue;
  DescriptorMessage message;
  std::array<int, 2> descriptors{};
  const cmsghdr* rights = recvmsg(socket, &message.header, 0) == 1 ? CMSG_FIRSTHDR(&message.header) : nullptr;
  if (rights == nullptr || rights->cmsg_len != CMSG_LEN(sizeof descriptors))
    fail_environment("a worker did not get the descriptors for its fork");
  std::memcpy(descriptors.data(), CMSG_DATA(rights), sizeof descriptors);
  return {Descriptor(descriptors[0]), Descriptor(descriptors[1])};
}

}  // namespace autotune::tuner
