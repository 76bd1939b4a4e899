// The layer that the NPU plugins share, over a compiler whose refusals a test chooses.
#include "backend.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include <doctest/doctest.h>

namespace tenon::npu {
namespace {

/// Each node reads the one before it.
class Chain {
 public:
  explicit Chain(const std::vector<Op>& ops) : indices_(ops.size() + 1) {
    for (uint32_t i = 0; i <= ops.size(); ++i) {
      indices_[i] = i;
      values_.push_back({sizeof(tenon_value), TENON_FLOAT32, "v", &extent_, 1});
    }
    for (uint32_t i = 0; i < ops.size(); ++i) {
      nodes_.push_back({sizeof(tenon_node), static_cast<tenon_op>(ops[i]), "n", &indices_[i],
                        &indices_[i + 1], nullptr, 1, 1});
    }
    std::ranges::for_each(values_,
                          [&](const tenon_value& value) { listed_values_.push_back(&value); });
    std::ranges::for_each(nodes_, [&](const tenon_node& node) { listed_nodes_.push_back(&node); });
    const auto count = static_cast<uint32_t>(ops.size());
    graph_ = {sizeof(tenon_graph),  count + 1,         count,           1, 1, listed_values_.data(),
              listed_nodes_.data(), &indices_.front(), &indices_.back()};
  }

  sdk::Graph graph() const { return sdk::Graph(graph_); }

 private:
  int64_t extent_ = 4;
  std::vector<uint32_t> indices_;
  std::vector<tenon_value> values_;
  std::vector<tenon_node> nodes_;
  std::vector<const tenon_value*> listed_values_;
  std::vector<const tenon_node*> listed_nodes_;
  tenon_graph graph_{};
};

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// A machine with a cache, and a vendor who counts calls.
struct Bench {
  Platform platform{"chip A", "DDK 1"};
  std::function<bool(std::string_view model)> refuses = [](auto) { return false; };
  std::string words = "no";
  int compiles = 0;
  int loads = 0;
  std::map<std::string, std::string> cache;
  tenon_host table{};

  struct Counting final : Driver {
    explicit Counting(Bench& owner) : bench(owner) {}

    Platform platform() const override { return bench.platform; }
    sdk::Answer supports(const sdk::Node& /*node*/) const override { return sdk::accept(); }
    Description describe(sdk::Graph /*graph*/) const override { return {"k", DType::Float16}; }

    std::string compile(sdk::Host /*host*/, const onnx::Model& model) const override {
      ++bench.compiles;
      if (bench.refuses(model.bytes)) {
        throw Error(TENON_UNSUPPORTED, bench.words);
      }
      return "the\nprogram";
    }

    std::unique_ptr<Executable> load(sdk::Host /*host*/, sdk::Graph /*graph*/,
                                     const onnx::Model& /*model*/,
                                     std::string_view program) const override {
      CHECK(std::string(program) == "the\nprogram");
      ++bench.loads;
      return nullptr;
    }

    Bench& bench;
  };

  Bench() {
    table.context = &cache;
    table.log = [](auto...) {};
    table.cancelled = [](auto) { return 0U; };
    table.cache_store = [](const tenon_host* host, const char* key, const void* data,
                           size_t bytes) {
      (*static_cast<decltype(cache)*>(host->context))[key].assign(static_cast<const char*>(data),
                                                                  bytes);
    };
    table.cache_load = [](const tenon_host* host, const char* key, const void** data,
                          size_t* bytes) {
      const std::string& entry = (*static_cast<decltype(cache)*>(host->context))[key];
      *data = entry.data();
      *bytes = entry.size();
      return entry.empty() ? 0U : 1U;
    };
  }

  sdk::Host host() const { return sdk::Host(&table); }
  Backend open() { return {std::make_unique<Counting>(*this), false}; }

  /// The nodes that a new backend declines once it has failed to compile them.
  std::vector<uint32_t> blamed_in(const Chain& chain) {
    Backend backend = open();
    CHECK_THROWS_AS(backend.compile(host(), chain.graph()), Error);
    std::vector<uint32_t> blamed;
    for (uint32_t i = 0; i < chain.graph().node_count(); ++i) {
      if (const sdk::Answer answer = backend.supports(chain.graph(), chain.graph().node(i));
          !answer) {
        CHECK(has(answer.reason, words));
        blamed.push_back(i);
      }
    }
    return blamed;
  }

