#include "base/text.hpp"
#include "cli/commands/command.hpp"
#include "tuner/problem/json_values.hpp"

namespace autotune::cli {
namespace {

void add_space_flags(po::options_description& flags) {
  add_spec_flags(flags);
  flags.add_options()("arch", word("sm_90"),
                      "the architecture, for a spec that reads the device (default: sm_90)");
}

int run_space(const Invocation& call) {
  const tuner::Spec spec = call.spec().spec;
  const jit::Device device = jit::absent_device(call.has("arch") ? call.text("arch") : "sm_90");
  const std::vector<tuner::Sizes> problems = call.problems(spec);
  for (const tuner::Sizes& sizes : problems) {
    const tuner::Space space(tuner::Binding(spec, device, sizes));
    const tuner::Config baseline = space.config(space.default_point());
    const long double total = space.total();
    if (call.has("json")) {
      json::object parameters;
      for (const tuner::Dimension& dimension : space.dimensions())
        parameters[dimension.name] = tuner::to_json(dimension.values);
      call.terminal.object({{"total", total < 0x1p64L ? json::value(static_cast<std::uint64_t>(total))
                                                      : json::value(static_cast<double>(total))},
                            {"valid", space.size() ? json::value(*space.size()) : json::value()},
                            {"problem", tuner::sizes_json(spec, sizes)},
                            {"default", tuner::config_json(spec, baseline)},
                            {"params", parameters}});
      continue;
    }
    call.terminal.line(fmt::format("{}{}: {:.0f} configurations, of which {} meet the constraints", spec.name,
                                   problems.size() > 1 ? " at " + tuner::sizes_text(spec, sizes) : "", total,
                                   space.size() ? std::to_string(*space.size()) : "too many to count"));
    std::vector<Row> rows;
    for (std::size_t i = 0; i < baseline.size(); ++i) {
      const tuner::Dimension& dimension = space.dimensions()[i];
      rows.push_back({dimension.name, "default " + baseline[i].repr(),
                      shortened(tuner::Value(dimension.values).repr(), 70)});
    }
    call.terminal.table(rows);
  }
  return 0;
}

}  // namespace

const Command kSpace{"space", "SPEC", "count the configurations; needs neither a GPU nor the source",
                     add_space_flags, run_space};

}  // namespace autotune::cli
