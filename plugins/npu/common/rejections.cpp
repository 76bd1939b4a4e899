#include "rejections.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <numeric>
#include <span>
#include <utility>

namespace tenon::npu {
namespace {

/// Enough to find five nodes among a hundred. A compilation may take many seconds.
constexpr size_t kMostTrials = 40;

class Search {
 public:
  Search(sdk::Host host, const Driver& driver, sdk::Graph graph)
      : host_(host), driver_(driver), graph_(graph) {}

  /// A compiler mostly names a node as it checks it, before the real work, so these are quick.
  std::vector<Rejection> try_named(const std::string& words) const {
    std::vector<Rejection> found;
    for (const uint32_t node : onnx::nodes_named_in(words)) {
      if (node >= graph_.node_count()) {
        continue;
      }
      if (std::optional<std::string> refused = attempt(with_conversions(node))) {
        found.push_back({node, std::move(*refused)});
      }
    }
    return found;
  }

  /// Takes out the last node of the shortest prefix that is refused, until the rest compiles.
  std::vector<Rejection> bisect(const std::string& words) const {
    std::vector<uint32_t> nodes(graph_.node_count());
    std::iota(nodes.begin(), nodes.end(), 0U);
    std::vector<Rejection> found;
    std::optional<std::string> refused = words;
    size_t accepted = 0;
    size_t trials = 0;
    while (refused) {
      trials += std::bit_width(nodes.size() - accepted) + 1;
      if (trials > kMostTrials) {
        // A compiler that has accepted nothing may refuse everything.
        return accepted != 0 ? found : std::vector<Rejection>();
      }
      for (size_t end = nodes.size(); end - accepted > 1;) {
        const size_t middle = std::midpoint(accepted, end);
        if (std::optional<std::string> outcome = attempt(std::span(nodes).first(middle))) {
          end = middle;
          refused = std::move(outcome);
        } else {
          accepted = middle;
        }
      }
      found.push_back({nodes[accepted], std::move(*refused)});
      nodes.erase(nodes.begin() + static_cast<ptrdiff_t>(accepted));
      refused = accepted < nodes.size() ? attempt(nodes) : std::nullopt;
    }
    return found;
  }

 private:
  /// A float node between conversions is a quantized one to a compiler.
  std::vector<uint32_t> with_conversions(uint32_t index) const {
    const sdk::Node node = graph_.node(index);
    std::vector<uint32_t> nodes;
    for (uint32_t i = 0; i < graph_.node_count(); ++i) {
      const sdk::Node other = graph_.node(i);
      bool is_beside = other.op() == Op::Quantize && other.input(0) == node.output();
      node.for_each_value([&](const sdk::Value& value) {
        is_beside = is_beside || (other.op() == Op::Dequantize && other.output() == value);
      });
      if (is_beside || i == index) {
        nodes.push_back(i);
      }
    }
    return nodes;
  }

  /// The vendor's words, if it refuses these nodes.
  std::optional<std::string> attempt(std::span<const uint32_t> nodes) const {
    if (host_.cancelled()) {
      throw Error(TENON_CANCELLED, "compiling was cancelled");
    }
    try {
      driver_.compile(host_, onnx::write_part(graph_, nodes, driver_.dialect()));
      return std::nullopt;
    } catch (const Error& error) {
      if (error.status() != TENON_UNSUPPORTED) {
        throw;
      }
      return error.what();
    }
  }

  sdk::Host host_;
  const Driver& driver_;
  sdk::Graph graph_;
};

}  // namespace

Refusal explain_refusal(sdk::Host host, const Driver& driver, sdk::Graph graph, std::string words) {
  if (graph.node_count() == 1) {
    return {words, {{0, words}}};
  }
  const Search search(host, driver, graph);
  std::vector<Rejection> found = search.try_named(words);
  if (found.empty()) {
    found = search.bisect(words);
  }
  return {std::move(words), std::move(found)};
}

std::string to_text(const Refusal& refusal) {
  std::string text = refusal.words + '\0';
  for (const auto& [node, words] : refusal.rejections) {
    text += std::to_string(node) + ' ' + words + '\0';
  }
  return text;
}

std::optional<Refusal> parse_refusal(std::string_view text, uint32_t node_count) {
  Refusal refusal{std::string(take_until(text, '\0')), {}};
  while (!text.empty()) {
    std::string_view entry = take_until(text, '\0');
    const std::string_view number = take_until(entry, ' ');
    uint32_t node = node_count;
    std::from_chars(number.data(), number.data() + number.size(), node);
    if (node >= node_count) {
      return std::nullopt;
    }
    refusal.rejections.push_back({node, std::string(entry)});
  }
  return refusal;
}

}  // namespace tenon::npu
