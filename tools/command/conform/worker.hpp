// A child process that holds the plugin, so that nothing the plugin does can end the run.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <string>

#include <poll.h>
#include <sys/types.h>

#include "tools/command/conform/service.hpp"
#include "tools/command/json.hpp"
#include "tools/timing/timing.hpp"

namespace tenon::tools {

struct Reply {
  Json answer;
  std::string fault;          ///< "crash" or "timeout" if the child gave no answer, and is gone.
  std::string detail;         ///< Such as "crashed (Segmentation fault)".
  bool was_own_work = false;  ///< Whether the generator or the reference was running then.
  std::string printed;        ///< The end of what the child printed meanwhile.
  double seconds = 0;
};

class Worker {
 public:
  /// This process must not have started any thread. Only the plugin's time counts to `timeout_s`.
  Worker(const Assignment& assignment, double timeout_s);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// Kills the child if it is still there.
  ~Worker();

  void send(const Request& request);
  const Request& request() const { return request_; }

  /// The reply to the last request, if it has come. Call it often: it also samples the time.
  std::optional<Reply> check();

  /// For poll.
  std::array<pollfd, 2> descriptors() const;

 private:
  void read_printed();
  std::optional<Json> read_answer() const;
  Reply reply(std::string fault = "", std::string detail = "");

  double timeout_s_;
  std::atomic<bool>* is_own_work_;  ///< In memory shared with the child.
  pid_t child_ = 0;                 ///< 0 once it has been waited for.
  int socket_ = -1;
  int printed_pipe_ = -1;

  Request request_{};
  std::optional<Json> answer_;
  std::string printed_;
  Stopwatch since_request_;
  double sampled_s_ = 0;
  double plugin_s_ = 0;
  double own_s_ = 0;
};

}  // namespace tenon::tools
