#include "runner.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace tenon::opencl {
namespace {

using Where = gpu::Storage::Kind;

/// Returns whether it is new. It doubles, so that growing sizes replace it seldom.
bool reserve(std::unique_ptr<Staging>& staging, const Backend& backend, uint64_t bytes) {
  if (bytes == 0 || (staging && staging->buffer().bytes() >= bytes)) {
    return false;
  }
  const uint64_t doubled = staging ? 2 * staging->buffer().bytes() : 0;
  staging.reset();
  staging = std::make_unique<Staging>(
      backend.context(), std::max(bytes, std::min(doubled, backend.traits().max_buffer_bytes)));
  return true;
}

uint64_t in_ns(std::chrono::nanoseconds duration) {
  return duration.count();
}

}  // namespace

Runner::Runner(Backend& backend, const gpu::Program& program)
    : program_(program),
      backend_(backend),
      lane_(backend_.lanes().take()),
      own_buffers_(backend_.context(), program_, backend_.separates_buffers()),
      regions_(program_.storage.size()) {
  for (uint32_t step = 0; step < program_.steps.size(); ++step) {
    may_fail_ = may_fail_ || !program_.steps[step].failure.empty();
    for (const gpu::Dispatch& dispatch : program_.steps[step].dispatches) {
      launches_.emplace_back(*backend_.context(), backend_.library(), dispatch, step + 1);
      step_of_launch_.push_back(step);
    }
  }
  for (size_t slot = 0; slot < regions_.size(); ++slot) {
    const gpu::Storage& storage = program_.storage[slot];
    regions_[slot] = {buffer_of(storage.buffer), storage.position, storage.bytes};
  }
}

Runner::~Runner() {
  launches_.clear();
  catch_errors([&] { backend_.lanes().give_back(std::move(lane_)); }, [](const char*) {});
}

void Runner::bind(const tenon_run& run) {
  inputs_.lay_out(run.inputs, program_.input_bytes, 0, backend_.traits().alignment);
  outputs_.lay_out(run.outputs, program_.output_bytes, sizeof(uint32_t),
                   backend_.traits().alignment);
  reserve(lane_.inputs, backend_, inputs_.end());
  if (reserve(lane_.outputs, backend_, outputs_.end())) {
    clear_status();
  }
  const auto place = [](Region& region, const tenon_memory& memory, const Staging* staging,
                        uint64_t staged_offset) {
    region.buffer = memory.buffer != nullptr ? buffer_of(memory.buffer) : &staging->buffer();
    region.offset = memory.buffer != nullptr ? memory.offset : staged_offset;
  };
  for (size_t slot = 0; slot < regions_.size(); ++slot) {
    const auto [kind, bytes, position, constant] = program_.storage[slot];
    Region& region = regions_[slot];
    if (kind == Where::Input) {
      place(region, run.inputs[position], lane_.inputs.get(), inputs_.offset_of(position));
    } else if (kind == Where::Output) {
      place(region, run.outputs[position], lane_.outputs.get(), outputs_.offset_of(position));
    } else if (kind == Where::Workspace) {
      region = {buffer_of(run.workspace.buffer), run.workspace.offset + position, bytes};
    }
  }
}

void Runner::clear_status() const {
  const uint32_t zero = 0;
  lane_.outputs->buffer().write(0, &zero, sizeof zero);
}

cl_event* Runner::timed(uint32_t kind, uint32_t step, bool is_last) {
  if (!is_profiled_ && !is_last) {
    return nullptr;
  }
  if (events_.empty()) {
    first_enqueued_ = Clock::now();
  }
  return &events_.emplace_back(Timed{kind, step, nullptr}).event;
}

