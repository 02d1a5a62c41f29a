#include "tuner/formats/npy.hpp"

#include <algorithm>
#include <fstream>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace autotune::tuner {

std::uint64_t npy_data_offset(const fs::path& path, const Type& element, const std::string& origin) {
  const auto refuse = [&](std::string_view cause) { fail_input("{}: {} {}", origin, path.string(), cause); };
  std::string head(4096, '\0');
  std::ifstream file(path, std::ios::binary);
  head.resize(
      static_cast<std::size_t>(file.read(head.data(), static_cast<std::streamsize>(head.size())).gcount()));
  if (head.size() < 12 || !head.starts_with("\x93NUMPY"))
    refuse("is not a .npy file; write it with numpy.save");

  // After the version comes the length of a Python dict that describes the array.
  const std::size_t start = head[6] == 1 ? 10 : 12;
  std::size_t length = 0;
  for (std::size_t i = start; i-- > 8;) length = length * 256 + static_cast<unsigned char>(head[i]);
  if (start + length > head.size()) refuse("has a damaged header, or holds records and not plain numbers");
  const std::vector<std::string> words = split(std::string_view(head).substr(start, length), "{}:,'\" ");
  const auto field = [&](std::string_view key) {
    const auto found = std::ranges::find(words, key);
    return words.end() - found > 1 ? found[1] : std::string();
  };

  // NumPy has no bfloat16 or fp8: its extensions save them as opaque bytes, and people as unsigned integers.
  const std::string descr = field("descr");
  const Scalar type = element.scalar;
  const std::int64_t width = element.complex ? element.bytes() : type.bytes;
  const std::string_view letters = element.complex                         ? "c"
                                   : element.floating() && type.bytes == 1 ? "Vuf"
                                   : type.fraction_bits == 7
                                       ? "Vu"
                                       : std::string_view("iubf").substr(type.family, 1);
  if (descr.size() < 3 || descr[0] == '>' || letters.find(descr[1]) == std::string_view::npos ||
      descr.substr(2) != std::to_string(width))
    refuse(fmt::format("holds '{}' elements, not {}; convert the array with astype", descr,
                       (element.complex ? element : Type{type}).name()));
  if (field("fortran_order") != "False")
    refuse("is in column-major order; save numpy.ascontiguousarray of it");

  // numpy.save on an open file appends, and a second header must not be taken for data.
  const std::string_view header = std::string_view(head).substr(start, length);
  const std::size_t open = header.find('(', header.find("shape")), close = header.find(')', open);
  if (close == std::string_view::npos) refuse("has a damaged header, which gives no shape");
  auto bytes = static_cast<std::uint64_t>(width);
  for (const std::string& word : split(header.substr(open + 1, close - open - 1), ", L"))
    if (const auto extent = to_number<std::uint64_t>(word);
        !extent || __builtin_mul_overflow(bytes, *extent, &bytes))
      refuse("has a damaged header, with an impossible shape");
  if (const std::uintmax_t found = fs::file_size(path) - start - length; found != bytes)
    refuse(fmt::format("has {} bytes of data where its shape needs {}; {}", found, bytes,
                       found > bytes ? "save each array to a file of its own" : "it is cut short"));
  return start + length;
}

}  // namespace autotune::tuner
