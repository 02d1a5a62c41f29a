#include "tuner/measure/protocol.hpp"

#include <boost/pfr/core.hpp>
#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

namespace cereal {

// Templates on the path too, or they would also catch strings, which convert to paths.
template <class Archive, std::same_as<std::filesystem::path> Path>
void save(Archive& archive, const Path& path) {
  archive(path.string());
}

template <class Archive, std::same_as<std::filesystem::path> Path>
void load(Archive& archive, Path& path) {
  std::string text;
  archive(text);
  path = text;
}

}  // namespace cereal

namespace autotune {

template <class Archive>
void serialize(Archive& archive, Environment& environment) {
  archive(environment.driver, environment.nvrtc, environment.nvcc, environment.toolkits,
          environment.visible_devices);
}

/// A message, or a part of one, is sent member by member.
template <class Archive, class Message>
requires std::is_aggregate_v<Message>
void serialize(Archive& archive, Message& message) {
  boost::pfr::for_each_field(message, [&](auto& member) { archive(member); });
}

namespace jit {
using autotune::serialize;
}

namespace tuner {

using autotune::serialize;

template <class Archive>
void serialize(Archive& archive, Workload& workload) {
  archive(workload.regions, workload.views, workload.parameters, workload.objects, workload.staging);
}

namespace {

template <class Message>
std::string to_bytes(const Message& message) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive{stream}(message);
  return std::move(stream).str();
}

template <class Message>
Message from_bytes(const std::string& bytes) {
  std::istringstream stream(bytes);
  Message message;
  cereal::BinaryInputArchive{stream}(message);
  return message;
}

}  // namespace

std::string_view worker_greeting() { return "autotune worker " AUTOTUNE_VERSION " " AUTOTUNE_PROTOCOL; }

std::string encode_message(const Request& request) { return to_bytes(request); }
std::string encode_message(const Reply& reply) { return to_bytes(reply); }
std::string encode_script(const std::vector<Request>& requests) { return to_bytes(requests); }
std::vector<Request> decode_script(const std::string& bytes) {
  return from_bytes<std::vector<Request>>(bytes);
}
Request decode_request(const std::string& bytes) { return from_bytes<Request>(bytes); }
Reply decode_reply(const std::string& bytes) { return from_bytes<Reply>(bytes); }

}  // namespace tuner
}  // namespace autotune
