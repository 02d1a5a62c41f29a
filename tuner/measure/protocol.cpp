#include "tuner/measure/protocol.hpp"

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

// The structured binding stops compiling when a struct gains a member that is not listed here.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define AUTOTUNE_MEMBERS(Struct, ...)               \
  template <class Archive>                          \
  void serialize(Archive& archive, Struct& value) { \
    auto& [__VA_ARGS__] = value;                    \
    archive(__VA_ARGS__);                           \
  }
// NOLINTEND(bugprone-macro-parentheses)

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
  archive(environment.driver, environment.nvrtc, environment.toolkits, environment.visible_devices);
}

namespace jit {
AUTOTUNE_MEMBERS(Device, name, uuid, driver, driver_cuda, cc, sm_count, registers_per_block, registers_per_sm,
                 threads_per_sm, blocks_per_sm, shared_per_block, shared_per_sm, shared_reserved, l2_bytes,
                 memory_bytes, suffix, mps)
AUTOTUNE_MEMBERS(Geometry, grid, block, cluster, shared_bytes, cooperative)
AUTOTUNE_MEMBERS(Resources, registers, shared_bytes, spill_bytes, max_threads, cluster)
AUTOTUNE_MEMBERS(Toolkit, path, version, architectures, include_folders, headers_version)
AUTOTUNE_MEMBERS(SourceFile, name, text)
AUTOTUNE_MEMBERS(Sources, files, aliases, uses_toolkit, digest)
AUTOTUNE_MEMBERS(Recipe, sources, prelude, kernel, symbols, options, minimal, target_request)
AUTOTUNE_MEMBERS(KernelParameter, bytes, type)
AUTOTUNE_MEMBERS(Binary, outcome, image, entry, symbols, parameters, resources, log, compile_ms, verbatim)
}  // namespace jit

namespace tuner {
AUTOTUNE_MEMBERS(Scalar, family, bytes, fraction_bits)
AUTOTUNE_MEMBERS(Tolerance, relative, absolute, mismatches, compare)
AUTOTUNE_MEMBERS(Contents, kind, type, bits, low, high, path, offset, ordinary)
AUTOTUNE_MEMBERS(Staging, probe, at_edge, alternates, keep_files, extremes, seed)
AUTOTUNE_MEMBERS(Region, bytes, misalignment, contents)
AUTOTUNE_MEMBERS(View, name, region, offset, count, type, written, scratch, summed, poisoned, symbol,
                 expected, tolerance, refill)
AUTOTUNE_MEMBERS(Passed, bytes, view)
AUTOTUNE_MEMBERS(MadeObject, name, parameter, layout, contents)
AUTOTUNE_MEMBERS(Failure, kind, message)
AUTOTUNE_MEMBERS(Computed, parameter, bytes)
AUTOTUNE_MEMBERS(Launch, image, entry, symbols, geometry)
AUTOTUNE_MEMBERS(Plan, launches, computed)
AUTOTUNE_MEMBERS(OutputSummary, name, count, changed, unwritten, nans, floating, telling, constant, spread)
AUTOTUNE_MEMBERS(Measurement, status, reason, flaw, metrics, outputs, constant_inputs, advice)
AUTOTUNE_MEMBERS(LoadCompiler, environment, device, folder)
AUTOTUNE_MEMBERS(Compile, recipe, target)
AUTOTUNE_MEMBERS(OpenDevice, environment, ordinal, uuid, memory_limit)
AUTOTUNE_MEMBERS(ListDevices, environment)
AUTOTUNE_MEMBERS(Stage, probes, workload, meter)
AUTOTUNE_MEMBERS(RunReference, plan, survey_inputs)
AUTOTUNE_MEMBERS(RunVariant, plan, samples, advise)
AUTOTUNE_MEMBERS(Inspect, launch)
AUTOTUNE_MEMBERS(WatchLoad, milliseconds)

template <class Archive>
void serialize(Archive& archive, Workload& workload) {
  archive(workload.regions, workload.views, workload.parameters, workload.objects, workload.staging);
}

template <class Archive, class Empty>
requires std::is_empty_v<Empty>
void serialize(Archive& /*archive*/, Empty& /*nothing*/) {}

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
