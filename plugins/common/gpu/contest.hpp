#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "choice.hpp"

namespace tenon::gpu {

/// Runs a step's candidates on the same random operands.
class Contest {
 public:
  /// Runs `plainest` for the results that the others must give. `program` must outlive it.
  Contest(std::unique_ptr<Trial> trial, const Program& program, const Step& step,
          const Recipe& plainest);

  /// The recipe's time in microseconds, or nothing if its results are wrong. One that is far slower
  /// than `best_us` is timed only roughly.
  std::optional<double> enter(const Recipe& recipe, DType precision, double best_us);

  /// Times a recipe again that has been entered, and took `before_us`.
  double retime(const Recipe& recipe, double before_us);

 private:
  using Bytes = std::vector<std::byte>;

  /// Returns what the last dispatch wrote.
  std::vector<Bytes> run_once(const Recipe& recipe);

  std::unique_ptr<Trial> trial_;
  const Program& program_;
  Slot variable_scratch_;
  std::vector<bool> is_filled_;  ///< By slot.
  std::vector<Slot> results_;
  std::vector<Bytes> expected_;
};

}  // namespace tenon::gpu
