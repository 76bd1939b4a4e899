// Finds the samples in a calibration folder. docs/quantization.md gives its layout.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace tenon::tools {

struct SampleFiles {
  std::string path;                ///< Of the sample's file or folder.
  std::vector<std::string> files;  ///< One for each wanted input.
};

struct WantedInput {
  std::string name;
  size_t position;  ///< Among all the model's inputs.
};

/// In the order of their names, and at least one. Adds a warning if it leaves anything out.
std::vector<SampleFiles> find_samples(const std::string& folder,
                                      std::span<const WantedInput> inputs,
                                      std::vector<std::string>& warnings);

}  // namespace tenon::tools
