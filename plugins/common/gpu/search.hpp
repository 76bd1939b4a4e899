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

/// Fails only for what ends all tuning.
template <typename Body>
void attempt(sdk::Host host, const std::string& subject, const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    if (error.status() == TENON_CANCELLED || error.status() == TENON_DEVICE_LOST) {
      throw;
    }
    host.log(TENON_LOG_WARNING, subject + ": " + error.what());
  }
}

}  // namespace tenon::gpu
