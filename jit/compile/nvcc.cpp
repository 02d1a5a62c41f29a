#include "jit/compile/nvcc.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <cstring>
#include <fstream>

#include "base/clock.hpp"
#include "base/fail.hpp"
#include "base/spawn.hpp"
#include "base/text.hpp"
#include "cache/read_only.hpp"
#include "jit/compile/compiler_output.hpp"
#include "jit/compile/freshness.hpp"
#include "jit/source/options.hpp"
#include "jit/source/tokens.hpp"

namespace autotune::jit {
namespace {

constexpr std::size_t kLargestOutput = std::size_t{1} << 30;

/// Runs its arguments in the folder $0. Descriptor 3 closes when autotune ends, and then so does all of this.
/// The status goes to a file, since a host may reap its children before we can.
constexpr const char* kScript = R"sh(cd "$0" || exit
{ trap '' TERM; read -r _; kill -s TERM 0; sleep 1; rm -rf "$0"; } <&3 &
TMPDIR=. "$@" >log 2>&1 3<&-
echo $? >status
kill -s KILL $!; wait)sh";

/// nvcc's private folder.
class Workshop {
 public:
  explicit Workshop(std::string nvcc) : nvcc_(std::move(nvcc)) {}

  void write(const std::string& name, std::string_view text) const {
    std::error_code ignored;
    fs::create_directories((folder_ / name).parent_path(), ignored);
    if (!(std::ofstream(folder_ / name) << text << std::flush))
      fail_environment("cannot write {} for nvcc: {}", (folder_ / name).string(), std::strerror(errno));
  }

  void link(const std::string& name, const fs::path& target) const {
    fs::create_symlink(target, folder_ / name);
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    return is_plain_file(folder_ / name) ? read_file(folder_ / name, kLargestOutput) : "";
  }

  /// Returns nvcc's exit status, which is over 128 if it was killed. What it printed is in "log".
  [[nodiscard]] int run(const std::vector<std::string>& options) const {
    std::vector<std::string> command{"/bin/sh", "-c", kScript, folder_ / "", nvcc_};
    append(command, options);
    write("status", "255");
    std::array<int, 2> ends{-1, -1};
    const UnsharedDescriptor ours(
        [&] { return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? ends[0] : -1; });
    const Descriptor theirs = above_standard_streams(Descriptor(ends[1]));
    if (theirs.get() < 0) fail_environment("cannot start nvcc: {}", std::strerror(errno));
    const MemoryFile errors;
    const pid_t shell = spawn(std::move(command), theirs.get(), errors.descriptor());
    TEMP_FAILURE_RETRY(waitpid(shell, nullptr, 0));
    return to_number<int>(trimmed(read("status"))).value_or(255);
  }

 private:
  std::string nvcc_;
  cache::TemporaryFolder folder_{fs::absolute(temporary_folder())};
};

std::string version_of(const Workshop& workshop, const Toolkit& toolkit) {
  const int status = workshop.run({"--version"});
  const std::string log = workshop.read("log");
  const std::size_t start = log.find(", V");
  if (status != 0 || start == std::string::npos)
    fail_environment("{} does not run as nvcc: {}. Name another in AUTOTUNE_NVCC, or set that to none",
                     toolkit.nvcc, shortened(trimmed(log), 200));
  return log.substr(start + 3, log.find('\n', start) - start - 3);
}

/// The files outside nvcc's folder that the preprocessor has marked in its `output`.
std::vector<std::string> files_in(std::string_view output, const Recipe& recipe) {
  std::set<std::string> files;
  for (std::size_t at = 0; (at = output.find("\n# 1 \"", at)) != std::string_view::npos; ++at) {
    const std::string_view line = output.substr(at + 6, output.find('\n', at + 1) - at - 6);
    std::string path(line.substr(0, line.rfind('"')));
    if (!line.substr(path.size()).starts_with("\" 1")) continue;  // It is a #line, and enters no file.
    const std::size_t slash = path.find('/');
    if (const auto index =
            path.starts_with("folder") ? to_number<std::size_t>(path.substr(6, slash - 6)) : std::nullopt)
      path.replace(0, slash, recipe.include_folders.at(*index));
    if (path.starts_with('/')) files.insert(std::move(path));
  }
  return {files.begin(), files.end()};
}

/// Takes the variable autotune_name_INDEX out of `ptx`, and returns the name whose address it held. A kernel
/// whose address is taken would get other machine code.
std::string take_name(std::string& ptx, std::size_t index) {
  const std::string start = fmt::format(" autotune_name_{} = ", index);
  const std::size_t found = ptx.find(start);
  if (found == std::string::npos) return {};
  const std::size_t first = ptx.rfind('\n', found), end = ptx.find(';', found);
  const std::vector<std::string> words =
      split(ptx.substr(found + start.size(), end - found - start.size()), "()");
  ptx.erase(first, end + 1 - first);
  return words.empty() ? "" : words.back();
}

Binary failure(int status, const std::string& log) {
  Binary failed = read_failure(log);
  if (status > 128 || log.find("died due to signal") != std::string::npos ||
      log.find("No space left") != std::string::npos)
    failed.outcome = Binary::Outcome::interrupted;
  return failed;
}

Binary build(const Workshop& workshop, const Recipe& recipe, const NvccInput& input,
             const std::string& target) {
  std::vector<std::string> options = input.options;
  append(options, std::vector<std::string>{"-ptx", "--keep", "main.cu"});
  int status = workshop.run(options);
  std::string log = workshop.read("log"), ptx = workshop.read("main.ptx");
  if (status != 0) return failure(status, log);

  Binary binary;
  binary.entry = take_name(ptx, 0);
  read_entry(ptx, binary);
  read_signature(take_name(ptx, 1), binary);
  for (std::size_t i = 0; i < recipe.symbols.size(); ++i) binary.symbols.push_back(take_name(ptx, i + 2));
  if (ptx.find(".entry " + binary.entry + "(") == std::string::npos)
    return failure(1, fmt::format("error: {} is not a __global__ function", recipe.kernel));
  if (!is_ptx(target)) {
    // The assembler need not spend its time on the file's other kernels.
    workshop.write("kernel.ptx", ptx);
    options = input.options;
    append(options, std::vector<std::string>{"-cubin", "-Xptxas=-v,--entry=" + binary.entry, "kernel.ptx"});
    status = workshop.run(options);
    log += workshop.read("log");
    if (status != 0) return failure(status, log);
    read_resources(log, binary);
  }
  binary.image = is_ptx(target) ? ptx + '\0' : workshop.read("kernel.cubin");
  binary.code = image_digest(binary);
  binary.log = shortened(read_diagnostics(log), kLongestLog);
  return binary;
}

}  // namespace

