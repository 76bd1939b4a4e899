#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "graph/tensor.hpp"

namespace tenon::core {

class ThreadTeam;

inline std::string_view bytes_of(const Tensor& tensor) {
  return {tensor.data<char>(), tensor.bytes()};
}

/// The checksums of a file's weights. A weight whose packed form is in the file too may never be
/// read, so each is checked only once it is needed. Thread-safe after the last `add`.
class WeightLedger {
 public:
  /// `subject` names the file in messages.
  explicit WeightLedger(std::string subject) : subject_(std::move(subject)) {}

  void add(const Tensor& weight, uint64_t checksum);

  /// By Tensor::id, without reading the weight. Nothing for one that is not from the file.
  std::optional<uint64_t> checksum_of(uint64_t id) const;

  /// Throws if it is from the file and is damaged.
  void check(uint64_t id, ThreadTeam* team = nullptr) const;
  void check_all() const;

 private:
  struct Record {
    Tensor weight;
    uint64_t checksum;
    mutable std::atomic<bool> is_checked{false};

    Record(Tensor tensor, uint64_t sum) : weight(std::move(tensor)), checksum(sum) {}
  };

  std::string subject_;
  std::map<uint64_t, Record> records_;
};

}  // namespace tenon::core
