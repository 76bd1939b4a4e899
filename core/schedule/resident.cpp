#include "schedule/resident.hpp"

#include "schedule/execution.hpp"
#include "schedule/trace.hpp"

namespace tenon::core {
namespace {

/// A trace has only backends, among which `reference` stands for the core.
uint32_t place_of_core(const BackendList& backends) {
  uint32_t place = 0;
  while (&backends[place] != &backends.reference()) {
    ++place;
  }
  return place;
}

}  // namespace

void Resident::renew(const Backend& writer, DType dtype, std::span<const int64_t> extents) {
  const Backend& owner = keeping_ == Keeping::OnHost ? resources_.backends.reference() : writer;
  hold(pool_.take(owner, dtype, extents));
}

void* Resident::on_host(std::optional<uint32_t> reader) {
  if (has_copy_) {
    return copy_.data();
  }
  Trace* const trace = resources_.trace;
  const double start_ms = trace != nullptr ? trace->clock.ms() : 0;
  copy_.reserve(tensor_->bytes(), resources_.backends.budget);
  tensor_->read(copy_.data());
  has_copy_ = true;
  resources_.traffic.to_host_bytes += tensor_->bytes();
  if (trace != nullptr) {
    trace->record_transfer(reader.value_or(place_of_core(resources_.backends)), start_ms);
  }
  return copy_.data();
}

}  // namespace tenon::core
