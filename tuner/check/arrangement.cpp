#include "tuner/check/arrangement.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>

#include "tuner/select/check.hpp"

namespace autotune::tuner {
namespace {

/// The index of each argument's view. It means nothing for an argument that is no buffer.
std::vector<std::size_t> view_indices(const Spec& spec) {
  std::vector<std::size_t> indices;
  indices.reserve(spec.arguments.size());
  std::size_t next = 0;
  for (const Argument& argument : spec.arguments) indices.push_back(argument.is_buffer() ? next++ : 0);
  return indices;
}

std::int64_t alignment_in(const Workload& workload, const View& view) {
  return alignment_of(kPlacement + workload.regions[view.region].misalignment + view.offset);
}

bool write_number(const Field& field, std::int64_t number, std::string& bytes) {
  const auto bits = encode(field.type.scalar, number);
  for (int lane = 0; bits && lane < field.type.lanes; ++lane)
    std::memcpy(&bytes[static_cast<std::size_t>(field.offset + lane * std::int64_t{field.type.scalar.bytes})],
                &*bits, static_cast<std::size_t>(field.type.scalar.bytes));
  return bits.has_value();
}

/// Moves the region of `second` into that of `first`, so that `second` starts `offset` bytes after `first`.
void join(Workload& workload, const View& first, const View& second, std::int64_t offset) {
  const std::size_t kept = first.region, gone = second.region;
  const std::int64_t shift = static_cast<std::int64_t>(first.offset - second.offset) + offset;
  Region joined;
  for (View& view : workload.views) {
    if (view.region != kept && view.region != gone) continue;
    // An output's own fill would overwrite the input that it shares its memory with.
    if (view.refill.kind == Contents::Kind::none && !view.poisoned)
      view.refill = workload.regions[view.region].contents;
    view.offset +=
        static_cast<std::uint64_t>(std::max<std::int64_t>(view.region == gone ? shift : -shift, 0));
    view.region = kept;
    view.poisoned = false;
    joined.bytes = std::max(joined.bytes, view.offset + view.bytes());
  }
  workload.regions[kept] = joined;
  workload.regions.erase(workload.regions.begin() + static_cast<std::ptrdiff_t>(gone));
  for (View& view : workload.views) view.region -= view.region > gone ? 1 : 0;
}

/// The misalignment that gives a region this alignment, and leaves the least room after it. `steps_back`
/// moves it by twice the alignment each.
std::uint64_t place(const Region& region, std::int64_t alignment, std::int64_t steps_back) {
  const std::int64_t last = 2 * kPlacement - static_cast<std::int64_t>(region.bytes % kPlacement);
  const std::int64_t start = alignment == kSnug ? last / 16 * 16
                             : alignment == kFullAlignment
                                 ? last / alignment * alignment
                                 : (last - alignment) / (2 * alignment) * 2 * alignment + alignment;
  return static_cast<std::uint64_t>(start - 2 * alignment * steps_back) % kPlacement;
}

void add_file(cache::KeyBuilder& key, const std::string& path, std::uint64_t offset, std::uint64_t bytes) {
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(offset));
  std::string chunk(std::size_t{1} << 20, '\0');
  while (bytes > 0 && file) {
    file.read(chunk.data(), static_cast<std::streamsize>(std::min<std::uint64_t>(chunk.size(), bytes)));
    const auto count = static_cast<std::size_t>(file.gcount());
    key.add("chunk", cache::digest({chunk.data(), count}));
    bytes -= count;
  }
}

}  // namespace

Case made_snug(const Spec& spec, Case at) {
  const std::vector<Trait> traits = traits_of(spec);
  for (std::size_t i = 0; i < traits.size(); ++i)
    if (traits[i].is_alignment() && at.traits[i] >= 16) at.traits[i] = kSnug;
  return at;
}

Case case_of(const Spec& spec, const Sizes& sizes, const Workload& workload) {
  const std::vector<std::size_t> indices = view_indices(spec);
  Case at{sizes};
  std::vector<std::size_t> buffers;
  for (const Trait& trait : traits_of(spec)) {
    const std::string& bytes = workload.parameters[trait.argument].bytes;
    at.traits.push_back(!trait.is_alignment() ? read_integer(*trait.field, bytes.data())
                        : bytes.empty() ? alignment_in(workload, workload.views[indices[trait.argument]])
                                        : 0);
  }
  for (std::size_t i = 0; i < spec.arguments.size(); ++i)
    if (spec.arguments[i].is_buffer() && spec.arguments[i].reaches_kernel()) buffers.push_back(i);
  for (auto first = buffers.begin(); first != buffers.end(); ++first)
    for (auto second = first + 1; second != buffers.end(); ++second) {
      const View &a = workload.views[indices[*first]], &b = workload.views[indices[*second]];
      if (a.region == b.region && (a.written || b.written) &&
          std::max(a.offset, b.offset) < std::min(a.offset + a.bytes(), b.offset + b.bytes()))
        at.overlaps.push_back({*first, *second, static_cast<std::int64_t>(b.offset - a.offset)});
    }
  return at;
}

