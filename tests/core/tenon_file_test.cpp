// What of .tenon files needs a plugin that saves programs, or a file that no writer would make.
#include <array>
#include <cstring>
#include <filesystem>
#include <random>

#include <doctest/doctest.h>
#include <unistd.h>

#include "cache/checksum.hpp"
#include "formats/mapped_file.hpp"
#include "formats/tenon/writer.hpp"
#include "schedule/saving.hpp"
#include "tests/core/proxy_plugin.hpp"

namespace tenon::core::test {
namespace {

struct ScratchFile {
  ScratchFile() = default;
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;

  ~ScratchFile() {
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
  }

  std::string path =
      std::filesystem::temp_directory_path() / ("test-" + std::to_string(getpid()) + ".tenon");
};

std::string bytes_saved(const Graph& graph) {
  const ScratchFile file;
  const Source source = source_of(graph);
  write_tenon_file(file.path, graph, source.inputs, source.outputs);
  return std::string(map_file(file.path).view);
}

Source open_bytes(const std::string& bytes) {
  return open_model_bytes(std::as_bytes(std::span(bytes)), std::nullopt);
}

constexpr size_t kGraphStart = 128;

size_t graph_bytes(const std::string& file) {
  uint64_t bytes = 0;
  std::memcpy(&bytes, &file[16], sizeof(bytes));
  return bytes;
}

/// Makes the checksums fit an altered graph.
std::string resealed(std::string file) {
  const auto put = [&](size_t at, uint64_t sum) { std::memcpy(&file[at], &sum, sizeof(sum)); };
  put(48, checksum(std::string_view(file).substr(kGraphStart, graph_bytes(file))));
  put(64, checksum(std::string_view(file).substr(0, 64)));
  return file;
}

/// Why a file does not open once the first `from` in its graph has become `to`.
std::string failure_with(std::string file, std::string_view from, std::string_view to) {
  file.replace(file.find(from, kGraphStart), from.size(), to);
  return failure_of([&] { open_bytes(resealed(file)); });
}

/// The proxy, with programs that are saved as the name of the chip that they are for.
struct SavingProxy : Proxy {
  SavingProxy() {
    self = this;
    act_as_device();
    table.capabilities = TENON_CAN_CROSS_COMPILE;
    table.open = [](const tenon_host* host, const tenon_config* config, tenon_backend** backend) {
      self->compiles_for = config->target != nullptr ? config->target : self->chip;
      return self->reference.open(host, config, backend);
    };
    table.export_program = [](const tenon_host*, const tenon_program*,
                              void (*write)(void*, const void*, size_t),
                              void* context) -> tenon_status {
      for (const char letter : self->compiles_for) {
        write(context, &letter, 1);
      }
      return TENON_OK;
    };
    table.import_program = [](const tenon_host* host, tenon_backend* backend,
                              const tenon_partition* partition, const void* data, size_t bytes,
                              tenon_compiled* result) -> tenon_status {
      if (std::string_view(static_cast<const char*>(data), bytes) != self->chip) {
        host->fail(host, "it is for another chip");
        return TENON_STALE_BLOB;
      }
      ++self->imports;
      return self->make_program(host, backend, partition, result);
    };
  }

  /// Saves |x * (2, 3)|, for x of any number of rows, compiled for one row and for two.
  void save(const std::string& target = "") {
    Net net;
    const ValueId y = net.op(Op::Mul, {net.in({-1, 2}), net.constant(floats({2}, {2, 3}))});
    Options chosen = options();
    chosen.target = target;
    const Model model(source_of(net.done({net.op(Op::Abs, {y})})), chosen);
    const std::vector<Tensor> samples{random_floats({1, 2}, 1), random_floats({2, 2}, 1)};
    save_model(model, file.path, views_of(samples));
    compiles = 0;
    uploaded.clear();
  }

  /// Loads the file, checks a run, and returns the warnings.
  Names run(int64_t rows = 1, Settings settings = {}) const {
    const auto model = std::make_shared<const Model>(open_model_file(file.path), options(settings));
    Session session(model);
    const std::vector<Tensor> inputs{floats({rows, 2}, Floats(static_cast<size_t>(2 * rows), 5))};
    session.run(views_of(inputs));
    const auto* y = static_cast<const float*>(session.outputs()[0].data);
    CHECK(Floats(y, y + 2) == Floats{10, 15});
    return model->warnings();
  }

