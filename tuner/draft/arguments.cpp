#include <fmt/format.h>

#include "tuner/draft/plan.hpp"
#include "tuner/spec/types.hpp"

namespace autotune::tuner::draft {
namespace {

struct Use {
  bool read = false, written = false, accumulated = false;
};

/// A pointer that is passed on or copied may be put to any use.
Use use_of(const Plan& plan, const Declaration& buffer) {
  if (buffer.is_const) return {.read = true};
  Use use;
  const Tokens& body = plan.body;
  for (std::size_t i = 0; i < body.size(); ++i) {
    if (body[i] != buffer.name || among(at(body, i - 1), ". ->")) continue;
    std::size_t next = i + 1;
    while (among(at(body, next), "[ .")) next = body[next] == "[" ? partner(body, next) + 1 : next + 2;
    const bool address = at(body, i - 1) == "&" || (next == i + 1 && at(body, i - 1) != "*");
    use.accumulated |= at(body, i - (at(body, i - 1) == "&" ? 3 : 2)).starts_with("atomic");
    use.written |= address || among(at(body, next), "= += -= *= /= |= &= ^= ++ --");
    use.read |= address || at(body, next) != "=";
  }
  return use;
}

bool is_integer(const std::string& type) { return find_type(type) && !find_type(type)->floating(); }

class Arguments {
 public:
  explicit Arguments(Plan& plan) : plan_(plan) {
    for (const Declaration& written : plan.kernel.parameters) {
      Declaration& parameter = parameters_.emplace_back(plan.resolved(written));
      if (parameter.name.empty()) parameter.name = plan.fresh_name(fmt::format("arg{}", parameters_.size()));
      if (parameter.pointers == 1 && is_integer(plan.type_name(parameter.type)) && holds_offsets(parameter))
        offsets_ = parameter.name;
    }
    if (offsets_.empty()) return;
    for (const std::string& size : plan.sizes)
      if (sounds_like(size, "nnz nonzeros edges")) entries_ = size;
    if (entries_.empty()) entries_ = plan.fresh_name("nnz");
    std::erase_if(plan.problem, [&](const Entry& size) { return size.key == entries_; });
    plan.problem.push_back(
        {entries_, "8_388_608", "the number of entries that " + offsets_ + " points into"});
  }

  void add() {
    for (const Declaration& parameter : parameters_)
      plan_.args.push_back(parameter.pointers > 0 ? buffer(parameter) : by_value(parameter));
    for (const Declaration& written : plan_.outline.symbols) {
      if (!has(plan_.reached, written.name)) continue;
      const std::string type = plan_.type_name(plan_.resolved(written).type);
      const std::string size = written.extents.empty() ? "1" : declared_size(written);
      plan_.symbols.push_back(entry(written.name, type,
                                    ", size = " + (size.empty() ? kTodo : toml_string(size)),
                                    size.empty() ? "its number of elements" : "it is filled at random"));
    }
  }

 private:
  /// As CSR's row pointers: read at `i` and at `i + 1`, and the source of further indices.
  [[nodiscard]] bool holds_offsets(const Declaration& buffer) const {
    const std::vector<Tokens> indices = subscripts(plan_, buffer.name);
    const auto is_next = [](const Tokens& index) { return slice(index, 1, 4) == Tokens{"+", "1"}; };
    return std::any_of(indices.begin(), indices.end(), is_next) && indexed_by(buffer.name) != nullptr;
  }

  [[nodiscard]] bool indexes(const std::string& source, const std::string& target) const {
    const std::vector<Tokens> indices = subscripts(plan_, target);
    return source != target && std::any_of(indices.begin(), indices.end(),
                                           [&](const Tokens& index) { return plan_.depends(index, source); });
  }

  /// A buffer whose indices come from `source`.
  [[nodiscard]] const Declaration* indexed_by(const std::string& source) const {
    for (const Declaration& target : plan_.kernel.parameters)
      if (indexes(source, target.name)) return &target;
    return nullptr;
  }

  [[nodiscard]] std::string declared_size(const Declaration& array) const {
    Tokens factors;
    for (const Tokens& extent : array.extents) {
      const std::string text = plan_.translate(extent, true);
      factors.push_back(extent.size() > 1 && array.extents.size() > 1 && !text.empty() ? "(" + text + ")"
                                                                                       : text);
    }
    return has(factors, "") ? "" : joined(factors, " * ");
  }

  /// Whether the body does more with a pointer than hand it to an atomic function.
  [[nodiscard]] bool has_offset(const std::string& name) const {
    const Tokens& body = plan_.body;
    for (std::size_t i = 0; i < body.size(); ++i)
      if (body[i] == name && !(at(body, i - 2).starts_with("atomic") && at(body, i + 1) == ",")) return true;
    return false;
  }

