#include "tuner/fleet/shard.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"

namespace autotune::tuner {

fs::path Shard::file(const fs::path& cache) const {
  if (cache.empty()) fail_input("a shard needs a file of its own; give --cache");
  return cache.parent_path() /
         fmt::format("{}.{}-of-{}{}", cache.stem().string(), index, count, cache.extension().string());
}

std::optional<Shard> parse_shard(std::string_view text) {
  if (lower_case(trimmed(text)) == "none") return std::nullopt;
  const std::size_t slash = text.find('/');
  const auto index = to_number<std::size_t>(trimmed(text.substr(0, slash)));
  const auto count = to_number<std::size_t>(trimmed(text.substr(slash + 1)));
  if (slash == std::string_view::npos || !index || !count || *index >= *count)
    fail_input("--shard {}: expected I/N with I from 0 to N - 1, such as 0/4, or none", text);
  return *count > 1 ? std::optional(Shard{*index, *count}) : std::nullopt;
}

std::optional<Shard> launcher_shard(const std::function<std::string(const char*)>& variable) {
  const auto number = [&](const char* name) { return to_number<std::size_t>(variable(name)); };
  Shard shard;
  // MPI comes first, since the tasks of an mpirun inherit the Slurm variables of its helpers. SLURM_NTASKS
  // would not do: a batch script has it too, and is one process.
  for (const auto& [rank, size] :
       {std::pair{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, std::pair{"PMI_RANK", "PMI_SIZE"},
        std::pair{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}) {
    if (!number(rank) || !number(size)) continue;
    shard = {*number(rank), *number(size)};
    if (shard.index >= shard.count)
      fail_input("{} is {}, and {} is {}; give --shard I/N or --shard none", rank, shard.index, size,
                 shard.count);
    break;
  }

  const auto id = number("SLURM_ARRAY_TASK_ID"), count = number("SLURM_ARRAY_TASK_COUNT");
  if (id && count) {
    const std::size_t first = number("SLURM_ARRAY_TASK_MIN").value_or(0);
    const std::size_t step = std::max<std::size_t>(1, number("SLURM_ARRAY_TASK_STEP").value_or(1));
    const std::size_t last = number("SLURM_ARRAY_TASK_MAX").value_or(first + (*count - 1) * step);
    if (last - first != (*count - 1) * step || *id < first || *id > last)
      fail_input(
          "the job array has gaps, so its tasks cannot tell their shards; give --shard I/N or --shard none");
    shard = {(*id - first) / step * shard.count + shard.index, *count * shard.count};
  }
  return shard.count > 1 ? std::optional(shard) : std::nullopt;
}

}  // namespace autotune::tuner
