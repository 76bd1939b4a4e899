#include "isolation/helper_process.hpp"

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <utility>

#include <sys/socket.h>
#include <sys/wait.h>

#include "graph/errors.hpp"
#include "isolation/protocol.hpp"
#include "loader/library.hpp"
#include "machine/affinity.hpp"

namespace tenon::core {
namespace {

/// A process that is stuck inside a driver cannot die, and must not hold the app up for good.
constexpr std::chrono::seconds kTimeToDie{10};

/// So that a helper that logs without end cannot keep its caller from noticing a hang.
constexpr size_t kMostNoticesAtOnce = 4096;

Error cannot_start(const std::string& program, int error) {
  return {TENON_FAILED,
          fmt::format("cannot start the helper program {}: {}", program, std::strerror(error))};
}

/// Returns the child's id, or a negated errno. Android has posix_spawn only from level 28, and fork
/// would copy the page tables of the app and its drivers. The child shares the app's memory until
/// it executes, so all signals must be blocked; the helper unblocks them.
[[gnu::noinline]] pid_t spawn(char* const* arguments, int socket) {
  volatile int error = 0;
  const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (child == 0) {
    setpgid(0, 0);  // So that whatever the plugin starts can be ended with it.
    fcntl(socket, F_SETFD, 0);
    execv(arguments[0], arguments);
    error = errno;
    _exit(127);
  }
  if (child < 0) {
    return -errno;
  }
  if (error != 0) {
    waitpid(child, nullptr, 0);
    return -error;
  }
  return child;
}

}  // namespace

std::string find_helper(const std::string& named, const std::vector<std::string>& plugin_folders) {
  if (!named.empty()) {
    if (access(named.c_str(), X_OK) != 0) {
      throw invalid("the option helper_path is \"{}\", which cannot be run ({})", named,
                    std::strerror(errno));
    }
    return named;
  }
  const std::string usual = own_folder() + "/tenon";
  std::vector<std::string> folders = plugin_folders;
  std::erase(folders, usual);
  folders.insert(folders.begin(), usual);
  for (const std::string& folder : folders) {
    if (std::string path = folder + "/tenon-helper"; access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  throw invalid(
      "isolation needs the program tenon-helper, which is not in {}; install it with libtenon, or "
      "set the option helper_path",
      join(folders, ", "));
}

HelperProcess::HelperProcess(const std::string& program, Log log)
    : log_(std::move(log)), parent_(getpid()) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw cannot_start(program, errno);
  }
  socket_.emplace(avoid_standard_streams(ends[0]));
  const Descriptor other_end(avoid_standard_streams(ends[1]));

  std::array<std::string, 6> words{program,
                                   kProtocol,
                                   std::to_string(other_end.number()),
                                   std::to_string(parent_),
                                   std::to_string(log_.min_level()),
                                   spell_cores(cores_of_this_process())};
  std::array<char*, words.size() + 1> arguments{};
  for (size_t i = 0; i < words.size(); ++i) {
    arguments[i] = words[i].data();
  }
  sigset_t all;
  sigset_t former;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &former);
  id_ = spawn(arguments.data(), other_end.number());
  pthread_sigmask(SIG_SETMASK, &former, nullptr);
  if (id_ < 0) {
    throw cannot_start(program, -id_);
  }
}

HelperProcess::~HelperProcess() {
  if (getpid() != parent_) {
    return;  // This is a forked copy of the app, and the helper still serves the original.
  }
  // Once it has been reaped, its id may be another process's.
  if (!has_ended()) {
    kill(id_, SIGKILL);
  }
  const auto deadline = std::chrono::steady_clock::now() + kTimeToDie;
  while (!has_ended() && std::chrono::steady_clock::now() < deadline) {
    usleep(200);
  }
  relay_log();
}

void HelperProcess::hand_over(int mailbox) {
  // If it has ended, waiting for its answer will tell how.
  if (!send_descriptor(socket_->number(), mailbox) && errno != EPIPE && errno != ECONNRESET) {
    throw Error(TENON_FAILED,
                fmt::format("cannot reach the helper process: {}", std::strerror(errno)));
  }
}

void HelperProcess::relay_log() {
  for (size_t count = 0; count < kMostNoticesAtOnce; ++count) {
    const std::optional<Notice> notice = receive_notice(socket_->number(), buffer_);
    if (!notice) {
      return;
    }
    if (notice->fatal_signal != 0) {
      announced_signal_ = notice->fatal_signal;
    } else {
      log_.write(notice->level, notice->text);
    }
  }
}

bool HelperProcess::has_ended() {
  if (!is_reaped_) {
    int status = 0;
    const pid_t reaped = waitpid(id_, &status, WNOHANG);
    is_reaped_ = reaped == id_ || (reaped < 0 && errno == ECHILD);
    if (reaped == id_) {
      status_ = status;
    }
    if (is_reaped_) {
      kill(-id_, SIGKILL);
    }
  }
  return is_reaped_;
}

std::string HelperProcess::describe_end() {
  relay_log();
  if (status_ && WIFEXITED(*status_)) {
    return fmt::format("exited (status {})", WEXITSTATUS(*status_));
  }
  const int signal = status_ ? WTERMSIG(*status_) : announced_signal_;
  if (signal == 0) {
    return "exited or was killed (the app's handling of SIGCHLD hides which)";
  }
  return fmt::format("{} (signal {}, {})",
                     signal == SIGKILL || signal == SIGTERM ? "was killed" : "crashed", signal,
                     strsignal(signal));
}

}  // namespace tenon::core
