#include "jit/compile/binary.hpp"

#include <boost/json.hpp>

#include "base/lists.hpp"
#include "cache/key.hpp"

namespace autotune::jit {

namespace json = boost::json;

namespace {

Provenance provenance_in(const json::object& report) {
  const auto text = [](const json::value& value) { return std::string(value.as_string()); };
  if (!report.contains("translation")) return {};
  Provenance made{report.at("translation").to_number<int>(), text(report.at("setting"))};
  if (const json::value* nvcc = report.if_contains("nvcc")) {
    made.nvcc = text(nvcc->at("path"));
    made.nvcc_version = text(nvcc->at("version"));
    made.files = mapped(nvcc->at("files").as_array(), text);
    made.files_digest = text(nvcc->at("digest"));
  }
  return made;
}

}  // namespace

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
  if (const auto& block = binary.resources.block; block[0] != 0)
    report["block"] = json::array(block.begin(), block.end());
  if (binary.resources.max_cluster != 0) report["max_cluster"] = binary.resources.max_cluster;
  if (binary.resources.grid_counts_clusters) report["grid_counts_clusters"] = true;
  const Provenance& made = binary.provenance;
  report["translation"] = made.translation;
  report["setting"] = made.setting;
  if (!made.nvcc.empty())
    report["nvcc"] = json::object{{"path", made.nvcc},
                                  {"version", made.nvcc_version},
                                  {"files", json::array(made.files.begin(), made.files.end())},
                                  {"digest", made.files_digest}};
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
    const json::object& members = report.as_object();
    for (const auto& [name, extents] :
         {std::pair("cluster", &binary.resources.cluster), {"block", &binary.resources.block}})
      for (std::size_t axis = 0; axis < 3 && members.contains(name); ++axis)
        extents->at(axis) = report.at(name).at(axis).to_number<int>();
    if (members.contains("max_cluster"))
      binary.resources.max_cluster = report.at("max_cluster").to_number<int>();
    binary.resources.grid_counts_clusters = members.contains("grid_counts_clusters");
    binary.provenance = provenance_in(members);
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
