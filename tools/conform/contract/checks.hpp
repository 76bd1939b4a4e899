// Each check returns if the plugin passes, and otherwise throws a Fault or Declined. examiner.cpp
// says what each promises.
#pragma once

#include "trial.hpp"

namespace tenon::conform::contract {

// check_running.cpp
void check_results(Trial& trial);

}  // namespace tenon::conform::contract
