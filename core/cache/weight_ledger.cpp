#include "cache/weight_ledger.hpp"

#include "cache/checksum.hpp"
#include "graph/errors.hpp"

namespace tenon::core {

void WeightLedger::add(const Tensor& weight, uint64_t checksum) {
  records_.try_emplace(weight.id(), weight, checksum);
}

std::optional<uint64_t> WeightLedger::checksum_of(uint64_t id) const {
  const auto found = records_.find(id);
  return found == records_.end() ? std::nullopt : std::optional(found->second.checksum);
}

void WeightLedger::check(uint64_t id, ThreadTeam* team) const {
  const auto found = records_.find(id);
  if (found == records_.end() || found->second.is_checked) {
    return;
  }
  const Record& record = found->second;
  if (checksum(bytes_of(record.weight), team) != record.checksum) {
    throw invalid("{} is damaged: a weight does not match its checksum; copy or compile it again",
                  subject_);
  }
  record.is_checked = true;
}

void WeightLedger::check_all() const {
  for (const auto& [id, record] : records_) {
    check(id);
  }
}

}  // namespace tenon::core
