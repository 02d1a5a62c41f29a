#include "runtime/signature.hpp"

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace autotune::runtime {
namespace {

using tuner::Bits;
using tuner::Scalar;

constexpr std::array kElementNames{"any",     "int8",     "int16",   "int32",  "int64",
                                   "float16", "bfloat16", "float32", "float64"};

std::uint8_t element_code(Scalar type) {
  if (type.family != Scalar::floating)
    return static_cast<std::uint8_t>(std::bit_width(static_cast<unsigned>(type.bytes)));
  return type.bytes == 8            ? AUTOTUNE_FLOAT64
         : type.bytes == 4          ? AUTOTUNE_FLOAT32
         : type.fraction_bits == 10 ? AUTOTUNE_FLOAT16
                                    : AUTOTUNE_BFLOAT16;
}

constexpr std::uint64_t pair_bit(unsigned kind, unsigned element = AUTOTUNE_ANY) {
  return std::uint64_t{1} << (kind * kElementNames.size() + element) % 64;
}

const char* describe(const Arg& arg) {
  switch (arg.kind) {
    case AUTOTUNE_ARG_FLOAT: return "a floating-point number";
    case AUTOTUNE_ARG_POINTER:
    case AUTOTUNE_ARG_CONST_POINTER: return "a buffer";
    case AUTOTUNE_ARG_BYTES: return "a struct";
    default: return "an integer";
  }
}

}  // namespace

Signature::Signature(const tuner::Spec& spec)
    : size_count_(spec.size_names.size()), kernel_(spec.name), size_names_(spec.size_names) {
  std::vector<bool> carried(size_count_);
  for (const tuner::Argument& argument : spec.arguments) {
    Slot slot{.name = "'" + argument.name + "'", .bytes = argument.bytes, .written = argument.written()};
    if (argument.is_buffer()) {
      slot.kind = Slot::Kind::buffer;
      slot.type = argument.array->type;
      for (std::size_t i = 0; i < size_names_.size(); ++i)
        if (trimmed(argument.array->extents[0].text()) == size_names_[i]) slot.length_is = i;
    } else if (const auto number = argument.number()) {
      slot.kind = Slot::Kind::number;
      slot.type = number->type;
      slot.description = number->description;
    }
    for (const tuner::Field& field : argument.fields)
      if (field.carries) slot.carriers.push_back({*field.carries, field.type.scalar, field.offset});
    for (const Carrier& carrier : slot.carriers) carried[carrier.size] = true;
    add(std::move(slot));
  }
  all_carried_ = !contains(carried, false);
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
    slot.element = element_code(slot.type->scalar);
    slot.alignment_mask = static_cast<std::uint64_t>(slot.type->alignment() - 1);
  }
  if (slots_.size() == 2 * tuner::kMaxNames)
    fail_input("{} has more than {} parameters", kernel_, slots_.size());
  Shortcut shortcut;
  if (slot.kind == Slot::Kind::buffer) {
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
  shortcuts_.push_back(shortcut);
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

Bits Signature::pack_buffer(const Slot& slot, const Arg& arg, Call& call) const {
  if (arg.kind != AUTOTUNE_ARG_POINTER && arg.kind != AUTOTUNE_ARG_CONST_POINTER &&
      arg.kind != AUTOTUNE_ARG_ADDRESS)
    refuse(slot, fmt::format("must be a buffer, and is {}", describe(arg)));
  if (slot.written && arg.kind == AUTOTUNE_ARG_CONST_POINTER)
    refuse(slot, "is written by the kernel, and this buffer is read-only");
  if (arg.element != slot.element && arg.element != AUTOTUNE_ANY && slot.element != AUTOTUNE_ANY)
    refuse(slot,
           fmt::format("must hold {}, and holds {}", slot.type->name(),
                       arg.element < kElementNames.size() ? kElementNames[arg.element] : "an unknown type"));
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
  call.has_lengths |= arg.bytes >= 0 || address == 0;
  call.unusual |= address == 0;
  return address;
}

void Signature::refuse_count(std::size_t count) const {
  std::vector<std::string> names = mapped(slots_, &Slot::name);
  fail_input("{} takes {} arguments, and got {}: {}", kernel_, slots_.size(), count, fmt::join(names, ", "));
}

void Signature::pack(std::span<const Arg> args, const Problem* sizes, Call& call) const {
  if (args.size() != shortcuts_.size()) refuse_count(args.size());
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
                        (word & shortcut.forbidden) == 0 && (arg.device & arg.bytes) == -1 &&
                        (word != 0 || !shortcut.nonzero);
    if (!common) [[unlikely]]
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
  if (slot.kind == Slot::Kind::buffer) {
    call.words[i] = pack_buffer(slot, arg, call);
  } else if (arg.kind == AUTOTUNE_ARG_BYTES) {
    if (arg.bytes != slot.bytes || arg.value.pointer == nullptr)
      refuse(slot, fmt::format("must have {} bytes, and has {}", slot.bytes, arg.bytes));
    call.pointers[i] = const_cast<void*>(arg.value.pointer);
    call.unusual |= slot.kind == Slot::Kind::number;
  } else if (slot.kind == Slot::Kind::number) {
    call.words[i] = pack_number(slot, arg);
  } else {
    refuse(slot, fmt::format("must be a struct of {} bytes, and is {}", slot.bytes, describe(arg)));
  }
  for (const Carrier& carrier : slot.carriers) {
    Bits bits = call.words[i];
    if (arg.kind == AUTOTUNE_ARG_BYTES)
      std::memcpy(&(bits = 0), static_cast<const char*>(arg.value.pointer) + carrier.offset,
                  static_cast<std::size_t>(carrier.type.bytes));
    const double number = tuner::decode(carrier.type, bits);
    if (!(number >= 0 && number < 0x1p53))
      refuse(slot, fmt::format("gives the size {} as {}", size_names_[carrier.size], number));
    call.numbers[carrier.size] = static_cast<std::int64_t>(number);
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
  for (std::size_t i = 0; i < slots_.size(); ++i)
    if (const auto& size = slots_[i].length_is; size && call.numbers[*size] < 0 && call.args[i].bytes >= 0)
      call.numbers[*size] = call.args[i].bytes / slots_[i].type->bytes();
  for (std::size_t i = 0; i < size_names_.size(); ++i)
    if (call.numbers[i] < 0)
      fail_input(
          "{}: no argument carries the problem size '{}', so the launch must give it among its sizes: "
          "an autotune::Problem after the stream in C++, or sizes={{...}} in Python",
          kernel_, size_names_[i]);
}

void Signature::check_length(const Call& call, std::size_t index, std::int64_t elements) const {
  const Slot& slot = slots_[index];
  const std::int64_t bytes = call.args[index].bytes;
  if (bytes >= 0 && bytes / slot.type->bytes() < elements)
    refuse(slot, fmt::format("is too short: it needs {} elements, and has {}", elements,
                             bytes / slot.type->bytes()));
  if (call.words[index] == 0 && elements > 0)
    refuse(slot, fmt::format("is null, and needs {} elements", elements));
}

}  // namespace autotune::runtime
