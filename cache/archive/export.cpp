#include <fcntl.h>

#include <cerrno>
#include <cstring>
#include <set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "cache/archive/archive.hpp"
#include "cache/archive/reader.hpp"
#include "cache/binaries.hpp"
#include "cache/file.hpp"
#include "cache/merge.hpp"
#include "cache/schema.hpp"

namespace autotune::cache {
namespace {

/// The entries that ExportOptions ask for.
class ExportFilter {
 public:
  ExportFilter(Database& database, const ExportOptions& options) : database_(database), options_(options) {
    for (const std::string& name : options.kernels) find_kernel(name);
    if (!options.gpu.empty()) find_gpus();
  }

  MergeFilter for_merge() {
    return {
        .tuning = [this](const TuningKey& key) { return has_kernel(key.kernel) && has_gpu(key.gpu); },
        .kernel = [this](const std::string& kernel) { return options_.sources && has_kernel(kernel); },
        .check =
            [this](const CheckRecord& check) { return has_kernel(check.kernel) && has_capability(check.cc); },
        .binary =
            [this](BinaryRow& binary) {
              return has_target(binary.key.target) && has_entry(binary.report) &&
                     (options_.sources || drop_log(binary));
            },
        .trial =
            [this](TrialRecord& trial) {
              // Its reason is the compiler's log, which quotes the source.
              if (!options_.sources && trial.status == "compile_error") trial.reason.clear();
            }};
  }

 private:
  void find_kernel(const std::string& name) {
    Query row = database_.query(
        "SELECT name, kernel FROM kernels UNION SELECT name, kernel FROM winners JOIN tunings ON id = "
        "tuning");
    std::set<std::string> names;
    while (row.next())
      if (*names.insert(row.text()).first == name) kernels_.insert(row.text());
    if (!names.contains(name))
      fail_input("the cache has no kernel '{}'{}", name, suggestion(name, {names.begin(), names.end()}));
    bool has_source = false;
    for (Query source = database_.query("SELECT kernel, name, bundle FROM kernels WHERE name = ?", name);
         options_.function_of && source.next(); has_source = true)
      functions_.insert(options_.function_of({source.text(), source.text(), source.text()}));
    if (!has_source) functions_.insert(name);
  }

  void find_gpus() {
    std::vector<std::string> others;
    for (Query row = database_.query("SELECT DISTINCT gpu, cc FROM tunings"); row.next();) {
      std::string gpu = row.text();
      if (has_gpu(gpu))
        capabilities_.insert(row.integer());
      else
        others.push_back(std::move(gpu));
    }
    if (capabilities_.empty())
      fail_input("the cache has no GPU with '{}' in its name{}", options_.gpu,
                 suggestion(options_.gpu, others));
  }

  [[nodiscard]] bool has_kernel(const std::string& kernel) const {
    return options_.kernels.empty() || kernels_.contains(kernel);
  }

  [[nodiscard]] bool has_gpu(const std::string& gpu) const {
    return lower_case(gpu).find(lower_case(options_.gpu)) != std::string::npos;
  }

  [[nodiscard]] bool has_capability(int cc) const {
    return options_.gpu.empty() || capabilities_.contains(cc);
  }

  /// Machine code serves its own compute capability, and PTX the later ones too.
  [[nodiscard]] bool has_target(std::string_view target) const {
    if (options_.gpu.empty()) return true;
    if (target.ends_with('a') || target.ends_with('f')) target.remove_suffix(1);
    const auto number = to_number<std::int64_t>(target.substr(target.find('_') + 1)).value_or(0);
    return target.starts_with("compute_") ? number <= *capabilities_.rbegin()
                                          : capabilities_.contains(number);
  }

  /// A binary's key does not say whose it is, but its report has the function's name, plain or mangled.
  bool has_entry(const std::string& report) {
    if (options_.kernels.empty()) return true;
    const std::string entry = text_of("SELECT json_extract(?1, '$.entry') WHERE json_valid(?1)", report);
    return std::ranges::any_of(functions_, [&](const std::string& name) {
      return entry == name ||
             (entry.starts_with("_Z") && entry.find(std::to_string(name.size()) + name) != std::string::npos);
    });
  }

