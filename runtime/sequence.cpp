#include "runtime/sequence.hpp"

#include "runtime/stream_workspace.hpp"

namespace autotune::runtime {
namespace {

template <class Reason>
Fit refuse_for(tuner::Trial* why, const Reason& reason) {
  if (why != nullptr) why->fail(tuner::Status::over_limit, reason());
  return Fit::no;
}

}  // namespace

Sequence::Part::Part(const tuner::Binding& binding, const jit::Device& device, const tuner::Config& config,
                     const tuner::Step& step)
    : dependent(step.dependent && device.cc >= jit::kFirstWithDependentLaunch),
      launcher(binding, device, config, step) {
  if (tuner::Expression left = tuner::Specialiser(binding, config)(step.when); !left.constant())
    when.emplace(std::move(left));
  for (const std::size_t index : step.locals) locals |= std::uint64_t{1} << index;
}

Sequence::Sequence(const tuner::Binding& binding, const jit::Device& device, const tuner::Config& config,
                   const tuner::Steps& steps, bool gives_way)
    : locals_(binding.spec().locals.size()), spec_(binding.spec()), device_(device), gives_way_(gives_way) {
  std::uint64_t needed = 0;
  for (const tuner::Step* step : steps)
    needed |= steps_.emplace_back(std::make_unique<Part>(binding, device, config, *step))->locals;
  const tuner::Specialiser specialise(binding, config);
  std::size_t offset = 0;
  for_each_bit(needed, [&](std::size_t index) {
    locals_[index] = drafter_of(spec_.locals[index], specialise, offset);
    offset += spec_.locals[index].padded_draft_bytes();
  });
}

Sequence::Drafter Sequence::drafter_of(const tuner::Local& local, const tuner::Specialiser& specialise,
                                       std::size_t offset) {
  Drafter drafter{&local, offset, std::string(static_cast<std::size_t>(local.draft_bytes), '\0')};
  for (const tuner::Field& field : local.fields) {
    tuner::Expression left = specialise(field.value);
    if (const auto constant = left.constant())
      field.write(*constant, drafter.fixed.data());
    else
      drafter.varying.push_back({&field, tuner::Formula(std::move(left)), field.type.name() == "int64"});
  }
  return drafter;
}

Fit Sequence::draft_locals(LaunchSlots slots, Room& room, tuner::Trial* why) const {
  room.workspace_bytes = 0;
  for (std::uint64_t left = room.locals; left != 0; left &= left - 1) {
    const auto& [local, offset, fixed, varying] = locals_[static_cast<std::size_t>(std::countr_zero(left))];
    char* const draft = &room.drafts[offset];
    fixed.copy(draft, fixed.size());
    for (const auto& [field, value, is_word] : varying) {
      if (is_word) {
        const std::int64_t number = value.integer(slots);
        std::memcpy(draft + field->offset, &number, sizeof number);
      } else {
        field->write(
            field->type.floating() || field->type.lanes > 1 ? value.value(slots) : value.integer(slots),
            draft);
      }
    }
    if (const auto violation = tuner::violation_of(local->making, device_, draft))
      return refuse_for(why, [&, local = local] { return local->describe(*violation); });
    if (const auto* workspace = std::get_if<tuner::WorkspaceLocal>(&local->making))
      room.workspace_bytes += workspace->padded_bytes(draft);
  }
  if (room.workspace == nullptr || room.workspace_bytes <= static_cast<std::uint64_t>(room.workspace->bytes))
    return Fit::launch;
  const auto shortage = [&] {
    return fmt::format("the workspace has {} bytes, and this launch needs {}", room.workspace->bytes,
                       room.workspace_bytes);
  };
  if (!gives_way_) fail_input("{}: {}; workspace_bytes tells what is enough", spec_.name, shortage());
  return refuse_for(why, shortage);
}

Fit Sequence::fit(LaunchSlots slots, Room& room, tuner::Trial* why) const {
  room.steps = room.locals = 0;
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const Part& part = *steps_[i];
    if (part.when && !part.when->truth(slots)) continue;
    room.steps |= std::uint64_t{1} << i;
    room.locals |= part.locals;
  }
  if (room.steps == 0) return refuse_for(why, [] { return tuner::kNoStep; });
  try {
    if (draft_locals(slots, room, why) == Fit::no) return Fit::no;
  } catch (const Error& error) {  // A local may overflow with this configuration alone.
    if (!gives_way_) throw;
    return refuse_for(why, [&] { return std::string(error.what()); });
  }
  for (std::uint64_t left = room.steps; left != 0; left &= left - 1) {
    const auto index = static_cast<std::size_t>(std::countr_zero(left));
    const Fit fit = steps_[index]->launcher.fit(slots, room.geometries[index], why);
    if (fit == Fit::nothing_to_do)
      room.steps &= ~(std::uint64_t{1} << index);
    else if (fit != Fit::launch)
      return fit;
  }
  return room.steps != 0 ? Fit::launch : Fit::nothing_to_do;
}

void Sequence::load(const StepLoader& loader, const Room& room) {
  tuner::Steps steps;
  for_each_step(room, [&](Launcher& launcher) { steps.push_back(&launcher.step()); });
  loader.program.check_together(steps);
  for_each_step(room, [&](Launcher& launcher) { launcher.load(loader); });
}

bool Sequence::launch(const jit::Driver& driver, ContextId context, Call& call, CUstream stream) {
  Room& room = *call.room;
  std::optional<StreamWorkspace> own;
  CUdeviceptr free = room.workspace != nullptr ? reinterpret_cast<CUdeviceptr>(room.workspace->value.pointer)
                     : room.workspace_bytes > 0
                         ? own.emplace(driver, context, stream, room.workspace_bytes).address()
                         : 0;
  void** const local_values = &call.pointers[spec_.arguments.size()];
  for_each_bit(room.locals, [&](std::size_t index) {
    const tuner::Making& making = locals_[index].local->making;
    char* const draft = &room.drafts[locals_[index].offset];
    local_values[index] = draft;
    if (const auto* workspace = std::get_if<tuner::WorkspaceLocal>(&making);
        workspace != nullptr && workspace->bytes(draft) > 0) {
      std::memcpy(draft, &free, sizeof free);
      free += workspace->padded_bytes(draft);
    }
    tuner::complete(making, driver, draft, call.pointers.data(), stream);
  });

  bool follows = false;
  for (std::uint64_t left = room.steps; left != 0; left &= left - 1, follows = true) {
    const auto index = static_cast<std::size_t>(std::countr_zero(left));
    Part& part = *steps_[index];
    std::array<void*, tuner::kMaxNames>
        arguments;  // NOLINT(*-member-init): each is written before it is read.
    std::ranges::transform(part.launcher.step().operands, arguments.begin(),
                           [&](std::size_t operand) { return call.pointers[operand]; });
    room.geometries[index].dependent = follows && part.dependent;
    if (part.launcher.launch(room.geometries[index], stream, arguments.data())) continue;
    if (!follows) return false;
    fail_environment(
        "{}: the driver cannot keep the cooperative grid of {} resident at once, and the steps before it "
        "have run",
        spec_.name, part.launcher.step().kernel);
  }
  return true;
}

}  // namespace autotune::runtime
