#include "loader/backend.hpp"

#include <utility>

#include <tenon/sdk/versioned.hpp>

#include "cache/backend_cache.hpp"
#include "cache/disk_cache.hpp"
#include "cache/fingerprint.hpp"
#include "graph/errors.hpp"
#include "isolation/callbacks.hpp"
#include "isolation/isolated_backend.hpp"
#include "isolation/isolated_plugin.hpp"
#include "memory/weight_lender.hpp"

namespace tenon::core {

Backend::Backend(Plugin plugin, Device device, const BackendConfig& config, Log log)
    : plugin_(std::move(plugin)),
      device_(std::move(device)),
      device_number_(config.device),
      fingerprint_(make_fingerprint(plugin_, device_, config)),
      disk_cache_(config.disk_cache),
      budget_(config.budget),
      log_(std::move(log)),
      processor_(config.processor),
      opening_call_(log_, name(), processor_),
      store_(budget_) {
  if (is_isolated()) {
    handle_ = plugin_.isolated()->open(device_, config);
    return;
  }
  auto request = make_versioned<tenon_config>();
  request.device = config.device;
  request.precisions = config.precisions;
  request.setting_count = static_cast<uint32_t>(config.settings.size());
  request.settings = config.settings.data();
  request.target = config.target;
  opening_call_.check(plugin_.table().open(opening_call_.table(), &request, &handle_));
}

Backend::~Backend() {
  plugin_.table().close(handle_);
}

int Backend::helper_id() const {
  return plugin_.isolated()->process_id();
}

bool Backend::can_read_buffers_of(const Backend& owner) const {
  // Two libraries may have one name, but not one address.
  const tenon_plugin& table = plugin_.table();
  return this == &owner ||
         ((table.capabilities & TENON_CAN_SHARE_BUFFERS) != 0 && name() == owner.name() &&
          table.create_buffer == owner.plugin_.table().create_buffer &&
          device_number_ == owner.device_number_);
}

void Backend::note_loss(const HostCall& call) const {
  std::call_once(losing_, [&] {
    loss_ = call.message();
    is_lost_.store(true, std::memory_order_release);
    log_.write(TENON_LOG_WARNING, describe_loss(*this));
  });
}

void Backend::check(const HostCall& call, tenon_status status) const {
  if (status == TENON_DEVICE_LOST) {
    note_loss(call);
  }
  call.check(status);
}

void Backend::require_device() const {
  if (is_lost()) {
    throw Error(TENON_DEVICE_LOST, loss_);
  }
}

std::vector<Answer> Backend::ask(const tenon_graph& graph, std::span<const uint32_t> nodes) {
  const std::lock_guard lock(compiling_);
  std::vector<Answer> answers = ask_plugin(graph, nodes);
  for (size_t i = 0; cache_ != nullptr && !is_lost() && i < nodes.size(); ++i) {
    std::optional<std::string>& refusal = answers[i].refusal;
    if (!refusal) {
      refusal = find_refusal(*cache_, graph, nodes[i]);
    } else if (cache_->is_recording && has_refused_to_compile_) {
      record_refusal(*cache_, graph, nodes[i], *refusal);
    }
  }
  return answers;
}

std::vector<Answer> Backend::ask_plugin(const tenon_graph& graph, std::span<const uint32_t> nodes) {
  std::vector<Answer> answers;
  if (is_isolated() && !is_lost()) {
    const HostCall call(log_, name(), processor_);
    const tenon_status status = ask_isolated(call.table(), handle_, graph, nodes, answers);
    if (status == TENON_DEVICE_LOST) {
      note_loss(call);
    }
    answers.resize(nodes.size(), {call.message()});
    return answers;
  }
  answers.reserve(nodes.size());
  for (const uint32_t node : nodes) {
    if (is_lost()) {
      answers.push_back({loss_});
      continue;
    }
    const HostCall call(log_, name(), processor_);
    auto answer = make_versioned<tenon_answer>();
    const tenon_status status =
        plugin_.table().supports(call.table(), handle_, &graph, node, &answer);
    if (status == TENON_DEVICE_LOST) {
      note_loss(call);
    }
    answers.push_back(status == TENON_OK ? Answer{{}, answer.cost_us} : Answer{call.message()});
  }
  return answers;
}

PackedWeights Backend::upload(const void* data, uint64_t bytes) const {
  const std::shared_ptr<tenon_buffer> buffer = create_buffer(bytes);
  write_buffer(buffer.get(), data, bytes);
  return {{nullptr, buffer.get(), 0}, bytes, buffer};
}

/// The making of one program: from the cache, from an earlier program, or anew.
class Backend::Compilation final : public IsolatedCompileServices {
 public:
  Compilation(Backend& backend, const tenon_graph& graph, bool fuse, CallContext context)
      : backend_(backend),
        table_(backend.plugin_.table()),
        cache_(backend.cache_.get()),
        call_(backend.log_, backend.name(), backend.processor_, context, this),
        lender_(context.constants) {
    partition_.fuse = fuse ? 1 : 0;
    partition_.graph = &graph;
    if (cache_ != nullptr) {
      visit_.emplace(*cache_, graph, context.team);
    }
  }