  /// Empty if nothing hints at it.
  [[nodiscard]] std::string size_of(const Declaration& buffer) const {
    if (std::string size = declared_size(buffer); !size.empty() || buffer.extents.size() > 1) return size;
    if (use_of(plan_, buffer).accumulated && !has_offset(buffer.name)) return "1";
    const auto gathers = [&](const Declaration& other) {
      return other.name != offsets_ && other.pointers > 0 && indexes(other.name, buffer.name);
    };
    const bool gathered = std::any_of(parameters_.begin(), parameters_.end(), gathers);
    if (!offsets_.empty() && !gathered && indexes(offsets_, buffer.name)) return entries_;
    Tokens factors = extent_of(plan_, buffer.name);
    if (factors.empty()) {  // As large as the largest of the others.
      for (const Declaration& other : parameters_)
        if (Tokens extent = extent_of(plan_, other.name); extent.size() > factors.size())
          factors = std::move(extent);
      for (const std::string& size : plan_.sizes)
        if (gathered && sounds_like(size, "cols columns ncols") && factors.size() == 1) factors = {size};
    }
    if (factors.empty() && plan_.sizes.size() <= 2) factors = plan_.sizes;
    return joined(factors, " * ") + (buffer.name == offsets_ && !factors.empty() ? " + 1" : "");
  }

  static Entry entry(const std::string& name, const std::string& type, const std::string& rest,
                     std::string note) {
    if (type.empty()) note = "a type that a spec knows, such as float4, or uint8 with the size in bytes";
    return {name,
            fmt::format("{{ name = {}, type = {}{} }}", toml_string(name),
                        type.empty() ? kTodo : toml_string(type), rest),
            std::move(note)};
  }

  [[nodiscard]] Entry buffer(const Declaration& buffer) const {
    if (buffer.pointers > 1)
      return {buffer.name, entry(buffer.name, "", ", size = " + kTodo, "").value,
              "a spec cannot pass pointers to pointers; tune a kernel that takes flat buffers"};
    const std::string type = plan_.type_name(buffer.type), size = size_of(buffer);
    const Use use = use_of(plan_, buffer);
    std::string rest = ", size = " + (size.empty() ? kTodo : toml_string(size));
    std::string note = size.empty() ? "its number of elements" : "the size";
    if (use.written) rest += use.read ? R"(, access = "inout")" : R"(, access = "out")";
    const Declaration* target =
        is_integer(type) && find_type(type)->bytes() >= 4 ? indexed_by(buffer.name) : nullptr;
    if (use.accumulated || (use.written && !use.read)) {
      rest += ", value = 0";
    } else if (buffer.name == offsets_ && !size.empty()) {
      rest += fmt::format(R"x(, generate = "i * {} // ({})")x", entries_, size.substr(0, size.size() - 4));
      note += ", and these offsets, which make rows of one length; `file` takes real ones";
    } else if (target != nullptr && !size_of(*target).empty()) {
      rest += fmt::format(", random = [0, {}]", toml_string(size_of(*target)));
      note += ", and that it holds indices into " + target->name;
    }
    const std::vector<Tokens> indices = subscripts(plan_, buffer.name);
    if (use.written && !indices.empty() && indices[0] == Tokens{"blockIdx.x"})
      note += "; if each block writes its part of a sum, write access = \"partial_sums\"";
    return entry(buffer.name, type, rest, note);
  }

  [[nodiscard]] Entry scalar(const Declaration& scalar) const {
    const std::string type = plan_.type_name(scalar.type);
    if (has(plan_.sizes, scalar.name)) return entry(scalar.name, type, "", "");
    if (!has(plan_.reached, scalar.name)) return entry(scalar.name, type, ", value = 0", "");
    // An integer may steer loops and indices, so no value is safe.
    if (is_integer(type) && type != "bool" && !sounds_like(scalar.name, "seed"))
      return entry(scalar.name, type, ", value = " + kTodo, "the value that your application passes");
    return entry(scalar.name, type, ", value = 1", "the value");
  }

  [[nodiscard]] Entry by_value(const Declaration& parameter) const {
    const auto knob = plan_.knobs.find(at(parameter.type, 0));
    const auto found =
        plan_.outline.structs.find(knob != plan_.knobs.end() ? knob->second.type : at(parameter.type, 0));
    if (found == plan_.outline.structs.end()) return scalar(parameter);
    const Tokens& members = found->second;
    Tokens fields;
    std::string note = "the values of the fields";
    for (std::size_t begin = 0, end = 0; begin < members.size(); begin = end + 1) {
      end = find_outside(members, begin, "; {");
      Tokens member = slice(members, begin + (at(members, begin + 1) == ":" ? 2 : 0), end);
      if (at(members, end) == "{") end = partner(members, end);
      if (has(slice(member, 0, find_outside(member, 0, "=")), "(") ||
          among(at(member, 0), "static using typedef"))
        continue;
      const std::vector<Tokens> items = split_list(member);
      for (const Tokens& item : items) {
        Declaration field = plan_.resolved(parse_declaration(items[0]));
        if (&item != items.data()) field.name = at(item, 0);
        if (field.pointers > 0) {
          field.type.clear();
          note = "a field must be a scalar: write an array out, and pass a pointer as an argument of its own";
        }
        fields.push_back(scalar(field).value);
      }
    }
    return {parameter.name,
            fmt::format("{{ name = {}, fields = [{}] }}", toml_string(parameter.name), joined(fields, ", ")),
            note};
  }

  Plan& plan_;
  std::vector<Declaration> parameters_;
  std::string offsets_;  ///< The buffer that `holds_offsets`.
  std::string entries_;  ///< The size of what it points into.
};

}  // namespace

void plan_arguments(Plan& plan) { Arguments(plan).add(); }

}  // namespace autotune::tuner::draft
