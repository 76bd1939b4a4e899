#include "banner.hpp"

#include <cstdlib>
#include <string_view>

#include <fcntl.h>
#include <unistd.h>

namespace tenon::npu::qnn {

BannerFilter::BannerFilter()
    : original_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)),
      held_(original_ >= 0 ? std::tmpfile() : nullptr) {
  flockfile(stdout);
  if (held_ != nullptr) {
    std::fflush(stdout);
    dup2(fileno(held_), STDOUT_FILENO);
  }
}

BannerFilter::~BannerFilter() {
  if (held_ != nullptr) {
    std::fflush(stdout);
    dup2(original_, STDOUT_FILENO);
    std::fseek(held_, 0, SEEK_SET);
    char* line = nullptr;
    size_t capacity = 0;
    for (ssize_t length = 0; (length = getline(&line, &capacity, held_)) > 0;) {
      if (!std::string_view(line).starts_with(" # LIBNATIVE: ")) {
        std::fwrite(line, 1, static_cast<size_t>(length), stdout);
      }
    }
    std::free(line);
    std::fclose(held_);
    std::fflush(stdout);
  }
  funlockfile(stdout);
  if (original_ >= 0) {
    close(original_);
  }
}

}  // namespace tenon::npu::qnn
