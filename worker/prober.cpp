#include "worker/prober.hpp"

#include <algorithm>
#include <fstream>

namespace autotune::tuner {

Prober::Prober(const jit::Driver& driver, const jit::Device& device, const std::vector<std::string>& images)
    : driver_(driver),
      max_blocks_(static_cast<std::uint64_t>(device.sm_count) *
                  static_cast<std::uint64_t>(device.threads_per_sm) / kProbeBlock),
      fill_(find(images, 0, "autotune_fill")),
      compare_(find(images, 1, "autotune_compare")),
      survey_(find(images, 2, "autotune_survey")),
      checksum_(find(images, 3, "autotune_checksum")),
      gate_(find(images, 3, "autotune_gate")),
      watch_(find(images, 3, "autotune_watch")),
      findings_(driver, kFindings * sizeof(Finding)),
      tally_(driver, sizeof(Tally)) {
  set_bytes(findings_.span(), 0);
}

jit::Function Prober::find(const std::vector<std::string>& images, std::size_t part, const char* name) {
  while (modules_.size() < images.size()) modules_.emplace_back(driver_, images[modules_.size()]);
  return modules_[std::min(part, modules_.size() - 1)].function(name);
}

template <class Job>
void Prober::queue(const jit::Function& function, Job job, std::uint64_t items) {
  if (items == 0) return;
  const auto blocks =
      static_cast<std::int64_t>(std::min((items + kProbeBlock - 1) / kProbeBlock, max_blocks_));
  void* argument = &job;
  const bool spins = std::is_same_v<Job, GateJob> || std::is_same_v<Job, WatchJob>;
  function.launch({.grid = {blocks, 1, 1}, .block = {spins ? 1 : kProbeBlock, 1, 1}}, nullptr, &argument);
}

void Prober::set_bytes(jit::DeviceSpan target, unsigned char byte) const {
  if (target.bytes > 0)
    driver_.check(driver_.set_bytes(target.address, byte, target.bytes, nullptr), "setting memory");
}

void Prober::copy(CUdeviceptr target, jit::DeviceSpan source, CUstream stream) const {
  if (source.bytes > 0)
    driver_.check(driver_.copy(target, source.address, source.bytes, stream), "copying memory");
}

void Prober::download(void* target, jit::DeviceSpan source) const {
  // Waiting first lets the thread sleep; a copy to pageable memory would spin.
  driver_.check(driver_.stream_synchronize(nullptr), "running");
  driver_.check(driver_.download(target, source.address, source.bytes, nullptr), "reading results");
  driver_.check(driver_.stream_synchronize(nullptr), "reading results");
}

void Prober::download(std::ostream& target, jit::DeviceSpan source) const {
  std::string chunk(std::min(source.bytes, kChunkBytes), '\0');
  for (std::size_t done = 0; done < source.bytes; done += chunk.size()) {
    const std::size_t bytes = std::min(chunk.size(), source.bytes - done);
    download(chunk.data(), {source.address + done, bytes});
    target.write(chunk.data(), static_cast<std::streamsize>(bytes));
  }
}

void Prober::upload(jit::DeviceSpan target, const void* source) const {
  driver_.check(driver_.upload(target.address, source, target.bytes, nullptr), "uploading a buffer");
  driver_.check(driver_.stream_synchronize(nullptr), "uploading a buffer");
}

std::vector<Bits> Prober::read(const Elements& source) const {
  const auto width = static_cast<std::size_t>(source.type.bytes);
  std::vector<char> bytes(source.count * width);
  download(bytes.data(), {source.address, bytes.size()});
  std::vector<Bits> values(source.count);
  for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&values[i], &bytes[i * width], width);
  return values;
}

void Prober::write(const Elements& target, const std::vector<Bits>& values) const {
  const auto width = static_cast<std::size_t>(target.type.bytes);
  std::vector<char> bytes(values.size() * width);
  for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&bytes[i * width], &values[i], width);
  upload({target.address, bytes.size()}, bytes.data());
}

void Prober::upload_file(const Contents& contents, jit::DeviceSpan target) const {
  std::ifstream file(contents.path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(contents.offset));
  std::string chunk(std::min(target.bytes, kChunkBytes), '\0');
  for (std::size_t done = 0; done < target.bytes; done += chunk.size()) {
    const std::size_t bytes = std::min(chunk.size(), target.bytes - done);
    if (!file.read(chunk.data(), static_cast<std::streamsize>(bytes)))
      fail_environment("the worker cannot read {}", contents.path);
    upload({target.address + done, bytes}, chunk.data());
  }
}

void Prober::fill(const Contents& contents, jit::DeviceSpan target, Bits seed, bool extremes) {
  if (contents.kind == Contents::Kind::none) return;
  if (contents.kind == Contents::Kind::file) return upload_file(contents, target);
  const Elements elements{target.address, target.bytes / static_cast<std::size_t>(contents.type.bytes),
                          contents.type};
  const bool normal = contents.kind == Contents::Kind::normal;
  seed = normal || contents.kind == Contents::Kind::random ? contents.bits + seed : 0;
  queue(fill_,
        FillJob{elements, contents.bits, seed, contents.low, contents.high, extremes && !normal, normal,
                contents.kind == Contents::Kind::real_part},
        elements.count);
}

void Prober::compare(const Elements& actual, CUdeviceptr expected, double relative, double absolute,
                     Bound bound, bool complex, std::size_t finding) {
  queue(compare_,
        CompareJob{actual, expected, relative, absolute, finding_at(finding), poison_bits(actual.type),
                   bound == Bound::either, bound == Bound::total, complex},
        actual.count);
}

void Prober::checksum(jit::DeviceSpan span, std::size_t finding) {
  queue(checksum_, ChecksumJob{span.address, span.bytes, finding_at(finding)}, (span.bytes + 7) / 8);
}

void Prober::gate(CUdeviceptr flag, Bits ticket, std::size_t finding) {
  constexpr Bits kPatienceNs = 20'000'000;
  queue(gate_, GateJob{flag, ticket, kPatienceNs, finding_at(finding)}, 1);
}

std::vector<Finding> Prober::collect(std::size_t count) {
  std::vector<Finding> findings(count);
  const jit::DeviceSpan used{findings_.address(), count * sizeof(Finding)};
  download(findings.data(), used);
  set_bytes(used, 0);
  return findings;
}

Tally Prober::survey(const Elements& elements) {
  set_bytes(tally_.span(), 0);
  queue(survey_, SurveyJob{elements, poison_bits(elements.type), tally_.address()}, elements.count);
  Tally tally{};
  download(&tally, tally_.span());
  return tally;
}

double Prober::watch(double milliseconds) {
  queue(watch_, WatchJob{static_cast<Bits>(milliseconds * 1e6), finding_at(0)}, 1);
  return static_cast<double>(collect(1)[0].count) / (milliseconds * 1e6);
}

}  // namespace autotune::tuner
