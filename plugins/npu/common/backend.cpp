#include "backend.hpp"

#include <numeric>
#include <utility>

#include "container.hpp"
#include "digest.hpp"

namespace tenon::npu {
namespace {

std::unique_ptr<Program> program_owning(std::string container) {
  auto program = std::make_unique<Program>();
  program->own_container = std::move(container);
  program->container = program->own_container;
  return program;
}

}  // namespace

Backend::Source::Source(sdk::Graph partition, const onnx::Dialect& dialect)
    : graph(partition),
      model(onnx::write_model(partition, dialect)),
      digest(npu::digest(model.bytes)) {}

Backend::Backend(std::unique_ptr<Driver> driver, bool is_for_target)
    : driver_(std::move(driver)), platform_(driver_->platform()), is_for_target_(is_for_target) {}

sdk::Answer Backend::supports(sdk::Graph graph, const sdk::Node& node) const {
  sdk::Answer answer = sdk::check_declared(node, true);
  if (answer) {
    answer = onnx::can_write(node);
  }
  if (answer) {
    answer = driver_->supports(node);
  }
  if (!answer) {
    return answer;
  }
  if (!rejected_.empty()) {
    if (const auto found = rejected_.find(digest(node)); found != rejected_.end()) {
      return sdk::decline(found->second);
    }
  }
  sdk::Answer surroundings = driver_->check_surroundings(graph, node);
  return surroundings ? answer : surroundings;
}

std::unique_ptr<Program> Backend::compile(sdk::Host host, sdk::Graph graph) {
  const Source source(graph, driver_->dialect());
  if (std::unique_ptr<Program> cached = find_in_cache(host, source)) {
    return cached;
  }
  std::unique_ptr<Program> program =
      program_owning(make_container(platform_, source.digest, run_compiler(host, source)));
  load(host, source, *program);
  host.store_in_cache(cache_key("program", source), program->container);
  return program;
}

std::unique_ptr<Program> Backend::import(sdk::Host host, sdk::Graph graph,
                                         std::string_view container) const {
  auto program = std::make_unique<Program>();
  program->container = container;
  load(host, Source(graph, driver_->dialect()), *program);
  return program;
}

// The host's part of the key has no DDK when it compiles for a target, and no chip otherwise.
std::string Backend::cache_key(std::string_view kind, const Source& source) const {
  return std::string(kind) + ' ' + source.digest + ' ' + platform_.chip + ' ' + platform_.ddk;
}

std::unique_ptr<Program> Backend::find_in_cache(sdk::Host host, const Source& source) const {
  const std::optional<std::string_view> found = host.load_from_cache(cache_key("program", source));
  if (!found) {
    return nullptr;
  }
  std::unique_ptr<Program> program = program_owning(std::string(*found));
  try {
    load(host, source, *program);
    return program;
  } catch (const Error& error) {
    if (error.status() == TENON_CANCELLED || error.status() == TENON_DEVICE_LOST) {
      throw;
    }
    host.log(TENON_LOG_INFO, std::string("a cached program is of no use: ") + error.what());
    return nullptr;
  }
}

std::string Backend::run_compiler(sdk::Host host, const Source& source) {
  const std::string key = cache_key("refusal", source);
  if (const std::optional<std::string_view> text = host.load_from_cache(key)) {
    if (const std::optional<Refusal> known = parse_refusal(*text, source.graph.node_count())) {
      refuse(source.graph, *known);
    }
  }
  if (host.cancelled()) {
    throw Error(TENON_CANCELLED, "compiling was cancelled");
  }
  host.log(TENON_LOG_INFO, "compiling " + std::to_string(source.graph.node_count()) +
                               " nodes for " + platform_.chip + " with " + platform_.ddk);
  try {
    return driver_->compile(host, source.model);
  } catch (const Error& error) {
    if (error.status() != TENON_UNSUPPORTED) {
      throw;
    }
    const Refusal refusal = explain_refusal(host, *driver_, source.graph, error.what());
    host.store_in_cache(key, to_text(refusal));
    refuse(source.graph, refusal);
  }
}

void Backend::refuse(sdk::Graph graph, const Refusal& refusal) {
  for (const auto& [node, words] : refusal.rejections) {
    rejected_[digest(graph.node(node))] = "the vendor's compiler rejects it: " + words;
  }
  throw Error(TENON_UNSUPPORTED, "the vendor's compiler rejects the partition: " + refusal.words);
}

void Backend::load(sdk::Host host, const Source& source, Program& program) const {
  const std::string_view inside = open_container(program.container, platform_, source.digest);
  if (!is_for_target_) {
    program.executable = driver_->load(host, source.graph, source.model, inside);
  }
  program.description = driver_->describe(source.graph);
  program.nodes.resize(source.graph.node_count());
  std::iota(program.nodes.begin(), program.nodes.end(), 0U);
}

}  // namespace tenon::npu
