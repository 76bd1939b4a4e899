// Each check returns if the plugin passes, and otherwise throws a Fault or Declined. examiner.cpp
// says what each promises.
#pragma once

#include "trial.hpp"

namespace tenon::conform::contract {

// check_running.cpp
void check_results(Trial& trial);
void check_workers(Trial& trial);
void check_buffers(Trial& trial);
void check_submit(Trial& trial);

// check_concurrent.cpp
void check_concurrent(Trial& trial);

// check_reuse.cpp
void check_reshape(Trial& trial);
void check_export(Trial& trial);
void check_cache(Trial& trial);
void check_damaged(Trial& trial);

// check_failing.cpp
void check_allocation(Trial& trial);
void check_cancel(Trial& trial);
void check_indices(Trial& trial);

// check_future.cpp
void check_future(Trial& trial);

// check_library.cpp
void check_unload(Trial& trial);
void check_table(Trial& trial);

/// Throws Declined if the plugin lacks an optional call.
template <typename Function>
void require_call(Function* call, const char* name) {
  if (call == nullptr) {
    throw Declined(fmt::format("it has no {}, which is optional", name));
  }
}

/// Runs `body`, and returns false if a call in it failed in good form with `status`.
template <typename Body>
bool succeeds_unless(tenon_status status, const Body& body) {
  try {
    body();
  } catch (const Fault& found) {
    if (found.status() != status) {
      throw;
    }
    return false;
  }
  return true;
}

}  // namespace tenon::conform::contract
