#include "tuner/measure/capture.hpp"

#include <boost/json.hpp>
#include <cstring>
#include <fstream>

#include "base/fail.hpp"
#include "base/write_file.hpp"
#include "cache/file.hpp"
#include "tuner/formats/destination.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/problem/json_values.hpp"

namespace autotune::tuner {
namespace {

constexpr std::string_view kCaptureMark = "autotune capture ";
constexpr std::string_view kCaptureFormat = "1";

json::object layout_of(const Program& program, const Sizes& sizes, const Workload& workload) {
  json::array regions, views, parameters;
  for (const Region& region : workload.regions)
    regions.push_back(json::object{{"bytes", region.bytes}, {"misalignment", region.misalignment}});
  for (const View& view : workload.views)
    views.push_back(json::object{{"region", view.region},
                                 {"offset", view.offset},
                                 {"count", view.count},
                                 {"poisoned", view.poisoned},
                                 {"gaps", view.gaps},
                                 {"rows", view.rows.value_or(0)},
                                 {"reversed", view.reversed}});
  for (const Passed& parameter : workload.parameters) parameters.push_back(parameter.bytes.size());
  return {{"problem", sizes_json(program.spec(), sizes)},
          {"tag", program.tag()},
          {"regions", regions},
          {"views", views},
          {"value_bytes", parameters}};
}

void require(bool condition, const char* otherwise) {
  if (!condition) throw std::runtime_error(otherwise);
}

Workload read_workload(const Spec& spec, const json::value& layout, std::ifstream& file,
                       const fs::path& path) {
  const auto number = [](const json::value& object, const char* key) {
    return object.at(key).to_number<std::uint64_t>();
  };
  Workload workload;
  for (const Argument& argument : spec.arguments) {
    // The first release left out the symbols, which come last.
    const json::value* size = layout.at("value_bytes").as_array().if_contains(workload.parameters.size());
    const std::int64_t bytes = size != nullptr ? size->to_number<std::int64_t>() : 0;
    require(bytes == argument.bytes || (bytes == 0 && argument.is_buffer()),
            "an argument has the wrong size");
    workload.parameters.push_back(
        {std::string(static_cast<std::size_t>(bytes), '\0'), workload.views.size(), argument.within});
    require(file.read(workload.parameters.back().bytes.data(), bytes).good(), "it is cut short");
    if (!argument.is_buffer()) continue;
    const json::value& entry = layout.at("views").at(workload.views.size());
    View& view = workload.views.emplace_back(view_of(argument, number(entry, "count")));
    view.region = number(entry, "region");
    view.offset = number(entry, "offset");
    view.poisoned = entry.at("poisoned").as_bool();
    if (!argument.array->axes.empty()) view.gaps = std::min(number(entry, "gaps"), view.count);
    if (!argument.is_table()) continue;
    view.rows = number(entry, "rows");
    view.reversed = entry.at("reversed").as_bool();
    require(view.count == 0 || (view.rows > 0U && view.count % *view.rows == 0),
            "a table has rows of unequal lengths");
  }
  auto offset = static_cast<std::uint64_t>(file.tellg());
  for (const json::value& entry : layout.at("regions").as_array()) {
    const std::uint64_t bytes = number(entry, "bytes");
    require(bytes <= fs::file_size(path) - offset, "it is cut short");
    workload.regions.push_back(
        {bytes,
         number(entry, "misalignment") % 512,
         {.kind = Contents::Kind::file, .path = fs::absolute(path).string(), .offset = offset}});
    offset += bytes;
  }
  std::set<std::size_t> used;
  for (const View& view : workload.views) {
    const std::uint64_t bytes = workload.regions.at(view.region).bytes;
    require(view.offset <= bytes && view.count <= bytes && view.bytes() <= bytes - view.offset,
            "a buffer lies outside its data");
    used.insert(view.region);
  }
  require(used.size() == workload.regions.size(), "it has data that belongs to no buffer");
  return workload;
}

}  // namespace

fs::path capture_destination(const fs::path& path, const Environment& environment) {
  fs::path checked = checked_destination(path, "the capture", environment);
  std::string start(kCaptureMark.size(), '\0');
  std::ifstream(checked).read(start.data(), std::ssize(start));
  if (cache::size_of(checked) > 0 && start != kCaptureMark)
    fail_input("the capture {}: it would replace a file that is no capture; name another file",
               path.string());
  return checked;
}

void write_capture(const fs::path& path, const Program& program, const Sizes& sizes,
                   const Workload& workload) {
  Bundle bundle = program.bundle();
  bundle.callback = {};  // No other program could call it.
  write_file(path, [&](std::ostream& file) {
    file << kCaptureMark << kCaptureFormat << '\n'
         << bundle_text(bundle) << '\n'
         << json_text(layout_of(program, sizes, workload)) << '\n';
    for (const Passed& parameter : workload.parameters) file << parameter.bytes;
    std::ifstream data(workload.files.front()->path(), std::ios::binary);  // The regions, in their order.
    // The iterator's failure does not show in the stream's state.
    if (!data ||
        std::copy(std::istreambuf_iterator<char>(data), {}, std::ostreambuf_iterator<char>(file)).failed())
      file.setstate(std::ios::badbit);
  });
}

std::optional<Capture> read_capture(const fs::path& path) {
  if (!is_plain_file(path)) return std::nullopt;
  std::ifstream file(path, std::ios::binary);
  std::string mark(kCaptureMark.size(), '\0'), format, bundle, layout_line;
  if (!file.read(mark.data(), static_cast<std::streamsize>(mark.size())) || mark != kCaptureMark)
    return std::nullopt;
  if (std::getline(file, format); format != kCaptureFormat)
    fail_input("{}: this capture has format {:.16}, and this autotune reads {}", path.string(), format,
               kCaptureFormat);
  try {
    require(std::getline(file, bundle) && std::getline(file, layout_line), "it is cut short");
    Program program(load_bundle(parse_bundle(bundle)));
    const json::value layout = json::parse(layout_line);
    if (const json::value* tag = layout.as_object().if_contains("tag"))
      program = program.with_tag(std::string(tag->as_string()));
    Sizes sizes = parse_sizes(program.spec(), json_text(layout.at("problem"))).value();
    Workload workload = read_workload(program.spec(), layout, file, path);
    return Capture{std::move(program), std::move(sizes), std::move(workload)};
  } catch (const std::exception& error) {
    fail_input("{}: this capture is damaged: {}", path.string(), error.what());
  }
}

}  // namespace autotune::tuner
