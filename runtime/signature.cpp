#include "runtime/signature.hpp"

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace autotune::runtime {
namespace {

using tuner::Bits;
using tuner::Scalar;

constexpr std::array kElementNames{"any",         "int8",      "int16",     "int32",   "int64",
                                   "float16",     "bfloat16",  "float32",   "float64", "float8_e4m3",
                                   "float8_e5m2", "complex64", "complex128"};

std::uint8_t element_code(const tuner::Type& type) {
  if (!type.floating())
    return static_cast<std::uint8_t>(std::bit_width(static_cast<unsigned>(type.scalar.bytes)));
  return position_in<std::uint8_t>(kElementNames, (type.complex ? type : tuner::Type{type.scalar}).name())
      .value();
}

/// Bytes may hold 8-bit floats, and pairs of floats complex numbers.
bool can_stand_for(unsigned given, const tuner::Type& wanted) {
  if (wanted.scalar.bytes == 1)
    return wanted.floating() ? given == AUTOTUNE_INT8
                             : given == AUTOTUNE_FLOAT8_E4M3 || given == AUTOTUNE_FLOAT8_E5M2;
  return wanted.floating() && wanted.lanes == 2 && wanted.scalar.bytes >= 4 &&
         given == (wanted.scalar.bytes == 4 ? AUTOTUNE_COMPLEX64 : AUTOTUNE_COMPLEX128);
}

/// The bits of an element above these tell its sign, which a spec does not mind.
constexpr unsigned kWithoutSign = 15;

/// No shortcut accepts the last bit, which all rare pairs share.
constexpr unsigned kLastBit = 63;
constexpr std::uint64_t pair_bit(unsigned kind, unsigned element = AUTOTUNE_ANY) {
  return std::uint64_t{1} << std::min((element & kWithoutSign) * AUTOTUNE_ARG_BYTES + kind, kLastBit);
}

/// Notes the GPU and the length of a pointer. False if that takes more than a glance.
bool note_buffer(const Arg& arg, Call& call) {
  if (arg.device < -1 || (arg.device >= 0 && call.device >= 0 && arg.device != call.device)) return false;
  call.device = std::max(call.device, arg.device);
  call.has_lengths |= arg.bytes >= 0;
  return true;
}

const char* describe(const Arg& arg) {
  switch (arg.kind) {
    case AUTOTUNE_ARG_FLOAT: return "a floating-point number";
    case AUTOTUNE_ARG_POINTER:
    case AUTOTUNE_ARG_VIEW:
    case AUTOTUNE_ARG_CONST_POINTER: return "a buffer";
    case AUTOTUNE_ARG_FIELDS:
    case AUTOTUNE_ARG_BYTES: return "a struct";
    case AUTOTUNE_ARG_WORKSPACE: return "a workspace, which goes after the last argument";
    default: return "an integer";
  }
}

}  // namespace

Signature::Signature(const tuner::Spec& spec)
    : size_count_(spec.size_names.size()), kernel_(spec.name), size_names_(spec.size_names) {
  std::vector<int> carriers(size_count_);
  for (const tuner::Argument& argument : spec.arguments) {
    Slot slot{.name = "'" + argument.name + "'", .bytes = argument.bytes, .written = argument.written()};
    if (argument.is_buffer()) {
      slot.kind = Slot::Kind::buffer;
      const tuner::Array& array = *argument.array;
      slot.type = array.pointers ? tuner::find_type("uint64").value() : array.type;
      slot.written &= !array.pointers;
      slot.length_is =
          spec.size_named_by(array.axes.size() == 1 && array.axes[0].stride.constant() == tuner::Value(1)
                                 ? array.axes[0].extent
                                 : array.pointers.value_or(array.extents[0]));
      slot.any_size = argument.has_any_size();
      if (slot.any_size) slot.length_is.reset();
      slot.optional = argument.is_optional();
      slot.within = argument.within;
      for (const auto& [extent, stride] : array.axes)
        slot.axes.push_back({spec.size_named_by(extent), spec.size_named_by(stride)});
    } else if (const auto number = argument.number()) {
      slot.kind = Slot::Kind::number;
      slot.type = number->type;
      slot.description = number->description;
    }
    for (const tuner::Field& field : argument.fields)
      if (field.carries) slot.carriers.push_back({*field.carries, field.type.scalar, field.offset});
    for (const Carrier& carrier : slot.carriers) ++carriers[carrier.size];
    add(std::move(slot));
  }
  // A size that comes twice must be compared, which only the long way does.
  all_carried_ = std::ranges::count(carriers, 1) == std::ssize(carriers);
  for (Shortcut& shortcut : shortcuts_)
    if (shortcut.carries >= 0 && carriers[static_cast<std::size_t>(shortcut.carries)] > 1)
      shortcut.accepts = 0;
  for (std::size_t i = 0; i < spec.arguments.size(); ++i) add_leaves(spec, i);
}

Signature::Signature(std::string kernel, const std::vector<jit::KernelParameter>& parameters)
    : kernel_(std::move(kernel)) {
  for (const jit::KernelParameter& parameter : parameters) {
    Slot slot{.name = fmt::format("{} ({})", slots_.size() + 1, parameter.type),
              .type = tuner::find_type(parameter.element()),
              .bytes = parameter.bytes};
    if (parameter.is_pointer()) {
      slot.kind = Slot::Kind::buffer;
      slot.written = !parameter.points_to_const();
      if (slot.type && slot.type->scalar.bytes == 1) slot.type.reset();  // Bytes stand for any memory.
    } else if (slot.type && slot.type->lanes == 1) {
      slot.kind = Slot::Kind::number;
      slot.description = "a scalar " + slot.type->name();
    }
    add(std::move(slot));
  }
}

void Signature::add(Slot slot) {
  if (slot.kind == Slot::Kind::buffer && slot.type) {
    slot.element = element_code(*slot.type);
    slot.alignment_mask = static_cast<std::uint64_t>(slot.type->alignment() - 1);
  }
  if (slots_.size() == tuner::kMaxArguments)
    fail_input("{} has more than {} parameters", kernel_, slots_.size());
  Shortcut shortcut;
  if (slot.kind == Slot::Kind::buffer && !slot.any_size) {
    shortcut = {.forbidden = slot.alignment_mask, .nonzero = true};
    for (const unsigned element : {unsigned{AUTOTUNE_ANY}, unsigned{slot.element}})
      shortcut.accepts |= pair_bit(AUTOTUNE_ARG_POINTER, element) |
                          (slot.written ? 0 : pair_bit(AUTOTUNE_ARG_CONST_POINTER, element));
  } else if (slot.kind == Slot::Kind::number && !slot.type->floating()) {
    // Negative numbers take the long way, so that signed and unsigned arguments can share this one.
    const Scalar type = slot.type->scalar;
    const int bits =
        type.family == Scalar::boolean ? 1 : 8 * type.bytes - (type.family == Scalar::signed_integer ? 1 : 0);
    shortcut = {.accepts = pair_bit(AUTOTUNE_ARG_INT) | pair_bit(AUTOTUNE_ARG_UINT),
                .forbidden = ~Bits{0} << std::min(bits, 53)};
    if (!slot.carriers.empty()) shortcut.carries = static_cast<std::int16_t>(slot.carriers[0].size);
  } else if (slot.kind == Slot::Kind::number && slot.bytes >= 4 && slot.carriers.empty()) {
    shortcut = {.accepts = pair_bit(AUTOTUNE_ARG_FLOAT), .to_float = slot.bytes == 4};
  }
  shortcut.accepts &= ~(std::uint64_t{1} << kLastBit);
  if (!slot.within) shortcuts_.push_back(shortcut);
  ++argument_count_;
  slots_.push_back(std::move(slot));
}

void Signature::refuse(const Slot& slot, std::string_view cause) const {
  fail_input("{}: the argument {} {}", kernel_, slot.name, cause);
}

Bits Signature::pack_number(const Slot& slot, const Arg& arg) const {
  const Scalar type = slot.type->scalar;
  const bool is_unsigned = arg.kind == AUTOTUNE_ARG_UINT || arg.kind == AUTOTUNE_ARG_ADDRESS;
  if (arg.kind == AUTOTUNE_ARG_FLOAT && type.family == Scalar::floating)
    return tuner::encode_float(type, arg.value.real);
  if (arg.kind != AUTOTUNE_ARG_INT && !is_unsigned)
    refuse(slot, fmt::format("must be {}, and is {}", slot.description, describe(arg)));
  if (is_unsigned && arg.value.integer < 0) {  // 2^63 or more.
    if (type.family == Scalar::unsigned_integer && type.bytes == 8)
      return static_cast<Bits>(arg.value.integer);
    refuse(slot, fmt::format("is {}, which does not fit its type, {}", static_cast<Bits>(arg.value.integer),
                             slot.type->name()));
  }
  const auto bits = tuner::encode(type, arg.value.integer);
  if (!bits)
    refuse(slot, fmt::format("is {}, which does not fit its type, {}", arg.value.integer, slot.type->name()));
  return *bits;
}

Bits Signature::pack_buffer(const Slot& slot, const Arg& given, Call& call) const {
  const Arg arg = pointer_in(slot, given);
  if (arg.kind != AUTOTUNE_ARG_POINTER && arg.kind != AUTOTUNE_ARG_CONST_POINTER &&
      arg.kind != AUTOTUNE_ARG_ADDRESS)
    refuse(slot, fmt::format("must be a buffer, and is {}", describe(arg)));
  if (slot.written && arg.kind == AUTOTUNE_ARG_CONST_POINTER)
    refuse(slot, "is written by the kernel, and this buffer is read-only");
  const unsigned element = arg.element & kWithoutSign;
  if (element != slot.element && element != AUTOTUNE_ANY && slot.element != AUTOTUNE_ANY &&
      !can_stand_for(element, *slot.type))
    refuse(slot, fmt::format("must hold {}, and holds {}", slot.type->name(),
                             element < kElementNames.size() ? kElementNames[element] : "an unknown type"));
  const Bits address = arg.kind == AUTOTUNE_ARG_ADDRESS ? static_cast<Bits>(arg.value.integer)
                                                        : reinterpret_cast<Bits>(arg.value.pointer);
  if ((address & slot.alignment_mask) != 0)
    refuse(slot, fmt::format("must be aligned to {} bytes", slot.alignment_mask + 1));
  if (arg.device >= 0) {
    if (call.device >= 0 && call.device != arg.device)
      refuse(slot, fmt::format("is on GPU {}, and an earlier one on GPU {}", arg.device, call.device));
    call.device = arg.device;
  }
  call.finds_device |= arg.device == AUTOTUNE_FIND_DEVICE;
  call.has_lengths |= arg.bytes >= 0 || address == 0 || given.kind == AUTOTUNE_ARG_VIEW;
  call.unusual |= address == 0;
  return address;
}

std::span<const Arg> Signature::take_workspace(std::span<const Arg> args, Call& call) const {
  const std::size_t count = shortcuts_.size();
  const bool has_workspace = !args.empty() && args.back().kind == AUTOTUNE_ARG_WORKSPACE;
  if (!has_workspace || args.size() != count + 1)
    fail_input("{} takes {} arguments, and got {}: {}", kernel_, count, args.size() - (has_workspace ? 1 : 0),
               fmt::join(mapped(std::span(slots_).first(count), &Slot::name), ", "));
  const Arg& workspace = args.back();
  const auto address = reinterpret_cast<Bits>(workspace.value.pointer);
  if (address % tuner::kWorkspaceAlignment != 0 || workspace.bytes < 0 ||
      (address == 0 && workspace.bytes > 0))
    fail_input("{}: a workspace must be GPU memory that is aligned to {} bytes", kernel_,
               tuner::kWorkspaceAlignment);
  if (workspace.device >= 0) call.device = workspace.device;
  if (call.room != nullptr) call.room->workspace = &workspace;
  return args.first(count);
}

void Signature::pack(std::span<const Arg> args, const Problem* sizes, Call& call) const {
  if (args.size() != shortcuts_.size()) [[unlikely]]
    args = take_workspace(args, call);
  call.args = args;
  call.size_count = size_count_;
  if (!all_carried_) std::fill_n(call.numbers.begin(), size_count_, -1);
  const Shortcut* const shortcuts = shortcuts_.data();
  for (std::size_t i = 0; i < args.size(); ++i) {
    const Shortcut& shortcut = shortcuts[i];
    const Arg& arg = args[i];
    const auto word = std::bit_cast<Bits>(arg.value);
    call.words[i] = word;
    call.pointers[i] = &call.words[i];
    const bool common = (shortcut.accepts & pair_bit(arg.kind, arg.element)) != 0 &&
                        (word & shortcut.forbidden) == 0 && (word != 0 || !shortcut.nonzero);
    if (!common || ((arg.device & arg.bytes) != -1 && !(shortcut.nonzero && note_buffer(arg, call))))
        [[unlikely]]
      pack_one(i, call);
    else if (shortcut.carries >= 0)
      call.numbers[static_cast<std::size_t>(shortcut.carries)] = static_cast<std::int64_t>(word);
    else if (shortcut.to_float)
      call.words[i] = std::bit_cast<std::uint32_t>(static_cast<float>(arg.value.real));
  }
  if (sizes != nullptr || !all_carried_) complete_sizes(sizes, call);
}

void Signature::pack_one(std::size_t i, Call& call) const {
  const Slot& slot = slots_[i];
  const Arg& arg = call.args[i];
  const char* bytes = nullptr;
  if (slot.kind == Slot::Kind::buffer) {
    call.words[i] = pack_buffer(slot, arg, call);
    if (slot.any_size && call.bytes_of(i) < 0 && (call.words[i] != 0 || !slot.optional))
      refuse(slot, "may have any size, so it must come with its bytes");
  } else if (arg.kind == AUTOTUNE_ARG_BYTES) {
    if (arg.bytes != slot.bytes || arg.value.pointer == nullptr)
      refuse(slot, fmt::format("must have {} bytes, and has {}", slot.bytes, arg.bytes));
    bytes = static_cast<const char*>(arg.value.pointer);
    call.unusual |= slot.kind == Slot::Kind::number;
  } else if (slot.kind == Slot::Kind::number) {
    call.words[i] = pack_number(slot, arg);
  } else if (call.room != nullptr && slot.takes_fields &&
             (arg.kind == AUTOTUNE_ARG_FIELDS || (slot.type && slot.type->complex))) {
    bytes = pack_fields(slot, arg, call);
  } else {
    refuse(slot, fmt::format("must be a struct of {} bytes, and is {}", slot.bytes,
                             arg.kind == AUTOTUNE_ARG_FIELDS ? "a list of fields" : describe(arg)));
  }
  if (bytes != nullptr) call.pointers[i] = const_cast<char*>(bytes);
  for (const Leaf& leaf : arg.kind == AUTOTUNE_ARG_BYTES ? std::span(slot.leaves) : std::span<const Leaf>())
    if (leaf.slot < argument_count_) pack_inner_buffer(leaf.slot, call);
  for (const Carrier& carrier : slot.carriers) {
    Bits bits = call.words[i];
    if (bytes != nullptr)
      std::memcpy(&(bits = 0), bytes + carrier.offset, static_cast<std::size_t>(carrier.type.bytes));
    const double number = tuner::decode(carrier.type, bits);
    if (!(number >= 0 && number < 0x1p53))
      refuse(slot, fmt::format("gives the size {} as {}", size_names_[carrier.size], number));
    std::int64_t& size = call.numbers[carrier.size];
    if (!all_carried_ && size >= 0 && size != static_cast<std::int64_t>(number))
      refuse(slot, fmt::format("gives the size {} as {}, and an earlier one as {}", size_names_[carrier.size],
                               number, size));
    size = static_cast<std::int64_t>(number);
  }
}

void Signature::complete_sizes(const Problem* sizes, Call& call) const {
  if (sizes != nullptr) {
    for (const auto& [name, value] : *sizes) {
      const std::size_t index = position_in(size_names_, name).value_or(size_names_.size());
      if (index == size_names_.size())
        fail_input("{}: there is no problem size '{}'{}", kernel_, name, suggestion(name, size_names_));
      if (value < 0)
        fail_input("{}: the problem size {} is {}, and cannot be negative", kernel_, name, value);
      if (call.numbers[index] >= 0 && call.numbers[index] != value)
        fail_input("{}: the problem size {} is given as {}, but its argument says {}", kernel_, name, value,
                   call.numbers[index]);
      call.numbers[index] = value;
    }
  }
  take_sizes_of_views(call);
  for (std::size_t i = 0; i < argument_count_; ++i) {
    const Slot& slot = slots_[i];
    if (!slot.length_is || call.numbers[*slot.length_is] >= 0) continue;
    if (const std::int64_t bytes = pointer_in(slot, given_for(call, i)).bytes; bytes >= 0)
      call.numbers[*slot.length_is] = bytes / slot.type->bytes();
  }
  for (std::size_t i = 0; i < size_names_.size(); ++i)
    if (call.numbers[i] < 0)
      fail_input(
          "{}: no argument carries the problem size '{}', so the launch must give it among its sizes: "
          "an autotune::Problem after the stream in C++, or sizes={{...}} in Python",
          kernel_, size_names_[i]);
}

void Signature::check_length(const Call& call, std::size_t index, std::int64_t elements) const {
  const Slot& slot = slots_[index];
  const std::int64_t bytes = pointer_in(slot, given_for(call, index)).bytes;
  if (bytes >= 0 && bytes / slot.type->bytes() < elements)
    refuse(slot, fmt::format("is too short: it needs {} elements, and has {}", elements,
                             bytes / slot.type->bytes()));
  if (call.words[index] == 0 && elements > 0 && !slot.optional)
    refuse(slot, fmt::format("is null, and needs {} elements", elements));
}

}  // namespace autotune::runtime
