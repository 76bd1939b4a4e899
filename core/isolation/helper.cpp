#include "isolation/helper.hpp"

#include <algorithm>
#include <utility>

#include "graph/errors.hpp"
#include "isolation/callbacks.hpp"

namespace tenon::core {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Seconds kDefaultTimeout{60};
constexpr Seconds kTeardownTimeout{5};

/// How often a sleeping caller looks for an end, a cancellation and lines of the log.
constexpr std::chrono::milliseconds kNap{10};

/// A longer nap means that the app was stopped or frozen, and probably the helper with it.
constexpr std::chrono::nanoseconds kLongestNap = std::chrono::milliseconds(250);

bool is_teardown(Message request) {
  return request == Message::DestroyRunner || request == Message::DestroyProgram ||
         request == Message::Close || request == Message::Unload;
}

const char* activity_of(Message request) {
  switch (request) {
    case Message::Load:
      return "loading";
    case Message::ListDevices:
      return "listing devices";
    case Message::Open:
      return "opening the device";
    case Message::Supports:
      return "answering for nodes";
    case Message::Compile:
      return "compiling";
    case Message::Reshape:
      return "compiling for new sizes";
    case Message::ImportProgram:
      return "importing a program";
    case Message::ExportProgram:
      return "exporting a program";
    case Message::CreateRunner:
      return "preparing to run";
    case Message::Run:
      return "running";
    case Message::DestroyRunner:
      return "freeing a runner";
    case Message::DestroyProgram:
      return "freeing a program";
    case Message::Close:
      return "closing the device";
    default:
      return "unloading";
  }
}

}  // namespace

/// A mailbox, which one thread of the helper serves.
class Helper::Lane final : public Channel {
 public:
  HelperCall* call = nullptr;

 private:
  void wait() override { call->wait(); }
  void reject() override { call->fail("sent a damaged reply"); }
};

Helper::Helper(std::string plugin, const IsolationOptions& options, const Log& log)
    : plugin_(std::move(plugin)),
      log_(log),
      timeout_(options.timeout_s > 0 ? Seconds(options.timeout_s) : kDefaultTimeout),
      app_id_(getpid()) {
  process_id_ = process_.emplace(options.helper, log).id();
}

Helper::~Helper() {
  release(Message::Unload);
}

void Helper::release(Message request, RemoteHandle handle) noexcept {
  const auto send = [&] {
    if (getpid() != app_id_) {
      return;
    }
    if (const std::lock_guard lock(mutex_); !process_) {
      return;
    }
    HelperCall call(*this, request);
    call.channel().put(handle);
    call.complete();
  };
  catch_errors(send, [&](const char* message) {
    log_.write(TENON_LOG_WARNING, fmt::format("{}: {}", plugin_, message));
  });
}

std::unique_ptr<Helper::Lane> Helper::take_lane() {
  if (getpid() != app_id_) {
    throw Error(TENON_DEVICE_LOST,
                "its helper process serves the process that this one was forked from; load the "
                "model after forking");
  }
  const std::lock_guard lock(mutex_);
  if (!process_) {
    throw Error(TENON_DEVICE_LOST, loss_);
  }
  std::unique_ptr<Lane> lane;
  if (idle_lanes_.empty()) {
    idle_lanes_.reserve(++lane_count_);
    lane = std::make_unique<Lane>();
    process_->hand_over(lane->mailbox().descriptor());
  } else {
    // The latest has its thread awake and its workspace in the cache.
    lane = std::move(idle_lanes_.back());
    idle_lanes_.pop_back();
  }
  ++calls_;
  return lane;
}

void Helper::put_back(std::unique_ptr<Lane> lane) noexcept {
  const std::lock_guard lock(mutex_);
  --calls_;
  if (process_) {
    idle_lanes_.push_back(std::move(lane));
  }
}