NvccInput::NvccInput(const Recipe& recipe, const std::string& target) : options{"-arch=" + target, "-Iown"} {
  const Translation translation = translate(recipe, Dialect::nvcc);
  const std::string virtual_folder = fs::path(virtual_path(0)).parent_path().string() + "/";
  const auto in_folder = [&](const std::string& text) {
    return boost::replace_all_copy(text, virtual_folder, "autotune-");
  };
  for (const auto& [name, text] : translation.headers)
    if (const fs::path path = fs::path(in_folder(name)).lexically_normal();
        path.is_relative() && *path.begin() != "..")
      files["own/" + path.string()] = in_folder(text);
  // nvcc includes this before all else, so it is the place for the options' macros.
  files["own/cuda_runtime.h"] =
      "#pragma once\n" + macros_of_options(recipe.options) + "#include_next <cuda_runtime.h>\n";

  std::string& main = files["main.cu"] = in_folder(translation.rest);
  main += fmt::format(R"cu(#line 1 "(the spec's kernel)"
__device__ decltype({0})* autotune_name_0 = &{0};
template <class autotune_type> __global__ void autotune_signature() {{}}
__device__ void (*autotune_name_1)() = &autotune_signature<decltype({0})>;
)cu",
                      recipe.kernel);
  for (std::size_t i = 0; i < recipe.symbols.size(); ++i)
    main +=
        fmt::format("__device__ const volatile void* autotune_name_{} = &{};\n", i + 2, recipe.symbols[i]);
  for (std::size_t i = 0; i < recipe.include_folders.size(); ++i)
    options.push_back(fmt::format("-Ifolder{}", i));
  append(options, nvcc_options(recipe.options));
}

Binary compile_with_nvcc(const Recipe& recipe, const Toolkit& toolkit, const std::string& target) {
  if (toolkit.nvcc.empty())
    fail_environment(
        "no nvcc: the spec asks for it, and it is not on the path, in a toolkit or in NVIDIA's wheel, or "
        "AUTOTUNE_NVCC is none");
  const auto start = Clock::now();
  const NvccInput input(recipe, target);
  const Workshop workshop(toolkit.nvcc);
  Provenance made = provenance_of(recipe, toolkit);
  made.nvcc = toolkit.nvcc;
  made.nvcc_version = version_of(workshop, toolkit);
  if (to_number<int>(made.nvcc_version.substr(0, made.nvcc_version.find('.'))) > toolkit.version / 1000)
    fail_environment(
        "nvcc {} ({}) is of a later CUDA than {}, so its binaries may not load. Name another in "
        "AUTOTUNE_NVCC",
        made.nvcc_version, toolkit.nvcc, toolkit.describe());
  for (const auto& [name, text] : input.files) workshop.write(name, text);
  for (std::size_t i = 0; i < recipe.include_folders.size(); ++i)
    workshop.link(fmt::format("folder{}", i), recipe.include_folders[i]);

  Binary binary = build(workshop, recipe, input, target);
  made.files = files_in(workshop.read("main.cpp1.ii"), recipe);
  made.files_digest = digest_of_files(made.files);
  if (made.files_digest.empty() || binary.log.find("No such file") != std::string::npos) made.files.clear();
  binary.provenance = std::move(made);
  binary.compile_ms = 1e3 * seconds_since(start);
  return binary;
}

}  // namespace autotune::jit
