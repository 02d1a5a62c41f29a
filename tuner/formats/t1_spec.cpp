// T1 is the problem format of Kernel Tuner, KTT and BAT. docs/spec.md says how their dialects are read.
#include <algorithm>

#include "tuner/formats/readers.hpp"
#include "tuner/problem/spec_rules.hpp"

namespace autotune::tuner {
namespace {

constexpr std::array<const char*, 3> kAxes{"X", "Y", "Z"};

/// The member `key`, or else the one that older files name `older_key`.
Entry either(const Entry& table, std::string_view key, std::string_view older_key) {
  return table.has(key) || !table.has(older_key) ? table[key] : table[older_key];
}

/// The one of `words` that `entry` holds, in lower case; empty if it holds nothing.
std::string word_of(const Entry& entry, const std::vector<std::string>& words) {
  return entry && !trimmed(entry.string()).empty() ? lower_case(words[entry.choice(words, 0U)]) : "";
}

/// The text of an expression, which may be written as a plain number.
std::string formula_of(const Entry& entry) {
  return entry.is_string() ? entry.string() : entry.value().repr();
}

/// Kernel Tuner gives a source Python's None as that word.
Expression none() { return Expression(Value(std::string("None"))); }

/// Splits a name such as "float16", which T1 has for a vector of 16 floats, into "float" and 16. The count is
/// 1 for any other name, and for the short vectors that a spec has too.
std::pair<std::string, int> wide_vector(const std::string& name) {
  const std::string lower = lower_case(trimmed(name));
  for (const char* element : {"half", "float", "double"})
    for (const int count : {8, 16})
      if (lower == element + std::to_string(count)) return {element, count};
  return {name, 1};
}

class T1Reader {
 public:
  T1Reader(Entry root, const fs::path& path) : root_(std::move(root)), folder_(path.parent_path()) {
    spec_.origin = path.string();
    spec_.name = path.stem().string();
  }

  Spec read() && {
    root_.allow_only({"ConfigurationSpace", "KernelSpecification"});
    read_space(root_["ConfigurationSpace"]);
    check_dependencies(spec_);
    try {
      read_kernel(root_["KernelSpecification"]);
      check_dependencies(spec_);
    } catch (const Error& error) {
      spec_.defect = error.what();
    }
    return std::move(spec_);
  }

 private:
  void read_space(const Entry& space) {
    space.allow_only({"TuningParameters", "Conditions", "Constraints"});
    if (!space["TuningParameters"])
      space["TuningParameters"].refuse(
          R"(this key is missing, so this is no T1 problem; if it has the keys of a TOML spec, add "autotune": 1)");
    const std::vector<Entry> entries = space["TuningParameters"].items(kMaxNames);
    spec_.parameters.resize(entries.size());
    for (std::size_t i = 0; i < entries.size(); ++i) {
      entries[i].allow_only({"Name", "Type", "Values", "Default"});
      Parameter& parameter = spec_.parameters[i];
      parameter.name = entries[i]["Name"].string();
      parameter.values = entries[i]["Values"].expression({{"None", none()}});
      if (const Entry preferred = entries[i]["Default"]) parameter.preferred = preferred.value();
      parameter.as_constant = parameter.name.starts_with("loop_unroll_factor");
      define_name(names_, parameter.name, Expression::slot(i), entries[i].origin());
      size_names_.emplace(parameter.name, parameter.values);
    }
    names_.merge(device_names(spec_));
    names_.emplace("None", none());
    read_problem_size(root_["KernelSpecification"]["ProblemSize"]);
    for (const Entry& condition : either(space, "Conditions", "Constraints").items(kMaxConstraints))
      spec_.constraints.push_back(
          (condition.is_string() ? condition : condition["Expression"]).expression(names_));
  }

  /// It is a constant: a T1 file repeats the sizes in its scalar arguments, so they cannot vary.
  void read_problem_size(const Entry& entry) {
    std::vector<std::string> extents;
    for (const Entry& extent : entry.items(kMaxNames)) extents.push_back(formula_of(extent));
    if (extents.empty()) return;
    problem_axes_ = extents.size();
    const Expression sizes(fmt::format("[{}]", fmt::join(extents, ", ")), entry.origin(), names_);
    names_.emplace("ProblemSize", sizes);
    size_names_.emplace("ProblemSize", sizes);
  }

