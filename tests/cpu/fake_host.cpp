#include "fake_host.hpp"

#include <array>
#include <cmath>
#include <cstring>
#include <deque>
#include <filesystem>
#include <memory>

#include <dlfcn.h>
#include <doctest/doctest.h>
#include <sys/auxv.h>

#include <tenon/sdk/versioned.hpp>

namespace tenon::test {
namespace {

constexpr size_t kLineFloats = TENON_ALIGNMENT / sizeof(float);

size_t whole_lines(uint64_t bytes) {
  return (bytes + TENON_ALIGNMENT - 1) / TENON_ALIGNMENT * kLineFloats;
}

const tenon_plugin& load_plugin(const std::string& name) {
  const std::filesystem::path tests = std::filesystem::canonical("/proc/self/exe").parent_path();
  const std::filesystem::path file = tests / "../lib/tenon" / ("libtenon_" + name + ".so");
  void* library = dlopen(file.c_str(), RTLD_NOW);
  if (library == nullptr) {
    throw Error(TENON_FAILED, dlerror());
  }
  return *reinterpret_cast<const tenon_plugin* (*)()>(dlsym(library, "tenon_plugin_entry"))();
}

class FakeHost {
 public:
  explicit FakeHost(const Machine& machine)
      : cpu_{sizeof(tenon_cpu), machine.features, {machine.l1_bytes, machine.l2_bytes, 0}} {
    table_.threads = machine.threads;
    table_.context = this;
    table_.cpu = &cpu_;
    table_.fail = [](const tenon_host* host, const char* text) { of(host).failure_ = text; };
    table_.log = [](const tenon_host*, uint32_t, const char*) {};
    table_.cancelled = [](const tenon_host*) { return 0U; };
    table_.parallel_for = parallel_for;
    table_.plan_memory = plan_memory;
    table_.pack = pack;
  }

  const tenon_host* table() const { return &table_; }
  size_t block_count() const { return gaps_.size(); }
  void reverse_tasks() { reversed_ = true; }

  void check(tenon_status status) const {
    if (status != TENON_OK) {
      throw Error(status, failure_);
    }
  }

  bool gaps_are_untouched(const GuardedFloats& workspace) const {
    return std::ranges::all_of(gaps_, [&](size_t gap) {
      return std::ranges::all_of(workspace.span().subspan(gap, kLineFloats),
                                 [](float element) { return std::isnan(element); });
    });
  }

 private:
  static FakeHost& of(const tenon_host* host) { return *static_cast<FakeHost*>(host->context); }

  static void parallel_for(const tenon_host* host, size_t count,
                           void (*body)(void*, size_t, uint32_t), void* context) {
    for (size_t i = 0; i < count; ++i) {
      body(context, of(host).reversed_ ? count - 1 - i : i, i % host->threads);
    }
  }

  /// No two blocks share bytes, and each follows a gap.
  static tenon_status plan_memory(const tenon_host* host, const tenon_lifetime* blocks,
                                  size_t count, uint64_t* offsets, uint64_t* total_bytes) {
    size_t floats = 0;
    for (size_t i = 0; i < count; ++i) {
      of(host).gaps_.push_back(floats);
      offsets[i] = (floats + kLineFloats) * sizeof(float);
      floats += kLineFloats + whole_lines(blocks[i].bytes);
    }
    *total_bytes = floats * sizeof(float);
    return TENON_OK;
  }

  static tenon_status pack(const tenon_host* host, const tenon_packing* packing,
                           tenon_memory* result) {
    const GuardedFloats& packed = of(host).packings_.emplace_back(whole_lines(packing->bytes));
    std::ranges::fill(packed.span(), 0.0F);
    result->data = packed.data();
    return packing->fill(packing->context, packed.data());
  }

  tenon_cpu cpu_;
  tenon_host table_ = make_versioned<tenon_host>();
  std::string failure_;
  std::vector<size_t> gaps_;
  std::deque<GuardedFloats> packings_;
  bool reversed_ = false;
};

std::vector<std::vector<float>> run_once(const tenon_plugin& plugin, const FakeHost& host,
                                         const TestGraph& graph, const tenon_compiled& compiled) {
  const tenon_graph view = graph.view();
  const sdk::Graph partition(view);
  std::vector<tenon_memory> inputs;
  for (const uint32_t input : partition.inputs()) {
    inputs.push_back({.data = graph.elements(input)});
  }
  std::deque<GuardedFloats> results;
  std::vector<tenon_memory> outputs;
  for (const uint32_t output : partition.outputs()) {
    outputs.push_back({.data = results.emplace_back(sdk::product(graph.shape(output))).data()});
  }
  const GuardedFloats workspace(whole_lines(compiled.workspace_bytes));
  const tenon_run run{.size = sizeof(tenon_run),
                      .program = compiled.program,
                      .inputs = inputs.data(),
                      .outputs = outputs.data(),
                      .workspace = {.data = workspace.data()}};
  host.check(plugin.run(host.table(), &run));
  CHECK(host.gaps_are_untouched(workspace));
  std::vector<std::vector<float>> copies;
  copies.reserve(results.size());
  for (const GuardedFloats& result : results) {
    copies.emplace_back(result.span().begin(), result.span().end());
  }
  return copies;
}

bool same_bits(const std::vector<float>& a, const std::vector<float>& b) {
  return std::ranges::equal(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)));
}