  /// A compiler's log quotes the source. False for a failed compile, which is nothing but its log.
  bool drop_log(BinaryRow& binary) {
    binary.report = text_of("SELECT json_replace(?1, '$.log', '') WHERE json_valid(?1)", binary.report);
    binary.checksum = binary.right_checksum();
    return !binary.report.empty() && !binary.image().value_or("").empty();
  }

  std::string text_of(std::string_view sql, const std::string& value) {
    Query row = database_.query(sql, value);
    return row.next() ? row.text() : "";
  }

  Database& database_;
  const ExportOptions& options_;
  std::set<std::string> kernels_;
  std::set<std::string> functions_;
  std::set<std::int64_t> capabilities_;
};

bool holds_data(const fs::path& file) {
  std::error_code error;
  return fs::exists(file, error) && (!fs::is_regular_file(file) || fs::file_size(file) > 0);
}

void require_replaceable(const fs::path& cache, const fs::path& file, bool force) {
  std::error_code error;
  if (fs::equivalent(cache, file, error)) throw DatabaseError("it is the cache itself; name another file");
  if (belongs_to(cache, file)) throw DatabaseError("it is a part of the cache itself; name another file");
  for (const char* suffix : kSideSuffixes) {
    // SQLite would apply what another database left there to the new file.
    if (!holds_data(file) && holds_data(file.string() + suffix))
      throw DatabaseError(fmt::format("{}{} is in the way; name another file", file.string(), suffix));
  }
  if (!holds_data(file)) return;
  Reader(file).require_intact();
  if (!force) throw DatabaseError("it is a cache already; replace it with --force, or name another file");
}

void replace(const fs::path& file, const fs::path& draft) {
  try {
    replace_cache(file, draft);
  } catch (const DatabaseError& error) {
    throw DatabaseError(fmt::format("it is in use or protected ({}); name another file", error.what()));
  }
}

Copied write_draft(Database& from, const fs::path& draft, const MergeFilter& filter,
                   const std::stop_token& stop) {
  // Others may read it as far as the umask lets them, but never write: it holds code that will run.
  if (Descriptor(::open(draft.c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0644)).get() < 0)
    throw DatabaseError(std::strerror(errno));
  Database into(draft.string());
  migrate(into, migrations());
  Copied copied;
  into.transaction([&] { copied = merge(from, into, filter, stop); });
  into.run("DELETE FROM favoured_recipes WHERE recipe NOT IN (SELECT recipe FROM binaries)");
  into.run("VACUUM");
  return copied;
}

}  // namespace

Copied export_cache(const fs::path& cache, const fs::path& file, const ExportOptions& options,
                    const std::stop_token& stop) {
  std::optional<Reader> reader;
  try {
    reader.emplace(cache).let_writers_on();
    reader->require_intact();
  } catch (const DatabaseError& error) {
    fail_file("export the cache", cache, error);
  }
  ExportFilter wanted(reader->database(), options);
  std::optional<TemporaryFolder> folder;
  fs::path target;
  try {
    target = fs::weakly_canonical(fs::current_path() / file);
    require_replaceable(cache, target, options.force);
    folder.emplace(target.parent_path());
  } catch (const DatabaseError& error) {
    fail_file("export to", file, error);
  } catch (const fs::filesystem_error& error) {
    fail_file("export to", file, DatabaseError(error.code().message()));
  }
  try {
    Copied copied = write_draft(reader->database(), *folder / "draft.db", wanted.for_merge(), stop);
    require_replaceable(cache, target, options.force);  // Writing may have taken long.
    if (holds_data(target))
      replace(target, *folder / "draft.db");
    else if (std::rename((*folder / "draft.db").c_str(), target.c_str()) != 0)
      throw DatabaseError(std::strerror(errno));
    return copied;
  } catch (const DatabaseError& error) {
    fail_environment("cannot export to {}: {}. Nothing was changed", file.string(), error.what());
  }
}

}  // namespace autotune::cache