  void read_kernel(const Entry& kernel) {
    kernel.allow_only({"Language", "KernelName", "KernelFile", "CompilerOptions", "LocalSize", "GlobalSize",
                       "GlobalSizeType", "ProblemSize", "GridDivX", "GridDivY", "GridDivZ", "SharedMemory",
                       "Arguments", "ReferenceArguments", "BlockSize", "GridSize", "KernelTypeNames"});
    if (const Entry language = kernel["Language"];
        language && lower_case(trimmed(language.string())) != "cuda")
      language.refuse(
          fmt::format("the kernel is written in {}, and autotune compiles only CUDA", language.string()));
    spec_.steps[0].kernel = kernel["KernelName"].string();
    if (const auto types = mapped(kernel["KernelTypeNames"].items(kMaxNames), formula_of); !types.empty())
      spec_.steps[0].kernel += fmt::format("<{}>", fmt::join(types, ", "));
    spec_.source = folder_ / kernel["KernelFile"].string();
    spec_.source_origin = kernel["KernelFile"].origin();
    std::vector<std::string> options;
    for (const Entry& option : kernel["CompilerOptions"].items(kMaxListItems))
      options.push_back(option.string());
    add_options(spec_, options, folder_, kernel["CompilerOptions"].origin());

    read_launch(kernel);
    for (const Entry& entry : kernel["Arguments"].items(kMaxNames)) read_argument(entry);
    std::stable_partition(spec_.arguments.begin(), spec_.arguments.end(),
                          [](const Argument& a) { return a.passed; });
    spec_.steps[0].operands = spec_.passed_operands();
    for (const Entry& entry : kernel["ReferenceArguments"].items(kMaxNames)) read_expected(entry);
  }

  void read_launch(const Entry& kernel) {
    const Entry local = either(kernel, "LocalSize", "BlockSize"),
                global = either(kernel, "GlobalSize", "GridSize");
    if (!local) local.refuse("this key is missing");
    for (const Entry& shape : {local, global}) shape.allow_only({"X", "Y", "Z"});
    // Beside Kernel Tuner's keys, GlobalSize is often wrong: that tool never reads it.
    const bool divided = problem_axes_ > 0;
    if (!divided && !global) global.refuse("this key is missing, and so is ProblemSize");
    spec_.extra_macros.emplace_back("kernel_tuner", Expression(1));
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::string letter = kAxes[axis];
      const std::string block = local[letter] ? formula_of(local[letter]) : "1";
      spec_.steps[0].launch.block[axis] = Expression(block, local[letter].origin(), names_);
      Expression& grid = spec_.steps[0].launch.grid[axis];
      if (divided && axis < problem_axes_) {
        const Entry divisors = kernel["GridDiv" + letter];
        std::string product = divisors.items(kMaxNames).empty() ? block : "1";
        for (const Entry& divisor : divisors.items(kMaxNames))
          product += fmt::format(" * ({})", formula_of(divisor));
        grid = Expression(fmt::format("ceil_div(ProblemSize[{}], {})", axis, product), divisors.origin(),
                          names_);
      } else if (const Entry extent = global[letter]; !divided && extent) {
        const bool in_threads = word_of(kernel["GlobalSizeType"], {"CUDA", "OpenCL", "Vulkan"}) == "opencl";
        grid = Expression(
            in_threads ? fmt::format("ceil_div({}, {})", formula_of(extent), block) : formula_of(extent),
            extent.origin(), names_);
      }
      spec_.extra_macros.emplace_back("grid_size_" + lower_case(letter), grid);
      if (const std::string name = "block_size_" + lower_case(letter); !names_.contains(name) && divided)
        spec_.extra_macros.emplace_back(name, spec_.steps[0].launch.block[axis]);
    }
    if (const Entry shared = kernel["SharedMemory"]) spec_.steps[0].launch.shared = shared.expression(names_);
  }

  [[nodiscard]] Fill read_fill(const Entry& entry) const {
    const Entry value = either(entry, "FillValue", "Value");
    const std::string kind =
        word_of(entry["FillType"], {"Constant", "Random", "Generator", "BinaryRaw", "Uninitialized"});
    if (kind == "uninitialized" || (kind.empty() && !value)) return {};
    if (kind == "constant" || kind.empty())
      return {Fill::Kind::constant, value ? value.expression(size_names_) : Expression()};
    if (kind == "random")
      return value ? Fill{Fill::Kind::random, Expression(), value.expression(size_names_)} : Fill{};
    if (kind == "generator")
      return {Fill::Kind::generated, entry["DataSource"].expression(generator_names(spec_, size_names_))};
    return {.kind = Fill::Kind::raw_file, .file = folder_ / entry["DataSource"].string()};
  }

