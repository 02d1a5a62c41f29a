#include <algorithm>

#include "jit/cuda/target.hpp"
#include "tuner/formats/readers.hpp"
#include "tuner/problem/argument_reader.hpp"
#include "tuner/problem/objective_reader.hpp"
#include "tuner/problem/spec_rules.hpp"
#include "tuner/problem/step_reader.hpp"
#include "tuner/problem/varied_options.hpp"

namespace autotune::tuner {
namespace {

class SpecReader {
 public:
  SpecReader(Entry root, const fs::path& path, bool stored)
      : root_(std::move(root)), folder_(path.parent_path()), stored_(stored) {
    spec_.origin = path.string();
    spec_.name = path.stem().string();
  }

  Spec read(const Settings& constants) && {
    if (const Entry form = root_[kFormKey]; form && form.value().repr() != "1")
      form.refuse(fmt::format("this spec has the form {}, and this release of autotune reads form 1",
                              form.value().repr()));
    root_.allow_only({"source",  "kernel",    "description", "options", "constraints", "args",
                      "symbols", "constants", "problem",     "params",  "derived",     "launch",
                      "verify",  "bytes",     "flops",       "target",  "compiler",    "dispatch",
                      "locals",  "steps",     "objective",   kFormKey});
    spec_.source = folder_ / (root_["source"] ? root_["source"].string() : spec_.name + ".cu");
    spec_.source_origin = root_["source"].origin();
    if (!root_["steps"]) static_cast<void>(root_["kernel"].string());  // Its lack is the first thing to tell.
    if (root_["description"]) spec_.description = root_["description"].string();
    std::vector<std::string> options;
    for (const Entry& option : root_["options"].items()) options.push_back(option.string());
    add_options(spec_, take_varied_options(spec_, options), folder_, root_["options"].origin());
    if (root_["target"]) spec_.target = target_of(root_["target"]);
    constexpr std::array<std::string_view, 3> kCompilers{"auto", "nvrtc", "nvcc"};
    if (const auto compiler = root_["compiler"].choice(kCompilers, 0U))
      spec_.compiler = kCompilers.at(compiler);

    check_strays();
    read_names(constants);
    check_varied_options(spec_, root_["options"].origin());
    for (const Entry& constraint : root_["constraints"].items(kMaxConstraints))
      spec_.constraints.push_back(constraint.expression(names_));
    read_operands();
    spec_.steps = read_steps(root_, spec_, names_);
    read_verify(root_["verify"]);
    read_dispatch(root_["dispatch"]);
    spec_.objective = read_objective(root_["objective"], spec_, names_);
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

  /// A launch has `args` of its own, which are names. A parameter may be called `steps`, and lists numbers.
  [[nodiscard]] bool is_stray(const Entry& entry) const {
    if (entry.key() == "objective" && entry.is_string())
      return !stored_ && !entry.string().empty() && objective_in(entry.string());
    if (is_any_of(entry.key(), {"dispatch", "objective"})) return entry.is_table();
    return entry.is_array() && (!is_any_of(entry.key(), {"args", "locals", "steps"}) ||
                                std::ranges::any_of(entry.items(), &Entry::is_table));
  }

  /// TOML gives every later line to the open table, where a list of constraints would pass for a parameter.
  void check_strays() const {
    for (const char* table : {"constants", "problem", "params", "derived", "launch", "verify", "dispatch"})
      for (const char* stray :
           {"constraints", "options", "args", "symbols", "locals", "steps", "dispatch", "objective"})
        if (const Entry entry = root_[table][stray]; is_stray(entry))
          entry.refuse("move this key above the first [table]");
  }

  void read_constants(const Settings& chosen) {
    std::vector<std::string> known;
    for (const Entry& entry : root_["constants"].members()) {
      Value value = entry.value();
      for (const auto& [name, replacement] : chosen)
        if (name == entry.key()) value = replacement;
      if (value.repr() != entry.value().repr()) spec_.changed_constants.emplace_back(entry.key(), value);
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
      spec_.default_sizes.push_back(read_size(sizes[i], names_));
      define_name(names_, sizes[i].key(), Expression::slot(spec_.size_slot(i)), sizes[i].origin());
    }
    for (std::size_t i = 0; i < parameters.size(); ++i)
      define_name(names_, parameters[i].key(), Expression::slot(i), parameters[i].origin());
    name_buffers(spec_, root_["args"].items(kMaxNames), root_["symbols"].items(kMaxNames).size(), names_);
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

  void read_operands() {
    std::vector<Argument> inner;
    const ArgumentReader reader{spec_, names_, root_["verify"], folder_, inner};
    for (const Entry& entry : root_["args"].items(kMaxNames))
      spec_.arguments.push_back(reader.read(entry, true));
    for (const Entry& entry : root_["symbols"].items(kMaxNames))
      spec_.arguments.push_back(reader.read(entry, false));
    std::ranges::move(inner, std::back_inserter(spec_.arguments));
    if (spec_.arguments.size() > kMaxArguments)
      root_["args"].refuse(
          fmt::format("with the buffers of their structs, they are over the limit of {}", kMaxArguments));
    for (const Entry& entry : root_["locals"].items(kMaxLocals))
      spec_.locals.push_back(read_local(entry, reader));
  }

  void read_verify(const Entry& verify) {
    verify.allow_only({"reference", "block", "grid", "cluster", "shared", "cooperative", "args", "rtol",
                       "atol", "problems", "misaligned", "constraints_complete"});
    spec_.constraints_complete = verify["constraints_complete"].flag(false);
    spec_.reference = read_reference(verify, spec_, names_);
    for (const Entry& problem : verify["problems"].items(kMaxNames))
      spec_.verify_sizes.push_back(read_sizes(problem, spec_, names_));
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
      for (const Entry& bound : entry.items(kMaxNames)) dispatch.bounds.push_back(read_size(bound, names_));
      std::ranges::sort(dispatch.bounds);
    }
  }

  Entry root_;
  fs::path folder_;
  bool stored_;
  Spec spec_;
  Names names_;
};

}  // namespace

Spec read_own_spec(const Document& document, const Settings& constants, bool stored) {
  return SpecReader(Entry(document), document.file, stored).read(constants);
}

}  // namespace autotune::tuner