  Program run(const Program* earlier) && {
    if (!import_saved() && !reshape(earlier)) {
      compile();
    }
    program_.handle.reset(result_.program, table_.destroy_program);
    program_.workspace_bytes = result_.workspace_bytes;
    if (visit_) {
      if (cache_->is_recording && table_.export_program != nullptr) {
        visit_->record_program(settings(), export_program());
      }
      visit_->finish();
    }
    return std::move(program_);
  }

  tenon_memory pack(const tenon_packing& packing) override {
    WeightStore::Supply supply;
    if (visit_) {
      visit_->note(packing);
      supply = [&] { return find_saved(packing); };
    }
    const auto upload = [this](const void* data, uint64_t bytes) {
      return backend_.upload(data, bytes);
    };
    const auto done = [&] { lender_.take_back({packing.constant_ids, packing.constant_count}); };
    try {
      program_.weights.push_back(backend_.store_.find_or_pack(packing, upload, supply, done));
    } catch (const OverBudget& error) {
      over_budget_ = error.what();  // Only a status passes through the plugin.
      throw;
    }
    return program_.weights.back()->memory;
  }

  const void* fetch(uint64_t id, uint32_t flags) override { return lender_.fetch(id, flags); }

  SavedPackings saved_packings() const override {
    if (cache_ == nullptr) {
      return SavedPackings::None;
    }
    return cache_->is_recording ? SavedPackings::Recorded : SavedPackings::Read;
  }

  std::optional<SharedBytes> find_saved(const tenon_packing& packing) override {
    return visit_->find(packing, is_importing_);
  }

  void note_remote(const tenon_packing& packing) override {
    if (visit_) {
      visit_->note(packing);
    }
    // The store gets an entry with a size and no bytes, so that reports count each packing once.
    const auto upload = [](const void* /*data*/, uint64_t bytes) {
      return PackedWeights{{}, bytes, nullptr};
    };
    program_.weights.push_back(
        backend_.store_.find_or_pack(packing, upload, [] { return SharedBytes(); }));
  }

  bool has_cache() const override { return backend_.disk_cache_ != nullptr; }

  std::optional<std::string_view> load(const char* key) override {
    std::optional<SharedBytes> found = backend_.disk_cache_->load(disk_key(key));
    if (!found) {
      return std::nullopt;
    }
    return loaded_.emplace_back(std::move(*found)).view;
  }

  void store(const char* key, std::string_view bytes) override {
    backend_.disk_cache_->store(disk_key(key), bytes);
  }

 private:
  std::string disk_key(const char* key) const {
    return disk_key_prefix(backend_.name(), backend_.fingerprint_) + key;
  }

  /// Only a CPU's programs are cut to fit the host's threads and caches.
  std::string settings() const {
    if (backend_.device_.device_class != TENON_CLASS_CPU) {
      return fmt::format("fuse={} threads=0", partition_.fuse);
    }
    const auto& [threads, cpu] = backend_.processor_;
    return fmt::format("fuse={} threads={} caches={},{},{}", partition_.fuse, threads,
                       cpu.cache_bytes[0], cpu.cache_bytes[1], cpu.cache_bytes[2]);
  }

  /// A call that failed may have written to it.
  tenon_compiled* blank_result() {
    result_ = make_versioned<tenon_compiled>();
    return &result_;
  }

  bool import_saved() {
    if (!visit_ || table_.import_program == nullptr) {
      return false;
    }
    std::optional<std::string> refusal;
    for (size_t tried = 0; tried <= cache_->alternatives.size(); ++tried) {
      // The bytes last as long as the cache, and so as the backend.
      if (const std::optional<SharedBytes> saved = visit_->find_program(settings())) {
        if (import(saved->view)) {
          ++cache_->hits;
          return true;
        }
        refusal = refusal.value_or(call_.message());
      }
      cache_->turn_to_next();
    }
    ++cache_->misses;
    if (refusal) {
      cache_->warn("the plugin refuses it (" + *refusal + ")");
    }
    return false;
  }

  bool import(std::string_view bytes) {
    is_importing_ = true;
    const tenon_status status = table_.import_program(call_.table(), backend_.handle_, &partition_,
                                                      bytes.data(), bytes.size(), blank_result());
    is_importing_ = false;
    if (status == TENON_CANCELLED || status == TENON_DEVICE_LOST) {
      backend_.check(call_, status);
    }
    if (status != TENON_OK) {
      program_.weights.clear();
    }
    return status == TENON_OK;
  }

  void compile() {
    if (cache_ != nullptr && !cache_->may_compile && table_.import_program != nullptr) {
      throw unsupported(
          "the file has no program for these sizes and this device, and new_sizes is fallback");
    }
    const tenon_status status =
        table_.compile(call_.table(), backend_.handle_, &partition_, blank_result());
    if (status != TENON_OK && over_budget_) {
      throw OverBudget(*over_budget_);
    }
    backend_.has_refused_to_compile_ |= status == TENON_UNSUPPORTED;
    backend_.check(call_, status);
  }

