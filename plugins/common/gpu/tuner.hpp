#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "choice.hpp"
#include "tuning_table.hpp"

namespace tenon::sdk {
class Config;
}

namespace tenon::gpu {

/// The options that a plugin with a Tuner declares.
inline constexpr std::array kTunerOptions{
    tenon_option{"tune", "none",
                 "How many kernels to time for each layer: none, rapid, normal or exhaustive",
                 TENON_OPTION_NOT_IN_KEYS},
    tenon_option{"tune_seconds", "120", "The most time that a model spends tuning; 0 for no limit",
                 TENON_OPTION_NOT_IN_KEYS},
    tenon_option{"import_tuning", "", "A tuning file whose results are used",
                 TENON_OPTION_NOT_IN_KEYS},
    tenon_option{"export_tuning", "", "A tuning file to which this model's results are added",
                 TENON_OPTION_NOT_IN_KEYS},
    tenon_option{"prefer", "",
                 "Takes a kernel whose name has this text wherever one applies, untuned",
                 TENON_OPTION_NOT_IN_KEYS},
};

/// Chooses a kernel for each step of one model's programs: the best that is known, or that can be
/// found within the budget, and otherwise the most promising.
class Tuner {
 public:
  /// `device` names the plugin and the device in tuning files. Throws Error(TENON_INVALID) for a
  /// wrong setting.
  Tuner(sdk::Host host, const sdk::Config& config, std::string device);

  void settle(sdk::Host host, Driver& driver, Program& program);

  /// What is known of the program's steps.
  TuningTable results_for(const Program& program) const;

  void learn(const TuningTable& results) { merge_tuning(known_, results); }

 private:
  const TuningResult* find(const Step& step) const;
  bool is_settled(const Step& step) const;
  double seconds_left() const;
  void learn_from_cache(sdk::Host host, std::string_view text);
  void tune(sdk::Host host, Driver& driver, const Program& program, const Step& step,
            size_t steps_left);
  void tune_all(sdk::Host host, Driver& driver, const Program& program);

  std::string device_;
  TuningLevel level_;
  uint32_t budget_seconds_;
  std::string export_path_;
  std::string preferred_;
  TuningTable known_;
  uint64_t spent_ms_ = 0;
};

}  // namespace tenon::gpu
