#include "program.hpp"

#include <span>
#include <vector>

#include <tenon/sdk/dtype.hpp>
#include <tenon/sdk/versioned.hpp>

namespace tenon::conform::contract {
namespace {

const char* maker_of(Origin origin) {
  if (origin.blob != nullptr) {
    return "import_program";
  }
  return origin.earlier != nullptr ? "reshape" : "compile";
}

/// Empty if there is nothing wrong with it.
std::string flaw_of(const tenon_step& step, uint32_t node_count) {
  if (step.kernel == nullptr || *step.kernel == '\0') {
    return "has no kernel name";
  }
  if (!is_known(DType{step.precision})) {
    return fmt::format("has the precision {}, which is no tenon_dtype", step.precision);
  }
  for (const uint32_t node : std::span(step.nodes, step.node_count)) {
    if (node >= node_count) {
      return fmt::format("names node {}, but the partition has {}", node, node_count);
    }
  }
  return "";
}

}  // namespace

Program::Program(const Opened& backend, Partition partition, const Conditions& conditions,
                 Origin origin)
    : backend_(backend),
      partition_(partition),
      maker_(maker_of(origin)),
      lent_(partition.graph, conditions.growth),
      making_(backend, maker_, conditions, true) {
  lend_constants();
  auto request = make_versioned<tenon_partition>();
  request.fuse = partition.fuse ? 1 : 0;
  request.graph = &lent_.graph();
  const tenon_partition* lent = lent_.keep_versioned(request);

  const tenon_plugin& table = backend.table();
  Blank<tenon_compiled> result(conditions.growth);
  tenon_status status = TENON_OK;
  if (origin.blob != nullptr) {
    Region& blob = regions_.emplace_back("the blob", origin.blob->size(), 1, Siting{nullptr, true});
    blob.seal(*origin.blob);
    status = table.import_program(making_.host(), backend.handle(), lent, blob.memory().data,
                                  origin.blob->size(), result.get());
  } else if (origin.earlier != nullptr) {
    status = table.reshape(making_.host(), backend.handle(), origin.earlier->handle(), lent,
                           result.get());
  } else {
    status = table.compile(making_.host(), backend.handle(), lent, result.get());
  }
  lent_.revoke();
  if (status == TENON_OK) {
    handle_.reset(result.get()->program, table.destroy_program);
    workspace_bytes_ = result.get()->workspace_bytes;
  }
  result.verify("tenon_compiled");
  for (const Region& region : regions_) {
    region.inspect();
  }
  making_.finish(status);
  read_steps();
}

void Program::lend_constants() {
  for (uint32_t i = 0; i < partition_.graph.value_count; ++i) {
    tenon_value& value = lent_.value(i);
    if (value.is_constant != 0) {
      Region& region = regions_.emplace_back("the constant " + label_of(value), bytes_of(value),
                                             size_of(DType{value.dtype}), Siting{nullptr, true});
      region.seal({static_cast<const char*>(value.data), bytes_of(value)});
      value.data = region.memory().data;
      value.constant_id += backend_.id_offset();
    }
  }
}

void Program::read_steps() {
  if (backend_.table().describe == nullptr) {
    return;
  }
  struct Reader {
    uint32_t node_count;
    std::vector<std::string> flaws;
  } reader{partition_.graph.node_count, {}};
  const auto add = [](void* context, const tenon_step* step) noexcept {
    auto& self = *static_cast<Reader*>(context);
    self.flaws.push_back(flaw_of(read_versioned(step), self.node_count));
  };
  backend_.table().describe(handle(), add, &reader);
  step_count_ = reader.flaws.size();
  for (size_t i = 0; i < reader.flaws.size(); ++i) {
    if (!reader.flaws[i].empty()) {
      throw fault("bad-report", "step {} of describe {}", i, reader.flaws[i]);
    }
  }
}

std::shared_ptr<tenon_runner> Program::create_runner() const {
  if (backend_.table().create_runner == nullptr) {
    return nullptr;
  }
  Call call(backend_, "create_runner");
  tenon_runner* runner = nullptr;
  call.finish(backend_.table().create_runner(call.host(), handle(), &runner));
  return {runner, backend_.table().destroy_runner};
}

std::string Program::export_blob() const {
  const auto write = [](void* context, const void* data, size_t bytes) noexcept {
    static_cast<std::string*>(context)->append(static_cast<const char*>(data), bytes);
  };
  Call call(backend_, "export_program");
  std::string blob;
  call.finish(backend_.table().export_program(call.host(), handle(), write, &blob));
  return blob;
}

void Program::verify() const {
  lent_.verify(maker_);
  making_.verify();
  backend_.verify();
  for (const Region& region : regions_) {
    region.inspect();
  }
}

}  // namespace tenon::conform::contract
