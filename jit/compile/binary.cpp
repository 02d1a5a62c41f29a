#include "jit/compile/binary.hpp"

#include <boost/json.hpp>

#include "cache/key.hpp"

namespace autotune::jit {

namespace json = boost::json;

bool tells_of_no_memory(std::string_view log) {
  return log.find("atastrophic error: out of memory") != std::string_view::npos ||
         log.find("fatal   : Memory allocation failure") != std::string_view::npos;
}

std::string image_digest(const Binary& binary) {
  if (!binary.ok()) return {};
  cache::KeyBuilder key("code 1");
  key.add("image", binary.image).add("entry", binary.entry);
  for (const std::string& symbol : binary.symbols) key.add("symbol", symbol);
  return key.finish();
}

cache::BinaryRecord to_record(const Binary& binary) {
  json::array parameters;
  for (const KernelParameter& parameter : binary.parameters)
    parameters.push_back(json::object{{"bytes", parameter.bytes}, {"type", parameter.type}});
  json::object report{{"outcome", static_cast<int>(binary.outcome)},
                      {"entry", binary.entry},
                      {"code", binary.code},
                      {"symbols", json::array(binary.symbols.begin(), binary.symbols.end())},
                      {"parameters", parameters},
                      {"registers", binary.resources.registers},
                      {"shared_bytes", binary.resources.shared_bytes},
                      {"spill_bytes", binary.resources.spill_bytes},
                      {"max_threads", binary.resources.max_threads},
                      {"log", binary.log},
                      {"compile_ms", binary.compile_ms}};
  if (const auto& cluster = binary.resources.cluster; cluster[0] != 0)
    report["cluster"] = json::array(cluster.begin(), cluster.end());
  if (binary.batchable) report["batchable"] = true;
  if (binary.verbatim) report["verbatim"] = true;
  return {json::serialize(report), binary.image};
}

std::optional<Binary> from_record(std::optional<cache::BinaryRecord> record) {
  if (!record) return std::nullopt;
  try {
    json::parse_options options;
    options.allow_invalid_utf8 = true;  // A log quotes the source, in whatever encoding that has.
    const json::value report = json::parse(record->report, {}, options);
    const auto text = [](const json::value& value) { return std::string(value.as_string()); };
    Binary binary;
    binary.outcome = static_cast<Binary::Outcome>(report.at("outcome").to_number<int>());
    binary.image = std::move(record->image);
    binary.entry = text(report.at("entry"));
    for (const json::value& symbol : report.at("symbols").as_array()) binary.symbols.push_back(text(symbol));
    for (const json::value& parameter : report.at("parameters").as_array())
      binary.parameters.push_back({parameter.at("bytes").as_int64(), text(parameter.at("type"))});
    binary.resources = {report.at("registers").to_number<int>(), report.at("shared_bytes").as_int64(),
                        report.at("spill_bytes").as_int64(), report.at("max_threads").to_number<int>()};
    if (const json::value* cluster = report.as_object().if_contains("cluster"))
      for (std::size_t axis = 0; axis < 3; ++axis)
        binary.resources.cluster[axis] = cluster->at(axis).to_number<int>();
    binary.log = text(report.at("log"));
    if (!binary.ok() && tells_of_no_memory(binary.log)) return std::nullopt;  // Format 1 stored these.
    binary.compile_ms = report.at("compile_ms").to_number<double>();
    binary.verbatim = report.as_object().contains("verbatim");
    binary.batchable = report.as_object().contains("batchable");
    const json::value* code = report.as_object().if_contains("code");
    // Before reports had a code, CUB's reductions could be compiled into an assertion that always fails.
    if (code == nullptr && binary.image.find("ThreadReduceSimd") != std::string::npos) return std::nullopt;
    binary.code = code != nullptr ? text(*code) : image_digest(binary);
    return binary;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace autotune::jit
