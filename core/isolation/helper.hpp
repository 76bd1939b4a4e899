// The app's side of a helper process: calls into it, and the watch that is kept over them.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isolation/channel.hpp"
#include "isolation/helper_process.hpp"
#include "isolation/isolation_options.hpp"

namespace tenon::core {

/// A process that holds one plugin. Once it has ended, hung or sent nonsense, nothing is left of
/// it, and every call throws TENON_DEVICE_LOST with what happened. Thread-safe.
class Helper {
 public:
  /// `options.helper` is the program, as find_helper gives it.
  Helper(std::string plugin, const IsolationOptions& options, const Log& log);
  ~Helper();

  pid_t process_id() const { return process_id_; }

  /// A request that frees something. It waits only briefly, and a failure is only logged.
  void release(Message request, RemoteHandle handle = 0) noexcept;

 private:
  friend class HelperCall;
  class Lane;

  /// An idle one, or else a new one, so that calls never wait for each other.
  std::unique_ptr<Lane> take_lane();
  void put_back(std::unique_ptr<Lane> lane) noexcept;

  /// Throws if the process has ended.
  void look_in(Message request);
  void relay_log(uint64_t lines);

  /// Ends the process, unless that has been done. `fault` is what it did, or empty if it has ended.
  /// The caller holds the mutex.
  void give_up(std::string_view fault, Message request);

  std::string plugin_;
  Log log_;
  std::chrono::duration<double> timeout_;
  pid_t app_id_;
  pid_t process_id_ = 0;
  std::atomic<uint64_t> lines_relayed_{0};
  std::atomic<uint32_t> calls_{0};

  std::mutex mutex_;
  std::optional<HelperProcess> process_;  ///< Nothing once it is lost.
  std::string loss_;
  std::vector<std::unique_ptr<Lane>> idle_lanes_;
  size_t lane_count_ = 0;
};

/// One request: put its arguments in the channel, call `complete`, and get its results. Unless
/// calls overlap as they have not before, it allocates nothing.
class HelperCall {
 public:
  /// `host` serves the plugin's callbacks and tells of cancellation. It may be null.
  HelperCall(Helper& helper, Message request, const tenon_host* host = nullptr);
  HelperCall(const HelperCall&) = delete;
  HelperCall& operator=(const HelperCall&) = delete;
  ~HelperCall();

  Channel& channel() const;

  /// The helper's calls that are in progress, this one included.
  uint32_t concurrency() const { return helper_.calls_; }

  /// How long to spin for the reply, after sleeping for `delay` and before sleeping again.
  void spin_for(std::chrono::nanoseconds limit, std::chrono::milliseconds delay = {}) {
    spin_ = limit;
    delay_ = delay;
  }

  /// Throws the plugin's failure, with its status.
  void complete();

 private:
  friend class Helper::Lane;

  void wait();
  void forward_cancellation() const;
  [[noreturn]] void fail(std::string_view fault);

  Helper& helper_;
  Message request_;
  const tenon_host* host_;
  std::unique_ptr<Helper::Lane> lane_;
  uint32_t posts_before_;
  bool is_complete_ = false;
  std::chrono::milliseconds delay_{0};
  std::chrono::nanoseconds spin_ = std::chrono::microseconds(50);
  std::chrono::duration<double> timeout_;
  std::chrono::nanoseconds silence_{0};  ///< Time spent waiting since the last progress.
};

}  // namespace tenon::core
