// What a host of a later minor version may send.
#include <algorithm>
#include <vector>

#include "checks.hpp"

namespace tenon::conform::contract {
namespace {

constexpr uint32_t kUnknownCode = 40'000;

/// Offers a node that the plugin takes, but with one change that it cannot know.
template <typename Change>
void require_declined(const Opened& backend, const tenon_graph& graph, uint32_t index,
                      const std::string& what, const Change& change) {
  GraphCopy copy(graph);
  change(copy, copy.node(index));
  if (!backend.ask(copy, index)) {
    throw fault("accepted-unknown", "supports accepts it with {}, which it must decline", what);
  }
}

void offer_novelties(const Opened& backend, const tenon_graph& graph, uint32_t index) {
  const auto offer = [&](const std::string& what, const auto& change) {
    require_declined(backend, graph, index, what, change);
  };
  offer(fmt::format("the operator {}", kUnknownCode),
        [](GraphCopy&, tenon_node& node) { node.op = kUnknownCode; });
  offer(fmt::format("the element type {}", kUnknownCode), [](GraphCopy& copy, tenon_node&) {
    for (uint32_t value = 0; value < copy.graph().value_count; ++value) {
      copy.value(value).dtype = kUnknownCode;
    }
  });
  offer("a further attribute, \"from_the_future\"", [](GraphCopy& copy, tenon_node& node) {
    const int64_t one = 1;
    std::vector<tenon_attribute> all(node.attributes, node.attributes + node.attribute_count);
    all.push_back({copy.keep("from_the_future"), copy.keep(&one, 1), TENON_ATTRIBUTE_INTS, 1});
    node.attributes = copy.keep(all.data(), all.size());
    ++node.attribute_count;
  });
  for (uint32_t i = 0; i < graph.nodes[index]->attribute_count; ++i) {
    const tenon_attribute& known = graph.nodes[index]->attributes[i];
    if (known.kind != TENON_ATTRIBUTE_TEXT) {
      continue;
    }
    // It begins as a known choice does, which a comparison of prefixes would take.
    const std::string choice = fmt::format("{}_2", static_cast<const char*>(known.data));
    offer(fmt::format("{}={}", known.name, choice), [&](GraphCopy& copy, tenon_node& node) {
      auto& attribute = const_cast<tenon_attribute&>(node.attributes[i]);
      attribute.data = copy.keep(choice.c_str());
      attribute.count = static_cast<uint32_t>(choice.size());
    });
  }
}

}  // namespace

void check_future(Trial& trial) {
  const std::unique_ptr<Opened> backend = trial.setup().open(Setup::kThreads, kMostGrowth);
  Treatment treatment{"under a newer host", backend.get(), trial.setup().usual_conditions()};
  treatment.conditions.growth = kMostGrowth;
  treatment.on_accepted = [&](const tenon_graph& graph, uint32_t node) {
    offer_novelties(*backend, graph, node);
  };
  try {
    trial.undergo(treatment);
  } catch (const Declined& declined) {
    trial.undergo(trial.treatment("under this host"));
    throw fault("refused-newer",
                "it declines the case only when the host's structs are larger, but sizes are "
                "never compared for equality: {}",
                declined.what());
  }
}

}  // namespace tenon::conform::contract
