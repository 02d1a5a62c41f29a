#include "jit/source/preprocessor.hpp"

#include <unordered_map>

#include "base/text.hpp"
#include "jit/source/conditions.hpp"
#include "jit/source/headers.hpp"
#include "jit/source/host_macros.hpp"
#include "jit/source/options.hpp"

namespace autotune::jit {
namespace {

// Past these, the walk gives up, and takes all of the source for live code.
constexpr int kDeepestIncludes = 200;
constexpr std::size_t kMostReadings = 16;  ///< Of each piece, on average.

constexpr MacroState kUnknown{std::nullopt}, kOpaque{true};

constexpr std::string_view kAlwaysDefined = "__CUDACC__ __CUDACC_RTC__ __CUDA_ARCH__ __cplusplus";

/// The compiler or the toolkit's headers may define these.
constexpr std::string_view kToolkitMacros =
    "__CUDA* __NV* __nv* __cpp_* __has_* _CCCL* _LIBCUDACXX* _CG_* _CUDA* CUDA_C_* CUDA_R_* CUDART_* CU_* "
    "CUB_* "
    "CCCL_* THRUST_* CURAND_* NV_* cuda* __LINE__ __FILE__ __DATE__ __TIME__ __COUNTER__ NULL assert "
    "alloca va_* __host__ __device__ __global__ __shared__ __constant__ __managed__ __forceinline__ "
    "__noinline__ "
    "__align__ __launch_bounds__ __grid_constant__ __cluster_dims__ __maxnreg__ __block_size__ QUALIFIERS";

/// Tells from the tokens of a file, one by one, whether they stand among declarations or inside something.
class Place {
 public:
  [[nodiscard]] bool among_declarations() const { return depth_ == 0 && !in_value_; }

  void pass(std::string_view token) {
    const bool opens_scope = token == "{" && among_declarations() && in_scope_head_ && !after_parameters_;
    if (!opens_scope) depth_ = std::max(depth_ + nesting(token), 0);
    if (depth_ == 0) {
      const bool ends = among(token, "; { }");
      in_scope_head_ = !ends && (in_scope_head_ || among(token, "namespace extern struct class union"));
      in_template_ = !ends && (in_template_ || among(token, "template operator"));
      in_value_ = !ends && (in_value_ || (token == "=" && !in_template_));
    }
    after_parameters_ = among(token, ") const noexcept override");
  }

 private:
  int depth_ = 0;  ///< Counts the open brackets, but for those of namespaces and classes.
  bool in_scope_head_ = false, in_template_ = false, in_value_ = false, after_parameters_ = false;
};

class Walker {
 public:
  Walker(const Sources& sources, const Words& parameters, const std::vector<std::string>& options)
      : sources_(sources), parameters_(parameters), from_options_(macros_of_options(options)) {
    for (const SourceFile& source : sources.files) {
      WalkedFile& file = files_.emplace_back(WalkedFile{split_at_directives(source.text)});
      file.visits.resize(file.pieces.size());
      file.knows_nvrtc = source.text.find("__CUDACC_RTC__") != std::string::npos;
      readings_left_ += kMostReadings * file.pieces.size();
    }
    for (Tokens& line : split_at_directives(from_options_)) define({std::move(line)});
    groups_[macro_groups()[0].name] = kOpaque;
  }

  std::vector<WalkedFile> walk() && {
    read(0, 0);
    for (WalkedFile& file : files_) {
      if (gave_up_) std::ranges::fill(file.visits, 2);
      std::erase_if(file.expansions, [&](const auto& one) { return file.visits[one.piece] != 1; });
    }
    return std::move(files_);
  }

 private:
  /// An #if that is open.
  struct Group {
    bool reached = false;         ///< Its own directives are read.
    bool live = false;            ///< The present branch may be taken.
    bool settled = false;         ///< A branch has been met that is taken unless an earlier one was.
    bool uncertain = false;       ///< It has its entry in `undo_`.
    std::string_view default_of;  ///< The macro for which it is an `#ifndef A`, if it is one.
  };