  void read_argument(const Entry& entry) {
    entry.allow_only({"Name", "Type", "Size", "Length", "TypeSize", "FillType", "FillValue", "Value",
                      "DataSource", "AccessType", "MemoryType", "MemType", "Output", "Path"});
    Argument argument{.name = entry["Name"] ? entry["Name"].string()
                                            : fmt::format("argument {}", spec_.arguments.size() + 1),
                      .origin = entry.origin()};
    const auto [type_name, count] = wide_vector(entry["Type"].string());
    const auto type = find_type(type_name);
    if (!type)
      entry["Type"].refuse(fmt::format("unknown type '{}'{}", entry["Type"].string(),
                                       suggestion(entry["Type"].string(), type_names())));
    const std::string memory = word_of(entry["MemoryType"], {"Scalar", "Vector", "Symbol", "Local"});
    if (memory == "scalar") {
      if (count > 1)
        entry["Type"].refuse(fmt::format(
            "in T1 this is a vector of {} numbers, which CUDA does not have; a 16-bit float is \"half\"",
            count));
      argument.hold({.name = argument.name,
                     .type = *type,
                     .value = either(entry, "FillValue", "Value").expression(size_names_)});
    } else if (memory == "vector" || memory == "symbol") {
      argument.passed = memory == "vector";
      const bool symbol = !argument.passed ||
                          (entry["MemType"] && lower_case(trimmed(entry["MemType"].string())) == "constant");
      Expression size = argument.passed || entry["Size"]
                            ? either(entry, "Size", "Length").expression(size_names_)
                            : Expression(1);
      if (count > 1)
        size = Expression(fmt::format("{} * ({})", count, size.text()), entry.origin(), size_names_);
      argument.array = {*type, {size}, read_fill(entry)};
      argument.kind = BufferArgument{.access = symbol ? Access::in : access_of(entry), .symbol = symbol};
    } else {
      entry["MemoryType"].refuse(
          "expected Scalar, Vector or Symbol; give dynamic shared memory in SharedMemory");
    }
    spec_.arguments.push_back(std::move(argument));
  }

  static Access access_of(const Entry& entry) {
    const std::string access = word_of(entry["AccessType"], {"ReadOnly", "WriteOnly", "ReadWrite"});
    if (access == "writeonly") return Access::out;
    if (access == "readonly")
      return entry["Output"] && entry["Output"].value().truth() ? Access::inout : Access::in;
    return Access::inout;
  }

  void read_expected(const Entry& entry) {
    const std::string target = entry["TargetName"].string();
    const auto output = std::ranges::find_if(spec_.arguments, [&](const Argument& argument) {
      return argument.name == target && argument.written();
    });
    if (output == spec_.arguments.end())
      entry["TargetName"].refuse(fmt::format("there is no output named '{}'", target));
    output->array->expected = read_fill(entry);
    if (const Entry threshold = entry["ValidationThreshold"]) {
      const double bound =
          Expression(threshold.evaluate(threshold.expression({})), threshold.origin()).real({});
      const std::string method =
          word_of(entry["ValidationMethod"],
                  {"AbsoluteDifference", "SideBySideComparison", "SideBySideRelativeComparison"});
      Tolerance& tolerance = std::get<BufferArgument>(output->kind).tolerance;
      if (!output->array->type.floating())
        tolerance = {0, 0};  // KTT has no tolerance for integers.
      else if (method == "sidebysiderelativecomparison")
        tolerance = {.relative = bound, .absolute = 0, .bound = Bound::either};
      else
        tolerance = {.relative = 0,
                     .absolute = bound,
                     .bound = method == "absolutedifference" ? Bound::total : Bound::each};
    }
  }

  Entry root_;
  fs::path folder_;
  Spec spec_{.steps = {Step()}};
  Names names_;
  Names size_names_;  ///< In an argument, a parameter's name means its whole list of values.
  std::size_t problem_axes_ = 0;
};

}  // namespace

Spec read_t1_spec(Document document) {
  document.lenient = true;
  return T1Reader(Entry(document), document.file).read();
}

}  // namespace autotune::tuner
