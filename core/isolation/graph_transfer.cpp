#include "isolation/graph_transfer.hpp"

#include <span>
#include <utility>

#include <tenon/sdk/versioned.hpp>

#include "graph/tensor.hpp"

namespace tenon::core {
namespace {

size_t bytes_of(const tenon_value& value) {
  return static_cast<size_t>(element_count({value.shape, value.rank})) *
         size_of(DType{value.dtype});
}

void put_attribute(Channel& channel, const tenon_attribute& attribute) {
  channel.put_text(attribute.name);
  channel.put(attribute.kind);
  if (attribute.kind == TENON_ATTRIBUTE_INTS) {
    channel.put_list(static_cast<const int64_t*>(attribute.data), attribute.count);
  } else if (attribute.kind == TENON_ATTRIBUTE_FLOATS) {
    channel.put_list(static_cast<const float*>(attribute.data), attribute.count);
  } else {
    channel.put_list(static_cast<const char*>(attribute.data), attribute.count);
  }
}

void put_quantization(Channel& channel, const tenon_quantization* quantization) {
  channel.put(quantization != nullptr);
  if (quantization != nullptr) {
    channel.put(quantization->axis);
    channel.put_list(quantization->scales, quantization->count);
    channel.put_list(quantization->zero_points, quantization->count);
  }
}

void put_node(Channel& channel, const tenon_node& node) {
  channel.put(node.op);
  channel.put_text(node.name);
  channel.put_list(node.inputs, node.input_count);
  channel.put_list(node.outputs, node.output_count);
  channel.put(node.attribute_count);
  for (const tenon_attribute& attribute : std::span(node.attributes, node.attribute_count)) {
    put_attribute(channel, attribute);
  }
  const uint32_t count = node.quantizations != nullptr ? node.input_count + node.output_count : 0;
  channel.put(count);
  for (const tenon_quantization* quantization : std::span(node.quantizations, count)) {
    put_quantization(channel, quantization);
  }
}

/// A count, and then what `get` reads that many times.
template <typename Get>
auto get_each(Channel& channel, uint32_t& count, const Get& get) {
  count = channel.get<uint32_t>();
  std::vector<decltype(get())> items(count);
  std::ranges::generate(items, get);
  return items;
}

}  // namespace

ConstantLeases GraphSender::send(Channel& channel, const tenon_graph& graph) {
  std::vector<uint64_t> ended;
  std::erase_if(sent_, [&](const auto& entry) {
    const bool has_ended = entry.second.expired();
    if (has_ended) {
      ended.push_back(entry.first);
    }
    return has_ended;
  });
  channel.put_list(ended.data(), ended.size());

  ConstantLeases leases;
  channel.put(graph.value_count);
  for (const tenon_value* value : std::span(graph.values, graph.value_count)) {
    channel.put(value->dtype);
    channel.put_text(value->name);
    channel.put_list(value->shape, value->rank);
    channel.put(value->is_constant);
    if (value->is_constant == 0) {
      continue;
    }
    channel.put(value->constant_id);
    std::weak_ptr<const void>& entry = sent_[value->constant_id];
    std::shared_ptr<const void>& lease = leases.emplace_back(entry.lock());
    channel.put(lease == nullptr);
    if (lease == nullptr) {
      entry = lease = std::make_shared<char>();
      channel.put_bytes(value->data, bytes_of(*value));
    }
  }
  channel.put(graph.node_count);
  for (const tenon_node* node : std::span(graph.nodes, graph.node_count)) {
    put_node(channel, *node);
  }
  channel.put_list(graph.inputs, graph.input_count);
  channel.put_list(graph.outputs, graph.output_count);
  return leases;
}

template <typename T>
const T* ReceivedGraph::keep(std::vector<T> items) {
  const auto kept = std::make_shared<const std::vector<T>>(std::move(items));
  parts_.push_back(kept);
  return kept->data();
}

template <typename T, typename Count>
const T* ReceivedGraph::get_list(Channel& channel, Count& count) {
  std::vector<T> items = channel.get_list<T>();
  count = static_cast<Count>(items.size());
  items.push_back({});  // It ends a string.
  return keep(std::move(items));
}

const char* ReceivedGraph::get_text(Channel& channel) {
  size_t length = 0;
  return get_list<char>(channel, length);
}

ReceivedGraph::ReceivedGraph(Channel& channel, ReceivedConstants& constants)
    : graph_(make_versioned<tenon_graph>()) {
  for (const uint64_t id : channel.get_list<uint64_t>()) {
    constants.erase(id);
  }
  graph_.values =
      keep(get_each(channel, graph_.value_count, [&] { return get_value(channel, constants); }));
  graph_.nodes = keep(get_each(channel, graph_.node_count, [&] { return get_node(channel); }));
  graph_.inputs = get_list<uint32_t>(channel, graph_.input_count);
  graph_.outputs = get_list<uint32_t>(channel, graph_.output_count);
}

const tenon_value* ReceivedGraph::get_value(Channel& channel, ReceivedConstants& constants) {
  auto value = make_versioned<tenon_value>();
  value.dtype = channel.get<tenon_dtype>();
  value.name = get_text(channel);
  value.shape = get_list<int64_t>(channel, value.rank);
  value.is_constant = channel.get<uint32_t>();
  if (value.is_constant != 0) {
    value.constant_id = channel.get<uint64_t>();
    if (channel.get<bool>()) {
      const auto elements = std::make_shared<const Buffer>(bytes_of(value));
      channel.get_bytes(elements->data(), elements->size());
      constants[value.constant_id] = elements;
    }
    const std::shared_ptr<const Buffer>& elements = constants.at(value.constant_id);
    value.data = elements->data();
    constants_.push_back(elements);
  }
  return keep(std::vector{value});
}

const tenon_node* ReceivedGraph::get_node(Channel& channel) {
  auto node = make_versioned<tenon_node>();
  node.op = channel.get<tenon_op>();
  node.name = get_text(channel);
  node.inputs = get_list<uint32_t>(channel, node.input_count);
  node.outputs = get_list<uint32_t>(channel, node.output_count);
  node.attributes = keep(get_each(channel, node.attribute_count, [&] {
    tenon_attribute attribute{get_text(channel), nullptr, channel.get<uint32_t>(), 0};
    if (attribute.kind == TENON_ATTRIBUTE_INTS) {
      attribute.data = get_list<int64_t>(channel, attribute.count);
    } else if (attribute.kind == TENON_ATTRIBUTE_FLOATS) {
      attribute.data = get_list<float>(channel, attribute.count);
    } else {
      attribute.data = get_list<char>(channel, attribute.count);
    }
    return attribute;
  }));
  uint32_t count = 0;
  auto quantizations = get_each(channel, count, [&] { return get_quantization(channel); });
  node.quantizations = count != 0 ? keep(std::move(quantizations)) : nullptr;
  return keep(std::vector{node});
}

const tenon_quantization* ReceivedGraph::get_quantization(Channel& channel) {
  if (!channel.get<bool>()) {
    return nullptr;
  }
  auto quantization = make_versioned<tenon_quantization>();
  quantization.axis = channel.get<uint32_t>();
  quantization.scales = get_list<float>(channel, quantization.count);
  quantization.zero_points = get_list<int32_t>(channel, quantization.count);
  return keep(std::vector{quantization});
}

void put_packing(Channel& channel, const tenon_packing& packing) {
  channel.put_list(packing.constant_ids, packing.constant_count);
  channel.put_text(packing.format);
  channel.put(packing.bytes);
  channel.put(packing.on_device);
}

PackingDescription::PackingDescription(Channel& channel)
    : constant_ids_(channel.get_list<uint64_t>()),
      format_(channel.get_text()),
      bytes_(channel.get<uint64_t>()),
      on_device_(channel.get<uint32_t>()) {}

PackingDescription::PackingDescription(const tenon_packing& packing)
    : constant_ids_(packing.constant_ids, packing.constant_ids + packing.constant_count),
      format_(packing.format),
      bytes_(packing.bytes),
      on_device_(packing.on_device) {}

tenon_packing PackingDescription::packing() const {
  auto packing = make_versioned<tenon_packing>();
  packing.constant_count = static_cast<uint32_t>(constant_ids_.size());
  packing.constant_ids = constant_ids_.data();
  packing.format = format_.c_str();
  packing.bytes = bytes_;
  packing.on_device = on_device_;
  return packing;
}

OperandLayout::OperandLayout(const tenon_graph& graph) {
  const auto add = [&](std::vector<Slot>& slots, std::span<const uint32_t> values) {
    for (const uint32_t value : values) {
      slots.push_back({bytes, bytes_of(*graph.values[value])});
      // With a gap, so that even an empty operand has an address of its own.
      bytes += round_up(slots.back().bytes + 1, TENON_ALIGNMENT);
    }
  };
  add(inputs, {graph.inputs, graph.input_count});
  add(outputs, {graph.outputs, graph.output_count});
}

}  // namespace tenon::core
