#pragma once

#include <stdexcept>
#include <string>

#include <tenon/plugin.h>

namespace tenon {

/// A failure with the status that stands for it across a C boundary.
class Error : public std::runtime_error {
 public:
  Error(tenon_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  tenon_status status() const { return status_; }

 private:
  tenon_status status_;
};

/// Runs `body` and turns any exception into a status, passing its message to `report`.
template <typename Body, typename Report>
tenon_status catch_errors(const Body& body, const Report& report) noexcept {
  try {
    body();
    return TENON_OK;
  } catch (const Error& error) {
    report(error.what());
    return error.status();
  } catch (const std::bad_alloc&) {
    report("out of memory");
    return TENON_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    report(error.what());
    return TENON_FAILED;
  } catch (...) {
    report("unknown exception");
    return TENON_FAILED;
  }
}

}  // namespace tenon
