#include "backend.hpp"

#include <array>
#include <set>
#include <utility>

#include <tenon/sdk/backend.hpp>

#include "lowering.hpp"
#include "trial.hpp"

namespace tenon::opencl {
namespace {

std::shared_ptr<const Context> open_device(uint32_t index) {
  const std::vector<Device> devices = find_devices();
  if (index >= devices.size()) {
    throw Error(TENON_INVALID, "there is no device " + std::to_string(index));
  }
  return Context::of(devices[index]);
}

bool is_separate(std::string_view buffers) {
  if (buffers != "shared" && buffers != "separate") {
    throw Error(TENON_INVALID,
                "buffers is \"" + std::string(buffers) + "\", but must be shared or separate");
  }
  return buffers == "separate";
}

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

Backend::Backend(sdk::Host host, const sdk::Config& config)
    : context_(open_device(config.device())),
      permits_half_((config.precisions() & TENON_PRECISION_FP16) != 0),
      separates_buffers_(is_separate(config.setting("buffers"))),
      tuner_(host, config, "opencl: " + context_->device().name),
      library_(context_) {}

Program Backend::compile(sdk::Host host, const tenon_partition& partition) {
  gpu::Builder builder(host, sdk::Graph(*partition.graph), traits(), permits_half_);
  gpu::lower(builder, partition.fuse != 0);
  gpu::Program program = std::move(builder).finish();
  tuner_.settle(host, *this, program);
  gpu::plan_workspace(program, host, traits());
  gpu::TuningTable tuning = tuner_.results_for(program);
  return {this, std::move(program), std::move(tuning)};
}

std::string Backend::save(const Program& program) const {
  std::set<std::string> keys;
  for (const gpu::Step& step : program.steps.steps) {
    for (const gpu::Dispatch& dispatch : step.dispatches) {
      keys.insert(Library::key_of(dispatch.kernel));
    }
  }
  std::string saved;
  append_piece(saved, gpu::format_tuning(program.tuning));
  for (const std::string& key : keys) {
    if (const std::string binary = library_.binary(key); !binary.empty()) {
      append_piece(saved, key);
      append_piece(saved, binary);
    }
  }
  return saved;
}

void Backend::restore(std::string_view saved) {
  try {
    tuner_.learn(gpu::parse_tuning(take_piece(saved), "the saved program"));
  } catch (const Error& error) {
    throw Error(TENON_STALE_BLOB, error.what());
  }
  while (!saved.empty()) {
    const std::string key(take_piece(saved));
    if (!library_.adopt(key, take_piece(saved))) {
      throw Error(TENON_STALE_BLOB, "the driver refuses the binary of " + key);
    }
  }
}

uint32_t Backend::group_limit(sdk::Host host, const gpu::Kernel& kernel) {
  return library_.prepare(host, kernel);
}

std::unique_ptr<gpu::Trial> Backend::start_trial(sdk::Host /*host*/,
                                                 std::span<const gpu::Storage> storage) {
  return make_trial(context_, library_, storage);
}

}  // namespace tenon::opencl
