#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "formats/source.hpp"
#include "formats/tenon/flat.hpp"

namespace tenon::core::saved {

/// The distinct weights of all the graphs in a file.
class WeightTable {
 public:
  struct Weight {
    Tensor tensor;
    uint64_t checksum;
  };

  /// Returns the index of these elements, which equal tensors share.
  uint32_t add(const Tensor& tensor);
  const std::vector<Weight>& weights() const { return weights_; }

 private:
  std::vector<Weight> weights_;
  std::map<uint64_t, uint32_t> by_id_;
  std::multimap<uint64_t, uint32_t> by_checksum_;
};

flatbuffers::Offset<schema::Port> write_port(FlatBuilder& flat, const Port& port);
flatbuffers::Offset<schema::Graph> write_graph(FlatBuilder& flat, const Graph& graph,
                                               WeightTable& weights);

}  // namespace tenon::core::saved
