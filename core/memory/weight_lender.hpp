#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "graph/tensor.hpp"
#include "memory/buffer.hpp"

namespace tenon::core {

/// A graph's constants, by their ids.
class ConstantIndex : public std::unordered_map<uint64_t, const Tensor*> {};

/// Serves tenon_host.fetch while one program is made, so that weights which are only packed never
/// stay in memory beside their packed form.
class WeightLender {
 public:
  /// `constants` may be null.
  explicit WeightLender(const ConstantIndex* constants) : constants_(constants) {}

  const void* fetch(uint64_t id, uint32_t flags);

  /// Ends the loans to a packing of these constants.
  void take_back(std::span<const uint64_t> ids);

 private:
  const Tensor* find(uint64_t id) const;

  const ConstantIndex* constants_;
  std::vector<Buffer> buffers_;
  size_t lent_ = 0;
};

}  // namespace tenon::core
