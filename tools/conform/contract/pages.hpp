#pragma once

#include <cstddef>

namespace tenon::conform::contract {

/// Zeroed memory of which the end can be put out of bounds. Touching that part does not end the
/// process but is remembered, so a report can say what was touched.
class Pages {
 public:
  /// Rounds up to whole pages.
  explicit Pages(size_t bytes);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  static size_t page_bytes();

  char* data() const { return data_; }
  size_t size() const { return size_; }

  /// Puts all from `offset`, a multiple of the page size, out of bounds. Call it once.
  void forbid(size_t offset = 0);
  bool was_touched() const;

 private:
  struct Wire;

  char* data_;
  size_t size_;
  Wire* wire_ = nullptr;
};

}  // namespace tenon::conform::contract
