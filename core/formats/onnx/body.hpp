// The graphs inside If and Loop nodes.
#pragma once

#include <functional>

#include "formats/onnx/call.hpp"

namespace tenon::core::onnx {

/// A graph that runs apart from the one around it, and so must be passed all that it uses.
class Body {
 public:
  explicit Body(Call& call);

  Builder& builder() { return builder_; }

  /// The body's counterpart of an outer value: a constant, or else a new input.
  Var pass(Var outer);

  /// The outer values of the inputs that `pass` made, in order.
  const Vars& passed() const { return passed_; }

  /// Lowers one of the node's graphs into the body, passing all that the node captures.
  Items lower(const GraphProto& graph, const Items& arguments);

  Graph finish(const Vars& outputs) &&;

 private:
  Call& call_;
  Builder builder_;
  Vars passed_;
};

/// Lowers one of the node's graphs in the node's own place.
Items lower_in_place(Call& call, const GraphProto& graph, const Items& arguments);

/// `value`, but the run fails with `message` where `condition` is not 0.
Var fail_if(Call& call, const Dim& condition, Var value, std::string_view message);

/// Given the iteration, the condition and the carried values, it gives the next condition, the
/// next carried values and any scanned values. It may be called more than once, with new bodies.
using LoopStep = std::function<Vars(Body&, const Vars&)>;

/// The last carried values, and then the scanned ones. `trips` or `condition` may be absent.
Vars build_loop(Call& call, Var trips, Var condition, const Vars& initial, const LoopStep& step);

/// The same for a loop that runs `trips` times.
Vars count_loop(Call& call, const Dim& trips, const Vars& initial, const LoopStep& step);

}  // namespace tenon::core::onnx
