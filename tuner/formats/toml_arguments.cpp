#include "tuner/formats/toml_arguments.hpp"

#include "tuner/formats/toml_texture.hpp"
#include "tuner/problem/spec_rules.hpp"

namespace autotune::tuner {
namespace {

class ArgumentReader {
 public:
  ArgumentReader(TomlEntry verify, const Names& names, fs::path folder, Spec& spec)
      : verify_(std::move(verify)), names_(names), folder_(std::move(folder)), spec_(spec) {}

  void read(const TomlEntry& entry, bool passed) {
    if (!entry["name"])  // It may be misspelt.
      for (const TomlEntry& member : entry.members())
        if (const std::string hint = suggestion(member.key(), {"name"}); hint.ends_with('?'))
          member.refuse("unknown key" + hint);
    Argument argument{.name = entry["name"].string(), .origin = entry.origin(), .passed = passed};
    for (const Argument& earlier : spec_.arguments)
      if (earlier.name == argument.name)
        entry.refuse(fmt::format("there are two arguments named '{}'", argument.name));
    if (entry["texture"]) {
      read_texture_argument(entry, argument);
    } else if (entry["size"] || entry["access"] || !passed) {
      read_buffer(entry, argument);
    } else if (entry["fields"]) {
      entry.allow_only({"name", "fields"});
      std::vector<Field> fields;
      for (const TomlEntry& field : entry["fields"].items(kMaxNames)) {
        if (field["size"])
          field.refuse("a struct's field cannot be a buffer; pass the buffer as an argument");
        fields.push_back(read_field(field));
      }
      argument.is_struct = true;
      set_fields(argument, std::move(fields));
    } else {
      set_fields(argument, {read_field(entry)});
    }
    spec_.arguments.push_back(std::move(argument));
  }

 private:
  /// The name of a type, or of a constant that holds one.
  [[nodiscard]] Type type_of(const TomlEntry& entry) const {
    std::string name = entry.string();
    for (const auto& [constant, value] : spec_.constants)
      if (constant == name) name = value.macro();
    if (const auto type = find_type(name)) return *type;
    entry.refuse(fmt::format("unknown type '{}'{}{}", shortened(name, 64), suggestion(name, type_names()),
                             name.ends_with('*') ? " A buffer has its element's type and a size." : ""));
  }

  [[nodiscard]] Field read_field(const TomlEntry& entry) const {
    entry.allow_only({"name", "type", "value", "size"});
    Field field{.name = entry["name"].string(), .type = type_of(entry["type"])};
    const auto size = std::find(spec_.size_names.begin(), spec_.size_names.end(), field.name);
    if (size != spec_.size_names.end()) {
      if (entry["value"])
        entry["value"].refuse("this scalar carries the problem size of its name, so it takes no value");
      field.carries = static_cast<std::size_t>(size - spec_.size_names.begin());
      field.value = Expression(field.name, entry.origin(), names_);
    } else if (entry["value"]) {
      field.value = entry["value"].expression(names_);
    } else {
      entry.refuse(
          fmt::format("'{}' needs a value, or a size if it is a buffer, or the name of a problem size{}",
                      field.name, suggestion(field.name, spec_.size_names)));
    }
    return field;
  }

  [[nodiscard]] Fill read_fill(const TomlEntry& entry) const {
    Fill fill;
    int given = 0;
    for (const char* key : {"value", "random", "generate", "file"}) given += entry[key] ? 1 : 0;
    if (given > 1) entry.refuse("give only one of value, random, generate and file");
    if (entry["value"]) fill = {Fill::Kind::constant, entry["value"].expression(names_)};
    if (entry["generate"])
      fill = {Fill::Kind::generated, entry["generate"].expression(generator_names(spec_, names_))};
    if (entry["file"]) fill = {.kind = Fill::Kind::npy_file, .file = folder_ / entry["file"].string()};
    if (entry["random"]) {
      const std::vector<TomlEntry> range = entry["random"].items();
      if (range.size() != 2) entry["random"].refuse("expected [low, high]");
      fill = {Fill::Kind::random, range[0].expression(names_), range[1].expression(names_)};
    }
    return fill;
  }

