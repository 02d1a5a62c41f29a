// T1 is the problem format of Kernel Tuner, KTT and BAT. docs/spec.md says how their dialects are read.
#include "tuner/formats/readers.hpp"
#include "tuner/formats/t1_entry.hpp"
#include "tuner/problem/spec_rules.hpp"

namespace autotune::tuner {
namespace {

constexpr std::array<const char*, 3> kAxes{"X", "Y", "Z"};

class T1Reader {
 public:
  T1Reader(T1Entry root, const fs::path& path) : root_(std::move(root)), folder_(path.parent_path()) {
    spec_.origin = path.string();
    spec_.name = path.stem().string();
  }

  Spec read() && {
    root_.check_spelling({"ConfigurationSpace", "KernelSpecification"});
    read_space(root_("ConfigurationSpace"));
    check_dependencies(spec_);
    try {
      read_kernel(root_("KernelSpecification"));
      check_dependencies(spec_);
    } catch (const Error& error) {
      spec_.defect = error.what();
    }
    return std::move(spec_);
  }

 private:
  void read_space(const T1Entry& space) {
    space.check_spelling({"TuningParameters", "Conditions", "Constraints"});
    if (!space("TuningParameters"))
      space("TuningParameters").refuse("this key is missing, so this is no T1 problem");
    const std::vector<T1Entry> entries = space("TuningParameters").items();
    spec_.parameters.resize(entries.size());
    for (std::size_t i = 0; i < entries.size(); ++i) {
      entries[i].check_spelling({"Name", "Type", "Values", "Default"});
      Parameter& parameter = spec_.parameters[i];
      parameter.name = entries[i]("Name").string();
      parameter.values = entries[i]("Values").expression({});
      if (const T1Entry preferred = entries[i]("Default")) parameter.preferred = preferred.value();
      parameter.as_constant = parameter.name.starts_with("loop_unroll_factor");
      define_name(names_, parameter.name, Expression::slot(i), entries[i].origin());
      size_names_.emplace(parameter.name, parameter.values);
    }
    names_.merge(device_names(spec_));
    read_problem_size(root_("KernelSpecification")("ProblemSize"));
    for (const T1Entry& condition : space("Conditions", "Constraints").items(kMaxConstraints))
      spec_.constraints.push_back(
          (condition.is_string() ? condition : condition("Expression")).expression(names_));
  }

  /// It is a constant: a T1 file repeats the sizes in its scalar arguments, so they cannot vary.
  void read_problem_size(const T1Entry& entry) {
    std::vector<std::string> extents;
    for (const T1Entry& extent : entry.items()) extents.push_back(extent.formula());
    if (extents.empty()) return;
    problem_axes_ = extents.size();
    const Expression sizes(fmt::format("[{}]", fmt::join(extents, ", ")), entry.origin(), names_);
    names_.emplace("ProblemSize", sizes);
    size_names_.emplace("ProblemSize", sizes);
  }

  void read_kernel(const T1Entry& kernel) {
    kernel.check_spelling({"Language", "KernelName", "KernelFile", "CompilerOptions", "LocalSize",
                           "GlobalSize", "GlobalSizeType", "ProblemSize", "GridDivX", "GridDivY", "GridDivZ",
                           "SharedMemory", "Arguments", "ReferenceArguments", "BlockSize", "GridSize"});
    if (const T1Entry language = kernel("Language"); language && language.word() != "cuda")
      language.refuse(
          fmt::format("the kernel is written in {}, and autotune compiles only CUDA", language.string()));
    spec_.kernel = kernel("KernelName").string();
    spec_.source = folder_ / kernel("KernelFile").string();
    spec_.source_origin = kernel("KernelFile").origin();
    std::vector<std::string> options;
    for (const T1Entry& option : kernel("CompilerOptions").items(kMaxListItems))
      options.push_back(option.string());
    add_options(spec_, options, folder_, kernel("CompilerOptions").origin());

    read_launch(kernel);
    for (const T1Entry& entry : kernel("Arguments").items()) read_argument(entry);
    std::stable_partition(spec_.arguments.begin(), spec_.arguments.end(),
                          [](const Argument& a) { return a.passed; });
    for (const T1Entry& entry : kernel("ReferenceArguments").items()) read_expected(entry);
  }

