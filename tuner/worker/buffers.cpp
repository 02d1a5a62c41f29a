#include "tuner/worker/buffers.hpp"

#include <algorithm>

namespace autotune::tuner {
namespace {

constexpr std::size_t kGuardBytes = std::size_t{256} << 10;

/// Among integers -1 is a common result, so their poison is another byte.
unsigned char poison_of(Scalar type) { return type.family == Scalar::floating ? kPoisonByte : 0xA5; }

/// Room for a long sum in another order, and far below what a wrong index or a lost term does.
double default_tolerance(Scalar type) {
  if (type.family != Scalar::floating) return 0;
  return type.fraction_bits == 52   ? 1e-10
         : type.fraction_bits == 23 ? 1e-4
         : type.fraction_bits == 10 ? 2e-3
                                    : 1.6e-2;
}

}  // namespace

Buffers::Buffers(Prober& prober, Workload workload) : prober_(prober), workload_(std::move(workload)) {
  for (std::size_t i = 0; i < workload_.regions.size(); ++i) {
    const Region& region = workload_.regions[i];
    allocations_.emplace_back(prober.driver(),
                              (2 * kGuardBytes + region.misalignment + region.bytes + 7) / 8 * 8);
    // A kernel that writes back past the end what it read there, changed or not, must still alter the guard.
    const bool written = std::any_of(workload_.views.begin(), workload_.views.end(),
                                     [&](const View& view) { return view.region == i && view.written; });
    prober.set_bytes(allocations_[i].span(),
                     written ? static_cast<unsigned char>(0x3B + i % 4) : kPoisonByte);
    prober.fill(region.contents, span_of_region(i));
    seal_region(i);
  }
  for (View& view : workload_.views) {
    if (!view.written || view.count == 0) continue;
    if (view.scratch) {
      Written& scratch = scratch_.emplace_back(Written{&view, {}});
      if (!view.poisoned) keep_initial(scratch);
      continue;
    }
    Output& output = outputs_.emplace_back(
        Output{{&view, {}}, jit::DeviceMemory(prober.driver(), (view.bytes() + 7) / 8 * 8)});
    if (!view.poisoned && !view.summed) keep_initial(output);
    seals_.push_back({output.expected.span(), "far outside its buffers"});
  }
  for (const Sampled& texture : workload_.textures) make_texture(texture);
  for (Passed& parameter : workload_.parameters) {
    if (parameter.bytes.empty()) {
      const CUdeviceptr address = span_of(workload_.views[parameter.view]).address;
      parameter.bytes.assign(reinterpret_cast<const char*>(&address), sizeof address);
    }
    arguments_.push_back(parameter.bytes.data());
  }
  take_checksums();
}

jit::DeviceSpan Buffers::span_of_region(std::size_t region) const {
  return {allocations_[region].address() + kGuardBytes + workload_.regions[region].misalignment,
          workload_.regions[region].bytes};
}

jit::DeviceSpan Buffers::span_of(const View& view) const {
  return {span_of_region(view.region).address + view.offset, view.bytes()};
}

void Buffers::make_texture(const Sampled& texture) {
  jit::DeviceMemory texels(prober_.driver(), texture.layout.bytes());
  prober_.fill(texture.contents, texels.span());
  try {
    const CUtexObject handle =
        textures_.emplace_back(prober_.driver(), texture.layout, std::move(texels)).handle();
    workload_.parameters[texture.parameter].bytes.assign(reinterpret_cast<const char*>(&handle),
                                                         sizeof handle);
  } catch (const jit::DriverError& error) {
    if (error.code() != CUDA_ERROR_INVALID_VALUE) throw;
    fail_input("the GPU refuses the texture '{}' of {} texels, so make it smaller: {}", texture.name,
               fmt::join(texture.layout.extents, " x "), error.what());
  }
}

void Buffers::keep_initial(Written& buffer) {
  buffer.initial = jit::DeviceMemory(prober_.driver(), (buffer.view->bytes() + 7) / 8 * 8);
  prober_.copy(buffer.initial.address(), span_of(*buffer.view));
  seals_.push_back({buffer.initial.span(), "far outside its buffers"});
}

void Buffers::seal_region(std::size_t region) {
  std::vector<const View*> views;
  for (const View& view : workload_.views)
    if (view.region == region) views.push_back(&view);
  std::sort(views.begin(), views.end(), [](const View* a, const View* b) { return a->offset < b->offset; });
  const auto seal = [&](CUdeviceptr from, CUdeviceptr to, const std::string& what, bool input) {
    if (from < to) seals_.push_back({{from, to - from}, what, input});
  };
  const jit::DeviceSpan all = allocations_[region].span(), used = span_of_region(region);
  seal(all.address, used.address, fmt::format("before the start of '{}'", views.front()->name), false);
  seal(used.address + used.bytes, all.address + all.bytes,
       fmt::format("past the end of '{}'", views.back()->name), false);

  const auto input =
      std::find_if(views.begin(), views.end(), [](const View* view) { return !view->written; });
  if (input == views.end()) return;
  const std::string what = fmt::format("to the input '{}'", (*input)->name);
  CUdeviceptr from = used.address;
  for (const View* view : views) {
    if (!view->written) continue;
    seal(from, span_of(*view).address, what, true);
    from = std::max(from, span_of(*view).address + view->bytes());
  }
  seal(from, used.address + used.bytes, what, true);
}

// The findings: the spare one, one for each output, one for each seal.
std::vector<Finding> Buffers::collect() {
  for (std::size_t i = 0; i < seals_.size(); ++i) prober_.checksum(seals_[i].span, 1 + outputs_.size() + i);
  return prober_.collect(1 + outputs_.size() + seals_.size());
}

void Buffers::take_checksums() {
  const std::vector<Finding> findings = collect();
  for (std::size_t i = 0; i < seals_.size(); ++i)
    seals_[i].checksum = findings[1 + outputs_.size() + i].count;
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

void Buffers::restore(const Written& buffer) {
  const jit::DeviceSpan span = span_of(*buffer.view);
  if (buffer.view->poisoned || buffer.view->summed)
    prober_.set_bytes(span, buffer.view->summed ? 0 : poison_of(buffer.view->type));
  else
    prober_.copy(span.address, {buffer.initial.address(), span.bytes});
}

void Buffers::reset() {
  for (const Written& scratch : scratch_) restore(scratch);
  for (const Output& output : outputs_) restore(output);
}

void Buffers::add_up(const View& view) {
  const jit::DeviceSpan span = span_of(view);
  const auto width = static_cast<std::size_t>(view.type.bytes);
  std::vector<char> bytes(span.bytes);
  prober_.download(bytes.data(), span);
  double real = 0;
  Bits whole = 0;
  for (std::size_t at = 0; at < bytes.size(); at += width) {
    Bits bits = 0;
    std::memcpy(&bits, &bytes[at], width);
    real += decode(view.type, bits);
    whole += bits;
  }
  prober_.set_bytes(span, 0);
  const Bits total = view.type.family == Scalar::floating ? encode_float(view.type, real) : whole;
  prober_.fill({Contents::Kind::constant, view.type, total}, {span.address, width});
}

void Buffers::compare() {
  for (const Output& output : outputs_)
    if (output.view->summed) add_up(*output.view);
  for (std::size_t i = 0; i < outputs_.size(); ++i)
    prober_.compare(elements_of(*outputs_[i].view), outputs_[i].expected.address(), outputs_[i].relative,
                    outputs_[i].absolute, 1 + i);
}

std::string Buffers::describe_mismatch(const Output& output, const Finding& finding) const {
  const View& view = *output.view;
  const Bits index = ~finding.first_inverted;
  const auto width = static_cast<std::size_t>(view.type.bytes);
  const auto element = [&](CUdeviceptr base) {
    Bits bits = 0, poison = 0;
    prober_.download(&bits, {base + index * width, width});
    std::memset(&poison, poison_of(view.type), width);
    return view.poisoned && bits == poison ? "left unwritten"
                                           : fmt::format("{:.9g}", decode(view.type, bits));
  };
  if (view.summed)
    return fmt::format("the total of {} is {}{}{}", view.name, element(span_of(view).address), kMismatchWords,
                       element(output.expected.address()));
  return fmt::format("{}[{}] is {}{}{} ({} wrong of {})", view.name, index, element(span_of(view).address),
                     kMismatchWords, element(output.expected.address()),
                     std::min<Bits>(finding.count, view.count), view.count);
}

Finding Buffers::inspect(Measurement& measurement, bool is_reference) {
  const std::vector<Finding> findings = collect();
  const auto reject = [&](std::string reason) {
    measurement.status = Status::wrong_result;
    measurement.reason = std::move(reason);
    return findings[kSpareFinding];
  };
  for (std::size_t i = 0; i < seals_.size(); ++i) {
    if (findings[1 + outputs_.size() + i].count == seals_[i].checksum) continue;
    measurement.damaged = true;
    return reject(
        "it wrote " + seals_[i].what +
        (is_reference && seals_[i].input ? "; if it should, give that buffer access = \"inout\"" : ""));
  }
  for (std::size_t i = 0; i < outputs_.size(); ++i)
    if (findings[1 + i].count != 0) return reject(describe_mismatch(outputs_[i], findings[1 + i]));
  return findings[kSpareFinding];
}

bool Buffers::drop_poison() {
  bool dropped = false;
  for (Output& output : outputs_) {
    View& view = *output.view;
    const Contents& contents = workload_.regions[view.region].contents;
    if (!view.poisoned || contents.kind == Contents::Kind::none ||
        prober_.survey(elements_of(view)).nans == 0)
      continue;
    prober_.fill(contents, span_of_region(view.region));
    view.poisoned = false;
    keep_initial(output);
    dropped = true;
  }
  if (dropped) take_checksums();
  return dropped;
}

void Buffers::keep_outputs(Measurement& measurement) {
  for (Output& output : outputs_) {
    const View& view = *output.view;
    if (view.summed) add_up(view);
    if (view.expected.kind == Contents::Kind::none) prober_.copy(output.expected.address(), span_of(view));
    prober_.fill(view.expected, {output.expected.address(), view.bytes()});
    const Prober::Outline outline = prober_.survey({output.expected.address(), view.count, view.type});
    if (outline.nans == view.count) {
      measurement.status = Status::wrong_result;
      measurement.reason = fmt::format(
          "it left all of '{}' unwritten or NaN. If it reads that buffer, give it access = \"inout\". A read "
          "past the end of an input gives NaN too, so check the inputs' sizes",
          view.name);
    } else if (outline.nans > 0) {
      measurement.notes.push_back(
          fmt::format("the reference leaves {} of the {} elements of '{}' unwritten or NaN, and variants "
                      "must do the same; if it should not, check the grid and the inputs' sizes",
                      outline.nans, view.count, view.name));
    }
    // Where terms cancel, the error follows their size and not the result's, so a typical element sets a
    // floor.
    output.relative = view.tolerance.relative.value_or(default_tolerance(view.type));
    output.absolute = view.tolerance.absolute.value_or(output.relative * outline.median_magnitude);
  }
  take_checksums();
}

}  // namespace autotune::tuner
