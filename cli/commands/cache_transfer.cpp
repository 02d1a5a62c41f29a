// `cache export` and `cache import`.
#include "base/text.hpp"
#include "cache/archive/archive.hpp"
#include "cli/commands/cache.hpp"
#include "tuner/formats/load.hpp"

namespace autotune::cli {
namespace {

/// "axpy" for a spec whose kernel is "ns::axpy<float, UNROLL>".
std::string function_name(const cache::KernelRecord& record) {
  try {
    const std::string kernel = tuner::load_bundle(tuner::parse_bundle(record.bundle)).spec.steps[0].kernel;
    const std::vector<std::string> parts = split(kernel.substr(0, kernel.find('<')), ":");
    return parts.empty() ? record.name : parts.back();
  } catch (const std::exception&) {
    return record.name;  // Its winners are worth exporting even if its spec no longer loads.
  }
}

void report_copy(const Invocation& call, std::string_view verb, const std::string& file,
                 const cache::Copied& copied) {
  if (copied.damaged > 0)
    call.warn()(fmt::format("{}: left out {} for a wrong checksum; `autotune cache verify` lists them", file,
                            counted(copied.damaged, "entry", "entries")));
  if (call.has("json"))
    return call.terminal.object({{"file", file},
                                 {"winners", copied.winners},
                                 {"trials", copied.trials},
                                 {"checks", copied.checks},
                                 {"binaries", copied.binaries},
                                 {"sources", copied.sources},
                                 {"requests", copied.requests},
                                 {"damaged", copied.damaged}});
  call.terminal.line(fmt::format("{}: {} {}, {}, {}, {}, {} and {}", file, verb,
                                 counted(copied.winners, "winner"), counted(copied.trials, "trial"),
                                 counted(copied.checks, "check"),
                                 counted(copied.binaries, "binary", "binaries"),
                                 counted(copied.sources, "source"), counted(copied.requests, "request")));
}

void add_export_flags(po::options_description& flags) {
  flags.add_options()("kernel", words("NAME"), "only this kernel; repeatable");
  flags.add_options()("gpu", word("TEXT"), "only GPUs with this in their name, such as H100");
  flags.add_options()("no-sources", "leave out kernels' sources, and the compiler's logs, which quote them");
  flags.add_options()("force", "replace FILE if it is a cache");
  add_own_cache_flag(flags);
}

int run_export(const Invocation& call) {
  const cache::Copied copied = cache::export_cache(cache_file(call), call.text("operand"),
                                                   {.kernels = call.texts("kernel"),
                                                    .gpu = call.has("gpu") ? call.text("gpu") : "",
                                                    .sources = !call.has("no-sources"),
                                                    .force = call.has("force"),
                                                    .function_of = function_name},
                                                   call.stop);
  report_copy(call, "wrote", call.text("operand"), copied);
  if (copied.winners > 0 && copied.binaries == 0)
    call.warn()("the export has no binaries, so its winners need NVRTC where they are used");
  return 0;
}

int run_import(const Invocation& call) {
  const std::vector<std::string> files = call.texts("operand");
  const std::vector<cache::Copied> copied =
      cache::import_caches(cache_file(call), {files.begin(), files.end()}, call.stop);
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (std::error_code error; fs::file_size(files[i], error) == 0) call.warn()(files[i] + " is empty");
    report_copy(call, "took", files[i], copied[i]);
  }
  return 0;
}

}  // namespace

const Command kCacheExport{"cache export", "FILE", "write the cache as one portable file", add_export_flags,
                           run_export};
const Command kCacheImport{"cache import", "FILE...", "merge other caches into the cache", add_own_cache_flag,
                           run_import};

}  // namespace autotune::cli
