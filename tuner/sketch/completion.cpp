// How a call completes a Sketch.
#include "tuner/formats/load.hpp"
#include "tuner/formats/readers.hpp"
#include "tuner/parse/code.hpp"
#include "tuner/sketch/lengths.hpp"
#include "tuner/sketch/sketch.hpp"

namespace autotune::tuner {

struct ElementType {
  autotune_element element;
  const char* name;  ///< Both C++ and a spec know it.
  const char* header = nullptr;
};

namespace {

constexpr std::array<ElementType, 17> kElementTypes{{
    {AUTOTUNE_INT8, "signed char"},
    {AUTOTUNE_INT16, "short"},
    {AUTOTUNE_INT32, "int"},
    {AUTOTUNE_INT64, "long long"},
    {AUTOTUNE_UINT8, "unsigned char"},
    {AUTOTUNE_UINT16, "unsigned short"},
    {AUTOTUNE_UINT32, "unsigned int"},
    {AUTOTUNE_UINT64, "unsigned long long"},
    {AUTOTUNE_BOOL, "bool"},
    {AUTOTUNE_FLOAT16, "__half", "cuda_fp16.h"},
    {AUTOTUNE_BFLOAT16, "__nv_bfloat16", "cuda_bf16.h"},
    {AUTOTUNE_FLOAT32, "float"},
    {AUTOTUNE_FLOAT64, "double"},
    {AUTOTUNE_FLOAT8_E4M3, "__nv_fp8_e4m3", "cuda_fp8.h"},
    {AUTOTUNE_FLOAT8_E5M2, "__nv_fp8_e5m2", "cuda_fp8.h"},
    {AUTOTUNE_COMPLEX64, "cuda::std::complex<float>", "cuda/std/complex"},
    {AUTOTUNE_COMPLEX128, "cuda::std::complex<double>", "cuda/std/complex"},
}};

/// Null if `arg` does not say what it holds.
const ElementType* element_type_of(const Arg& arg) {
  const auto* found =
      std::ranges::find(kElementTypes, GivenBuffer::pointer_in(arg).element, &ElementType::element);
  return found != kElementTypes.end() ? found : nullptr;
}

bool is_pointer(const Arg& arg) {
  return contains(std::array{AUTOTUNE_ARG_POINTER, AUTOTUNE_ARG_CONST_POINTER, AUTOTUNE_ARG_ADDRESS},
                  GivenBuffer::pointer_in(arg).kind);
}

/// It means something else in an expression.
bool is_reserved(std::string_view name) {
  return is_any_of(name, {"sm_count", "cc", "max_shared", "blocks_per_sm", "in"});
}

/// A value that is no list counts as a list of itself.
json::array listed(const json::value* value) {
  return value == nullptr ? json::array() : value->is_array() ? value->get_array() : json::array(1, *value);
}

}  // namespace

class Sketch::Completer {
 public:
  Completer(const Sketch& sketch, std::span<const Arg> args)
      : sketch_(sketch), operands_(sketch.operands_), args_(args), keys_(sketch.keys_) {
    if (!args_.empty() && args_.back().kind == AUTOTUNE_ARG_WORKSPACE) args_ = args_.first(args_.size() - 1);
    if (args_.size() != operands_.size())
      fail_input("{} takes {} arguments, and got {}: '{}'", sketch.name_, operands_.size(), args_.size(),
                 fmt::join(mapped(operands_, &Operand::name), "', '"));
    pattern_.count = operands_.size();
    for (std::size_t i = 0; i + sketch.symbols_ < operands_.size(); ++i) {
      json::object& entry = entries_.emplace_back(json::object{{"name", operands_[i].name}});
      for (const auto& member : operands_[i].entry) entry[member.key()] = member.value();
    }
  }

  Completion complete(const std::vector<const Pattern*>& earlier) && {
    for (std::size_t i = 0; i < entries_.size(); ++i)
      if (const ElementType* type =
              is_buffer(i) && operands_[i].pointers < 2 ? element_type_of(args_[i]) : nullptr)
        template_types_.emplace(operands_[i].template_type, type);
    template_types_.erase("");
    for (std::size_t i = 0; i < entries_.size(); ++i)
      if (!is_buffer(i)) complete_number(i);
    for (std::size_t i = 0; i < entries_.size(); ++i)
      if (is_buffer(i)) add_sizes_of_shape(i);
    std::vector<std::string> names(operands_.size());
    for (std::size_t i = 0; i < entries_.size(); ++i) names[i] = is_buffer(i) ? operands_[i].name : "";
    LengthGuesser guesser(pattern_, args_, std::move(names), earlier);
    for (std::size_t i = 0; i < entries_.size(); ++i)
      if (is_buffer(i)) complete_buffer(i, guesser);
    for (const Template& kernel : sketch_.templates_) instantiate(kernel);
    return {load(), std::move(pattern_), guesser.doubt()};
  }

 private:
  [[noreturn]] void refuse(std::size_t index, std::string_view cause) const {
    fail_input("{}: the argument '{}' {}", sketch_.name_, operands_[index].name, cause);
  }

