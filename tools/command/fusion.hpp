// Matching a fused run's steps with their parts in a run of the same model without fusion.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tools/command/step_times.hpp"

namespace tenon::tools {

/// What to disable for the separate side. Folding is not in it, since that happens only once.
constexpr const char* kFusingPasses =
    "fusion,recognize_activations,recognize_norms,recognize_attention,merge_projections";

/// The same work in both runs.
struct Contrast {
  std::string name;
  Timing fused;
  Timing separate;
  size_t fused_steps = 0;
  size_t separate_steps = 0;

  void operator+=(const Contrast& other);
  double saved_ms() const { return separate.ms - fused.ms; }

  /// NaN unless both sides took time.
  double speedup() const;

  /// True unless the difference is known to exceed the sum of both sides' noise.
  bool is_within_noise() const;
};

/// A step with more than one part.
struct Fusion {
  Contrast times;
  std::string kind;
  std::vector<TimedStep> parts;
};

/// Each step of either run is in `fusions` or in `others`, once. The costliest group comes first.
struct FusionFindings {
  std::vector<Fusion> fusions;
  std::vector<Contrast> kinds;
  std::vector<Contrast> others;  ///< By operator.

  /// Fusions, other operators, host, profiled run and whole model; for a device, also transfers and
  /// waiting.
  std::vector<Contrast> totals;
};

/// `whole_model` holds the times of runs that were not profiled.
FusionFindings find_fusions(const Profile& fused, const Profile& separate,
                            const Contrast& whole_model);

}  // namespace tenon::tools
