#pragma once

#include <string>

#include <fcntl.h>
#include <unistd.h>

namespace tenon::core {

/// Owns what `open` returned, which is negative if that failed.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  ~Descriptor() {
    if (number_ >= 0) {
      ::close(number_);
    }
  }

  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  static Descriptor for_reading(const std::string& path) {
    return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  }

  int number() const { return number_; }

 private:
  int number_;
};

}  // namespace tenon::core
