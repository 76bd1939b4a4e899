#include "tests/fuzz/exercise.hpp"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tenon::fuzz::exercise(tenon::fuzz::text_of(data, size));
  return 0;
}
