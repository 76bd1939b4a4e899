// Writes to the log that a model has on Android by default. test_android.py reads the result.
#include <android/log.h>

#include "loader/log.hpp"

int main() {
  using tenon::core::Log;
  __android_log_set_minimum_priority(ANDROID_LOG_VERBOSE);
  const Log usual({});
  usual.write(TENON_LOG_INFO, "hidden");
  usual.write(TENON_LOG_WARNING, "100%s warning");
  usual.write(TENON_LOG_ERROR, "error");

  const Log verbose({.min_level = TENON_LOG_DEBUG});
  verbose.write(TENON_LOG_DEBUG, "debug");
  verbose.write(TENON_LOG_INFO, "info");
}
