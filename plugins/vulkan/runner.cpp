#include "runner.hpp"

#include <algorithm>
#include <utility>

namespace tenon::vulkan {
namespace {

using Where = gpu::Storage::Kind;

constexpr size_t kMostRecordings = 8;

std::vector<const gpu::Dispatch*> dispatches_of(const gpu::Program& program) {
  std::vector<const gpu::Dispatch*> dispatches;
  for (const gpu::Step& step : program.steps) {
    for (const gpu::Dispatch& dispatch : step.dispatches) {
      dispatches.push_back(&dispatch);
    }
  }
  return dispatches;
}

Staging::Place workspace_of(const tenon_run& run) {
  return {&Buffer::of(run.workspace.buffer), run.workspace.offset};
}

uint64_t in_ns(std::chrono::nanoseconds duration) {
  return duration.count();
}

}  // namespace

Runner::Runner(std::shared_ptr<Context> context, const Library& library,
               const gpu::Program& program)
    : context_(std::move(context)),
      program_(program),
      launches_(context_, library, dispatches_of(program)) {
  for (uint32_t step = 0; step < program.steps.size(); ++step) {
    step_of_launch_.insert(step_of_launch_.end(), program.steps[step].dispatches.size(), step);
  }
}

void Runner::place_operands(const tenon_run& run) {
  inputs_.lay_out(context_, run.inputs, program_.input_bytes);
  outputs_.lay_out(context_, run.outputs, program_.output_bytes);
  places_.clear();
  const auto note = [&](const Staging::Place& place) {
    if (&place.buffer->context() != context_.get()) {
      throw Error(TENON_INVALID, "a tensor is in the memory of a device that was lost");
    }
    places_.push_back({place.buffer->serial(), place.offset});
  };
  const auto note_all = [&](const Staging& staging, const tenon_memory* operands,
                            const std::vector<uint64_t>& sizes) {
    for (size_t i = 0; i < sizes.size(); ++i) {
      if (sizes[i] != 0) {
        note(staging.place_of(operands, i));
      }
    }
  };
  if (program_.workspace_bytes != 0) {
    note(workspace_of(run));
  }
  note_all(inputs_, run.inputs, program_.input_bytes);
  note_all(outputs_, run.outputs, program_.output_bytes);
}

void Runner::record(Recording& recording, const tenon_run& run, bool is_timed) {
  std::vector<Region> regions = place_constants(program_.storage);
  for (size_t slot = 0; slot < regions.size(); ++slot) {
    const auto& [kind, bytes, position, constant] = program_.storage[slot];
    if (kind == Where::Absent || kind == Where::Constant) {
      continue;
    }
    const auto [buffer, offset] = kind == Where::Input    ? inputs_.place_of(run.inputs, position)
                                  : kind == Where::Output ? outputs_.place_of(run.outputs, position)
                                                          : workspace_of(run);
    regions[slot] =
        buffer->region().part(offset + (kind == Where::Workspace ? position : 0), bytes);
  }

  Commands& commands = recording.commands;
  commands.begin();
  Timestamps* timestamps = nullptr;
  if (is_timed) {
    timestamps = &recording.timestamps.emplace(context_->queue(), commands, launches_.size() + 3);
  }
  const auto copy = [&](const Region& from, const Region& to) {
    commands.copy(from, to);
    if (is_timed) {
      timestamps->mark();
    }
  };
  if (inputs_.needs_copy()) {
    copy(inputs_.on_host(), inputs_.on_device());
    commands.barrier(kCopies, kShaders);
  }
  recording.descriptors = launches_.record(commands, regions, timestamps);
  if (outputs_.needs_copy()) {
    commands.barrier(kShaders, kCopies);
    copy(outputs_.on_device(), outputs_.on_host());
  }
  commands.end();
}

Runner::Recording& Runner::recording_for(const tenon_run& run, bool is_timed) {
  const auto found = std::ranges::find_if(recordings_, [&](const Recording& recording) {
    return recording.places == places_ && recording.timestamps.has_value() == is_timed;
  });
  if (found != recordings_.end()) {
    recordings_.splice(recordings_.begin(), recordings_, found);
    return recordings_.front();
  }
  // It joins the others only once it is whole.
  std::list<Recording> fresh;
  record(fresh.emplace_back(context_->queue(), places_), run, is_timed);
  recordings_.splice(recordings_.begin(), fresh);
  if (recordings_.size() > kMostRecordings) {
    recordings_.pop_back();
  }
  return recordings_.front();
}

void Runner::submit(sdk::Host host, const tenon_run& run) {
  began_ = Clock::now();
  place_operands(run);
  const bool is_timed = host.table().profile != nullptr && context_->device().timestamp_bits != 0;
  Recording& recording = recording_for(run, is_timed);
  if (!inputs_.empty()) {
    const Clock::time_point start = Clock::now();
    inputs_.fill();
    report(host, TENON_EVENT_TRANSFER, start);
  }
  if (host.cancelled()) {
    throw Error(TENON_CANCELLED, "the run was cancelled");
  }
  submitted_ = Clock::now();
  recording.commands.submit();
}

void Runner::finish(sdk::Host host) {
  Recording& recording = recordings_.front();
  const Clock::time_point blocked = Clock::now();
  recording.commands.wait();
  report(host, TENON_EVENT_WAIT, blocked);
  if (const std::optional<size_t> launch = launches_.take_failure()) {
    throw Error(TENON_INVALID, program_.steps[step_of_launch_[*launch]].failure);
  }
  if (!outputs_.empty()) {
    const Clock::time_point start = Clock::now();
    outputs_.drain();
    report(host, TENON_EVENT_TRANSFER, start);
  }
  if (recording.timestamps) {
    report_commands(host, *recording.timestamps);
  }
}

/// Of a span that ends now.
void Runner::report(sdk::Host host, uint32_t kind, Clock::time_point since) const {
  host.profile(kind, TENON_NO_STEP, in_ns(since - began_), in_ns(Clock::now() - since));
}

/// The device has a clock of its own. Its first command is taken to start as it is submitted.
void Runner::report_commands(sdk::Host host, const Timestamps& timestamps) const {
  const std::vector<uint64_t> times = timestamps.read();
  const size_t first_launch = inputs_.needs_copy() ? 1 : 0;
  for (size_t i = 0; i + 1 < times.size(); ++i) {
    const bool is_kernel = i >= first_launch && i - first_launch < launches_.size();
    host.profile(is_kernel ? TENON_EVENT_KERNEL : TENON_EVENT_TRANSFER,
                 is_kernel ? step_of_launch_[i - first_launch] : TENON_NO_STEP,
                 in_ns(submitted_ - began_) + times[i],
                 std::max(times[i + 1], times[i]) - times[i]);
  }
}

}  // namespace tenon::vulkan
