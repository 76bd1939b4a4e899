#include "exports.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include <link.h>

#include "formats/mapped_file.hpp"
#include "graph/errors.hpp"

namespace tenon::conform::contract {
namespace {

using Section = ElfW(Shdr);

/// Some linkers export these from every library.
constexpr auto kLinkersOwn =
    std::to_array<std::string_view>({"_init", "_fini", "_edata", "_end", "__end__", "__bss_start",
                                     "__bss_start__", "__bss_end__", "_bss_end__"});

std::string_view part_of(std::string_view file, size_t offset, size_t bytes) {
  if (offset > file.size() || bytes > file.size() - offset) {
    throw core::invalid("the library's section headers point outside its file");
  }
  return file.substr(offset, bytes);
}

template <typename T>
T read_at(std::string_view file, size_t offset) {
  T result;
  part_of(file, offset, sizeof result).copy(reinterpret_cast<char*>(&result), sizeof result);
  return result;
}

}  // namespace

std::vector<std::string> exported_symbols(const std::string& path) {
  const core::SharedBytes mapped = core::map_file(path);
  const std::string_view file = mapped.view;
  const auto header = read_at<ElfW(Ehdr)>(file, 0);
  const auto section_at = [&](size_t index) {
    return read_at<Section>(file, header.e_shoff + index * sizeof(Section));
  };
  std::vector<std::string> exported;
  for (size_t i = 0; i < header.e_shnum; ++i) {
    const Section symbols = section_at(i);
    if (symbols.sh_type != SHT_DYNSYM) {
      continue;
    }
    const Section strings = section_at(symbols.sh_link);
    const std::string_view names = part_of(file, strings.sh_offset, strings.sh_size);
    // The local symbols come first, and sh_info counts them.
    for (size_t k = symbols.sh_info; k < symbols.sh_size / sizeof(ElfW(Sym)); ++k) {
      const auto symbol = read_at<ElfW(Sym)>(file, symbols.sh_offset + k * sizeof(ElfW(Sym)));
      std::string_view name = part_of(names, symbol.st_name, names.size() - symbol.st_name);
      name = name.substr(0, name.find('\0'));
      // An absolute symbol names a version.
      if (symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS &&
          std::ranges::count(kLinkersOwn, name) == 0) {
        exported.emplace_back(name);
      }
    }
  }
  return exported;
}

}  // namespace tenon::conform::contract