  [[nodiscard]] bool is_buffer(std::size_t index) const {
    const Operand& operand = operands_[index];
    return operand.is_buffer() ||
           (!operand.declared && args_[index].kind != AUTOTUNE_ARG_ADDRESS && is_pointer(args_[index]));
  }

  /// Gives the entry a type, unless it has one. Empty if that is not the plain name of one.
  std::optional<Type> settle_type(std::size_t index, const char* otherwise) {
    const Operand& operand = operands_[index];
    json::object& entry = entries_[index];
    const auto bound = template_types_.find(operand.template_type);
    const char* name = !operand.type.empty()            ? operand.type.c_str()
                       : bound != template_types_.end() ? bound->second->name
                                                        : otherwise;
    if (!entry.contains("type") && name == nullptr)
      refuse(index,
             "has a type that neither its declaration nor the call shows; give it a type or fields in args");
    if (!entry.contains("type")) entry["type"] = find_type(name).value().name();
    const json::string* given = entry["type"].if_string();
    const json::value* constants = keys_.as_object().if_contains("constants");
    if (given != nullptr && constants != nullptr && constants->is_object() &&
        constants->get_object().contains(*given))
      given = constants->at(*given).if_string();
    return given != nullptr ? find_type(*given) : std::nullopt;
  }

  /// An integer becomes a problem size where it can, since only then do guards know its range.
  void complete_number(std::size_t index) {
    json::object& entry = entries_[index];
    const std::string& name = operands_[index].name;
    const Arg& arg = args_[index];
    if (entry.contains("fields") || entry.contains("texture")) return;
    const bool is_integer = arg.kind <= AUTOTUNE_ARG_UINT || arg.kind == AUTOTUNE_ARG_ADDRESS;
    const std::optional<Type> type = settle_type(index, is_integer                       ? "int"
                                                        : arg.kind == AUTOTUNE_ARG_FLOAT ? "float"
                                                                                         : nullptr);
    if (entry.contains("value") || !type) return;
    // A value is part of the kernel's digest, so one that the next process may not pass must stay out of it.
    entry["value"] = type->floating() ? json::value(0.5) : json::value(1);
    if (type->floating() || type->lanes > 1) return;
    if (!is_integer) refuse(index, "must be an integer");
    const Pattern::Size size{.argument = index, .name = name, .example = arg.value.integer};
    const bool may_be_size = !is_reserved(name) && !parse::sounds_like(name, "seed"),
               named = !is_reserved(name) && sketch_.named_.contains(name);
    if (named && size.in(args_) < 0)
      refuse(index, fmt::format("is {}, and a size must be from 0 to 2^53", size.example));
    if (!named && type->scalar.family == Scalar::boolean) {
      entry["value"] = size.example != 0;
      pattern_.flags.emplace_back(index, size.example);
    } else if (named || (size.in(args_) >= 0 && may_be_size)) {
      entry.erase("value");
      pattern_.sizes.push_back(size);
    } else if (size.example < 0 && arg.kind == AUTOTUNE_ARG_INT && may_be_size) {
      if (size.example > INT16_MIN) entry["value"] = size.example;  // Such as an axis, or an index to ignore.
      pattern_.negatives.push_back(index);
    }
  }

  [[nodiscard]] bool is_new_size(const json::value& word) const {
    if (!word.is_string()) return false;
    const std::string_view name = word.get_string();
    const json::value* derived = keys_.as_object().if_contains("derived");
    return is_identifier(name) && !sketch_.sets(name) && !is_reserved(name) &&
           !(derived != nullptr && derived->is_object() && derived->get_object().contains(name)) &&
           std::ranges::count(pattern_.sizes, name, &Pattern::Size::name) == 0 &&
           !other_sizes_.contains(name);
  }

  /// A name in a stated shape that no integer has is a size too.
  void add_sizes_of_shape(std::size_t index) {
    const json::object& entry = entries_[index];
    const json::array shape = listed(entry.if_contains("shape")),
                      strides = listed(entry.if_contains("strides"));
    const GivenBuffer given(args_[index], 1);
    for (std::size_t axis = 0; axis < shape.size() && !GivenBuffer::is_absent(args_[index]); ++axis) {
      const bool new_stride = axis < strides.size() && is_new_size(strides[axis]);
      if (!is_new_size(shape[axis]) && !new_stride) continue;
      Pattern::Size size{index, shape.size(), axis};
      if ((size.example = size.in(args_)) < 0 || pattern_.sizes.size() == kMaxNames)
        refuse(index,
               fmt::format("must be an array with {} at least", counted(std::ssize(shape), "axis", "axes")));
      const std::size_t own = given.rank() - shape.size() + axis;
      if (new_stride) other_sizes_[strides[axis].get_string()] = given.stride(own, given.count(own + 1));
      if (!is_new_size(shape[axis])) continue;
      size.name = std::string(shape[axis].get_string());
      pattern_.sizes.push_back(std::move(size));
    }
    if (const json::value* size = entry.if_contains("size");
        size != nullptr && is_new_size(*size) && GivenBuffer::view_in(args_[index]) != nullptr)
      pattern_.sizes.push_back({index, 1, 0, std::string(size->get_string()), given.count()});
  }

