#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <cstdlib>

#include <doctest/doctest.h>

namespace {

// Whether the user has installed an NPU's DDK must not matter.
[[maybe_unused]] const int kHiddenDdks =
    setenv("TENON_QNN_DDK", "/nonexistent", 1) + setenv("TENON_OPENVINO_DDK", "/nonexistent", 1);

}  // namespace
