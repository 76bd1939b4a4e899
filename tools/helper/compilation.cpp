#include "tools/helper/compilation.hpp"

#include <tenon/sdk/versioned.hpp>

#include "graph/errors.hpp"
#include "loader/backend.hpp"

namespace tenon::helper {
namespace {

using core::Message;
using core::SavedPackings;

/// Packs into the helper's own store, and leaves the cache and .tenon files to the app.
class Services final : public core::CompileServices {
 public:
  Services(HostedPlugin& hosted, Lane& lane, HostedProgram& program)
      : hosted_(hosted),
        lane_(lane),
        program_(program),
        has_cache_(lane.get<bool>()),
        saved_(lane.get<SavedPackings>()) {}

  const std::vector<core::PackingDescription>& packings() const { return packings_; }

  tenon_memory pack(const tenon_packing& packing) override {
    tenon_packing relayed = packing;
    if (saved_ != SavedPackings::None) {
      wanted_ = &packing;
      relayed.context = this;
      relayed.fill = [](void* context, void* destination) -> tenon_status {
        static_cast<Services*>(context)->fill(destination);
        return TENON_OK;
      };
    }
    const auto upload = [this](const void* data, uint64_t bytes) {
      return hosted_.upload(lane_.log(), data, bytes);
    };
    program_.weights.push_back(hosted_.store.find_or_pack(relayed, upload));
    packings_.emplace_back(packing);
    return program_.weights.back()->memory;
  }

  bool has_cache() const override { return has_cache_; }

  std::optional<std::string_view> load(const char* key) override {
    lane_.start(Message::CacheLoad);
    lane_.put_text(key);
    lane_.call_back();
    const bool is_hit = lane_.get<bool>();
    const std::string& bytes = loaded_.emplace_back(lane_.get_text());
    return is_hit ? std::optional<std::string_view>(bytes) : std::nullopt;
  }

  void store(const char* key, std::string_view bytes) override {
    lane_.start(Message::CacheStore);
    lane_.put_text(key);
    lane_.put_text(bytes);
    lane_.call_back();
  }

 private:
  /// From the file that is being read, if that has it, or for the one that is being recorded.
  void fill(void* destination) {
    const bool is_recording = saved_ == SavedPackings::Recorded;
    if (is_recording) {
      core::fill_packing(*wanted_, destination);
    }
    lane_.start(Message::FindPacking);
    core::put_packing(lane_, *wanted_);
    lane_.put_text({static_cast<const char*>(destination), is_recording ? wanted_->bytes : 0});
    lane_.call_back();
    const auto status = lane_.get<tenon_status>();
    const std::string failure = lane_.get_text();
    if (lane_.get<bool>()) {
      lane_.get_bytes(destination, wanted_->bytes);
    } else if (status != TENON_OK) {
      throw Error(status, failure);
    } else if (!is_recording) {
      core::fill_packing(*wanted_, destination);
    }
  }

  HostedPlugin& hosted_;
  Lane& lane_;
  HostedProgram& program_;
  bool has_cache_;
  SavedPackings saved_;
  const tenon_packing* wanted_ = nullptr;
  std::vector<core::PackingDescription> packings_;
  std::deque<std::string> loaded_;
};

}  // namespace

void make_program(Message request, HostedPlugin& hosted, Lane& lane, core::CallContext context) {
  const core::ReceivedGraph received(lane, hosted.constants);
  const tenon_partition partition{sizeof partition, lane.get<uint32_t>(), &received.graph()};
  auto program = std::make_unique<HostedProgram>(received);
  Services services(hosted, lane, *program);
  const auto* from = get_object<const HostedProgram>(lane);
  core::Buffer& exported = program->exported = core::Buffer(lane.get<uint64_t>());
  lane.get_bytes(exported.data(), exported.size());

  const tenon_plugin& table = hosted.table();
  const core::HostCall call = hosted.host_call(lane.log(), context, &services);
  auto result = make_versioned<tenon_compiled>();
  if (request == Message::Compile) {
    call.check(table.compile(call.table(), hosted.backend, &partition, &result));
  } else if (request == Message::Reshape) {
    call.check(
        table.reshape(call.table(), hosted.backend, from->handle.get(), &partition, &result));
  } else {
    call.check(table.import_program(call.table(), hosted.backend, &partition, exported.data(),
                                    exported.size(), &result));
  }
  program->handle.reset(result.program, table.destroy_program);
  program->workspace_bytes = result.workspace_bytes;
  // Now, so that a run can still be reported if the helper is lost just after it.
  const std::vector<core::StepDescription> steps = core::describe_steps(table, result.program);

  lane.start_reply();
  lane.put(reinterpret_cast<core::RemoteHandle>(program.release()));
  lane.put(result.workspace_bytes);
  lane.put(uint64_t{steps.size()});
  for (const core::StepDescription& step : steps) {
    lane.put_text(step.kernel);
    lane.put(step.precision);
    lane.put_list(step.nodes.data(), step.nodes.size());
  }
  lane.put(uint64_t{services.packings().size()});
  for (const core::PackingDescription& description : services.packings()) {
    core::put_packing(lane, description.packing());
  }
}

}  // namespace tenon::helper