  void complete_buffer(std::size_t index, LengthGuesser& guesser) {
    json::object& entry = entries_[index];
    const Operand& operand = operands_[index];
    const Arg& arg = args_[index];
    if (!is_pointer(arg)) refuse(index, "must be a buffer");
    if (operand.pointers > 1 && !entry.contains("pointers"))
      refuse(index, "is a table of pointers; give its pointers and size in args");
    Pattern::Buffer& buffer = pattern_.buffers.emplace_back(
        Pattern::Buffer{index, GivenBuffer::pointer_in(arg).element, GivenBuffer::is_absent(arg)});
    const ElementType* held = operand.pointers < 2 ? element_type_of(arg) : nullptr;
    const std::optional<Type> type = settle_type(index, held != nullptr ? held->name
                                                        : buffer.absent ? "uint8"
                                                                        : nullptr);
    if (operand.access() != "in") entry.emplace("access", operand.access());
    if (buffer.absent) entry.emplace("optional", true);
    if (entry.contains("size") || entry.contains("shape") || !type) return;
    if (buffer.absent) {
      entry["size"] = 0;
      return;
    }
    buffer.unit = held != nullptr ? find_type(held->name)->bytes() : type->scalar.bytes;
    if (const GivenBuffer given(arg, buffer.unit); !given.has_length() || given.count() < 0)
      refuse(index, "comes without a length; pass a view of it, or give its size in args");
    if (!guesser.guess(buffer, std::max<std::int64_t>(type->bytes() / buffer.unit, 1), entry))
      refuse(
          index,
          "is not contiguous, and autotune takes other strides only if they fall from each axis to the next, "
          "and integers that are named like strides have their values; make it contiguous, or give its shape "
          "and strides in args");
    if (const Pattern::Size* stride = guesser.wrong_stride(buffer))
      refuse(index,
             fmt::format("has no axis with the stride {}, which is the value of '{}'; if that is meant, "
                         "give its size in args",
                         stride->example, stride->name));
  }

  void instantiate(const Template& kernel) {
    json::value& name = keys_.at_pointer(kernel.pointer);
    std::vector<std::string> arguments;
    std::size_t needed = 0;
    for (const auto& [parameter, preset] : kernel.parameters) {
      const auto type = template_types_.find(parameter);
      const bool is_set = sketch_.sets(parameter), is_held = !is_set && type != template_types_.end();
      if (!is_set && !is_held && preset.empty())
        fail_input(
            "{}: nothing gives the template parameter '{}' a value; make it one of the params or constants",
            sketch_.name_, parameter);
      arguments.push_back(is_set ? parameter : is_held ? type->second->name : preset);
      if (is_set || is_held) needed = arguments.size();
      if (is_held && type->second->header != nullptr) include(type->second->header);
    }
    arguments.resize(needed);
    name = fmt::format("{}<{}>", std::string_view(name.as_string()), fmt::join(arguments, ", "));
  }

  void include(const std::string& header) {
    const auto names_it = [&](const auto& file) { return file.second.find(header) != std::string::npos; };
    if (std::ranges::none_of(*sketch_.files_, names_it)) headers_.insert(header);
  }

  LoadedSpec load() {
    json::object spec{{kFormKey, 1}}, problem;
    for (const auto& member : keys_.as_object()) spec[member.key()] = member.value();
    for (const Pattern::Size& size : pattern_.sizes) problem[size.name] = size.example;
    problem.insert(other_sizes_.begin(), other_sizes_.end());
    if (const json::object* given = spec["problem"].if_object()) problem.insert(given->begin(), given->end());
    spec["problem"] = std::move(problem);
    spec["args"] = json::array(entries_.begin(), entries_.end());
    json::array options = listed(spec.if_contains("options"));
    for (const std::string& header : headers_) options.emplace_back("-include " + header);
    if (!options.empty()) spec["options"] = std::move(options);
    Bundle bundle{sketch_.name_, json_text(spec)};
    Spec parsed = parse_spec(bundle.spec, bundle.path);
    return {std::move(parsed), std::move(bundle), [files = sketch_.files_](const fs::path& path) {
              const auto file = files->find(path.string());
              return file != files->end() ? file->second : jit::read_source_file(path);
            }};
  }

  const Sketch& sketch_;
  const std::vector<Operand>& operands_;
  std::span<const Arg> args_;
  json::value keys_;
  std::vector<json::object> entries_;
  std::map<std::string, const ElementType*>
      template_types_;  ///< Each comes from the first buffer that has it.
  std::set<std::string> headers_;
  json::object other_sizes_;  ///< The strides that only a view gives.
  Pattern pattern_;
};

Sketch::Completion Sketch::complete(std::span<const Arg> args,
                                    const std::vector<const Pattern*>& earlier) const {
  return Completer(*this, args).complete(earlier);
}

}  // namespace autotune::tuner
