#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <tenon/sdk/graph.hpp>
#include <tenon/sdk/host.hpp>

#include "program.hpp"
#include "traits.hpp"

namespace tenon::gpu {

/// Collects a partition's steps, in the order in which they run. A value that no dispatch names
/// takes no memory.
class Builder {
 public:
  Builder(sdk::Host host, sdk::Graph graph, const Traits& traits, bool permits_half);

  const sdk::Host& host() const { return host_; }
  const sdk::Graph& graph() const { return graph_; }
  const Traits& traits() const { return traits_; }

  /// Whether this float32 value may be computed and stored in float16.
  bool permits_half(const sdk::Value& value) const;

  /// A constant is uploaded as it is.
  Slot read(const sdk::Value& value);
  Slot read_optional(const sdk::Node& node, size_t input);

  /// With `fits_half`, the step vouches that float16 holds the value about as well as it holds its
  /// operands, and the slot is float16 where that is permitted.
  Slot write(const sdk::Value& value, bool fits_half = false);

  /// Says that the next step rounds float32 weights to float16. Like a step that rounds its result,
  /// it is reported as fp16.
  void note_half_weights() { step_rounds_to_half_ = true; }

  /// Memory for the dispatches of one step.
  Slot scratch(DType dtype, int64_t count);

  /// The same for the next step, of the size that its chosen Recipe states.
  Slot variable_scratch(DType dtype);

  /// Uploads `count` elements derived from `constants`, as sdk::Host::pack does.
  Slot pack(std::span<const sdk::Value> constants, const std::string& format, DType dtype,
            int64_t count, const std::function<void(void*)>& fill);

  /// Makes a node's result another name for the bytes of its first input, with no step.
  void alias(const sdk::Node& node);

  /// Adds a step that does the work of `nodes`, the main one first, in one way. `failure` is for
  /// kernels that take the status: what was wrong with the data.
  void add(std::span<const sdk::Node> nodes, std::string name, DType precision,
           std::vector<Dispatch> dispatches, const std::string& failure = {});

  /// Adds a step that the tuner may choose for. It tries the candidates on random elements, so they
  /// must not take any as an index. The one at `plainest` must fit any device.
  void add_tuned(std::span<const sdk::Node> nodes, std::string problem,
                 std::vector<Candidate> candidates, size_t plainest);

  /// The steps with their candidates. Choose among those, and then call plan_workspace.
  Program finish() &&;

 private:
  Slot create(Storage::Kind kind, DType dtype, int64_t count);
  void bind_output(uint64_t position);
  void find_full_precision_values();

  sdk::Host host_;
  sdk::Graph graph_;
  const Traits& traits_;
  bool permits_half_;
  std::vector<bool> is_pinned_;          ///< By value: it follows from the model's own upcast.
  std::vector<bool> is_stored_in_full_;  ///< By value: for an output, or a reader's sake.
  bool step_rounds_to_half_ = false;
  std::vector<Slot> slot_of_value_;
  std::vector<sdk::Node> aliases_;
  Slot variable_scratch_;
  Program program_;
};

/// Has the host place the slots that the chosen dispatches name.
void plan_workspace(Program& program, sdk::Host host, const Traits& traits);

}  // namespace tenon::gpu
