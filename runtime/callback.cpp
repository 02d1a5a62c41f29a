#include "runtime/callback.hpp"

#include <fstream>
#include <set>

#include "base/fail.hpp"

namespace autotune::runtime {
namespace {

/// The buffers of a workload whose data is in files, read into the host's memory.
class HostCopy {
 public:
  explicit HostCopy(const tuner::Workload& workload)
      : parameters_(workload.parameters), views_(workload.views) {
    for (const tuner::Region& region : workload.regions) {
      std::ifstream file(region.contents.path, std::ios::binary);
      file.seekg(static_cast<std::streamoff>(region.contents.offset));
      // Each is as aligned as on the GPU, up to what the allocator gives.
      starts_.push_back(region.misalignment % alignof(std::max_align_t));
      std::vector<char>& memory = regions_.emplace_back(starts_.back() + region.bytes + 1);
      read(file, {memory.data() + starts_.back(), region.bytes});
    }
    for (const tuner::View& view : views_)
      if (view.summed) std::ranges::fill(bytes_of(view), 0);
  }

  std::span<char> bytes_of(const tuner::View& view) {
    return {regions_[view.region].data() + starts_[view.region] + view.offset, view.bytes()};
  }

  void read_outputs(const fs::path& path) {
    std::ifstream file(path, std::ios::binary);
    for (const tuner::View& view : views_)
      if (view.is_output()) read(file, bytes_of(view));
  }

  /// They point into this and into `before`.
  HostArguments arguments(const tuner::Spec& spec, HostCopy* before) {
    std::vector<autotune_host_arg> all;
    for (std::size_t i = 0; i < spec.arguments.size(); ++i) {
      const tuner::Argument& argument = spec.arguments[i];
      std::string& value = parameters_[i].bytes;
      autotune_host_arg& arg = all.emplace_back(autotune_host_arg{
          argument.name.c_str(), nullptr, value.data(), nullptr, value.size(), argument.written() ? 1 : 0});
      if (!argument.is_buffer()) continue;
      const tuner::View& view = views_[parameters_[i].view];
      arg.type = type_names_.insert(argument.array->type.name()).first->c_str();
      arg.bytes = view.bytes();
      arg.data = value.empty() ? bytes_of(view).data() : nullptr;
      if (before != nullptr && value.empty()) arg.before = before->bytes_of(view).data();
    }
    return HostArguments(std::move(all));
  }

 private:
  static void read(std::ifstream& file, std::span<char> target) {
    if (!target.empty() && !file.read(target.data(), std::ssize(target)))
      fail_environment("cannot read a copy of the arguments");
  }

  std::vector<tuner::Passed> parameters_;
  std::vector<tuner::View> views_;
  std::vector<std::vector<char>> regions_;
  std::vector<std::size_t> starts_;
  std::set<std::string> type_names_;
};

void add_expected(const Callback& reference, const tuner::Spec& spec, tuner::Workload& copy,
                  Foreground& foreground) {
  HostCopy host(copy);
  foreground.call([&] { reference.function(host.arguments(spec, nullptr)); });
  const auto file = copy.files.emplace_back(std::make_shared<MemoryFile>());
  std::uint64_t offset = 0;
  for (tuner::View& view : copy.views) {
    if (!view.compared()) continue;
    file->append({host.bytes_of(view).data(), view.bytes()});
    view.expected = {.kind = tuner::Contents::Kind::file, .path = file->path().string(), .offset = offset};
    view.poisoned &= view.gaps == 0;  // The reference has left the caller's data between the rows.
    offset += view.bytes();
  }
}

/// Asks the application's judge once about each different result.
class Verdicts {
 public:
  Verdicts(const Callback& judge, const tuner::Spec& spec, const tuner::Workload& copy,
           Foreground& foreground)
      : judge_(judge), spec_(spec), foreground_(foreground), before_(copy) {}

  std::string operator()(const fs::path& outputs) {
    const std::string digest = cache::digest(read_file(outputs, SIZE_MAX));
    if (const auto known = known_.find(digest); known != known_.end()) return known->second;
    HostCopy before = before_, after = before_;  // The judge may write to either.
    after.read_outputs(outputs);
    std::string why;
    foreground_.ask([&] { why = judge_.function(after.arguments(spec_, &before)); });
    return known_[digest] = why;
  }

 private:
  const Callback& judge_;
  const tuner::Spec& spec_;
  Foreground& foreground_;
  HostCopy before_;
  std::map<std::string, std::string> known_;
};

}  // namespace

void Callback::apply(const tuner::Spec& spec, tuner::Workload& copy, Foreground& foreground) const {
  if (!name.judges) return add_expected(*this, spec, copy, foreground);
  for (tuner::View& view : copy.views) view.tolerance.compare = tuner::Compare::none;
  copy.judge = [verdicts = std::make_shared<Verdicts>(*this, spec, copy, foreground)](
                   const fs::path& outputs) { return (*verdicts)(outputs); };
}

}  // namespace autotune::runtime
