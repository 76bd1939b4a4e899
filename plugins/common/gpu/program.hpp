// A partition as dispatches. Builder makes one, and a plugin launches it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <tenon/plugin.h>

#include "dispatch.hpp"

namespace tenon::gpu {

/// Where a slot's bytes are.
struct Storage {
  enum class Kind : uint8_t { Absent, Constant, Input, Output, Workspace };

  Kind kind = Kind::Absent;
  uint64_t bytes = 0;
  uint64_t position = 0;           ///< The input's or output's number, or the offset in the buffer.
  tenon_buffer* buffer = nullptr;  ///< A constant's.
};

/// The dispatches of one way to run a step.
struct Recipe {
  std::vector<Dispatch> dispatches;
  uint64_t scratch_bytes = 0;  ///< The size of the step's Builder::variable_scratch.
};

/// A way to run a step. Tuning files hold its name, so the name always means the same.
struct Candidate {
  std::string name;
  DType precision;
  std::function<Recipe()> make;  ///< May be called after the graph is gone.
};

struct Step {
  std::vector<uint32_t> nodes;
  std::string failure;  ///< What a kernel means by setting the status.

  /// Everything that the choice of a candidate depends on, sizes included. Empty if not tuned.
  std::string problem;
  std::vector<Candidate> candidates;  ///< The most promising first. Emptied once one is chosen.
  size_t plainest = 0;                ///< The candidate that the others' results are held to.
  Slot variable_scratch;

  std::string kernel;  ///< The chosen candidate's name.
  DType precision{};
  std::vector<Dispatch> dispatches;
};

struct Program {
  std::vector<Storage> storage;  ///< By slot.
  std::vector<Step> steps;
  std::vector<uint64_t> input_bytes;
  std::vector<uint64_t> output_bytes;
  uint64_t workspace_bytes = 0;
};

}  // namespace tenon::gpu
