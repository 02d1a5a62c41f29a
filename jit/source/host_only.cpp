#include "jit/source/host_only.hpp"

#include "base/text.hpp"
#include "jit/source/standard_library.hpp"

namespace autotune::jit {
namespace {

constexpr std::string_view kHostTypesOfStd =
    "string string_view basic_* vector map multimap set list deque queue stack unordered_* *stream *_ptr "
    "function "
    "mutex thread exception *_error regex any type_info type_index mt19937* *_distribution random_device "
    "valarray "
    "bitset locale";

/// Whether `tokens[index]` is a type of a library that only the host has.
bool is_of_host_library(const Tokens& tokens, std::size_t index) {
  const std::string_view name = tokens[index];
  if (at(tokens, index - 1) != ":" || at(tokens, index - 2) != ":")
    return name.size() > 7 && matches(name, "cublas* cudnn* cusparse* cusolver* nccl* MPI_* pthread_*") &&
           (name.ends_with("_t") || name.starts_with("MPI_")) && name != "cublasHandle_t";
  const std::string_view space = at(tokens, index - 3);
  // A member such as `std::string::size_type` may be a plain number.
  const std::size_t next = (at(tokens, index + 1) == "<" ? partner(tokens, index + 1) : index) + 1;
  if (space == "std")
    return at(tokens, index - 6) != "cuda" && matches(name, kHostTypesOfStd) && at(tokens, next) != ":";
  if (space == "thrust") return among(name, "device_vector host_vector device_ptr");
  return among(space, "at c10 torch py pybind11") && !is_supplied_in_pytorch(name);
}

}  // namespace

HostOnly::HostOnly(const std::vector<Outline>& files, const Classifier& classifier) {
  for (const Outline& file : files)
    for (const Declaration& declared : file.declarations) note(declared, classifier, false);
  // Each round finds the types that are made of those from the round before.
  constexpr int kMostRounds = 8;
  for (int round = 0, known = -1; round < kMostRounds && known != std::ssize(types_); ++round) {
    known = static_cast<int>(types_.size());
    for (const auto& [name, declared] : definitions_) {
      if (types_.contains(declared) || !is_made_of_one(*declared)) continue;
      types_.insert(declared);
      const auto [first, last] = definitions_.equal_range(name);
      if (!other_types_.contains(name) &&
          std::all_of(first, last, [&](const auto& one) { return types_.contains(one.second); }))
        names_.insert(name);
    }
  }
}

void HostOnly::note(const Declaration& declared, const Classifier& classifier, bool is_member) {
  for (const Declaration& member : declared.members) note(member, classifier, true);
  other_types_.insert(declared.template_parameters.begin(), declared.template_parameters.end());
  if (is_member && declared.kind == Declaration::Kind::type)
    other_types_.insert(declared.names.begin(), declared.names.end());
  uses_namespace_std_ |= declared.head == Tokens{"using", "namespace", "std"};
  if (declared.names.empty()) return;
  if (declared.kind == Declaration::Kind::function)
    (classifier.for_host(declared, is_member) ? host_functions_ : other_functions_)
        .insert(declared.head.back());
  else if (!is_member && declared.kind == Declaration::Kind::type &&
           (declared.has_body || has_any(declared.head, "typedef using")))
    definitions_.emplace(has(declared.head, "typedef") ? declared.names.back() : declared.names.front(),
                         &declared);
}

bool HostOnly::is_made_of_one(const Declaration& declared) const {
  const Tokens start = slice(declared.tokens, 0, index_of(declared.tokens, "{"));
  if (!declared.has_body) return !has(start, "*") && in(start);
  if (in(start)) return true;
  return std::ranges::any_of(declared.members, [&](const Declaration& member) {
    return member.kind == Declaration::Kind::variable && !has_any(member.head, "* & static friend") &&
           in(slice(member.tokens, 0, find_outside(member.tokens, 0, "= { ;") - 1));
  });
}

bool HostOnly::in(const Tokens& tokens) const {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (is_of_host_library(tokens, i) || (names_.contains(tokens[i]) && !among(at(tokens, i - 1), ". >")))
      return true;
    const std::string_view next = at(tokens, i + 1);
    if (uses_namespace_std_ && !definitions_.contains(tokens[i]) &&
        (next == "<"
             ? among(tokens[i], "vector map unordered_map unique_ptr shared_ptr")
             : among(tokens[i], "string ostream ofstream ifstream") && (next == "&" || is_identifier(next))))
      return true;
  }
  return false;
}

bool HostOnly::in_code(const Tokens& tokens) const {
  for (std::size_t i = 3; i < tokens.size(); ++i)
    if (tokens[i - 3] == "std" && tokens[i - 1] == ":" && at(tokens, i - 6) != "cuda" &&
        !is_supplied_in_std(tokens[i]))
      return true;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i)
    if (among(tokens[i + 1], "( <") && host_functions_.contains(tokens[i]) &&
        !other_functions_.contains(tokens[i]) && !definitions_.contains(tokens[i]) && !is_built_in(tokens[i]))
      return true;
  return in(tokens);
}

}  // namespace autotune::jit