void Runner::enqueue(sdk::Host host) {
  if (!inputs_.empty()) {
    // Mapping waits for the device, which another model may be keeping busy.
    const Clock::time_point blocked = Clock::now();
    lane_.inputs->begin_upload(queue_.get(), inputs_.end());
    const Clock::time_point start = report(host, TENON_EVENT_WAIT, blocked);
    lane_.inputs->put(inputs_);
    report(host, TENON_EVENT_TRANSFER, start);
    lane_.inputs->end_upload(queue_.get(), inputs_.end(),
                             timed(TENON_EVENT_TRANSFER, TENON_NO_STEP));
  }
  own_buffers_.copy(queue_.get(), Where::Input, regions_);
  const std::span<const Region> regions = own_buffers_.substitute(regions_);
  const bool downloads = may_fail_ || !outputs_.empty();
  for (size_t i = 0; i < launches_.size(); ++i) {
    launches_[i].bind(regions, &lane_.outputs->buffer());
    launches_[i].enqueue(queue_.get(), timed(TENON_EVENT_KERNEL, step_of_launch_[i],
                                             !downloads && i + 1 == launches_.size()));
    // A driver may hold commands back until a flush, which is costly. So the device gets the first
    // few early, and ever longer batches while it works on those.
    if (i >= 3 && std::has_single_bit(i + 1)) {
      check(cl().Flush(queue_.get()), "start the device");
    }
    if (host.cancelled()) {
      throw Error(TENON_CANCELLED, "the run was cancelled");
    }
  }
  own_buffers_.copy(queue_.get(), Where::Output, regions_);
  downloaded_ = nullptr;
  if (downloads) {
    downloaded_ = lane_.outputs->begin_download(queue_.get(), outputs_.end(),
                                                timed(TENON_EVENT_TRANSFER, TENON_NO_STEP, true));
  }
  check(cl().Flush(queue_.get()), "start the device");
}

void Runner::submit(sdk::Host host, const tenon_run& run) {
  began_ = Clock::now();
  is_profiled_ = host.table().profile != nullptr;
  queue_ = backend_.context()->borrow_queue(is_profiled_);
  try {
    bind(run);
    enqueue(host);
  } catch (...) {
    abandon();
    throw;
  }
}

void Runner::finish(sdk::Host host) {
  uint32_t status = 0;
  try {
    const Clock::time_point blocked = Clock::now();
    check(cl().Finish(queue_.get()), "finish the run");
    check_last_command();
    report(host, TENON_EVENT_WAIT, blocked);
    if (downloaded_ != nullptr) {
      const Clock::time_point start = Clock::now();
      std::memcpy(&status, downloaded_, sizeof status);
      outputs_.copy_from(downloaded_);
      const Clock::time_point copied = report(host, TENON_EVENT_TRANSFER, start);
      lane_.outputs->end_download(queue_.get());
      report(host, TENON_EVENT_WAIT, copied);
    }
    if (is_profiled_) {
      report_commands(host);
    }
    forget_events();
    backend_.context()->return_queue(std::move(queue_), is_profiled_);
    if (status != 0) {
      clear_status();
    }
  } catch (...) {
    abandon();
    throw;
  }
  if (status != 0) {
    throw Error(TENON_INVALID, program_.steps.at(status - 1).failure);
  }
}

/// clFinish may succeed though the device gave up, which only the commands' events tell.
void Runner::check_last_command() const {
  cl_int state = CL_COMPLETE;
  if (!events_.empty()) {
    cl().GetEventInfo(events_.back().event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                      nullptr);
  }
  if (state < 0) {
    throw Error(TENON_DEVICE_LOST,
                "the device did not finish the run (OpenCL error " + std::to_string(state) + ")");
  }
}

/// Leaves no command running, and no staging buffer in an unknown state.
void Runner::abandon() {
  if (queue_) {
    cl().Finish(queue_.get());
    queue_.reset();
  }
  forget_events();
  lane_.inputs.reset();
  lane_.outputs.reset();
}

void Runner::forget_events() {
  for (const Timed& command : events_) {
    const Owned<cl_event> released(command.event);
  }
  events_.clear();
}

/// Reports a span that ends now, and returns its end.
Runner::Clock::time_point Runner::report(sdk::Host host, uint32_t kind,
                                         Clock::time_point since) const {
  const Clock::time_point now = Clock::now();
  host.profile(kind, TENON_NO_STEP, in_ns(since - began_), in_ns(now - since));
  return now;
}

/// The device has a clock of its own. Its first command is taken to start as it is enqueued.
void Runner::report_commands(sdk::Host host) const {
  cl_ulong origin = 0;
  for (const Timed& command : events_) {
    const auto [start, end] = interval_of(command.event);
    origin = &command == events_.data() ? start : origin;
    host.profile(command.kind, command.step,
                 in_ns(first_enqueued_ - began_) + std::max(start, origin) - origin,
                 std::max(end, start) - start);
  }
}

}  // namespace tenon::opencl
