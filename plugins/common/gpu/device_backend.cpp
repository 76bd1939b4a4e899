#include "device_backend.hpp"

#include <array>
#include <set>
#include <utility>

#include <tenon/sdk/backend.hpp>

#include "lowering.hpp"

namespace tenon::gpu {
namespace {

/// A piece of a saved program is its size, its checksum and its bytes. Drivers trust binaries, and
/// may crash on damaged ones.
using PieceHeader = std::array<uint64_t, 2>;

uint64_t checksum(std::string_view bytes) {
  uint64_t sum = 0;
  for (const char byte : bytes) {
    sum = (sum + static_cast<uint8_t>(byte) + 1) * 0x9E3779B97F4A7C15U;
  }
  return sum;
}

void append_piece(std::string& saved, std::string_view piece) {
  const PieceHeader header{piece.size(), checksum(piece)};
  saved.append(reinterpret_cast<const char*>(header.data()), sizeof header).append(piece);
}

std::string_view take_piece(std::string_view& saved) {
  PieceHeader header{};
  const size_t start = saved.copy(reinterpret_cast<char*>(header.data()), sizeof header);
  const std::string_view piece = saved.substr(start, header[0]);
  if (start != sizeof header || header != PieceHeader{piece.size(), checksum(piece)}) {
    throw Error(TENON_STALE_BLOB, "the saved program is damaged");
  }
  saved.remove_prefix(start + piece.size());
  return piece;
}

}  // namespace

DeviceBackend::DeviceBackend(sdk::Host host, const sdk::Config& config, std::string device,
                             const Traits& traits)
    : traits_(traits),
      permits_half_((config.precisions() & TENON_PRECISION_FP16) != 0),
      tuner_(host, config, std::move(device)) {}

Compiled DeviceBackend::compile(sdk::Host host, const tenon_partition& partition) {
  Builder builder(host, sdk::Graph(*partition.graph), traits_, permits_half_);
  lower(builder, partition.fuse != 0);
  Program program = std::move(builder).finish();
  tuner_.settle(host, *this, program);
  plan_workspace(program, host, traits_);
  TuningTable tuning = tuner_.results_for(program);
  return {this, std::move(program), std::move(tuning)};
}

std::string DeviceBackend::save(const Compiled& compiled) const {
  std::set<std::string> keys;
  for (const Step& step : compiled.program.steps) {
    for (const Dispatch& dispatch : step.dispatches) {
      keys.insert(key_of(dispatch));
    }
  }
  std::string saved;
  append_piece(saved, format_tuning(compiled.tuning));
  for (const std::string& key : keys) {
    if (const std::string bytes = binary(key); !bytes.empty()) {
      append_piece(saved, key);
      append_piece(saved, bytes);
    }
  }
  return saved;
}

void DeviceBackend::restore(std::string_view saved) {
  try {
    tuner_.learn(parse_tuning(take_piece(saved), "the saved program"));
  } catch (const Error& error) {
    throw Error(TENON_STALE_BLOB, error.what());
  }
  while (!saved.empty()) {
    const std::string key(take_piece(saved));
    if (!adopt(key, take_piece(saved))) {
      throw Error(TENON_STALE_BLOB, "the driver refuses the binary of " + key);
    }
  }
}

}  // namespace tenon::gpu
