#include "worker/locals.hpp"

namespace autotune::tuner {

jit::DeviceSpan Locals::place(const DraftedLocal& local, const WorkspaceLocal& workspace) {
  constexpr std::size_t kMargin = 32 << 10;
  constexpr unsigned char kMarginByte = 0x3A;
  const std::size_t bytes = workspace.bytes(local.draft.data()),
                    padded = workspace.padded_bytes(local.draft.data());
  if (bytes == 0) return {};
  jit::DeviceSpan& block = blocks_[local.operand];
  if (block.bytes < kMargin + padded) block = arena_.exchange(std::exchange(block, {}), kMargin + padded);
  const CUdeviceptr start = block.address + block.bytes - padded;
  const auto protect = [&](jit::DeviceSpan margin, std::string_view where) {
    if (margin.bytes == 0) return;
    prober_.set_bytes(margin, kMarginByte);
    buffers_.protect(margin, fmt::format("{} of the workspace '{}'", where, local.name));
    margins_.push_back(margin.address);
  };
  protect({start - kMargin, kMargin}, "before the start");
  protect({start + bytes, padded - bytes}, "past the end");
  return {start, bytes};
}

void Locals::make(const Plan& plan) {
  for (const CUdeviceptr margin : std::exchange(margins_, {})) buffers_.unprotect(margin);
  workspaces_.clear();
  values_ = buffers_.arguments();
  char* draft = drafts_.data();
  for (const DraftedLocal& local : plan.locals) {
    local.draft.copy(draft, local.draft.size());
    values_.resize(local.operand);
    values_.push_back(draft);
    if (const auto* workspace = std::get_if<WorkspaceLocal>(&local.making)) {
      const CUdeviceptr address =
          workspaces_.emplace_back(Workspace{&local, place(local, *workspace)}).span.address;
      std::memcpy(draft, &address, sizeof address);
    } else {
      complete(local.making, prober_.driver(), draft, values_.data(), nullptr);
    }
    draft += round_up(local.draft.size(), kLocalAlignment);
  }
  buffers_.take_checksums();
}

void Locals::reset() {
  for (const auto& [local, span] : workspaces_)
    prober_.set_bytes(span, poison_byte(std::get<WorkspaceLocal>(local->making).type.scalar));
}

void Locals::clear(CUstream stream) {
  for (const auto& [local, span] : workspaces_)
    complete(local->making, prober_.driver(), static_cast<char*>(values_[local->operand]), values_.data(),
             stream);
}

}  // namespace autotune::tuner
