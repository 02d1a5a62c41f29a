#include <algorithm>

#include "jit/cuda/target.hpp"
#include "tuner/formats/readers.hpp"
#include "tuner/problem/argument_reader.hpp"
#include "tuner/problem/spec_rules.hpp"

namespace autotune::tuner {
namespace {

class SpecReader {
 public:
  SpecReader(Entry root, const fs::path& path) : root_(std::move(root)), folder_(path.parent_path()) {
    spec_.origin = path.string();
    spec_.name = path.stem().string();
  }

  Spec read(const Settings& constants) && {
    if (const Entry form = root_[kFormKey]; form && form.value().repr() != "1")
      form.refuse(fmt::format("this spec has the form {}, and this release of autotune reads form 1",
                              form.value().repr()));
    root_.allow_only({"source", "kernel", "description", "options", "constraints", "args", "symbols",
                      "constants", "problem", "params", "derived", "launch", "verify", "bytes", "flops",
                      "target", "compiler", "dispatch", kFormKey});
    spec_.source = folder_ / (root_["source"] ? root_["source"].string() : spec_.name + ".cu");
    spec_.source_origin = root_["source"].origin();
    spec_.step.kernel = root_["kernel"].string();
    if (root_["description"]) spec_.description = root_["description"].string();
    std::vector<std::string> options;
    for (const Entry& option : root_["options"].items()) options.push_back(option.string());
    add_options(spec_, options, folder_, root_["options"].origin());
    if (root_["target"]) spec_.target = target_of(root_["target"]);
    constexpr std::array<std::string_view, 3> kCompilers{"auto", "nvrtc", "nvcc"};
    if (const auto compiler = root_["compiler"].choice(kCompilers, 0U))
      spec_.compiler = kCompilers.at(compiler);

    check_strays();
    read_names(constants);
    for (const Entry& constraint : root_["constraints"].items(kMaxConstraints))
      spec_.constraints.push_back(constraint.expression(names_));
    const ArgumentReader reader{spec_, names_, root_["verify"], folder_};
    for (const Entry& entry : root_["args"].items(kMaxNames))
      spec_.arguments.push_back(reader.read(entry, true));
    for (const Entry& entry : root_["symbols"].items(kMaxNames))
      spec_.arguments.push_back(reader.read(entry, false));

    root_["launch"].allow_only({"block", "grid", "cluster", "shared", "cooperative"});
    for (const char* key : {"block", "grid"})
      if (!root_["launch"][key]) root_["launch"][key].refuse("this key is missing");
    read_launch(root_["launch"], spec_.step.launch);
    read_verify(root_["verify"]);
    read_dispatch(root_["dispatch"]);
    if (root_["bytes"]) spec_.bytes = root_["bytes"].expression(names_);
    if (root_["flops"]) spec_.flops = root_["flops"].expression(names_);
    check_dependencies(spec_);
    return std::move(spec_);
  }

 private:
  static std::string target_of(const Entry& entry) {
    if (auto request = jit::parse_target_request(entry.string())) return std::move(*request);
    entry.refuse(fmt::format(
        R"(expected "specific", "family", or a target with a suffix, from "sm_90a" or "sm_100f" on; found "{}". )"
        "Without this key, each GPU gets its own plain target",
        shortened(entry.string(), 64)));
  }

  /// TOML gives every later line to the open table, where a list of constraints would pass for a parameter.
  void check_strays() const {
    for (const char* table : {"constants", "problem", "params", "derived", "launch", "verify", "dispatch"})
      for (const char* stray : {"constraints", "options", "args", "symbols", "dispatch"})
        if (const Entry entry = root_[table][stray];
            entry.key() == "dispatch" ? entry.is_table() : entry.is_array())
          entry.refuse("move this key above the first [table]");
  }

  void read_constants(const Settings& chosen) {
    std::vector<std::string> known;
    for (const Entry& entry : root_["constants"].members()) {
      Value value = entry.value();
      for (const auto& [name, replacement] : chosen)
        if (name == entry.key()) value = replacement;
      check_macro_value(value, entry.origin());
      define_name(names_, entry.key(), Expression(value), entry.origin());
      spec_.constants.emplace_back(entry.key(), value);
      known.push_back(entry.key());
    }
    for (const auto& setting : chosen)
      if (!contains(known, setting.first))
        fail_input("{}: there is no constant '{}'{}", spec_.origin, setting.first,
                   suggestion(setting.first, known));
  }