  void read_launch(const T1Entry& kernel) {
    const T1Entry local = kernel("LocalSize", "BlockSize"), global = kernel("GlobalSize", "GridSize");
    if (!local) local.refuse("this key is missing");
    for (const T1Entry& shape : {local, global}) shape.check_spelling({"X", "Y", "Z"});
    // Beside Kernel Tuner's keys, GlobalSize is often wrong: that tool never reads it.
    const bool divided =
        problem_axes_ > 0 && (!global || kernel("GridDivX") || kernel("GridDivY") || kernel("GridDivZ"));
    if (!divided && !global) global.refuse("this key is missing, and so is ProblemSize");
    spec_.extra_macros.emplace_back("kernel_tuner", Expression(1));
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::string letter = kAxes[axis];
      const std::string block = local(letter) ? local(letter).formula() : "1";
      spec_.launch.block[axis] = Expression(block, local(letter).origin(), names_);
      Expression& grid = spec_.launch.grid[axis];
      if (divided && axis < problem_axes_) {
        const T1Entry divisors = kernel("GridDiv" + letter);
        std::string product = divisors ? "1" : block;
        for (const T1Entry& divisor : divisors.items()) product += fmt::format(" * ({})", divisor.formula());
        grid = Expression(fmt::format("ceil_div(ProblemSize[{}], {})", axis, product), divisors.origin(),
                          names_);
      } else if (const T1Entry extent = global(letter); !divided && extent) {
        const bool in_threads = kernel("GlobalSizeType").choice({"CUDA", "OpenCL", "Vulkan"}) == "opencl";
        grid = Expression(
            in_threads ? fmt::format("ceil_div({}, {})", extent.formula(), block) : extent.formula(),
            extent.origin(), names_);
      }
      spec_.extra_macros.emplace_back("grid_size_" + lower_case(letter), grid);
      if (const std::string name = "block_size_" + lower_case(letter); !names_.contains(name) && divided)
        spec_.extra_macros.emplace_back(name, spec_.launch.block[axis]);
    }
    if (const T1Entry shared = kernel("SharedMemory")) spec_.launch.shared = shared.expression(names_);
  }

  [[nodiscard]] Fill read_fill(const T1Entry& entry) const {
    const T1Entry value = entry("FillValue", "Value");
    const std::string kind =
        entry("FillType").choice({"Constant", "Random", "Generator", "BinaryRaw", "Uninitialized"});
    if (kind == "uninitialized" || (kind.empty() && !value)) return {};
    if (kind == "constant" || kind.empty())
      return {Fill::Kind::constant, value ? value.expression(size_names_) : Expression()};
    if (kind == "random")
      return value ? Fill{Fill::Kind::random, Expression(), value.expression(size_names_)} : Fill{};
    if (kind == "generator")
      return {Fill::Kind::generated, entry("DataSource").expression(generator_names(spec_, size_names_))};
    return {.kind = Fill::Kind::raw_file, .file = folder_ / entry("DataSource").string()};
  }

  void read_argument(const T1Entry& entry) {
    entry.check_spelling({"Name", "Type", "Size", "Length", "TypeSize", "FillType", "FillValue", "Value",
                          "DataSource", "AccessType", "MemoryType", "MemType", "Output", "Path"});
    Argument argument{.name = entry("Name") ? entry("Name").string()
                                            : fmt::format("argument {}", spec_.arguments.size() + 1),
                      .origin = entry.origin()};
    const auto type = find_type(entry("Type").string());
    if (!type)
      entry("Type").refuse(fmt::format("unknown type '{}'{}", entry("Type").string(),
                                       suggestion(entry("Type").string(), type_names())));
    const std::string memory = entry("MemoryType").choice({"Scalar", "Vector", "Symbol", "Local"});
    if (memory == "scalar") {
      set_fields(argument, {{.name = argument.name,
                             .type = *type,
                             .value = entry("FillValue", "Value").expression(size_names_)}});
    } else if (memory == "vector" || memory == "symbol") {
      argument.type = *type;
      argument.passed = memory == "vector";
      argument.symbol = !argument.passed || entry("MemType").word() == "constant";
      argument.size =
          argument.passed || entry("Size") ? entry("Size", "Length").expression(size_names_) : Expression(1);
      argument.fill = read_fill(entry);
      argument.access = argument.symbol ? Access::in : access_of(entry);
    } else {
      entry("MemoryType")
          .refuse("expected Scalar, Vector or Symbol; give dynamic shared memory in SharedMemory");
    }
    spec_.arguments.push_back(std::move(argument));
  }

  static Access access_of(const T1Entry& entry) {
    const std::string access = entry("AccessType").choice({"ReadOnly", "WriteOnly", "ReadWrite"});
    if (access == "writeonly") return Access::out;
    if (access == "readonly")
      return entry("Output") && entry("Output").value().truth() ? Access::inout : Access::in;
    return Access::inout;
  }

  void read_expected(const T1Entry& entry) {
    const std::string target = entry("TargetName").string();
    const auto output =
        std::find_if(spec_.arguments.begin(), spec_.arguments.end(),
                     [&](const Argument& argument) { return argument.name == target && argument.written(); });
    if (output == spec_.arguments.end())
      entry("TargetName").refuse(fmt::format("there is no output named '{}'", target));
    output->expected = read_fill(entry);
    if (const T1Entry threshold = entry("ValidationThreshold")) {
      const double bound = Expression(threshold.constant(), threshold.origin()).real({});
      const bool relative = entry("ValidationMethod")
                                .choice({"AbsoluteDifference", "SideBySideComparison",
                                         "SideBySideRelativeComparison"}) == "sidebysiderelativecomparison";
      output->tolerance = {relative ? bound : 0, relative ? 0 : bound};
    }
  }

  T1Entry root_;
  fs::path folder_;
  Spec spec_;
  Names names_;
  Names size_names_;  ///< In an argument, a parameter's name means its whole list of values.
  std::size_t problem_axes_ = 0;
};

}  // namespace

Spec read_t1_spec(const std::string& text, const fs::path& path) {
  const json::value root = parse_json(text, path.string());
  return T1Reader(T1Entry(root, path.string()), path).read();
}

}  // namespace autotune::tuner
