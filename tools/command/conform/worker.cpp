#include "tools/command/conform/worker.hpp"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <new>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/command/child_process.hpp"

namespace tenon::tools {
namespace {

constexpr size_t kPrintedBytesKept = 4000;

/// For the generator and the reference, on a slow board or under an emulator.
constexpr double kOwnTimeoutS = 600;

/// A longer gap between two samples means that the run was suspended, as by Ctrl-Z.
constexpr double kLongestSampleS = 0.25;

std::atomic<bool>* shared_flag() {
  void* page = mmap(nullptr, sizeof(std::atomic<bool>), PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  check_started(page == MAP_FAILED ? -1 : 0);
  return new (page) std::atomic<bool>(false);
}

void redirect_streams(int pipe) {
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(pipe, STDOUT_FILENO);
  dup2(pipe, STDERR_FILENO);
  // What a buffer held would be lost in a crash, or be put down to a later case.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
}

}  // namespace

Worker::Worker(const Assignment& assignment, double timeout_s)
    : timeout_s_(timeout_s), is_own_work_(shared_flag()) {
  std::array<int, 2> sockets{};
  std::array<int, 2> pipe_ends{};
  check_started(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets.data()));
  check_started(pipe2(pipe_ends.data(), O_CLOEXEC));
  child_ = fork_child();
  if (child_ == 0) {
    close(sockets[0]);
    close(pipe_ends[0]);
    redirect_streams(pipe_ends[1]);
    serve(assignment, sockets[1], *is_own_work_);
  }
  close(sockets[1]);
  close(pipe_ends[1]);
  socket_ = sockets[0];
  printed_pipe_ = pipe_ends[0];
  fcntl(printed_pipe_, F_SETFL, O_NONBLOCK);
}

Worker::~Worker() {
  if (child_ != 0) {
    kill(child_, SIGKILL);
    // A process that is stuck in a driver may never die, and must not hold up the run.
    for (int i = 0; i < 5000 && waitpid(child_, nullptr, WNOHANG) == 0; ++i) {
      usleep(1000);
    }
  }
  close(socket_);
  close(printed_pipe_);
  munmap(is_own_work_, sizeof *is_own_work_);
}

void Worker::send(const Request& request) {
  request_ = request;
  answer_.reset();
  since_request_ = {};
  sampled_s_ = plugin_s_ = own_s_ = 0;
  // If the child is gone, `check` says how.
  ::send(socket_, &request_, sizeof request_, MSG_NOSIGNAL);
}

std::array<pollfd, 2> Worker::descriptors() const {
  return {{{socket_, POLLIN, 0}, {printed_pipe_, POLLIN, 0}}};
}

std::optional<Reply> Worker::check() {
  int status = 0;
  const bool has_ended = waitpid(child_, &status, WNOHANG) == child_;
  child_ = has_ended ? 0 : child_;
  if (!answer_) {
    answer_ = read_answer();
  }
  read_printed();

  const bool is_unloading = request_.kind == Request::Kind::Unload;
  if (has_ended) {
    return is_unloading && answer_ && status == 0 ? reply() : reply("crash", crash_text(status));
  }
  if (answer_ && !is_unloading) {
    return reply();
  }
  const double now_s = since_request_.elapsed_ms() / 1000;
  (*is_own_work_ ? own_s_ : plugin_s_) += std::min(now_s - sampled_s_, kLongestSampleS);
  sampled_s_ = now_s;
  if (plugin_s_ > timeout_s_ || own_s_ > std::max(kOwnTimeoutS, timeout_s_)) {
    const bool is_plugins = plugin_s_ > timeout_s_;
    Reply hung = reply("timeout", fmt::format("hung (no answer in {:g} s)",
                                              is_plugins ? timeout_s_ : std::round(own_s_)));
    hung.was_own_work = !is_plugins;
    return hung;
  }
  return std::nullopt;
}

void Worker::read_printed() {
  // One read empties a pipe, and more would let a plugin that never stops printing stop the clock.
  std::array<char, 1 << 16> block;
  const ssize_t count = read(printed_pipe_, block.data(), block.size());
  printed_.append(block.data(), static_cast<size_t>(std::max<ssize_t>(count, 0)));
  printed_.erase(0, printed_.size() - std::min(printed_.size(), kPrintedBytesKept));
}

std::optional<Json> Worker::read_answer() const {
  std::array<char, kLongestAnswer> block;
  const ssize_t count = recv(socket_, block.data(), block.size(), MSG_DONTWAIT);
  try {
    return count > 0 ? std::optional(Json::parse({block.data(), static_cast<size_t>(count)}))
                     : std::nullopt;
  } catch (const std::exception&) {
    // The plugin wrote to a descriptor that is not its own.
    return std::nullopt;
  }
}

Reply Worker::reply(std::string fault, std::string detail) {
  return {answer_.value_or(Json()),    std::move(fault),
          std::move(detail),           *is_own_work_,
          std::exchange(printed_, ""), since_request_.elapsed_ms() / 1000};
}

}  // namespace tenon::tools
