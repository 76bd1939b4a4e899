// The graphs inside If and Loop nodes.
#pragma once

#include <functional>

#include "formats/var.hpp"

namespace tenon::core {

/// A graph that runs apart from the one around it, and so must be passed all that it uses.
class Body {
 public:
  explicit Body(const Builder& outer);

  Builder& builder() { return builder_; }

  /// The body's counterpart of an outer value: a constant, or else a new input.
  Var pass(Var outer);

  /// The outer values of the inputs that `pass` made, in order.
  const Vars& passed() const { return passed_; }

  Graph finish(const Vars& outputs) &&;

 private:
  Builder builder_;
  Vars passed_;
};

/// `value`, but the run fails with `message` where `condition` is not 0.
Var fail_if(const Dim& condition, Var value, std::string_view message);

/// Given the iteration, the condition and the carried values, it gives the next condition, the
/// next carried values and any scanned values. It may be called more than once, with new bodies.
using LoopStep = std::function<Vars(Body&, const Vars&)>;

/// The last carried values, and then the scanned ones. `trips` or `condition` may be absent.
Vars build_loop(Builder& builder, Var trips, Var condition, const Vars& initial,
                const LoopStep& step);

/// The same for a loop that runs `trips` times.
Vars count_loop(Builder& builder, const Dim& trips, const Vars& initial, const LoopStep& step);

}  // namespace tenon::core