  std::string refusal_to_import(const Chain& chain, std::string_view container) {
    try {
      open().import(host(), chain.graph(), container);
      return "";
    } catch (const Error& error) {
      CHECK(error.status() == TENON_STALE_BLOB);
      return error.what();
    }
  }
};

using enum Op;
using Nodes = std::vector<uint32_t>;

TEST_CASE_FIXTURE(Bench, "bisection finds nodes that a compiler does not name, wherever they are") {
  refuses = [](std::string_view model) { return has(model, "Tanh") || has(model, "Erf"); };
  for (uint32_t first = 0; first < 7; ++first) {
    for (uint32_t second = first + 1; second < 7; ++second) {
      std::vector<Op> ops(7, Relu);
      ops[first] = Tanh;
      ops[second] = Erf;
      CHECK(blamed_in(Chain(ops)) == Nodes{first, second});
    }
  }
}

TEST_CASE_FIXTURE(Bench, "of nodes that fail only together, the last is blamed") {
  refuses = [](std::string_view model) { return has(model, "Tanh") && has(model, "Erf"); };
  CHECK(blamed_in(Chain({Relu, Tanh, Relu, Erf, Relu})) == Nodes{3});
}

TEST_CASE_FIXTURE(Bench, "a node that the compiler names is blamed only if it fails alone") {
  refuses = [](std::string_view model) { return has(model, "Tanh"); };
  words = "tenon_n0_0 feeds tenon_n2_0, and so does tenon_n99_0";
  CHECK(blamed_in(Chain({Relu, Erf, Tanh, Relu})) == Nodes{2});
  CHECK(compiles == 3);
}

TEST_CASE_FIXTURE(Bench,
                  "a compiler that refuses everything is soon given up, with no node blamed") {
  refuses = [](auto) { return true; };
  CHECK(blamed_in(Chain(std::vector<Op>(300, Relu))).empty());
  CHECK(compiles <= 41);
}

TEST_CASE_FIXTURE(Bench, "a refusal comes from the cache, and its node is known in another graph") {
  refuses = [](std::string_view model) { return has(model, "Tanh"); };
  const Chain chain({Relu, Tanh, Relu});
  CHECK(blamed_in(chain) == Nodes{1});
  compiles = 0;
  Backend backend = open();
  CHECK_THROWS_AS(backend.compile(host(), chain.graph()), Error);
  CHECK(compiles == 0);
  const Chain other({Tanh, Erf});
  CHECK_FALSE(backend.supports(other.graph(), other.graph().node(0)).accepted);
  CHECK(backend.supports(other.graph(), other.graph().node(1)).accepted);
}

TEST_CASE_FIXTURE(Bench, "a cached program serves its own chip and DDK alone, and only if intact") {
  const Chain chain({Relu, Tanh});
  const auto compiles_again = [&] {
    const int before = compiles;
    open().compile(host(), chain.graph());
    return compiles > before;
  };
  CHECK(compiles_again());
  CHECK_FALSE(compiles_again());
  for (auto& [key, entry] : cache) {
    entry.resize(entry.size() / 2);
  }
  CHECK(compiles_again());
  platform.chip = "chip B";
  CHECK(compiles_again());
  platform.ddk = "DDK 2";
  CHECK(compiles_again());
}

TEST_CASE_FIXTURE(Bench,
                  "the vendor's loader never sees a program that is damaged or for another") {
  const Chain chain({Relu, Tanh});
  const std::string saved(open().compile(host(), chain.graph())->container);
  CHECK(refusal_to_import(chain, saved).empty());
  loads = 0;
  for (size_t i = 0; i < saved.size(); ++i) {
    std::string flipped = saved;
    flipped[i] ^= 1;
    CHECK(has(refusal_to_import(chain, flipped), "damaged"));
    CHECK(has(refusal_to_import(chain, saved.substr(0, i)), "damaged"));
  }
  CHECK(has(refusal_to_import(Chain({Relu, Erf}), saved), "another graph"));
  platform.ddk = "DDK 2";
  CHECK(has(refusal_to_import(chain, saved), "by DDK 1, and the DDK here is DDK 2"));
  platform.chip = "chip B";
  CHECK(has(refusal_to_import(chain, saved), "for the chip chip A, and this is chip B"));
  CHECK(loads == 0);
}

}  // namespace
}  // namespace tenon::npu
