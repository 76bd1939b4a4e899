// What the fuzzers share. A refusal is no finding, but an exception of another kind is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace tenon::fuzz {

inline std::string_view text_of(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// Loads a model through all the passes, and runs it on `reference` if its inputs are small.
/// `params` is the path of a Paddle model's parameters.
void exercise(std::string_view model, const std::string& params = {});

/// Aborts unless a property holds.
void require(bool holds, const char* property);

/// A folder of this process's own, which is removed when it ends.
const std::string& scratch_folder();

void write_file(const std::string& path, std::string_view content);

}  // namespace tenon::fuzz