  void read_names(const Settings& constants) {
    const std::vector<Entry> parameters = root_["params"].members(), sizes = root_["problem"].members();
    for (const Entry& entry : parameters) spec_.parameters.push_back({.name = entry.key()});
    for (const Entry& entry : sizes) spec_.size_names.push_back(entry.key());
    names_ = device_names(spec_);
    read_constants(constants);
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      spec_.default_sizes.push_back(size_of(sizes[i]));
      define_name(names_, sizes[i].key(), Expression::slot(spec_.size_slot(i)), sizes[i].origin());
    }
    for (std::size_t i = 0; i < parameters.size(); ++i)
      define_name(names_, parameters[i].key(), Expression::slot(i), parameters[i].origin());
    const std::vector<Entry> arguments = root_["args"].items(kMaxNames);
    for (std::size_t i = 0; i < arguments.size(); ++i)
      if (const Entry& entry = arguments[i]; entry["name"].is_string() && entry["size"] && !entry["texture"])
        names_.emplace(alignment_name(entry["name"].string()), Expression::slot(spec_.alignment_slot(i)));
    std::size_t terms = 0;
    for (const Entry& entry : root_["derived"].members()) {
      const Expression meaning = entry.expression(names_);
      if ((terms += meaning.size()) > 2000)
        entry.refuse("written out, the derived values have more than 2000 terms");
      define_name(names_, entry.key(), meaning, entry.origin());
      spec_.derived.emplace_back(entry.key(), meaning.text());
    }
    for (std::size_t i = 0; i < parameters.size(); ++i)
      spec_.parameters[i].values = parameters[i].expression(names_);
  }

  [[nodiscard]] std::int64_t size_of(const Entry& entry) const {
    const Expression expression = entry.expression(names_);
    if (!expression.slots().empty()) entry.refuse("a problem size may use only numbers and constants");
    const std::int64_t size = expression.to_integer(entry.evaluate(expression));
    if (size < 0) entry.refuse("a problem size cannot be negative");
    return size;
  }

  void read_launch(const Entry& table, LaunchRules& rules) const {
    const auto read_shape = [&](const Entry& entry, Shape& shape) {
      if (!entry) return;
      const std::vector<Entry> extents = entry.items();
      if (extents.empty() || extents.size() > 3)
        entry.refuse("expected one expression, or a list of up to three");
      shape = unit_shape();
      for (std::size_t axis = 0; axis < extents.size(); ++axis)
        shape[axis] = extents[axis].expression(names_);
    };
    read_shape(table["block"], rules.block);
    read_shape(table["grid"], rules.grid);
    read_shape(table["cluster"], rules.cluster);
    if (table["shared"]) rules.shared = table["shared"].expression(names_);
    rules.cooperative = table["cooperative"].flag(rules.cooperative);
  }

  void read_verify(const Entry& verify) {
    verify.allow_only({"reference", "block", "grid", "cluster", "shared", "cooperative", "rtol", "atol",
                       "problems", "misaligned", "constraints_complete"});
    spec_.constraints_complete = verify["constraints_complete"].flag(false);
    if (verify["reference"] && !verify["reference"].string().empty()) {
      Step& reference = spec_.reference.emplace(Step{verify["reference"].string(), spec_.step.launch});
      reference.launch.cluster = unit_shape();
      read_launch(verify, reference.launch);
    }
    for (const char* key : {"block", "grid", "cluster", "shared", "cooperative"})
      if (verify[key] && !spec_.reference)
        verify[key].refuse(
            "this shapes the launch of verify.reference, and there is none; name one, or move this key to "
            "[launch]");
    for (const Entry& problem : verify["problems"].items(kMaxNames)) {
      problem.allow_only(spec_.size_names);
      Sizes& sizes = spec_.verify_sizes.emplace_back(spec_.default_sizes);
      for (std::size_t i = 0; i < sizes.size(); ++i)
        if (const Entry size = problem[spec_.size_names[i]]) sizes[i] = size_of(size);
    }
    const Entry misaligned = verify["misaligned"];
    spec_.verify_misaligned = misaligned.flag(false);
    if (spec_.verify_misaligned && spec_.verify_sizes.empty())
      misaligned.refuse("this repeats the checks at verify.problems, and there are none; list some");
  }

  void read_dispatch(const Entry& table) {
    table.allow_only(spec_.size_names);
    if (table.members().empty()) return;
    for (const std::string& name : spec_.size_names) {
      const Entry entry = table[name];
      Dispatch& dispatch = spec_.dispatch.emplace_back();
      if (entry.is_string()) {
        dispatch.exact = entry.choice({"exact"}, 1) == 0;
        continue;
      }
      for (const Entry& bound : entry.items(kMaxNames)) dispatch.bounds.push_back(size_of(bound));
      std::ranges::sort(dispatch.bounds);
    }
  }

  Entry root_;
  fs::path folder_;
  Spec spec_;
  Names names_;
};

}  // namespace

Spec read_own_spec(const Document& document, const Settings& constants) {
  return SpecReader(Entry(document), document.file).read(constants);
}

}  // namespace autotune::tuner
