// A batch is compiled in two steps: to PTX as one program, and then only its kernels to machine code. The
// assembler would spend most of its time on the library's unused constants, once for each kernel.
#include <boost/algorithm/string/erase.hpp>
#include <numeric>

#include "base/text.hpp"
#include "jit/compile/compiler_output.hpp"
#include "jit/compile/cubin.hpp"
#include "jit/compile/freshness.hpp"
#include "jit/compile/ptx.hpp"
#include "jit/compile/run.hpp"

namespace autotune::jit {
namespace {

/// For each of `count` members, the lines of `log` that mention it.
std::vector<std::string> lines_by_member(std::string_view log, std::size_t count) {
  std::vector<std::string> said(count);
  for (const std::string& line : split(log, "\n"))
    for (std::size_t i = 0; i < count; ++i)
      if (line.find(member_name(i)) != std::string::npos) said[i] += line + "\n";
  return said;
}

bool all_empty(const std::vector<std::string>& texts) {
  return std::ranges::all_of(texts, &std::string::empty);
}

/// What is to be assembled of one member.
struct MemberPtx {
  std::size_t member = 0;
  std::string kernels;  ///< All that it has, since any of them could fail a plain compile.
  std::set<std::string> dynamic_shared;
  int dynamic_alignment = 0;
};

/// Empty unless all of the member's kernels are self-contained.
std::optional<MemberPtx> ptx_of(std::size_t member, const std::vector<PtxKernel>& kernels) {
  MemberPtx own{member};
  for (const PtxKernel& kernel : kernels) {
    if (kernel.name.find(member_name(member)) == std::string_view::npos) continue;
    if (!kernel.self_contained) return std::nullopt;
    own.kernels += kernel.text;
    for (const std::string_view line : kernel.dynamic_shared) own.dynamic_shared.emplace(line);
    own.dynamic_alignment = std::max(own.dynamic_alignment, kernel.dynamic_alignment);
  }
  return own;
}

std::string definitions_of(const std::vector<MemberPtx>& parts) {
  std::set<std::string> dynamic_shared;
  for (const MemberPtx& part : parts)
    dynamic_shared.insert(part.dynamic_shared.begin(), part.dynamic_shared.end());
  return fmt::format("{}{}", fmt::join(dynamic_shared, ""),
                     fmt::join(mapped(parts, &MemberPtx::kernels), ""));
}

}  // namespace

/// Each member's fate is `alone` until it is settled otherwise.
class Compiler::Batch {
 public:
  Batch(const Compiler& compiler, const std::vector<TranslatedRecipe>& members, const std::string& target)
      : compiler_(compiler), members_(members), target_(target), sizes_(members.size()) {
    result_.members.resize(members.size());
  }

  BatchResult run() && {
    const double start = thread_ms();
    for (auto& [alignment, parts] : compile_to_ptx())
      while (!parts.empty()) assemble(parts);
    // Half of the time is shared equally, and half by the size of the code.
    const double spent = thread_ms() - start, equal = 1 / static_cast<double>(members_.size());
    const double total = std::accumulate(sizes_.begin(), sizes_.end(), 0.0);
    for (std::size_t i = 0; i < members_.size(); ++i)
      result_.members[i].binary.compile_ms = spent * (equal + (total > 0 ? sizes_[i] / total : equal)) / 2;
    return std::move(result_);
  }

 private:
  using Fate = BatchResult::Member::Fate;

  /// Returns the members that may be assembled together, by the alignment of their dynamic shared memory.
  std::map<int, std::vector<MemberPtx>> compile_to_ptx() {
    CompilerInput input(members_.front().recipe, batch_program(members_), compiler_.toolkit_, target_);
    input.expressions.clear();
    for (std::size_t i = 0; i < members_.size(); ++i) {
      input.expressions.push_back(member_name(i) + "::autotune_kernel()");
      input.expressions.push_back(
          fmt::format("&autotune_signature<{}::autotune_kernel_type>", member_name(i)));
    }
    const Run run(compiler_, input, compiler_.precompiled_.get(), Run::Output::ptx_only);
    const std::vector<std::string> said = lines_by_member(run.diagnostics, members_.size());
    if ((!run.ok() || !run.diagnostics.empty()) && all_empty(said)) return {};
    const std::vector<PtxKernel> kernels = read_kernels(run.ptx);
    std::map<int, std::vector<MemberPtx>> groups;
    for (std::size_t i = 0; i < members_.size(); ++i) {
      if (!said[i].empty()) continue;
      BatchResult::Member& member = result_.members[i];
      if (!run.ok()) {
        member.fate = Fate::again;
      } else if (const auto own = ptx_of(i, kernels)) {
        member.binary = run.describe(input.expressions[2 * i], input.expressions[2 * i + 1]);
        for (KernelParameter& parameter : member.binary.parameters)
          boost::erase_all(parameter.type, member_name(i) + "::");
        groups[own->dynamic_alignment].push_back(*own);
      }
    }
    return groups;
  }

  /// Leaves in `parts` only those that another's failure has spoilt.
  void assemble(std::vector<MemberPtx>& parts) {
    const std::string definitions = definitions_of(parts);
    Recipe recipe = members_.front().recipe;
    recipe.minimal = true;
    CompilerInput input(recipe, {.rest = source_around(definitions)}, compiler_.toolkit_, target_);
    input.expressions.clear();
    const Run run(compiler_, input, nullptr);
    if (run.ok() && run.diagnostics.empty()) {
      if (run.ptx.find(definitions) != std::string::npos) accept(parts, run);
      return parts.clear();
    }
    const std::vector<std::string> said = lines_by_member(run.diagnostics, members_.size());
    for (const MemberPtx& part : parts)
      if (const std::string& log = said[part.member];
          log.find("uses too much shared data") != std::string::npos)
        result_.members[part.member] = {Fate::built, read_failure(log)};
    if (std::erase_if(parts, [&](const MemberPtx& part) { return !said[part.member].empty(); }) == 0)
      parts.clear();
  }

  void accept(const std::vector<MemberPtx>& parts, const Run& assembled) {
    std::string cubin = assembled.program.cubin();
    if (has_common_constants(cubin)) return;
    for (const MemberPtx& part : parts) {
      auto& [fate, binary, image] = result_.members[part.member];
      read_resources(assembled.log, binary);
      sizes_[part.member] = static_cast<double>(use_own_code(cubin, binary));
      if (sizes_[part.member] == 0) continue;
      binary.batchable = true;
      fate = Fate::built;
      image = result_.images.size();
    }
    result_.images.push_back(std::move(cubin));
  }

  const Compiler& compiler_;
  const std::vector<TranslatedRecipe>& members_;
  const std::string& target_;
  std::vector<double> sizes_;  ///< Of each member's instructions.
  BatchResult result_;
};

BatchResult Compiler::compile(const std::vector<TranslatedRecipe>& members, const std::string& target) const {
  precompile(members.front(), target);
  BatchResult result = Batch(*this, members, target).run();
  const Provenance provenance = provenance_of(members.front().recipe, toolkit_);
  for (BatchResult::Member& member : result.members) member.binary.provenance = provenance;
  return result;
}

}  // namespace autotune::jit