bool shrink(const Binding& binding, Workload& workload) {
  auto view = workload.views.begin();
  for (const Argument& argument : binding.spec().arguments) {
    if (!argument.is_buffer()) continue;
    const View smaller = view_of(binding, argument);
    const bool stays = argument.has_any_size() || (argument.is_optional() && view->count == 0);
    // The rows of a table would start elsewhere in its data.
    if (!stays && (smaller.count > view->count || (smaller.rows && smaller.count != view->count)))
      return false;
    view->expected = {};
    if (!stays)
      std::tie(view->count, view->gaps, view->rows) = std::tie(smaller.count, smaller.gaps, smaller.rows);
    ++view;
  }
  return true;
}

bool arrange(const Spec& spec, const Case& wanted, Workload& workload) {
  const std::vector<std::size_t> indices = view_indices(spec);
  for (std::size_t i = 0; i < spec.arguments.size(); ++i)
    for (const Field& field : spec.arguments[i].fields)
      if (field.carries && !write_number(field, wanted.sizes[*field.carries], workload.parameters[i].bytes))
        return false;
  for (const auto& [first, second, offset] : wanted.overlaps) {
    const View &a = workload.views[indices[first]], &b = workload.views[indices[second]];
    if ((a.rows || b.rows) && (offset != 0 || !a.has_rows_like(b))) return false;
    if (a.region != b.region) join(workload, a, b, offset);
  }

  const std::vector<Trait> traits = traits_of(spec);
  std::int64_t misaligned = 0;
  for (std::size_t i = 0; i < traits.size(); ++i) {
    const std::int64_t value = wanted.traits[i];
    std::string& bytes = workload.parameters[traits[i].argument].bytes;
    if (!traits[i].is_alignment()) {
      if (read_integer(*traits[i].field, bytes.data()) != value &&
          !write_number(*traits[i].field, value, bytes))
        return false;
      continue;
    }
    View& view = workload.views[indices[traits[i].argument]];
    if (spec.arguments[traits[i].argument].is_optional()) {
      if (value != 0 && !bytes.empty()) return false;  // There is no data for it.
      if (value == 0) std::tie(view.count, view.gaps, view.expected) = std::tuple(0, 0, Contents());
    }
    bytes.assign(value == 0 && view.count == 0 ? sizeof(std::uint64_t) : 0, '\0');
    // Misaligned buffers differ, so that a kernel cannot take one's alignment for the next one's.
    if (Region& region = workload.regions[view.region]; view.offset == 0 && bytes.empty())
      region.misalignment =
          place(region, value == 0 ? kSnug : value, value > 0 && value < 16 ? misaligned++ : 0);
  }
  return std::ranges::all_of(traits, [&](const Trait& trait) {
    return !trait.is_alignment() ||
           alignment_in(workload, workload.views[indices[trait.argument]]) >= trait.type.alignment();
  });
}

std::string real_data_name(const Workload& workload) {
  cache::KeyBuilder key("real data 2");
  for (const Passed& parameter : workload.parameters) key.add("value", parameter.bytes);
  for (const View& view : workload.views) {
    const Region& region = workload.regions[view.region];
    key.add("alignment", std::min<std::int64_t>(alignment_in(workload, view), 16));
    // What a buffer held does not matter where poison or zeros take its place.
    if (!view.poisoned && !view.summed)
      add_file(key, region.contents.path, region.contents.offset + view.offset, view.bytes());
  }
  return std::string(kRealData) + key.finish();
}

std::string file_data_name(const Spec& spec) {
  if (spec.data_files().empty()) return {};
  cache::KeyBuilder key("file data 2");
  // A device or a pipe may never end. It is refused when the workload is made.
  std::error_code ignored;
  for (const fs::path& file : spec.data_files())
    if (!fs::is_other(file, ignored)) add_file(key.add("file", ""), file.string(), 0, UINT64_MAX);
  return std::string(kFileData) + key.finish();
}

}  // namespace autotune::tuner