  [[nodiscard]] Tolerance read_tolerance(const TomlEntry& entry, Tolerance inherited) const {
    const auto read = [&](const char* key, std::optional<double>& bound) {
      if (!entry[key]) return;
      const Expression expression = entry[key].expression(names_);
      if (!expression.slots().empty()) entry[key].refuse("a tolerance may use only numbers and constants");
      const Value value = entry.evaluate(expression);
      if (!value.is_number() || !(value.real() >= 0))
        entry[key].refuse("expected a number that is not negative");
      bound = value.real();
    };
    read("rtol", inherited.relative);
    read("atol", inherited.absolute);
    return inherited;
  }

  static void read_comparison(const TomlEntry& entry, Tolerance& tolerance) {
    tolerance.compare =
        static_cast<Compare>(entry["compare"].choice({kCompareNames.begin(), kCompareNames.end()}, 0));
    if (!entry["mismatches"]) return;
    const Value share = entry["mismatches"].value();
    if (!share.is_number() || !(share.real() >= 0 && share.real() < 1))
      entry["mismatches"].refuse("expected a share from 0 up to, but without, 1, such as 0.01 for 1%");
    tolerance.mismatches = share.real();
  }

  static Access access_of(const TomlEntry& entry) {
    return static_cast<Access>(entry.choice({kAccessNames.begin(), kAccessNames.end()}, 0));
  }

  void read_buffer(const TomlEntry& entry, Argument& argument) const {
    entry.allow_only({"name", "type", "size", "access", "value", "random", "generate", "file", "expected",
                      "rtol", "atol", "mismatches", "compare", "symbol", "texture"});
    argument.type = type_of(entry["type"]);
    argument.size = entry["size"].expression(names_);
    argument.fill = read_fill(entry);
    if (entry["expected"])
      argument.expected = {.kind = Fill::Kind::npy_file, .file = folder_ / entry["expected"].string()};
    argument.tolerance = read_tolerance(entry, read_tolerance(verify_, {}));
    read_comparison(entry, argument.tolerance);
    argument.symbol = !argument.passed || entry["symbol"].flag(false);
    argument.access = access_of(entry["access"]);
    if (argument.symbol && argument.written()) entry["access"].refuse("a symbol can only be an input");
    const Fill& fill = argument.fill;
    const bool zeros =
        fill.kind == Fill::Kind::unspecified ||
        (fill.kind == Fill::Kind::constant && fill.value.constant() && !fill.value.constant()->truth());
    if (argument.access == Access::partial_sums && (entry["expected"] || !zeros))
      entry["access"].refuse("partial sums start as zeros, and take no other fill and no expected data");
    if (argument.access == Access::partial_sums && (entry["compare"] || entry["mismatches"]))
      entry["access"].refuse("partial sums are compared by their total, and take no compare or mismatches");
    for (const char* key : {"expected", "rtol", "atol", "mismatches"})
      if (argument.tolerance.compare == Compare::none && entry[key])
        entry[key].refuse(R"(this output has compare = "none"; remove one of the two keys)");
    for (const char* key : {"expected", "rtol", "atol", "mismatches", "compare"})
      if (!argument.is_output() && entry[key])
        entry[key].refuse(fmt::format("{} is never compared; remove this key, or make the buffer an output",
                                      argument.written() ? "a scratch buffer" : "an input"));
  }

  void read_texture_argument(const TomlEntry& entry, Argument& argument) const {
    if (!argument.passed) entry["texture"].refuse("a symbol cannot be a texture; list it in args");
    if (access_of(entry["access"]) != Access::in) entry["access"].refuse("a texture can only be an input");
    entry.allow_only({"name", "type", "size", "texture", "access", "value", "random", "generate", "file"});
    argument.type = type_of(entry["type"]);
    argument.texture = read_texture(entry, argument.type, names_);
    argument.fill = read_fill(entry);
    set_fields(argument, {{.name = argument.name, .type = find_type("uint64").value()}});
  }

  TomlEntry verify_;
  const Names& names_;
  fs::path folder_;
  Spec& spec_;
};

}  // namespace

void read_toml_arguments(const TomlEntry& root, const Names& names, const fs::path& folder, Spec& spec) {
  ArgumentReader reader(root["verify"], names, folder, spec);
  for (const TomlEntry& entry : root["args"].items(kMaxNames)) reader.read(entry, true);
  for (const TomlEntry& entry : root["symbols"].items(kMaxNames)) reader.read(entry, false);
}

}  // namespace autotune::tuner
