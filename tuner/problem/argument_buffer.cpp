#include "tuner/problem/argument_reader.hpp"

namespace autotune::tuner {
namespace {

Tolerance read_tolerance(const Entry& entry, const Names& names, Tolerance inherited) {
  const auto read = [&](const char* key, std::optional<double>& bound) {
    if (!entry[key]) return;
    const Expression expression = entry[key].expression(names);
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

void read_comparison(const Entry& entry, Tolerance& tolerance) {
  tolerance.compare = entry["compare"].choice(kCompareNames, Compare::elements);
  if (!entry["mismatches"]) return;
  const Value share = entry["mismatches"].value();
  if (!share.is_number() || !(share.real() >= 0 && share.real() < 1))
    entry["mismatches"].refuse("expected a fraction that is at least 0 and less than 1, such as 0.01 for 1%");
  tolerance.mismatches = share.real();
}

void read_table(const Entry& entry, const Names& names, Array& array) {
  if (!entry["pointers"]) return;
  for (const char* key : {"shape", "optional", "symbol"})
    if (entry[key]) entry[key].refuse("a table of pointers cannot have this key");
  if (ArgumentReader::access_of(entry["access"]) == Access::partial_sums)
    entry["access"].refuse("a table of pointers cannot hold partial sums");
  array.pointers = entry["pointers"].expression(names);
  array.extents[0] = {fmt::format("({}) * ({})", array.pointers->text(), array.extents[0].text()),
                      entry.origin(), names};
}

}  // namespace

bool BufferArgument::is_meant_by(const Entry& entry) {
  return entry.has("size") || entry.has("shape") || entry.has("pointers") || entry.has("access");
}

void BufferArgument::read(const Entry& entry, const ArgumentReader& reader, Argument& argument) {
  entry.allow_only({"name",     "type",     "size",     "shape",   "strides",    "pointers",
                    "optional", "access",   "value",    "random",  "normal",     "generate",
                    "file",     "expected", "rtol",     "atol",    "mismatches", "compare",
                    "symbol",   "texture",  "restrict", "any_size"});
  Array& array = argument.array.emplace(reader.array_of(entry));
  array.fill = reader.fill_of(entry);
  read_table(entry, reader.names, array);
  if (entry["expected"])
    array.expected = {.kind = Fill::Kind::npy_file, .file = reader.folder / entry["expected"].string()};
  tolerance = read_tolerance(entry, reader.names, read_tolerance(reader.verify, reader.names, {}));
  read_comparison(entry, tolerance);
  symbol = !argument.reaches_kernel() || entry["symbol"].flag(false);
  optional = entry["optional"].flag(false);
  restricted = entry["restrict"].flag(false);
  if (entry["restrict"] && !array.pointers)
    entry["restrict"].refuse(
        "only a table of pointers takes this key, since a launch sees where other buffers lie");
  if (symbol && (optional || argument.within || array.pointers))
    entry.refuse("a symbol cannot be optional, a table of pointers, or a field of a struct");
  access = ArgumentReader::access_of(entry["access"]);
  any_size = entry["any_size"].flag(false);
  if (any_size &&
      (symbol || argument.within || array.pointers || entry["shape"] || access == Access::partial_sums))
    entry["any_size"].refuse(
        "a symbol, a field of a struct, a table, partial sums or a buffer with a shape cannot have this key");
  if (symbol && argument.written()) entry["access"].refuse("a symbol can only be an input");
  const Fill& fill = array.fill;
  const bool zeros =
      fill.kind == Fill::Kind::unspecified ||
      (fill.kind == Fill::Kind::constant && fill.value.constant() && !fill.value.constant()->truth());
  if (access == Access::partial_sums && (entry["expected"] || !zeros))
    entry["access"].refuse("partial sums start as zeros, and take no other fill and no expected data");
  if (access == Access::partial_sums && (entry["compare"] || entry["mismatches"]))
    entry["access"].refuse("partial sums are compared by their total, and take no compare or mismatches");
  if (access == Access::partial_sums && entry["strides"])
    entry["strides"].refuse("partial sums have no strides");
  for (const char* key : {"expected", "rtol", "atol", "mismatches"})
    if (tolerance.compare == Compare::none && entry[key])
      entry[key].refuse(R"(this output has compare = "none"; remove one of the two keys)");
  for (const char* key : {"expected", "rtol", "atol", "mismatches", "compare"})
    if (!argument.is_output() && entry[key])
      entry[key].refuse(fmt::format("{} is never compared; remove this key, or make the buffer an output",
                                    argument.written() ? "a scratch buffer" : "an input"));
}

std::string BufferArgument::declaration(const Argument& argument) const {
  const char* use = access == Access::in ? "const " : access == Access::scratch ? "scratch " : "";
  const Array& array = *argument.array;
  const std::vector<std::string> extents =
      array.axes.empty() ? std::vector{array.pointers.value_or(array.extents[0]).text()}
                         : mapped(array.axes, [](const Axis& axis) { return axis.extent.text(); });
  return fmt::format("{}{}{}{} {}[{}]", optional ? "optional " : "", use, array.type.name(),
                     array.pointers ? "*" : "", argument.name, fmt::join(extents, "]["));
}

std::string BufferArgument::mismatch(const Argument& argument, const jit::KernelParameter& given) const {
  const jit::KernelParameter row{given.bytes, std::string(given.element())};
  if (argument.is_table() && !(given.is_pointer() && row.is_pointer()))
    return "a table needs a pointer to pointers";
  const jit::KernelParameter& parameter = argument.is_table() ? row : given;
  if (parameter.type == "unsigned long long")
    return "a buffer needs a pointer; for a cudaTextureObject_t, add texture = true";
  if (!parameter.is_pointer()) return "a buffer needs a pointer";
  if (parameter.points_to_const() && access != Access::in && access != Access::inout)
    return "the kernel cannot write to it";
  return is_misread(argument.array->type, parameter) ? "the types differ" : "";
}

void BufferArgument::digest(cache::KeyBuilder& key) const {
  key.add("access", word_for(access, kAccessNames))
      .add("symbol", symbol ? 1 : 0)
      .add("optional", optional ? 1 : 0);
  key.add("compare", word_for(tolerance.compare, kCompareNames));
  key.add("tolerance", fmt::format("{} {} {}", tolerance.relative.value_or(-1),
                                   tolerance.absolute.value_or(-1), tolerance.mismatches));
  if (any_size) key.add("size", "any");
  if (tolerance.bound != Bound::each) key.add("bound", tolerance.bound == Bound::total ? "total" : "either");
}

}  // namespace autotune::tuner
