#include "runtime/snapshot.hpp"

#include <algorithm>
#include <thread>

namespace autotune::runtime {

/// Buffers that overlap become views of one region.
Snapshot::Snapshot(const jit::Driver& driver, const ContextScope& scope, const tuner::Binding& binding,
                   const Call& call)
    : driver_(driver), context_(scope.handle()), context_id_(scope.id()), binding_(binding) {
  const std::vector<tuner::Argument>& arguments = binding.spec().arguments;
  std::vector<std::pair<CUdeviceptr, std::size_t>> by_address;
  std::vector<std::size_t> tables;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const tuner::Argument& argument = arguments[i];
    if (!argument.is_buffer()) {
      workload_.parameters.push_back({std::string(static_cast<const char*>(call.pointers[i]),
                                                  static_cast<std::size_t>(argument.bytes))});
      continue;
    }
    // A null pointer is kept as it is: a kernel may take it to mean "absent".
    const std::string null(call.words[i] == 0 ? sizeof(CUdeviceptr) : 0, '\0');
    workload_.parameters.push_back({null, workload_.views.size(), argument.within});
    if (const auto& place = argument.within)  // An address would make the same data differ.
      std::fill_n(&workload_.parameters[place->argument].bytes[static_cast<std::size_t>(place->offset)],
                  sizeof(CUdeviceptr), 0);
    if (argument.is_table())
      tables.push_back(i);
    else
      by_address.emplace_back(call.words[i], workload_.views.size());
    workload_.views.push_back(
        call.words[i] == 0 ? tuner::view_of(argument, 0)
        : argument.has_any_size()
            ? tuner::view_of(argument,
                             static_cast<std::uint64_t>(call.bytes_of(i) / argument.array->type.scalar.bytes))
            : tuner::view_of(binding, argument));
  }
  std::ranges::sort(by_address);
  std::vector<int> users;
  for (const auto& [address, index] : by_address) {
    if (sources_.empty() || address >= sources_.back() + workload_.regions.back().bytes) {
      sources_.push_back(address);
      workload_.regions.push_back({0, address % 512});
      users.push_back(0);
    }
    tuner::View& view = workload_.views[index];
    view.region = sources_.size() - 1;
    view.offset = address - sources_.back();
    workload_.regions.back().bytes = std::max(workload_.regions.back().bytes, view.offset + view.bytes());
    users.back() += view.count > 0 ? 1 : 0;
  }
  for (const auto& [address, index] : by_address)
    workload_.views[index].poisoned &= users[workload_.views[index].region] == 1;
  for (const std::size_t table : tables) add_table(table, call.words[table]);
}

void Snapshot::add_table(std::size_t argument, CUdeviceptr address) {
  tuner::View& view = workload_.views[workload_.parameters[argument].view];
  for (const std::size_t earlier : tables_)
    if (tuner::View& same = workload_.views[workload_.parameters[earlier].view];
        sources_[same.region] == address && same.has_rows_like(view)) {
      view.region = same.region;
      view.poisoned = same.poisoned = false;
      return;
    }
  tables_.push_back(argument);
  view.region = sources_.size();
  sources_.push_back(address);
  workload_.regions.push_back({view.bytes(), tuner::least_misalignment(binding_.spec().arguments[argument])});
}

void Snapshot::start(CUstream stream, bool deferred) {
  const auto check = [&](CUresult result) { driver_.check(result, "copying the arguments"); };
  const BesideCapture beside(driver_);
  deferred_ = deferred;
  const std::size_t plain = sources_.size() - tables_.size();
  std::size_t total = 0;
  for (std::size_t i = 0; i < plain; ++i) total += workload_.regions[i].bytes;
  if (deferred && total > 0) {
    staging_ = jit::DeviceMemory(driver_, total);
    CUdeviceptr next = staging_.address();
    for (std::size_t i = 0; i < plain; next += workload_.regions[i++].bytes)
      if (const std::size_t bytes = workload_.regions[i].bytes; bytes > 0)
        check(driver_.copy(next, std::exchange(sources_[i], next), bytes, stream));
  }
  check(driver_.event_create(&ready_, CU_EVENT_DISABLE_TIMING));
  check(driver_.event_record(ready_, stream));
}

void Snapshot::download(void* target, jit::DeviceSpan source) const {
  driver_.check(driver_.download(target, source.address, source.bytes, own_stream_), "copying the arguments");
  driver_.check(driver_.stream_synchronize(own_stream_), "copying the arguments");
}

void Snapshot::append(const MemoryFile& file, jit::DeviceSpan source, const std::stop_token& stop) {
  chunk_.resize(std::size_t{1} << 20);  // Small, since the driver may hold up launches during each.
  for (std::size_t done = 0; done < source.bytes; done += chunk_.size()) {
    if (stop.stop_requested()) fail_cancelled();
    const std::size_t bytes = std::min(chunk_.size(), source.bytes - done);
    download(chunk_.data(), {source.address + done, bytes});
    file.append({chunk_.data(), bytes});
  }
}

void Snapshot::append_rows(const MemoryFile& file, const tuner::View& table, const std::stop_token& stop) {
  if (table.count == 0) return;
  std::vector<CUdeviceptr> rows(table.rows.value());
  download(rows.data(), {sources_[table.region], rows.size() * sizeof(CUdeviceptr)});
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::size_t row = table.reversed ? rows.size() - 1 - i : i, bytes = table.bytes() / rows.size();
    try {
      append(file, {rows[row], bytes}, stop);
    } catch (const Error& error) {
      if (stop.stop_requested()) throw;
      fail_input("{}: {}[{}] is {:#x}, and must point to {} bytes of GPU memory ({})", binding_.spec().name,
                 table.name, row, rows[row], bytes, error.what());
    }
  }
}

tuner::Workload Snapshot::finish(const std::stop_token& stop) {
  const auto check = [&](CUresult result) { driver_.check(result, "copying the arguments"); };
  const ContextScope scope(driver_, context_, context_id_);
  const BesideCapture beside(driver_);
  // Polled, so that the end of the Session need not wait for the application's queue.
  for (CUresult state; (state = driver_.event_query(ready_)) != CUDA_SUCCESS;) {
    if (state != CUDA_ERROR_NOT_READY) check(state);
    if (stop.stop_requested()) fail_cancelled();
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  check(driver_.stream_create(&own_stream_, CU_STREAM_NON_BLOCKING));
  const auto file = workload_.files.emplace_back(std::make_shared<MemoryFile>());
  const std::size_t plain = sources_.size() - tables_.size();
  std::uint64_t offset = 0;
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    tuner::Region& region = workload_.regions[i];
    region.contents = {.kind = tuner::Contents::Kind::file, .path = file->path().string(), .offset = offset};
    offset += region.bytes;
    if (i < plain)
      append(*file, {sources_[i], region.bytes}, stop);
    else if (deferred_)
      tuner::fill_as_stated(binding_, tables_[i - plain], workload_);
    else
      append_rows(*file, workload_.views[workload_.parameters[tables_[i - plain]].view], stop);
  }
  release();
  return std::move(workload_);
}

void Snapshot::release() noexcept {
  if (ready_ == nullptr) return;
  try {
    const ContextScope scope(driver_, context_, context_id_);
    const BesideCapture beside(driver_);
    driver_.event_destroy(ready_);
    if (own_stream_ != nullptr) driver_.stream_destroy(own_stream_);
    staging_ = {};
  } catch (const Error&) {
    staging_.forget();  // It went with its context, and its address may now be someone else's.
  }
  ready_ = nullptr;
}

}  // namespace autotune::runtime
