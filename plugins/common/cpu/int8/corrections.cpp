#include "corrections.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>
#include <vector>

#include "zero_points.hpp"

namespace tenon::cpu::int8 {
namespace {

constexpr size_t kPicksInLane = 2;
constexpr uint16_t kZeroByte = 0x80;

size_t vectors_in(const FilterLayout& layout) {
  return divide_up(layout.columns, layout.kernels->lanes);
}

/// A weight that was left out, and which correction of its vector takes it.
struct Pick {
  size_t correction;
  size_t half;  ///< Of the vector.
  uint16_t byte;
  int16_t weight;
};

/// The corrections for one vector of columns.
struct Plan {
  std::vector<Window> windows;
  std::vector<Pick> picks;
};

Plan plan_vector(const sdk::Value& value, const FilterLayout& layout, const FilterSource& source,
                 size_t vector) {
  const size_t lanes = layout.kernels->lanes;
  const size_t first = vector % vectors_in(layout) * lanes;
  const size_t depth = layout.segment_bytes();
  const SignedBytes weights(value.data<uint8_t>() + vector / vectors_in(layout) * layout.columns *
                                                        layout.segments * depth,
                            value.dtype());
  std::vector<size_t> offsets(depth);
  for (size_t k = 0; k < depth; ++k) {
    offsets[k] = k % layout.channels * source.channel_stride + k / layout.channels;
  }
  Plan plan;
  for (size_t segment = 0; segment < layout.segments; ++segment) {
    for (size_t begin = 0; begin < depth; begin += kWindowBytes) {
      // The last window moves back, so as to stay inside the row.
      const Window window{static_cast<uint32_t>(segment),
                          static_cast<uint32_t>(std::min(begin, depth - kWindowBytes))};
      size_t most = 0;
      for (size_t lane = 0; lane < std::min(lanes, layout.columns - first); ++lane) {
        const size_t origin = (first + lane) * source.column_stride + segment * layout.segment_taps;
        size_t count = 0;
        for (size_t k = begin + 1; k < std::min(depth, begin + kWindowBytes); k += 2) {
          const int32_t second = weights[origin + offsets[k]];
          if (may_saturate(weights[origin + offsets[k - 1]], second)) {
            plan.picks.push_back({plan.windows.size() + count / kPicksInLane,
                                  lane * kPicksInLane + count % kPicksInLane,
                                  static_cast<uint16_t>(k - window.offset),
                                  static_cast<int16_t>(second)});
            ++count;
          }
        }
        most = std::max(most, count);
      }
      plan.windows.insert(plan.windows.end(), divide_up(most, kPicksInLane), window);
    }
  }
  return plan;
}

/// Where each vector's corrections begin, and at the end how many there are.
std::span<const uint32_t> count_corrections(const sdk::Host& host, const sdk::Value& weights,
                                            const FilterLayout& layout,
                                            const FilterSource& source) {
  const size_t vectors = source.matrices * vectors_in(layout);
  const std::string format = "correction counts " + format_of(weights, layout, source);
  const auto fill = [&](uint32_t* starts) {
    host.parallel_for(vectors, [&](size_t vector, size_t /*worker*/) {
      starts[vector + 1] =
          static_cast<uint32_t>(plan_vector(weights, layout, source, vector).windows.size());
    });
    std::partial_sum(starts, starts + vectors + 1, starts);
  };
  return {host.pack<uint32_t>({&weights, 1}, format, vectors + 1, fill), vectors + 1};
}

/// Whether no weight is -128, as most quantizers see to.
bool is_symmetric(const sdk::Host& host, const sdk::Value& weights) {
  const std::string format = "symmetry " + std::string(name_of(weights.dtype()));
  return *host.pack<bool>({&weights, 1}, format, 1, [&](bool* answer) {
    const int lowest = weights.dtype() == DType::UInt8 ? 0 : 0x80;
    *answer = std::memchr(weights.data(), lowest, static_cast<size_t>(weights.count())) == nullptr;
  });
}

}  // namespace

FilterLayout choose_pairs(const sdk::Host& host, const sdk::Value& weights,
                          const FilterLayout& layout, const FilterSource& source) {
  FilterLayout paired = layout;
  paired.kernels = layout.kernels->paired;
  if (paired.kernels == nullptr || !weights.is_constant()) {
    return layout;
  }
  if (paired.kernels->pairing == Pairing::Symmetric) {
    return is_symmetric(host, weights) ? paired : layout;
  }
  if (paired.segment_bytes() < kWindowBytes ||
      weights.count() > std::numeric_limits<uint32_t>::max()) {
    return layout;
  }
  // A word of pairs, like a correction, takes three instructions, and a word of int16 two.
  const size_t vectors = source.matrices * vectors_in(layout) * layout.segments;
  const size_t corrections = count_corrections(host, weights, paired, source).back();
  return 3 * (vectors * paired.words() + corrections) < 2 * vectors * layout.words() ? paired
                                                                                     : layout;
}

Corrections pack_corrections(const sdk::Host& host, const sdk::Value& weights,
                             const FilterLayout& layout, const FilterSource& source) {
  const std::span<const uint32_t> starts = count_corrections(host, weights, layout, source);
  if (starts.back() == 0) {
    return {};
  }
  const size_t halves = layout.kernels->lanes * kPicksInLane;
  const size_t vector_bytes = size_t{starts.back()} * 2 * halves * sizeof(uint16_t);
  const auto fill = [&](std::byte* packed) {
    host.parallel_for(starts.size() - 1, [&](size_t vector, size_t /*worker*/) {
      const Plan plan = plan_vector(weights, layout, source, vector);
      std::ranges::copy(plan.windows,
                        reinterpret_cast<Window*>(packed + vector_bytes) + starts[vector]);
      for (const Pick& pick : plan.picks) {
        uint16_t* half = reinterpret_cast<uint16_t*>(packed) +
                         (starts[vector] + pick.correction) * 2 * halves + pick.half;
        half[0] = pick.byte | kZeroByte << 8;
        half[halves] = static_cast<uint16_t>(pick.weight);
      }
    });
  };
  const auto* packed =
      host.pack<std::byte>({&weights, 1}, "corrections " + format_of(weights, layout, source),
                           vector_bytes + starts.back() * sizeof(Window), fill);
  return {starts.data(), reinterpret_cast<const Window*>(packed + vector_bytes), packed};
}

}  // namespace tenon::cpu::int8
