#pragma once

#include <memory>
#include <memory_resource>

namespace tenon::core {

struct Pool {
  using Memory = std::pmr::monotonic_buffer_resource;
  std::unique_ptr<Memory> memory = std::make_unique<Memory>();
};

/// A std::pmr table whose entries are freed all at once. Freed one by one, in the order of their
/// hashes, they would scatter all that is allocated next, which slows large graphs down.
template <typename Table>
class Pooled : private Pool, public Table {
 public:
  Pooled() : Table(memory.get()) {}
  Pooled(Pooled&&) noexcept = default;  // But no assignment, which would free the memory first.
};

}  // namespace tenon::core