  /// What a macro was before a branch that may not be taken, for each that this branch has changed.
  using Earlier = std::map<std::string_view, std::optional<MacroState>>;

  /// In code, only the source's own macros are expanded.
  MacroState in_code(std::string_view name) const {
    if (parameters_.contains(name)) return kUnknown;
    if (const auto own = macros_.find(name); own != macros_.end()) return own->second;
    if (among(name, kAlwaysDefined)) return kOpaque;
    return find_host_macro(name).group != nullptr || matches(name, kToolkitMacros) ? kUnknown : MacroState();
  }

  MacroState in_condition(std::string_view name, const WalkedFile& file) {
    if (!is_identifier(name)) return kUnknown;
    if (parameters_.contains(name) || macros_.contains(name) || among(name, kAlwaysDefined))
      return in_code(name);
    if (name == "__NVCC__" && file.knows_nvrtc) return {};
    if (const auto [group, line] = find_host_macro(name); group != nullptr) {
      const auto state = groups_.find(group->name);
      if (state != groups_.end() && (state->second.defined != true || line.empty())) return kUnknown;
      if (state != groups_.end())
        return {true, &host_macros_.try_emplace(line, split_at_directives(line).front()).first->second};
    }
    return matches(name, kToolkitMacros) || (met_unknown_header_ && !name.starts_with('_')) ? kUnknown
                                                                                            : MacroState();
  }

  void set(std::string_view name, MacroState state) {
    const auto old = macros_.find(name);
    if (!undo_.empty())
      undo_.back().try_emplace(name, old != macros_.end() ? std::optional(old->second) : std::nullopt);
    macros_[name] = state;
  }

  void define(const Directive& directive) {
    if (!is_identifier(directive.subject())) return;
    set(directive.subject(), directive.kind() == "undef"
                                 ? MacroState()
                                 : MacroState{true, &definitions_.emplace_back(directive.tokens)});
  }

  void take_back_branch() {
    for (const auto& [name, state] : undo_.back())
      if (state)
        macros_[name] = *state;
      else
        macros_.erase(name);
  }

  void begin_branch(Group& group, const Directive& directive, const WalkedFile& file) {
    if (group.uncertain) take_back_branch();
    if (!group.reached || group.settled) {
      group.live = false;
      return;
    }
    const std::optional<bool> taken =
        directive.kind() == "else"
            ? true
            : holds(directive, [&](std::string_view name) { return in_condition(name, file); });
    group.live = taken != false;
    group.settled = taken == true;
    if (!taken && !std::exchange(group.uncertain, true)) undo_.emplace_back();
  }

  void end(const Group& group) {
    if (!group.uncertain) return;
    // Whichever way an include guard went, its macro is defined after it.
    const bool guarded = macros_.contains(group.default_of) && macros_.at(group.default_of).defined == true;
    take_back_branch();
    const Earlier changed = std::move(undo_.back());
    undo_.pop_back();
    for (const auto& entry : changed) set(entry.first, kUnknown);
    if (guarded) set(group.default_of, kOpaque);
  }

  void note_header(std::string_view header) {
    met_unknown_header_ |= !is_known_header(header);
    for (const MacroGroup& group : macro_groups())
      if (undo_.empty() && matches(header, group.headers))
        groups_[group.name] = kOpaque;
      else if (matches(header, group.headers) || may_define(header, group))
        groups_.try_emplace(group.name, kUnknown);
  }

  void include(const Directive& directive, int depth) {
    if (const auto own = directive.own_file(files_.size())) {
      const std::string& name = sources_.files[*own].toolkit_name;
      return name.empty() ? read(*own, depth + 1) : note_header(name);
    }
    note_header(directive.header());
    if (!directive.header().empty()) return;
    for (const auto& alias : sources_.aliases) {
      undo_.emplace_back();
      read(alias.second, depth + 1);
      end({.uncertain = true});
    }
  }

