#include "cache/backend_cache.hpp"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "cache/checksum.hpp"
#include "cache/fingerprint.hpp"
#include "graph/errors.hpp"
#include "memory/weight_store.hpp"

namespace tenon::core {
namespace {

std::string_view view_of(const std::byte* data, size_t bytes) {
  return {reinterpret_cast<const char*>(data), bytes};
}

/// Spells out a partition, names apart, so that no two that differ give the same bytes.
class Transcript {
 public:
  void add(uint64_t number) { bytes_.append(reinterpret_cast<char*>(&number), sizeof(number)); }

  template <typename T>
  void add(const T* items, size_t count) {
    add(count);
    bytes_.append(reinterpret_cast<const char*>(items), count * sizeof(T));
  }

  void add_node(const tenon_node& node) {
    add(node.op);
    add(node.inputs, node.input_count);
    add(node.outputs, node.output_count);
    add_meaning(node);
  }

  void add_meaning(const tenon_node& node) {
    add(node.attribute_count);
    for (const tenon_attribute& attribute : std::span(node.attributes, node.attribute_count)) {
      const size_t width = attribute.kind == TENON_ATTRIBUTE_INTS     ? sizeof(int64_t)
                           : attribute.kind == TENON_ATTRIBUTE_FLOATS ? sizeof(float)
                                                                      : 1;
      add(attribute.name, std::string_view(attribute.name).size());
      add(static_cast<const char*>(attribute.data), attribute.count * width);
    }
    for (uint32_t i = 0; i < node.input_count + node.output_count; ++i) {
      const auto* quantization = node.quantizations != nullptr ? node.quantizations[i] : nullptr;
      add(quantization != nullptr ? 1 + quantization->axis : 0);
      if (quantization != nullptr) {
        add(quantization->scales, quantization->count);
        add(quantization->zero_points, quantization->count);
      }
    }
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

constexpr std::string_view kRefusal = "refusal ";

/// The same in any graph that the node is part of.
std::string refusal_key(const tenon_graph& graph, uint32_t index) {
  const tenon_node& node = *graph.nodes[index];
  Transcript transcript;
  transcript.add(node.op);
  transcript.add(node.name, std::string_view(node.name).size());
  transcript.add_meaning(node);
  for (const uint32_t input : std::span(node.inputs, node.input_count)) {
    if (input != TENON_NO_VALUE) {
      transcript.add(graph.values[input]->dtype);
      transcript.add(graph.values[input]->shape, graph.values[input]->rank);
    }
  }
  return fmt::format("{}{:x}", kRefusal, checksum(transcript.bytes()));
}

}  // namespace

void BackendCache::turn_to_next() {
  alternatives.push_back(std::move(section));
  section = std::move(alternatives.front());
  alternatives.erase(alternatives.begin());
}

void record_refusal(BackendCache& cache, const tenon_graph& graph, uint32_t node,
                    const std::string& reason) {
  const auto copy = std::make_shared<const std::string>(reason);
  cache.section.entries[refusal_key(graph, node)] = {{*copy, copy}, checksum(reason), {}};
}

std::optional<std::string> find_refusal(const BackendCache& cache, const tenon_graph& graph,
                                        uint32_t node) {
  const auto& entries = cache.section.entries;
  const auto first = entries.lower_bound(std::string(kRefusal));
  if (first == entries.end() || !first->first.starts_with(kRefusal)) {
    return std::nullopt;
  }
  const auto found = entries.find(refusal_key(graph, node));
  if (found == entries.end() || checksum(found->second.bytes.view) != found->second.checksum) {
    return std::nullopt;
  }
  return std::string(found->second.bytes.view);
}

CacheVisit::CacheVisit(BackendCache& cache, const tenon_graph& graph, ThreadTeam* team)
    : cache_(cache), graph_(graph), team_(team) {
  for (const tenon_value* value : std::span(graph.values, graph.value_count)) {
    if (value->is_constant != 0) {
      constants_.emplace(value->constant_id, value);
    }
  }
}

uint64_t CacheVisit::checksum_of(const tenon_value& constant) {
  const auto [entry, is_new] = checksums_.try_emplace(constant.constant_id);
  if (is_new) {
    const std::optional<uint64_t> known =
        cache_.weights ? cache_.weights->checksum_of(constant.constant_id) : std::nullopt;
    const size_t bytes = static_cast<size_t>(element_count({constant.shape, constant.rank})) *
                         size_of(DType{constant.dtype});
    entry->second =
        known ? *known : checksum({static_cast<const char*>(constant.data), bytes}, team_);
  }
  return entry->second;
}

std::optional<SharedBytes> CacheVisit::look_up(const std::string& key) {
  const auto found = cache_.section.entries.find(key);
  if (found == cache_.section.entries.end()) {
    return std::nullopt;
  }
  const CacheEntry& entry = found->second;
  if (!cache_.is_recording && checksum(entry.bytes.view, team_) != entry.checksum) {
    cache_.warn("some of it is damaged");
    return std::nullopt;
  }
  return entry.bytes;
}

void CacheVisit::note(const tenon_packing& packing) {
  packed_.insert(packing.constant_ids, packing.constant_ids + packing.constant_count);
}

std::optional<SharedBytes> CacheVisit::find(const tenon_packing& packing, bool is_importing) {
  const std::span ids(packing.constant_ids, packing.constant_count);
  // An id that is no constant's means nothing to another process.
  const bool is_nameable =
      std::ranges::all_of(ids, [&](uint64_t id) { return constants_.contains(id); });
  const bool has_use =
      cache_.is_recording || (!cache_.section.entries.empty() &&
                              (is_importing || !is_for_target(cache_.section.fingerprint)));
  std::string key = fmt::format("packing of {} bytes from", packing.bytes);
  std::vector<uint64_t> sources;
  if (is_nameable && has_use) {
    for (const uint64_t id : ids) {
      sources.push_back(checksum_of(*constants_[id]));
      key += fmt::format(" {}:{:x}", constants_[id]->dtype, sources.back());
    }
    key += fmt::format(" as {}", packing.format);
    if (auto found = look_up(key); found && found->view.size() == packing.bytes) {
      ++cache_.hits;
      return found;
    }
  }
  ++cache_.misses;
  if (cache_.weights) {
    std::ranges::for_each(ids, [&](uint64_t id) { cache_.weights->check(id, team_); });
  }
  if (!is_nameable || !cache_.is_recording) {
    return std::nullopt;
  }
  const auto buffer = std::make_shared<const Buffer>(packing.bytes);
  fill_packing(packing, buffer->data());
  SharedBytes bytes{view_of(buffer->data(), buffer->size()), buffer};
  recorded_[key] = {bytes, checksum(bytes.view, team_), std::move(sources)};
  return bytes;
}

std::string CacheVisit::program_key(const std::string& settings) {
  Transcript transcript;
  transcript.add(graph_.inputs, graph_.input_count);
  transcript.add(graph_.outputs, graph_.output_count);
  transcript.add(graph_.value_count);
  for (const tenon_value* value : std::span(graph_.values, graph_.value_count)) {
    transcript.add(value->dtype);
    transcript.add(value->shape, value->rank);
    transcript.add(value->is_constant != 0 ? checksum_of(*value) : 0);
  }
  for (const tenon_node* node : std::span(graph_.nodes, graph_.node_count)) {
    transcript.add_node(*node);
  }
  return fmt::format("program {:x} with {}", checksum(transcript.bytes()), settings);
}

std::optional<SharedBytes> CacheVisit::find_program(const std::string& settings) {
  const bool has_use = !cache_.is_recording && !cache_.section.entries.empty();
  return has_use ? look_up(program_key(settings)) : std::nullopt;
}

void CacheVisit::record_program(const std::string& settings, std::string_view bytes) {
  const auto copy = std::make_shared<const std::string>(bytes);
  recorded_[program_key(settings)] = {{*copy, copy}, checksum(bytes, team_), {}};
}

void CacheVisit::finish() {
  // One reader may have packed a weight that another reads directly.
  std::map<uint64_t, size_t> readers;
  for (const tenon_node* node : std::span(graph_.nodes, graph_.node_count)) {
    for (const uint32_t input : std::span(node->inputs, node->input_count)) {
      if (input != TENON_NO_VALUE && graph_.values[input]->is_constant != 0) {
        ++readers[graph_.values[input]->constant_id];
      }
    }
  }
  for (const auto& [id, value] : constants_) {
    if (cache_.weights && (!packed_.contains(id) || readers[id] > 1)) {
      cache_.weights->check(id, team_);
    }
  }
  cache_.section.entries.merge(recorded_);
}

}  // namespace tenon::core
