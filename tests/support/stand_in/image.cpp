#include "tests/support/stand_in/image.hpp"

#include <elf.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <sstream>

namespace autotune::stand_in {
namespace {

template <class T>
T read_at(const char* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

class Cubin {
 public:
  explicit Cubin(const char* data) : data_(data), header_(read_at<Elf64_Ehdr>(data)) {
    for (std::size_t i = 0; i < header_.e_shnum; ++i)
      sections_.push_back(read_at<Elf64_Shdr>(data + header_.e_shoff + i * sizeof(Elf64_Shdr)));
  }

  [[nodiscard]] Image read() const {
    Image image;
    image.cc = static_cast<int>(header_.e_flags >> (header_.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xFF);
    const Elf64_Shdr table = section(".symtab");
    for (std::size_t i = 0; i < table.sh_size / sizeof(Elf64_Sym); ++i) {
      const auto symbol = read_at<Elf64_Sym>(data_ + table.sh_offset + i * sizeof(Elf64_Sym));
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= sections_.size()) continue;
      const std::string name = data_ + sections_[table.sh_link].sh_offset + symbol.st_name;
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC) image.kernels[name] = kernel(name, i);
      if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT) continue;
      std::vector<char>& contents = image.variables[name] = std::vector<char>(symbol.st_size);
      if (const Elf64_Shdr& home = sections_[symbol.st_shndx]; home.sh_type == SHT_PROGBITS)
        std::copy_n(data_ + home.sh_offset + symbol.st_value, contents.size(), contents.begin());
    }
    return image;
  }

 private:
  enum Attribute : unsigned char {
    kMaxThreads = 0x05,
    kParameter = 0x17,
    kRegisters = 0x2F,
    kCluster = 0x3D
  };

  /// All zeros if there is none.
  [[nodiscard]] Elf64_Shdr section(const std::string& name) const {
    for (const Elf64_Shdr& entry : sections_)
      if (name == data_ + sections_[header_.e_shstrndx].sh_offset + entry.sh_name) return entry;
    return {};
  }

  /// A record is a format byte, an attribute byte and 16 bits, which in format 4 are the length of a payload.
  [[nodiscard]] std::vector<const char*> payloads(const std::string& name, Attribute wanted) const {
    std::vector<const char*> found;
    const Elf64_Shdr info = section(name);
    for (const char *at = data_ + info.sh_offset, *end = at + info.sh_size; at < end; at += 4) {
      if (at[0] != 4) continue;
      if (at[1] == wanted) found.push_back(at + 4);
      at += read_at<Elf64_Half>(at + 2);
    }
    return found;
  }

  [[nodiscard]] Kernel kernel(const std::string& name, std::size_t symbol) const {
    Kernel result;
    for (const char* at : payloads(".nv.info", kRegisters))
      if (read_at<Elf64_Word>(at) == symbol) result.registers = read_at<int>(at + 4);
    for (const char* at : payloads(".nv.info." + name, kMaxThreads))
      result.max_threads = read_at<int>(at) * read_at<int>(at + 4) * read_at<int>(at + 8);
    for (const char* at : payloads(".nv.info." + name, kCluster))
      result.cluster = read_at<std::array<int, 3>>(at);
    const std::vector<const char*> parameters = payloads(".nv.info." + name, kParameter);
    result.parameters.resize(parameters.size());
    for (const char* at : parameters)
      result.parameters.at(read_at<Elf64_Half>(at + 4)) = {read_at<Elf64_Half>(at + 6),
                                                           read_at<Elf64_Word>(at + 8) >> 18};
    // From sm_90 on, the section starts with the kilobyte that the system reserves.
    const int reserved = section(".nv.shared.reserved.0").sh_type != SHT_NULL ? 1024 : 0;
    result.shared_bytes = std::max(0, static_cast<int>(section(".nv.shared." + name).sh_size) - reserved);
    return result;
  }

  const char* data_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Shdr> sections_;
};

/// A line of PTX such as ".global .align 4 .b8 name[16] = {1, 2};".
struct Declaration {
  std::string space;
  std::string name;
  std::size_t alignment = 0;
  std::size_t width = 0;
  std::vector<long>
      numbers;  ///< Those after the name, or the directive: the length, then the initial values.
  bool array = false;

  explicit Declaration(std::string line) : array(line.find('[') != std::string::npos) {
    std::replace_if(
        line.begin(), line.end(), [](char c) { return std::strchr("[]{}(=,;", c) != nullptr; }, ' ');
    std::istringstream words(line);
    for (std::string word; words >> word;) {
      if (word == ".visible" || word == ".weak") continue;
      if (space.empty())
        space = word;
      else if (word == ".align")
        words >> alignment;
      else if (word[0] == '.')
        std::sscanf(word.c_str(), ".%*1[bfsu]%zu", &width);
      else if (std::isdigit(static_cast<unsigned char>(word[0])) != 0)
        numbers.push_back(std::atol(word.c_str()));
      else if (name.empty())
        name = word;
    }
    width /= 8;
    if (!array) alignment = width;  // On a pointer, .align describes what it points at.
  }

  [[nodiscard]] std::size_t bytes() const { return width * (array && !numbers.empty() ? numbers[0] : 1); }
};

std::optional<Image> read_ptx(const char* text) {
  Image image;
  Kernel* kernel = nullptr;
  bool in_signature = false;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (int major = 0, minor = 0; std::sscanf(line.c_str(), ".version %d.%d", &major, &minor) == 2)
      image.ptx_version = 10 * major + minor;
    std::sscanf(line.c_str(), ".target sm_%d", &image.cc);
    if (line.starts_with('{')) in_signature = false;
    const Declaration found(line);
    if (found.space == ".entry") {
      kernel = &image.kernels[found.name];
      in_signature = true;
    } else if (found.space == ".global" || found.space == ".const") {
      std::vector<char>& contents = image.variables[found.name] = std::vector<char>(found.bytes());
      for (std::size_t i = found.array ? 1 : 0, at = 0; i < found.numbers.size() && at < contents.size();
           ++i, at += found.width)
        std::memcpy(&contents[at], &found.numbers[i], found.width);
    } else if (found.space == ".shared" && kernel != nullptr) {
      kernel->shared_bytes += static_cast<int>(found.bytes());
    } else if (found.space == ".param" && in_signature) {
      const Parameter last = kernel->parameters.empty() ? Parameter{} : kernel->parameters.back();
      const std::size_t step = std::max<std::size_t>(found.alignment, 1);
      kernel->parameters.push_back({(last.offset + last.bytes + step - 1) / step * step, found.bytes()});
    } else if (found.space == ".maxntid" && in_signature) {
      kernel->max_threads = 1;
      for (const long extent : found.numbers) kernel->max_threads *= static_cast<int>(extent);
    }
  }
  if (image.ptx_version == 0 || image.cc == 0) return std::nullopt;
  return image;
}

}  // namespace

std::optional<Image> read_image(const char* data) {
  return std::strncmp(data, ELFMAG, SELFMAG) == 0 ? Cubin(data).read() : read_ptx(data);
}

}  // namespace autotune::stand_in
