#pragma once

#include <map>
#include <set>
#include <vector>

#include "tools/quantize/calibration.hpp"
#include "tools/quantize/rewrite.hpp"

namespace tenon::quantize {

/// A float graph with its ranges and int8 weights, from which any mix of precisions can be made.
/// A layer is named by the index of its unit.
class CalibratedGraph {
 public:
  /// Fails if there is no layer to quantize.
  CalibratedGraph(Graph graph, const Recipe& recipe, const Testbed& testbed);

  const Graph& graph() const { return graph_; }
  const std::vector<Unit>& units() const { return units_; }
  std::vector<size_t> layers() const;

  /// With all layers but those in int8.
  Graph keeping(const std::set<size_t>& kept) const { return keeping(kept, graph_.outputs); }
  Graph keeping(const std::set<size_t>& kept, std::vector<ValueId> outputs) const;

  /// With only that layer in int8.
  Graph isolating(size_t layer) const;

  /// For each layer that is not kept.
  std::map<size_t, Int8Details> details(const std::set<size_t>& kept) const;

  /// Whether the layer's input was 0 throughout, so that its range is a guess.
  bool saw_only_zeros(size_t layer) const;

 private:
  Graph graph_;
  std::vector<Unit> units_;
  Assignment whole_;
  std::map<ValueId, Histogram> histograms_;
  std::map<ValueId, Range> ranges_;
  std::map<size_t, Int8Layer> layers_;
};

}  // namespace tenon::quantize
