#include "worker/buffers.hpp"

#include <algorithm>

namespace autotune::tuner {

Buffers::Buffers(Prober& prober, Arena& arena, KeptFiles& kept, Workload workload)
    : prober_(prober),
      arena_(arena),
      workload_(std::move(workload)),
      extremes_(workload_.staging.extremes && !workload_.has_expected()) {
  for (std::size_t i = 0; i < workload_.regions.size(); ++i) place_region(i, kept);
  std::uint64_t written_bytes = 0;
  for (const View& view : workload_.views) {
    refill(view);
    if (view.refill.ordinary && workload_.staging.alternates) phases_ = 2;
    written_bytes += view.written ? view.bytes() : 0;
  }
  // Each phase needs a copy of the right outputs, beside that of their first contents.
  if (phases_ == 2 && written_bytes > 64 << 20 && arena_.available() < workload_.bytes() + 3 * written_bytes)
    phases_ = 1;
  for (View& view : workload_.views) {
    if (!view.written || view.count == 0) continue;
    Written& buffer = written_.emplace_back(Written{&view});
    if (!view.poisoned && !view.summed) keep_initial(buffer);
  }
  for (const MadeObject& object : workload_.objects) make_object(object);
  for (Passed& parameter : workload_.parameters) {
    if (parameter.bytes.empty()) {
      const View& view = workload_.views[parameter.view];
      const CUdeviceptr address = view.rows ? make_table(view) : span_of(view).address;
      parameter.bytes.assign(reinterpret_cast<const char*>(&address), sizeof address);
    }
    if (const std::optional<Place>& place = parameter.within)
      parameter.bytes.copy(workload_.parameters[place->argument].bytes.data() + place->offset,
                           sizeof(CUdeviceptr));
    arguments_.push_back(parameter.bytes.data());
  }
  take_checksums();
}

void Buffers::place_region(std::size_t index, KeptFiles& kept) {
  const Region& region = workload_.regions[index];
  const Staging& staging = workload_.staging;
  const std::size_t margin = std::size_t{staging.at_edge ? 32U : 256U} << 10;
  const std::size_t bytes =
      (margin + region.misalignment + region.bytes + (staging.at_edge ? 0 : margin) + 511) / 512 * 512;
  const jit::DeviceSpan block = arena_.take(bytes);
  const jit::DeviceSpan padded{block.address + (staging.at_edge ? block.bytes - bytes : 0), bytes};
  const jit::DeviceSpan used =
      regions_.emplace_back(jit::DeviceSpan{padded.address + margin + region.misalignment, region.bytes});

  // A kernel that writes back past the end what it read there, changed or not, must still alter the margin.
  const bool written = std::ranges::any_of(
      workload_.views, [&](const View& view) { return view.region == index && view.written; });
  prober_.set_bytes(padded, written ? static_cast<unsigned char>(0x3B + index % 4) : kPoisonByte);
  if (staging.keep_files && region.contents.kind == Contents::Kind::file && region.bytes > 0) {
    const auto [copy, added] = kept.try_emplace({region.contents.path, region.contents.offset, region.bytes},
                                                prober_.driver(), region.bytes);
    if (added) prober_.fill(region.contents, copy->second.span());
    prober_.copy(used.address, copy->second.span());
  } else {
    prober_.fill(region.contents, used, staging.seed, extremes_);
  }
  protect_region(index, padded);
}

void Buffers::protect_region(std::size_t region, jit::DeviceSpan padded) {
  std::vector<const View*> views;
  for (const View& view : workload_.views)
    if (view.region == region) views.push_back(&view);
  std::ranges::stable_sort(views, {}, &View::offset);
  const auto protect_between = [&](CUdeviceptr from, CUdeviceptr to, const std::string& what, bool input) {
    if (from < to) protect({from, to - from}, what, input);
  };
  const auto input = std::ranges::find_if(views, [](const View* view) { return !view->written; });
  const bool has_input = input != views.end();
  const std::string past = fmt::format("past the end of '{}'", views.back()->name);
  const std::string within = has_input ? fmt::format("to the input '{}'", (*input)->name) : past;

  const jit::DeviceSpan used = regions_[region];
  protect_between(padded.address, used.address, fmt::format("before the start of '{}'", views.front()->name),
                  false);
  protect_between(used.address + used.bytes, padded.address + padded.bytes, past, false);
  CUdeviceptr from = used.address;
  for (const View* view : views) {
    if (!view->written) continue;
    protect_between(from, span_of(*view).address, within, has_input);
    from = std::max(from, span_of(*view).address + view->bytes());
  }
  protect_between(from, used.address + used.bytes, within, has_input);
}

jit::DeviceSpan Buffers::span_of(const View& view) const {
  return {regions_[view.region].address + view.offset, view.bytes()};
}

void Buffers::refill(const View& view) {
  const Bits seed = workload_.staging.seed + (view.refill.ordinary ? phase_ << 32 : 0);
  prober_.fill(view.refill, span_of(view), seed, extremes_);
}

/// The table is aligned to no more than a pointer, and ends near unmapped memory.
CUdeviceptr Buffers::make_table(const View& view) {
  const std::uint64_t rows = view.rows.value_or(0);
  std::vector<CUdeviceptr> pointers(rows | 1);
  for (std::uint64_t row = 0; row < rows; ++row)
    pointers[row] = span_of(view).address + (view.reversed ? rows - 1 - row : row) * (view.bytes() / rows);
  const std::size_t bytes = pointers.size() * sizeof(CUdeviceptr);
  const jit::DeviceSpan block = arena_.take(bytes), table{block.address + block.bytes - bytes, bytes};
  prober_.upload(table, pointers.data());
  protect(table, fmt::format("to the pointers of '{}'", view.name));
  return table.address;
}

void Buffers::make_object(const MadeObject& object) {
  jit::DeviceMemory array(prober_.driver(), jit::bytes_of(object.layout));
  prober_.fill(object.contents, array.span());
  const auto make = [&](const auto& layout) {
    return layout.make(prober_.driver(), std::move(array), object.name);
  };
  workload_.parameters[object.parameter].bytes = objects_.emplace_back(std::visit(make, object.layout)).first;
}

void Buffers::keep_initial(Written& buffer) {
  const jit::DeviceSpan span = span_of(*buffer.view);
  buffer.initial = arena_.take(span.bytes).address;
  prober_.copy(buffer.initial, span);
  protect({buffer.initial, span.bytes}, "far outside its buffers");
}

void Buffers::set_symbols(const jit::Module& module, const std::vector<std::string>& names) {
  auto name = names.begin();
  for (const View& view : workload_.views) {
    if (!view.symbol) continue;
    const jit::DeviceSpan variable = module.variable(*name++);
    if (variable.bytes < view.bytes())
      fail_input("the spec gives the symbol '{}' {} bytes, but the source declares it with {}", view.name,
                 view.bytes(), variable.bytes);
    prober_.copy(variable.address, span_of(view));
  }
}

void Buffers::reset() {
  for (const auto& [view, initial] : written_) {
    const jit::DeviceSpan span = span_of(*view);
    if (initial != 0)
      prober_.copy(span.address, {initial, span.bytes});
    else
      prober_.set_bytes(span, view->summed ? 0 : poison_byte(view->type));
  }
}

void Buffers::restore(Restore which, CUstream stream) {
  for (const auto& [view, initial] : written_)
    if (is_put_back(*view, which)) prober_.copy(span_of(*view).address, {initial, view->bytes()}, stream);
}

void Buffers::use_phase(std::size_t phase) {
  if (std::exchange(phase_, phase) == phase) return;
  for (const auto& [view, initial] : written_)
    if (initial != 0) prober_.copy(span_of(*view).address, {initial, view->bytes()});
  for (const View& view : workload_.views)
    if (view.refill.ordinary) refill(view);
  for (const auto& [view, initial] : written_)
    if (initial != 0) prober_.copy(initial, span_of(*view));
  take_checksums();
}

bool Buffers::signed_by_default() const {
  const auto is_signed = [](const Contents& contents) { return contents.ordinary && contents.low < 0; };
  return std::ranges::any_of(workload_.views, is_signed, &View::refill) ||
         std::ranges::any_of(workload_.objects, is_signed, &MadeObject::contents);
}

bool Buffers::inputs_are_constant() {
  const auto is_input = [](const View& view) { return !view.written && view.count > 1; };
  if (!workload_.objects.empty() || std::ranges::none_of(workload_.views, is_input)) return false;
  return std::ranges::all_of(workload_.views, [&](const View& view) {
    return !is_input(view) || (!view.refill.ordinary && prober_.survey(elements_of(view)).different == 0);
  });
}

bool Buffers::drop_poison() {
  bool dropped = false;
  for (Written& buffer : written_) {
    View& view = *buffer.view;
    const Contents& contents = workload_.regions[view.region].contents;
    if (!view.poisoned || view.scratch || view.type.family != Scalar::floating ||
        contents.kind == Contents::Kind::none)
      continue;
    if (const Tally tally = prober_.survey(elements_of(view)); tally.nans + tally.poisoned <= view.gaps)
      continue;
    prober_.fill(contents, span_of(view));
    view.poisoned = false;
    keep_initial(buffer);
    dropped = true;
  }
  take_checksums();
  return dropped;
}

void Buffers::protect(jit::DeviceSpan span, std::string what, bool input) {
  unprotect(span.address);
  protected_.push_back({span, std::move(what), input});
}

void Buffers::unprotect(CUdeviceptr address) {
  std::erase_if(protected_, [&](const ProtectedSpan& part) { return part.span.address == address; });
}

void Buffers::take_checksums() {
  std::vector<ProtectedSpan*> open;
  for (ProtectedSpan& part : protected_) {
    if (part.checksums[phase_]) continue;
    prober_.checksum(part.span, open.size());
    open.push_back(&part);
  }
  if (open.empty()) return;
  const std::vector<Finding> findings = prober_.collect(open.size());
  for (std::size_t i = 0; i < open.size(); ++i) open[i]->checksums[phase_] = findings[i].count;
}

std::vector<Finding> Buffers::inspect(std::size_t count, Measurement& measurement, bool is_reference) {
  for (std::size_t i = 0; i < protected_.size(); ++i) prober_.checksum(protected_[i].span, count + i);
  std::vector<Finding> findings = prober_.collect(count + protected_.size());
  for (std::size_t i = 0; i < protected_.size() && measurement.ok(); ++i) {
    if (findings[count + i].count == protected_[i].checksums[phase_]) continue;
    const char* hint =
        is_reference && protected_[i].input ? "; if it should, give that buffer access = \"inout\"" : "";
    measurement = {Status::wrong_result, "it wrote " + protected_[i].what + hint, Flaw::stray_write};
  }
  findings.resize(count);
  return findings;
}

}  // namespace autotune::tuner
