#include "tools/command/child_process.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/command/console.hpp"
#include "tools/failure.hpp"
#include "tools/timing/timing.hpp"

namespace tenon::tools {
namespace {

/// Ends the output, which tells a child that finished from one in which something called exit.
constexpr char kEndMark = '\0';

[[noreturn]] void be_child(const std::function<std::string()>& work, int pipe) noexcept {
  _exit(write_fully(pipe, work() + kEndMark) ? 0 : 1);
}

/// Appends what the pipe holds, waiting briefly for it. False if nothing came.
bool read_some(int pipe, std::string& output) {
  pollfd waiting{pipe, POLLIN, 0};
  if (poll(&waiting, 1, 10) <= 0) {
    return false;
  }
  std::array<char, 4096> block{};
  const ssize_t count = read(pipe, block.data(), block.size());
  if (count <= 0) {
    // The child has closed the pipe, and is about to end unless it hangs.
    usleep(200);
    return false;
  }
  output.append(block.data(), static_cast<size_t>(count));
  return true;
}

ChildResult await(pid_t child, int pipe, double timeout_s) {
  std::string output;
  const Stopwatch stopwatch;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (stopwatch.elapsed_ms() > timeout_s * 1000) {
      kill(child, SIGKILL);
      waitpid(child, &status, 0);
      return {"", fmt::format("hung (no answer in {:g} s)", timeout_s)};
    }
    read_some(pipe, output);
  }
  while (!output.ends_with(kEndMark) && read_some(pipe, output)) {
  }

  if (WIFSIGNALED(status) || !output.ends_with(kEndMark)) {
    return {"", crash_text(status)};
  }
  output.pop_back();
  return {output, ""};
}

}  // namespace

pid_t fork_child() {
  // If the program that started this one ignores the signal, a child's status would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t parent = getpid();
  const pid_t child = fork();
  check_started(child);
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) {
      _exit(1);
    }
    const rlimit no_core_file{0, 0};
    setrlimit(RLIMIT_CORE, &no_core_file);
  }
  return child;
}

void check_started(int result) {
  if (result < 0) {
    fail("cannot start a process: {}", std::strerror(errno));
  }
}

std::string crash_text(int status) {
  return WIFSIGNALED(status)
             ? fmt::format("crashed ({})", strsignal(WTERMSIG(status)))
             : fmt::format("crashed (it ended the process with status {})", WEXITSTATUS(status));
}

ChildResult call_in_child(const std::function<std::string()>& work, double timeout_s) {
  std::array<int, 2> ends{};
  check_started(pipe2(ends.data(), O_CLOEXEC));
  const pid_t child = fork_child();
  if (child == 0) {
    be_child(work, ends[1]);
  }
  close(ends[1]);
  ChildResult result = await(child, ends[0], timeout_s);
  close(ends[0]);
  return result;
}

}  // namespace tenon::tools
