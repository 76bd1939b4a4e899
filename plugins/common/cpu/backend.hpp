// All of a CPU plugin's backend but its tables.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include <tenon/sdk/backend.hpp>

#include "target.hpp"

namespace tenon::cpu {

/// It has the name of its 8-bit kernels.
struct InstructionSet {
  uint64_t features;
  const Microkernels<float>* microkernels;
  const int8::Microkernels* integers;
  const vector::Kernels* vectors;
};

struct Architecture {
  std::string_view plugin;
  std::span<const InstructionSet> sets;  ///< The best first.
  const char* when_none;                 ///< What to say of a CPU that has none of them.

  /// The set with that name, or for "auto" the best that the CPU has. Throws if there is none.
  const InstructionSet& choose(const sdk::Host& host, std::string_view wanted) const;
};

inline constexpr tenon_option kWinogradOption{
    "winograd", "auto",
    "auto lets 3x3 convolutions use Winograd's method where it is faster; off "
    "keeps the rounding of plain sums."};

class CpuBackend {
 public:
  /// Reads the options `isa` and `winograd`.
  CpuBackend(const Architecture& architecture, const sdk::Host& host, const sdk::Config& config);

  sdk::Answer supports(const sdk::Node& node) const;
  sdk::Program compile(sdk::Host host, sdk::Graph graph, bool fuse) const;

 protected:
  Target& target() { return target_; }

 private:
  Target target_;
};

}  // namespace tenon::cpu
