#include "jit/compile/cubin.hpp"

#include <elf.h>

#include <cstring>
#include <map>

#include "base/text.hpp"
#include "cache/key.hpp"

namespace autotune::jit {
namespace {

struct Section {
  std::uint64_t size = 0;
  std::string_view contents;  ///< Empty for a section that only reserves memory.
};

template <class Record>
std::optional<Record> record_at(std::string_view bytes, std::uint64_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(Record)) return std::nullopt;
  Record record;
  std::memcpy(&record, bytes.data() + offset, sizeof record);
  return record;
}

std::string_view part_of(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  return bytes.substr(std::min<std::uint64_t>(offset, bytes.size()), size);
}

std::map<std::string_view, Section> sections_of(std::string_view cubin) {
  const auto file = record_at<Elf64_Ehdr>(cubin, 0);
  if (!file || !cubin.starts_with(ELFMAG) || file->e_ident[EI_CLASS] != ELFCLASS64) return {};
  const auto header = [&](std::uint64_t index) {
    return record_at<Elf64_Shdr>(cubin, file->e_shoff + index * file->e_shentsize).value_or(Elf64_Shdr{});
  };
  const Elf64_Shdr table = header(file->e_shstrndx);
  const std::string_view names = part_of(cubin, table.sh_offset, table.sh_size);
  std::map<std::string_view, Section> sections;
  for (std::uint64_t index = 0; index < file->e_shnum; ++index) {
    const Elf64_Shdr section = header(index);
    const std::string_view name = part_of(names, section.sh_name, names.size());
    sections[name.substr(0, name.find('\0'))] = {
        section.sh_size,
        section.sh_type == SHT_NOBITS ? "" : part_of(cubin, section.sh_offset, section.sh_size)};
  }
  return sections;
}

/// A kernel's attributes, without the number that its bank of parameters has among the cubin's symbols.
std::string without_symbol_number(std::string_view section) {
  struct Attribute {
    std::uint8_t format;
    std::uint8_t kind;
    std::uint16_t size;
  };
  constexpr std::uint8_t kHasSize = 4, kParameterBank = 10;
  std::string attributes(section);
  for (std::size_t place = 0; const auto attribute = record_at<Attribute>(section, place);) {
    place += sizeof(Attribute);
    if (attribute->format != kHasSize) continue;
    if (attribute->kind == kParameterBank) attributes.replace(place, 4, 4, '\0');
    place += attribute->size;
  }
  return attributes;
}

/// The 3 of ".nv.constant3". It is empty for a bank of one kernel's, whose name goes on, and for other
/// sections.
std::optional<int> common_bank(std::string_view name) {
  constexpr std::string_view kStart = ".nv.constant";
  return name.starts_with(kStart) ? to_number<int>(name.substr(kStart.size())) : std::nullopt;
}

}  // namespace

bool has_common_constants(std::string_view cubin) {
  return std::ranges::any_of(sections_of(cubin), [](const auto& section) {
    return common_bank(section.first) && section.second.size > 0;
  });
}

std::uint64_t use_own_code(std::string_view cubin, Binary& binary) {
  const std::string suffix = "." + binary.entry;
  cache::KeyBuilder key("kernel code 1");
  key.add("registers", binary.resources.registers);
  std::uint64_t instruction_bytes = 0;
  for (const auto& [name, section] : sections_of(cubin)) {
    const bool own = name.ends_with(suffix);
    const std::string_view kind = name.substr(0, name.size() - (own ? suffix.size() : 0));
    // Bank 4 has the addresses of the variables. The "merc" sections have the same kernel in another form.
    const bool shared_bank = common_bank(name).value_or(4) != 4;
    if (!(own || shared_bank) || section.size == 0 || kind.find("merc.") != std::string_view::npos) continue;
    if (kind == ".text") instruction_bytes = section.size;
    key.add(kind, static_cast<std::int64_t>(section.size));
    key.add(kind, kind == ".nv.info" ? without_symbol_number(section.contents) : section.contents);
  }
  if (instruction_bytes > 0) binary.code = key.finish();
  return instruction_bytes;
}

}  // namespace autotune::jit
