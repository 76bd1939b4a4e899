#include "formats/mapped_file.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <sys/mman.h>
#include <sys/stat.h>

#include "formats/descriptor.hpp"
#include "graph/errors.hpp"
#include "memory/buffer.hpp"

namespace tenon::core {
namespace {

struct Unmapper {
  char* start;
  size_t size;

  void operator()(void* /*start*/) const { ::munmap(start, size); }
};

Error cannot_read(const std::string& path, int code) {
  if (code == ENOENT) {
    return invalid("\"{}\" does not exist", path);
  }
  return invalid("cannot read \"{}\": {}", path, std::generic_category().message(code));
}

}  // namespace

SharedBytes map_file(const std::string& path) {
  const Descriptor file = Descriptor::for_reading(path);
  struct stat status = {};
  if (file.number() < 0 || ::fstat(file.number(), &status) != 0) {
    throw cannot_read(path, errno);
  }
  if (!S_ISREG(status.st_mode)) {
    throw invalid("\"{}\" is {}, not a file", path,
                  S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
  }
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) {
    return {};
  }
  void* address = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (address == MAP_FAILED) {
    throw cannot_read(path, errno);
  }
  return {{static_cast<const char*>(address), size},
          std::shared_ptr<void>(address, Unmapper{static_cast<char*>(address), size})};
}

void release_pages(const SharedBytes& bytes) {
  const auto* file = std::get_deleter<Unmapper>(bytes.owner);
  if (bytes.view.empty() || file == nullptr) {
    return;
  }
  // Reading one byte may have mapped a whole huge page.
  const auto offset = static_cast<size_t>(bytes.view.data() - file->start);
  const size_t begin = offset / kHugePageBytes * kHugePageBytes;
  const size_t end = std::min(round_up(offset + bytes.view.size(), kHugePageBytes), file->size);
  ::madvise(file->start + begin, end - begin, MADV_DONTNEED);
}

}  // namespace tenon::core
