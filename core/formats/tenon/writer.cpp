#include "formats/tenon/writer.hpp"

#include "cache/weight_ledger.hpp"
#include "formats/tenon/graph_reader.hpp"
#include "formats/tenon/graph_writer.hpp"

namespace tenon::core {
namespace saved {
namespace {

Offsets<schema::Port> write_ports(FlatBuilder& flat, std::span<const Port> ports) {
  Offsets<schema::Port> written;
  for (const Port& port : ports) {
    written.push_back(write_port(flat, port));
  }
  return written;
}

Offsets<schema::Weight> write_weights(FlatBuilder& flat, const WeightTable& table, Region& data) {
  Offsets<schema::Weight> written;
  for (const auto& [tensor, checksum] : table.weights()) {
    written.push_back(schema::CreateWeight(flat, static_cast<uint32_t>(tensor.dtype()),
                                           tensor.count(), data.add(bytes_of(tensor)), checksum));
  }
  return written;
}

flatbuffers::Offset<schema::Section> write_section(FlatBuilder& flat, const CacheSection& section,
                                                   Region& data) {
  Offsets<schema::Property> fingerprint;
  for (const auto& [name, value] : section.fingerprint) {
    fingerprint.push_back(schema::CreatePropertyDirect(flat, name.c_str(), value.c_str()));
  }
  Offsets<schema::Entry> entries;
  for (const auto& [key, entry] : section.entries) {
    entries.push_back(schema::CreateEntryDirect(flat, key.c_str(), &entry.sources,
                                                data.add(entry.bytes.view), entry.bytes.view.size(),
                                                entry.checksum));
  }
  return schema::CreateSectionDirect(flat, section.plugin.c_str(), &fingerprint, &entries);
}

/// A file that cannot be opened is better refused now, while the original is at hand.
void check_readable(std::string_view bytes, const WeightTable& table) {
  const auto* model = verified_root<schema::Model>(bytes);
  if (model == nullptr) {
    throw unsupported("the graph nests too deeply for a .tenon file");
  }
  std::vector<Tensor> weights;
  for (const WeightTable::Weight& weight : table.weights()) {
    weights.push_back(weight.tensor);
  }
  try {
    read_graphs(*model, weights);
  } catch (const Error& error) {
    throw in_context("the graph cannot be saved", error);
  }
}

}  // namespace
}  // namespace saved

uint64_t write_tenon_file(const std::string& path, std::span<const Graph> graphs,
                          std::span<const Port> inputs, std::span<const Port> outputs,
                          std::span<const CacheSection> sections) {
  saved::FlatBuilder model;
  saved::WeightTable table;
  saved::Offsets<schema::Graph> stored_graphs;
  for (const Graph& graph : graphs) {
    stored_graphs.push_back(saved::write_graph(model, graph, table));
  }
  saved::Region weights;
  const auto stored_weights = saved::write_weights(model, table, weights);
  const auto stored_inputs = saved::write_ports(model, inputs);
  const auto stored_outputs = saved::write_ports(model, outputs);
  model.Finish(schema::CreateModelDirect(model, &stored_inputs, &stored_outputs, &stored_weights,
                                         &stored_graphs));
  saved::check_readable(saved::finished_bytes(model), table);

  saved::FlatBuilder index;
  saved::Region cache;
  saved::Offsets<schema::Section> stored_sections;
  for (const CacheSection& section : sections) {
    stored_sections.push_back(saved::write_section(index, section, cache));
  }
  index.Finish(schema::CreateIndexDirect(index, &stored_sections));
  return saved::write_container(path, saved::finished_bytes(model), weights,
                                saved::finished_bytes(index), cache);
}

}  // namespace tenon::core
