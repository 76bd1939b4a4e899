#include "formats/mapped_file.hpp"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "graph/errors.hpp"

namespace tenon::core {
namespace {

class Descriptor {
 public:
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  explicit Descriptor(const std::string& path)
      : number_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  ~Descriptor() {
    if (number_ >= 0) {
      ::close(number_);
    }
  }

  int number() const { return number_; }

 private:
  int number_;
};

Error cannot_read(const std::string& path, int code) {
  if (code == ENOENT) {
    return invalid("\"{}\" does not exist", path);
  }
  return invalid("cannot read \"{}\": {}", path, std::generic_category().message(code));
}

}  // namespace

SharedBytes map_file(const std::string& path) {
  const Descriptor file(path);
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
          std::shared_ptr<void>(address, [size](void* start) { ::munmap(start, size); })};
}

}  // namespace tenon::core