  static inline SavingProxy* self = nullptr;
  ScratchFile file;
  std::string chip = "v68";
  std::string compiles_for;
  int imports = 0;
};

bool is_one_warning_of(const Names& warnings, std::string_view cause) {
  return warnings.size() == 1 && mentions(warnings[0], "compiles again") &&
         mentions(warnings[0], cause);
}

TEST_CASE("saved programs are imported for the sizes that they were made for") {
  SavingProxy proxy;
  proxy.save();
  CHECK(proxy.runs_on_own_memory == 0);
  CHECK(proxy.run(1).empty());
  CHECK(proxy.run(2).empty());
  CHECK(proxy.imports == 2);
  CHECK(proxy.compiles == 0);

  proxy.run(3);
  proxy.run(1, {{"disable", "fusion"}});
  CHECK(proxy.imports == 2);
  CHECK(proxy.compiles == 2);
}

TEST_CASE("a stale program is compiled again, with its saved packings and a warning") {
  SavingProxy proxy;
  proxy.save();
  proxy.chip = "v73";
  CHECK(is_one_warning_of(proxy.run(), "it is for another chip"));
  CHECK(proxy.compiles == 1);
  CHECK(proxy.uploaded == std::vector{'w', 'w'});
}

TEST_CASE("another build of a plugin is not offered what was saved") {
  SavingProxy proxy;
  proxy.table.build = "old";
  proxy.save();
  proxy.table.build = "new";
  CHECK(is_one_warning_of(proxy.run(), "build \"old\" then, \"new\" now"));
  CHECK(proxy.imports == 0);
}

TEST_CASE("a program for an absent chip is used where the plugin accepts it") {
  SavingProxy proxy;
  proxy.save("v75");
  CHECK(is_one_warning_of(proxy.run(), "it is for another chip"));
  proxy.chip = "v75";
  CHECK(proxy.run().empty());
  CHECK(proxy.imports == 1);

  proxy.table.capabilities = 0;
  CHECK(mentions(failure_of([&] { proxy.save("v75"); }), "absent chip"));
}

TEST_CASE("strict mode fails rather than compile again for an NPU") {
  SavingProxy proxy;
  proxy.table.build = "old";
  proxy.save();
  const auto run_strictly = [&] { proxy.run(1, {{"backend", "proxy"}, {"strict", "true"}}); };
  CHECK(failure_of(run_strictly).empty());
  proxy.chip = "v73";
  CHECK(mentions(failure_of(run_strictly), "another chip), and strict mode forbids compiling"));
  proxy.table.build = "new";
  CHECK(mentions(failure_of(run_strictly), "\"new\" now), and strict mode forbids compiling"));
  CHECK(proxy.compiles == 0);
}

TEST_CASE("an app may leave the sizes that were not compiled beforehand to the next backend") {
  SavingProxy proxy;
  proxy.save();
  proxy.run(2, {{"new_sizes", "fallback"}});
  CHECK(proxy.runs_on_own_memory == 1);
  proxy.run(3, {{"new_sizes", "fallback"}});
  proxy.chip = "v73";
  CHECK(mentions(proxy.run(2, {{"new_sizes", "fallback"}}).at(0), "to the next backend"));
  CHECK(proxy.runs_on_own_memory == 1);
  CHECK(proxy.compiles == 0);
}

TEST_CASE("the nodes that a compiler rejected are saved, so that loading compiles nothing") {
  SavingProxy proxy;
  proxy.uncompilable = {Op::Abs};
  proxy.learns = true;
  proxy.save();
  proxy.declined.clear();
  CHECK(proxy.run(1).empty());
  CHECK(proxy.run(2).empty());
  CHECK(proxy.imports == 2);
  CHECK(proxy.compiles == 0);
}

TEST_CASE("the parts that sizes share are saved once") {
  // Written out as a tree, the count would have 2^60 leaves.
  Net net;
  Dim count = net.shape(net.in({-1}))[0];
  int64_t expected = 1000;
  for (int64_t i = 0; i < 60; ++i) {
    count = floor_div(count, 2) + floor_div(count + i, 3) + 1;
    expected = expected / 2 + (expected + i) / 3 + 1;
  }
  const std::string file = bytes_saved(net.done({net.op(
      Op::Iota, {}, {attribute::integer("count", count), attribute::dtype("to", DType::Int32)})}));
  CHECK(file.size() < 50'000);
  Runner runner(open_bytes(file).import(evaluator(), std::array{Extents{-1}}));
  CHECK(std::ssize(runner.run({random_floats({1000}, 1)})) == expected);
}

TEST_CASE("a branch that always fails keeps its message") {
  Net good;
  Net bad;
  bad.in({1});
  Graph failing = bad.done({});
  failing.failure = "no such axis";
  Net net;
  const std::vector<ValueId> inputs{net.in({}, DType::Bool), net.in({1})};
  const ValueId y = net.add_if(inputs, good.done({good.in({1})}), failing).front();
  const std::array extents{Extents{}, Extents{1}};
  Runner runner(open_bytes(bytes_saved(net.done({y}))).import(evaluator(), extents));
  const auto run = [&](int64_t flag) {
    return runner.run({integers({}, {flag}, DType::Bool), floats({1}, {4})});
  };
  CHECK(run(1) == Floats{4});
  CHECK(mentions(failure_of([&] { run(0); }), "no such axis"));
}

TEST_CASE("an operator, attribute or choice of a later release is refused by name") {
  using namespace std::string_view_literals;
  Net net;
  const std::string file =
      bytes_saved(net.done({net.op(Op::Gelu, {net.in({2})}, {attribute::text("form", "tanh")})}));
  static_assert(static_cast<char>(Op::Gelu) == '%');
  CHECK(mentions(failure_with(file, "%\0\0\0"sv, "%\x7f\0\0"sv), "the operator Gelu, which this"));
  CHECK(mentions(failure_with(file, "form", "mode"), "the attribute \"mode\", which this"));
  CHECK(mentions(failure_with(file, "tanh", "fast"), "form=\"fast\", which this"));
}

TEST_CASE("a graph that is wrong under a right checksum is refused or loads") {
  const std::string path = std::string(TENON_TESTS_FOLDER) + "/tenon_file/format1.tenon";
  const std::string file(map_file(path).view);
  std::minstd_rand engine(1);
  int refused = 0;
  constexpr int kTrials = 1500;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::string altered = file;
    char& byte = altered[kGraphStart + engine() % graph_bytes(file)];
    byte = static_cast<char>(trial % 2 == 0 ? byte ^ (1 << engine() % 8) : engine() % 16);
    const std::string failure = failure_of(
        [&] { Model(open_bytes(resealed(altered)), make_options({{"backend", "reference"}})); });
    CHECK(!mentions(failure, "graph does not match its checksum"));
    refused += failure.empty() ? 0 : 1;
  }
  CHECK(refused > kTrials / 4);
  CHECK(refused < kTrials);
}

}  // namespace
}  // namespace tenon::core::test
