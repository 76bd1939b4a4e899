#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <tenon/plugin.h>

#include "pages.hpp"

namespace tenon::conform::contract {

class Opened;

/// Where a region's bytes lie.
struct Siting {
  /// In a buffer of this backend, at an offset; otherwise in host memory.
  const Opened* device = nullptr;
  /// Whether host memory ends at a forbidden page, which shows reads too, and not at guard bytes.
  bool is_flush = false;
};

/// Bytes that are lent to a plugin, between guards, and aligned no better than is promised.
class Region {
 public:
  /// `label` is such as `output 0 ("y")`.
  Region(std::string label, size_t bytes, size_t alignment, Siting siting);

  const std::string& label() const { return label_; }
  tenon_memory memory() const;

  /// Sets every byte, for the plugin to overwrite.
  void poison(char byte);

  /// Sets the contents, which the plugin may only read.
  void seal(std::string_view contents);

  /// The contents. Throws a Fault if a guard or sealed contents have changed.
  std::string inspect() const;

 private:
  void write(std::string_view contents, char guard);
  std::string read() const;

  std::string label_;
  size_t bytes_;
  size_t after_;  ///< The length of the guard that follows.
  char guard_ = 0;
  std::optional<std::string> sealed_;
  const Opened* device_;
  std::shared_ptr<tenon_buffer> buffer_;
  std::unique_ptr<Pages> pages_;
  char* host_ = nullptr;  ///< The first guard byte.
};

}  // namespace tenon::conform::contract