  void obey(const Directive& directive, std::size_t index, int depth) {
    const std::string_view kind = directive.kind();
    if (among(kind, "define undef")) define(directive);
    if (kind.starts_with("include")) include(directive, depth);
    if (kind != "pragma") return;
    // A file that may be read only once is like one with an include guard, whose name is its path.
    if (directive.subject() == "once")
      set(once_keys_.try_emplace(index, virtual_path(index)).first->second, kOpaque);
    if (const std::string_view name = at(directive.tokens, 4);
        directive.subject() == "pop_macro" && name.size() > 2)
      set(name.substr(1, name.size() - 2), kUnknown);
  }

  void find_expansions(WalkedFile& file, std::size_t piece, Place& place) {
    const Tokens& tokens = file.pieces[piece];
    Expander expander([&](std::string_view name) { return in_code(name); });
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const Macro* macro =
          place.among_declarations() && macros_.contains(tokens[i]) ? in_code(tokens[i]).macro : nullptr;
      const bool called = at(tokens, i + 1) == "(";
      // The brackets after a plain macro may belong to one that it expands to.
      const std::size_t last = macro != nullptr && called ? partner(tokens, i + 1) : i;
      const auto text = macro != nullptr && last < tokens.size() && (called || !macro->takes_arguments)
                            ? expander.expand(slice(tokens, i, last + 1))
                            : std::nullopt;
      if (!text) {
        place.pass(tokens[i]);
        continue;
      }
      file.expansions.push_back({piece, {tokens[i].begin(), tokens[last].end()}, line_of(*text)});
      for (const std::string_view token : *text) place.pass(token);
      i = last;
    }
  }

  void read(std::size_t index, int depth) {
    WalkedFile& file = files_[index];
    const auto key = once_keys_.find(index);
    const auto once = key != once_keys_.end() ? macros_.find(key->second) : macros_.end();
    if (gave_up_ || (once != macros_.end() && once->second.defined == true)) return;
    if (depth > kDeepestIncludes) gave_up_ = true;
    // If it is not known whether the file has been read, this reading may not happen.
    const bool perhaps = once != macros_.end();
    if (perhaps) undo_.emplace_back();
    read_pieces(file, index, depth);
    if (perhaps) end({.uncertain = true, .default_of = key->second});
  }

  void read_pieces(WalkedFile& file, std::size_t index, int depth) {
    std::vector<Group> open;
    Place place;
    for (std::size_t i = 0; i < file.pieces.size() && !gave_up_; ++i) {
      const bool is_code = file.pieces[i][0] != "#";
      const Directive directive{is_code ? Tokens() : file.pieces[i]};
      const std::string_view kind = directive.kind();
      bool reached = open.empty() || open.back().live;
      if (kind.starts_with("if")) {
        open.push_back({.reached = reached, .default_of = kind == "ifndef" ? directive.subject() : ""});
        begin_branch(open.back(), directive, file);
      } else if (!open.empty() && (kind.starts_with("el") || kind == "endif")) {
        reached = open.back().reached;
        kind == "endif" ? end(open.back()) : begin_branch(open.back(), directive, file);
        if (kind == "endif") open.pop_back();
      } else if (reached) {
        is_code ? find_expansions(file, i, place) : obey(directive, index, depth);
      }
      if (!reached) continue;
      ++file.visits[i];
      gave_up_ |= readings_left_-- == 0;
    }
    gave_up_ |= !open.empty();
  }

  const Sources& sources_;
  const Words& parameters_;
  std::string from_options_;
  std::vector<WalkedFile> files_;
  std::unordered_map<std::string_view, MacroState> macros_;  ///< What the source and the options have set.
  std::map<std::string_view, MacroState> groups_;  ///< By name, those that a header has or may have brought.
  std::vector<Earlier> undo_;                      ///< One for each open #if that may go either way.
  std::deque<Macro> definitions_;
  std::map<std::string_view, Macro> host_macros_;
  std::map<std::size_t, std::string> once_keys_;
  std::size_t readings_left_ = 0;
  bool met_unknown_header_ = false;
  bool gave_up_ = false;
};

}  // namespace

std::vector<WalkedFile> walk(const Sources& sources, const Words& parameters,
                             const std::vector<std::string>& options) {
  return Walker(sources, parameters, options).walk();
}

}  // namespace autotune::jit