  bool reshape(const Program* earlier) {
    return earlier != nullptr && table_.reshape != nullptr &&
           table_.reshape(call_.table(), backend_.handle_, earlier->handle.get(), &partition_,
                          blank_result()) == TENON_OK;
  }

  std::string export_program() const {
    const HostCall call(backend_.log_, backend_.name(), backend_.processor_);
    std::string bytes;
    backend_.check(call, export_bytes(table_, call, program_.handle.get(), bytes));
    return bytes;
  }

  Backend& backend_;
  const tenon_plugin& table_;
  BackendCache* cache_;
  HostCall call_;
  WeightLender lender_;
  std::optional<CacheVisit> visit_;
  std::vector<SharedBytes> loaded_;
  std::optional<std::string> over_budget_;
  bool is_importing_ = false;
  tenon_partition partition_ = make_versioned<tenon_partition>();
  tenon_compiled result_{};
  Program program_;
};

Program Backend::compile(const tenon_graph& graph, bool fuse, const Program* earlier,
                         CallContext context) {
  const std::lock_guard lock(compiling_);
  require_device();
  context.events = nullptr;
  return Compilation(*this, graph, fuse, context).run(earlier);
}

std::optional<std::vector<StepDescription>> Backend::describe(const Program& program) const {
  if (plugin_.table().describe == nullptr) {
    return std::nullopt;
  }
  return describe_steps(plugin_.table(), program.handle.get());
}

std::shared_ptr<tenon_runner> Backend::create_runner(const Program& program) const {
  if (plugin_.table().create_runner == nullptr) {
    return nullptr;
  }
  require_device();
  const HostCall call(log_, name(), processor_);
  tenon_runner* runner = nullptr;
  check(call, plugin_.table().create_runner(call.table(), program.handle.get(), &runner));
  return {runner, plugin_.table().destroy_runner};
}

std::shared_ptr<tenon_buffer> Backend::create_buffer(uint64_t bytes) const {
  if (!has_buffers()) {
    throw invalid("{} asks for device memory, but has no create_buffer", name());
  }
  const auto charge = std::make_shared<const Charge>(budget_, bytes);
  const HostCall call(log_, name(), processor_);
  tenon_buffer* buffer = nullptr;
  check(call, plugin_.table().create_buffer(call.table(), handle_, bytes, &buffer));
  const auto destroy = plugin_.table().destroy_buffer;
  return {buffer, [destroy, charge](tenon_buffer* unused) { destroy(unused); }};
}

void Backend::write_buffer(tenon_buffer* buffer, const void* source, uint64_t bytes) const {
  const HostCall call(log_, name(), processor_);
  check(call, plugin_.table().write_buffer(call.table(), buffer, 0, source, bytes));
}

void Backend::read_buffer(tenon_buffer* buffer, void* destination, uint64_t bytes) const {
  const HostCall call(log_, name(), processor_);
  check(call, plugin_.table().read_buffer(call.table(), buffer, 0, destination, bytes));
}

void Backend::run(const tenon_run& run, CallContext context) const {
  const HostCall call(log_, name(), processor_, context);
  try {
    require_device();
    check(call, plugin_.table().run(call.table(), &run));
  } catch (const Error& error) {
    throw in_context(name(), error);
  }
}

std::vector<StepDescription> describe_steps(const tenon_plugin& table,
                                            const tenon_program* program) {
  std::vector<StepDescription> steps;
  const auto add = [](void* context, const tenon_step* offered) noexcept {
    const tenon_step step = read_versioned(offered);
    static_cast<std::vector<StepDescription>*>(context)->push_back(
        {step.kernel != nullptr ? step.kernel : "",
         DType{step.precision},
         {step.nodes, step.nodes + step.node_count}});
  };
  if (table.describe != nullptr) {
    table.describe(program, add, &steps);
  }
  return steps;
}

tenon_status export_bytes(const tenon_plugin& table, const HostCall& call,
                          const tenon_program* program, std::string& bytes) {
  struct Sink {
    std::string& bytes;
    bool is_whole = true;
  } sink{bytes};
  const auto write = [](void* context, const void* data, size_t count) noexcept {
    auto& self = *static_cast<Sink*>(context);
    catch_errors([&] { self.bytes.append(static_cast<const char*>(data), count); },
                 [&](const char* /*message*/) { self.is_whole = false; });
  };
  const tenon_status status = table.export_program(call.table(), program, write, &sink);
  if (status == TENON_OK && !sink.is_whole) {
    throw Error(TENON_OUT_OF_MEMORY, "there is no memory left for the exported program");
  }
  return status;
}

std::string describe_loss(const Backend& backend) {
  return fmt::format("{} was lost, and this model does without it: {}", backend.name(),
                     backend.loss());
}

}  // namespace tenon::core
