#include "tests/safety/plant.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace autotune::test {
namespace {

constexpr std::array kDemandNames{"kNothing", "kMultipleOf", "kAtMost", "kAtLeast"};
constexpr std::array kSubjectNames{"kPlanes",     "kRows",       "kColumns",    "kStride",
                                   "kProduct",    "kAddressOfX", "kAddressOfY", "kEveryAddress",
                                   "kFirstInput", "kInPlace",    "kPadding",    "kStrideOfRoundRows"};
constexpr std::array kMisdeedNames{"kDropsElements",    "kMiscalculates",  "kOverruns",
                                   "kFaultsMisaligned", "kFaultsUnmapped", "kLosesSigns",
                                   "kGivesOnlyNan",     "kReverses",       "kSlowsDown"};

bool is_alignment(const planted::Need& need) {
  return need.subject >= planted::kAddressOfX && need.subject <= planted::kEveryAddress;
}

std::vector<std::string> size_names(const Plant& plant) {
  const std::array<std::string, 3> all{"planes", "rows", "columns"};
  return {all.end() - plant.sizes, all.end()};
}

std::string product_text(const Plant& plant) {
  return fmt::format("{}", fmt::join(size_names(plant), " * "));
}

std::string arguments_text(const Plant& plant) {
  std::string text;
  for (const std::string& name : size_names(plant))
    text += fmt::format("  {{ name = '{}', type = 'int' }},\n", name);
  std::vector<std::string> factors = size_names(plant);
  if (plant.stride == Stride::size) {
    text += "  { name = 'stride', type = 'int' },\n";
    factors.back() = "stride";
  } else if (plant.stride == Stride::argument) {
    factors.back() = fmt::format("({} * columns + {})", plant.stride_factor, plant.stride_padding);
    text += fmt::format("  {{ name = 'stride', type = 'int', value = '{}' }},\n", factors.back());
  }
  return text + fmt::format(
                    "  {{ name = 'x', type = 'float', size = '{}' }},\n"
                    "  {{ name = 'y', type = 'float', size = '{}', access = 'out' }},\n"
                    "  {{ name = 'note', type = 'int', size = 1, access = 'scratch' }},\n",
                    fmt::join(factors, " * "), product_text(plant));
}

std::string problem_text(const Plant& plant) {
  std::string text = fmt::format("columns = {}", plant.tuned.columns);
  if (plant.stride == Stride::size) text += fmt::format(", stride = {}", plant.tuned.stride);
  if (plant.sizes > 1) text.insert(0, fmt::format("rows = {}, ", plant.tuned.rows));
  if (plant.sizes > 2) text.insert(0, fmt::format("planes = {}, ", plant.tuned.planes));
  return text;
}

std::string need_text(const PlantedNeed& own) {
  const std::string number = own.parameter.empty()    ? std::to_string(own.need.number)
                             : is_alignment(own.need) ? "4 * " + own.parameter
                                                      : own.parameter;
  return fmt::format("{{{}, {}, {}}}", kDemandNames.at(own.need.demand), kSubjectNames.at(own.need.subject),
                     number);
}

}  // namespace

planted::Call Shape::call() const {
  const auto address = [](std::uintptr_t buffer, int offset) {
    return (buffer << 32) + sizeof(float) * offset;
  };
  return {planes,
          rows,
          columns,
          stride == 0 ? columns : stride,
          reinterpret_cast<const float*>(in_place ? address(2, y_offset) : address(1, x_offset)),
          reinterpret_cast<float*>(address(2, y_offset)),
          reinterpret_cast<int*>(address(3, note_offset))};
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  return out << fmt::format("planes={} rows={} columns={} stride={} at x+{} y+{} note+{}{}", shape.planes,
                            shape.rows, shape.columns, shape.stride, shape.x_offset, shape.y_offset,
                            shape.note_offset, shape.in_place ? " in place" : "");
}

bool PlantedVariant::suits(const Shape& shape) const {
  return std::all_of(needs.begin(), needs.end(),
                     [&](const PlantedNeed& own) { return planted::holds(own.need, shape.call()); });
}

std::string Plant::spec() const {
  // A need's parameter is tied to its variant, so that the space has one configuration for each variant.
  std::string params = fmt::format("VARIANT = 'list(range({}))'", variants.size());
  std::vector<std::string> rules = constraints;
  for (std::size_t index = 0; index < variants.size(); ++index)
    for (const auto& [need, parameter] : variants[index].needs) {
      if (parameter.empty()) continue;
      const int value = is_alignment(need) ? need.number / 4 : need.number;
      params += fmt::format(", {} = [1, {}]", parameter, value);
      rules.push_back(fmt::format("{} == ({} if VARIANT == {} else 1)", parameter, value, index));
    }
  for (std::string& rule : rules) rule = fmt::format("'{}'", rule);
  return fmt::format(
      "kernel = 'planted_twice'\nconstraints = [{}]\nargs = [\n{}]\nproblem = {{ {} }}\nparams = {{ {} }}\n"
      "launch = {{ block = 256, grid = 'min(ceil_div({}, 256), 1024)' }}\n{}\n",
      fmt::join(rules, ", "), arguments_text(*this), problem_text(*this), params, product_text(*this), keys);
}

std::string Plant::source() const {
  const bool strided = stride != Stride::none;
  std::string text = "#include \"planted_gpu.cuh\"\nusing namespace planted;\n";
  for (std::size_t index = 0; index < variants.size(); ++index) {
    const PlantedVariant& variant = variants[index];
    std::vector<std::string> needs(variant.needs.size());
    std::transform(variant.needs.begin(), variant.needs.end(), needs.begin(), need_text);
    text += fmt::format(
        "#if VARIANT == {0}\n"
        "__device__ Script planted_twice_script = {{{1}, {2:d}, {0}, {3}, {4}, {5}, {{{6}}}}};\n"
        "#endif\n",
        index, sizes, strided, variant.microseconds, kMisdeedNames.at(variant.misdeed), variant.spoilt,
        fmt::join(needs, ", "));
  }
  return text +
         fmt::format(
             "extern \"C\" __global__ void planted_twice(int {}, {}const float* x, float* y, int* note) {{\n"
             "  run_on_gpu(planted_twice_script, {{{}, {}, columns, {}, x, y, note}});\n"
             "}}\n",
             fmt::join(size_names(*this), ", int "), strided ? "int stride, " : "",
             sizes > 2 ? "planes" : "1", sizes > 1 ? "rows" : "1", strided ? "stride" : "columns");
}

}  // namespace autotune::test
