// How a Signature takes structs, vectors and complex numbers, and the buffers inside structs.
#include <cstring>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "runtime/signature.hpp"

namespace autotune::runtime {

void Signature::add_leaves(const tuner::Spec& spec, std::size_t index) {
  if (slots_[index].kind != Slot::Kind::bytes) return;
  const tuner::Argument& argument = spec.arguments[index];
  std::vector<Leaf> leaves;
  for (const tuner::Field& field : argument.fields)
    for (std::int64_t lane = 0; lane < field.type.lanes; ++lane) {
      const tuner::Type type{field.type.scalar};
      leaves.push_back({field.offset + lane * type.bytes(), slots_.size()});
      slots_.push_back({.name = argument.scalar() != nullptr
                                    ? slots_[index].name
                                    : fmt::format("'{}.{}'", argument.name, field.name),
                        .kind = Slot::Kind::number,
                        .type = type,
                        .bytes = type.bytes(),
                        .description = "a scalar " + type.name()});
    }
  for (std::size_t i = 0; i < argument_count_; ++i)
    if (slots_[i].within && slots_[i].within->argument == index)
      leaves.push_back({slots_[i].within->offset, i});
  std::ranges::sort(leaves, {}, &Leaf::offset);
  for (std::size_t i = 0; i < leaves.size(); ++i) slots_[leaves[i].slot].leaf = i;
  Slot& slot = slots_[index];
  slot.takes_fields = true;
  slot.leaves = std::move(leaves);
  if (argument.scalar() != nullptr) slot.type = argument.scalar()->type;
}

bool Signature::takes_fields() const { return std::ranges::any_of(slots_, &Slot::takes_fields); }

const char* Signature::pack_fields(const Slot& slot, const Arg& arg, Call& call) const {
  const std::array real{arg, autotune_float(0)};  // A plain number serves as a complex one.
  if (arg.kind == AUTOTUNE_ARG_FIELDS &&
      (arg.bytes != std::ssize(slot.leaves) || (arg.bytes > 0 && arg.value.pointer == nullptr)))
    refuse(slot,
           fmt::format("must have {}, and has {}", counted(std::ssize(slot.leaves), "field"), arg.bytes));
  const Arg* field =
      arg.kind == AUTOTUNE_ARG_FIELDS ? static_cast<const Arg*>(arg.value.pointer) : real.data();
  Room& room = *call.room;
  const auto size = static_cast<std::size_t>(slot.bytes);
  if (size > room.structs.size() - room.struct_bytes)
    refuse(
        slot,
        fmt::format("takes the structs that are given by fields over their limit of {} bytes; give its bytes",
                    room.structs.size()));
  char* const bytes = room.structs.data() + std::exchange(room.struct_bytes, room.struct_bytes + size);
  std::memset(bytes, 0, size);
  for (const auto& [offset, index] : slot.leaves) {
    if (index < argument_count_) pack_inner_buffer(index, call);
    const tuner::Bits bits = index < argument_count_ ? call.words[index] : pack_number(slots_[index], *field);
    std::memcpy(bytes + offset, &bits, static_cast<std::size_t>(slots_[index].bytes));
    ++field;
  }
  return bytes;
}

void Signature::pack_inner_buffer(std::size_t index, Call& call) const {
  call.words[index] = pack_buffer(slots_[index], given_for(call, index), call);
  call.pointers[index] = &call.words[index];
  call.room->inner_buffers = argument_count_ - call.args.size();
}

Arg Signature::given_for(const Call& call, std::size_t index) const {
  const Slot& slot = slots_[index];
  if (!slot.within) return call.args[index];
  const Arg& holder = call.args[slot.within->argument];
  if (holder.kind == AUTOTUNE_ARG_FIELDS) return static_cast<const Arg*>(holder.value.pointer)[slot.leaf];
  const void* pointer = nullptr;
  std::memcpy(static_cast<void*>(&pointer),
              static_cast<const char*>(holder.value.pointer) + slot.within->offset, sizeof pointer);
  return autotune_pointer(pointer);
}

}  // namespace autotune::runtime