Outcome run_on(const tenon_plugin& plugin, const TestGraph& graph, const Machine& machine) {
  FakeHost host(machine);
  host.check(plugin.list_devices(host.table(), [](void*, const tenon_device*) {}, nullptr));
  const std::array settings{tenon_setting{"isa", machine.isa.c_str()},
                            tenon_setting{"winograd", machine.winograd.c_str()}};
  const tenon_config config{.size = sizeof(tenon_config),
                            .precisions = machine.precisions,
                            .setting_count = settings.size(),
                            .settings = settings.data()};
  tenon_backend* opened = nullptr;
  host.check(plugin.open(host.table(), &config, &opened));
  const std::shared_ptr<tenon_backend> backend(opened, plugin.close);

  const tenon_graph view = graph.view();
  for (uint32_t node = 0; node < view.node_count; ++node) {
    auto answer = make_versioned<tenon_answer>();
    host.check(plugin.supports(host.table(), opened, &view, node, &answer));
  }
  const tenon_partition partition{sizeof(tenon_partition), machine.fuse ? 1U : 0U, &view};
  auto compiled = make_versioned<tenon_compiled>();
  host.check(plugin.compile(host.table(), opened, &partition, &compiled));
  const std::shared_ptr<tenon_program> program(compiled.program, plugin.destroy_program);

  Outcome outcome{run_once(plugin, host, graph, compiled), {}, host.block_count()};
  const auto add_kernel = [](void* context, const tenon_step* step) {
    static_cast<Outcome*>(context)->kernels.emplace_back(step->kernel);
  };
  plugin.describe(compiled.program, add_kernel, &outcome);
  if (machine.threads > 1) {
    host.reverse_tasks();
    CHECK(std::ranges::equal(run_once(plugin, host, graph, compiled), outcome.outputs, same_bits));
  }
  return outcome;
}

/// The worst difference, as a share of the largest element. NaN if either has one.
double worst_error(const std::vector<float>& actual, const std::vector<float>& expected) {
  double largest = 1e-3;
  double worst = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double error = std::abs(static_cast<double>(actual[i]) - expected[i]);
    worst = std::isnan(worst) || error <= worst ? worst : error;
    largest = std::max<double>(largest, std::abs(expected[i]));
  }
  return worst / largest;
}

}  // namespace

uint64_t real_features() {
#if defined(__aarch64__)
  const uint64_t bits = getauxval(AT_HWCAP);
  return TENON_CPU_NEON | ((bits & HWCAP_ASIMDHP) != 0 ? TENON_CPU_NEON_FP16 : 0);
#else
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    return 0;
  }
  const bool has_avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  return TENON_CPU_AVX2 | (has_avx512 ? TENON_CPU_AVX512 : 0);
#endif
}

Outcome run_on_cpu(const TestGraph& graph, const Machine& machine) {
  return run_on(load_plugin(kCpuPlugin), graph, machine);
}

Outcome run_on_reference(const TestGraph& graph) {
  return run_on(load_plugin("reference"), graph, {});
}

Outcome check_against_reference(const TestGraph& graph, bool fuse) {
  const Outcome expected = run_on_reference(graph);
  std::vector<Outcome> outcomes;
  for (const std::string& isa : {kLeastIsa, std::string("avx512")}) {
    if (isa == "avx512" && (real_features() & TENON_CPU_AVX512) == 0) {
      continue;
    }
    for (Machine machine : {Machine{isa}, Machine{isa, 3}, Machine{isa, 8, 2 << 10, 16 << 10}}) {
      INFO(isa, " with ", machine.threads, " threads");
      machine.fuse = fuse;
      const Outcome& actual = outcomes.emplace_back(run_on_cpu(graph, machine));
      for (size_t i = 0; i < expected.outputs.size(); ++i) {
        CHECK(worst_error(actual.outputs[i], expected.outputs[i]) < 2e-5);
      }
    }
    const auto& with_threads = outcomes[outcomes.size() - 2].outputs;
    CHECK(std::ranges::equal(with_threads, outcomes[outcomes.size() - 3].outputs, same_bits));
  }
  return outcomes.front();
}

}  // namespace tenon::test