void Helper::look_in(Message request) {
  const std::lock_guard lock(mutex_);
  if (process_ && !process_->has_ended()) {
    process_->relay_log();
    return;
  }
  give_up("", request);
  throw Error(TENON_DEVICE_LOST, loss_);
}

void Helper::relay_log(uint64_t lines) {
  if (lines_relayed_.exchange(lines) != lines) {
    const std::lock_guard lock(mutex_);
    if (process_) {
      process_->relay_log();
    }
  }
}

void Helper::give_up(std::string_view fault, Message request) {
  if (process_) {
    loss_ = fmt::format("its helper process {} while {}",
                        fault.empty() ? process_->describe_end() : fault, activity_of(request));
    process_.reset();
    idle_lanes_.clear();
  }
}

HelperCall::HelperCall(Helper& helper, Message request, const tenon_host* host)
    : helper_(helper),
      request_(request),
      host_(host),
      lane_(helper.take_lane()),
      posts_before_(lane_->mailbox().posts()),
      timeout_(is_teardown(request) ? std::min(helper.timeout_, kTeardownTimeout)
                                    : helper.timeout_) {
  lane_->call = this;
  lane_->start(request);
}

HelperCall::~HelperCall() {
  if (lane_->mailbox().posts() != posts_before_ && !(is_complete_ && lane_->is_drained())) {
    // The two sides no longer agree on whose turn it is.
    catch_errors([&] { fail(is_complete_ ? "sent a damaged reply" : "was given up by the app"); },
                 [](const char* /*message*/) {});
  }
  helper_.put_back(std::move(lane_));
}

Channel& HelperCall::channel() const {
  return *lane_;
}

void HelperCall::complete() {
  forward_cancellation();
  for (Message message = lane_->exchange(); message != Message::Done; message = lane_->exchange()) {
    if (message == Message::Progress) {
      silence_ = {};
    }
    answer_callback(*lane_, message, host_, helper_.log_);
    forward_cancellation();
  }
  helper_.relay_log(lane_->get<uint64_t>());
  const auto status = lane_->get<tenon_status>();
  lane_->require(status >= TENON_OK && status <= TENON_FAILED);
  lane_->require(status != TENON_CANCELLED || (host_ != nullptr && host_->cancelled(host_) != 0));
  is_complete_ = true;
  if (status != TENON_OK) {
    throw Error(status, lane_->get_text());
  }
}

void HelperCall::wait() {
  using Clock = std::chrono::steady_clock;
  Mailbox& mailbox = lane_->mailbox();
  Clock::time_point before = Clock::now();
  const Clock::time_point alarm = before + delay_;
  for (bool has_spun = false;;) {
    const auto early = std::chrono::round<std::chrono::milliseconds>(alarm - before);
    const bool is_due = early.count() <= 0;
    const bool has_post = (is_due && !std::exchange(has_spun, true) && mailbox.spin(spin_)) ||
                          mailbox.sleep(is_due ? kNap : std::min(kNap, early));
    const Clock::time_point now = Clock::now();
    if (!has_post) {
      helper_.look_in(request_);
      forward_cancellation();
    }
    // Callbacks other than progress do not stop the clock: a plugin may hang in a loop of them.
    silence_ += std::min<std::chrono::nanoseconds>(now - std::exchange(before, now), kLongestNap);
    if (silence_ > timeout_) {
      fail(fmt::format("hung (no answer in {:g} s)", timeout_.count()));
    }
    if (has_post) {
      return;
    }
  }
}

void HelperCall::forward_cancellation() const {
  lane_->mailbox().is_cancelled().store(host_ != nullptr && host_->cancelled(host_) != 0,
                                        std::memory_order_relaxed);
}

void HelperCall::fail(std::string_view fault) {
  const std::lock_guard lock(helper_.mutex_);
  helper_.give_up(fault, request_);
  throw Error(TENON_DEVICE_LOST, helper_.loss_);
}

}  // namespace tenon::core
