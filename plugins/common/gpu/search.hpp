#pragma once

#include <limits>
#include <string>

#include "choice.hpp"
#include "tuning_table.hpp"

namespace tenon::gpu {

inline constexpr double kForever = std::numeric_limits<double>::infinity();

struct Search {
  TuningLevel level;
  std::string favorite;  ///< The winner of an earlier search, if any, which is tried first.
  double most_seconds;
  /// For running kernels. Building one serves other steps too, and does not come out of this.
  double share_seconds;
};

struct Winner {
  std::string kernel;
  bool is_cut_short = false;
};

/// Times those of a step's candidates that give right results; at least one, however late it is.
Winner find_fastest(sdk::Host host, Driver& driver, const Program& program, const Step& step,
                    const Search& search);

double now_seconds();

}  // namespace tenon::gpu
