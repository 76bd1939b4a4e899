#pragma once

#include <optional>
#include <string>

#include "conform/judge.hpp"
#include "setup.hpp"
#include "stand_in.hpp"

namespace tenon::conform::contract {

/// One case, for one plugin.
class Trial {
 public:
  Trial(Setup& setup, core::Evaluator& reference, const Case& drawn)
      : setup_(setup), reference_(reference), drawn_(drawn) {}

  Setup& setup() const { return setup_; }
  const tenon_plugin& table() const { return setup_.plugin().table(); }

  /// The usual treatment, on the shared backend.
  Treatment treatment(std::string description) const;

  /// Makes the case's runs and judges their outputs. Throws a Fault, or Declined if the plugin did
  /// not compute what the case is about.
  void undergo(const Treatment& treatment);

 private:
  void judge(size_t run, const std::vector<Tensor>& outputs);
  void require_part(const StandIn& stand_in) const;

  Setup& setup_;
  core::Evaluator& reference_;
  const Case& drawn_;
  std::optional<Case> posed_;   ///< The case in numbers that the device can hold.
  std::optional<Judge> judge_;  ///< Made only once the plugin has computed something.
};

}  // namespace tenon::conform::contract
