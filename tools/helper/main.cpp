// tenon-helper PROTOCOL SOCKET APP LOG_LEVEL CORES: the process in which an isolated plugin runs.
// Its main thread never enters the plugin, so it can always see that the app has gone.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <vector>

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include "isolation/control_socket.hpp"
#include "tools/helper/server.hpp"

namespace tenon::helper {
namespace {

constexpr int kSocket = 3;

int to_number(const char* text) {
  return static_cast<int>(std::strtol(text, nullptr, 10));
}

/// The app's other descriptors, which would keep its pipes and files open.
void close_inherited() {
  std::vector<int> descriptors;
  if (DIR* folder = opendir("/proc/self/fd")) {
    while (const dirent* entry = readdir(folder)) {
      descriptors.push_back(to_number(entry->d_name));
    }
    closedir(folder);
  } else {
    for (int descriptor = 0; descriptor < 1024; ++descriptor) {
      descriptors.push_back(descriptor);
    }
  }
  for (const int descriptor : descriptors) {
    if (descriptor > kSocket) {
      close(descriptor);
    }
  }
}

/// The app's input and output are the app's, so what a plugin prints goes to standard error.
void arrange_descriptors(int socket) {
  if (socket != kSocket) {
    dup2(socket, kSocket);
    close(socket);
  }
  fcntl(kSocket, F_SETFD, FD_CLOEXEC);
  const int nothing = open("/dev/null", O_RDWR);
  dup2(nothing, STDIN_FILENO);
  if (fcntl(STDERR_FILENO, F_GETFD) < 0) {
    dup2(nothing, STDERR_FILENO);
  }
  dup2(STDERR_FILENO, STDOUT_FILENO);
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  close_inherited();

  // The app reads the log only during calls. A line is dropped rather than stall a driver's thread.
  const timeval patience{1, 0};
  setsockopt(kSocket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
}

/// An app that ignores SIGCHLD cannot learn the signal in any other way.
void announce_and_die(int number) {
  core::send_notice(kSocket, {0, static_cast<uint8_t>(number), {}});
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void arrange_signals() {
  for (int number = 1; number < NSIG; ++number) {
    std::signal(number, SIG_DFL);
  }
  // The app may well survive the first three. The last stops a background group that prints.
  for (const int number : {SIGINT, SIGQUIT, SIGHUP, SIGPIPE, SIGTTOU}) {
    std::signal(number, SIG_IGN);
  }
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS, SIGTERM}) {
    std::signal(number, announce_and_die);
  }
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

/// The thread that started this process may have been bound to fewer cores than the app has.
void use_cores(const core::CoreSet& cores) {
  if (cores.any()) {
    sched_setaffinity(0, sizeof cores, reinterpret_cast<const cpu_set_t*>(&cores));
  }
}

/// Starts a thread for each mailbox that the app sends, and ends the process when the app ends.
[[noreturn]] void attend(pid_t app, uint32_t log_level) {
  LogOutlet outlet{kSocket, log_level};
  HostedPlugin hosted;
  // The socket alone does not tell, since a forked copy of the app may hold it open.
  while (getppid() == app) {
    pollfd waiting{kSocket, POLLIN, 0};
    if (poll(&waiting, 1, 1000) <= 0) {
      continue;
    }
    const int mailbox = core::receive_descriptor(kSocket);
    if (mailbox < 0) {
      break;
    }
    std::thread([mailbox, &outlet, &hosted] {
      Lane lane(mailbox, outlet);
      serve(lane, hosted);
    }).detach();
  }
  kill(-getpid(), SIGKILL);  // Its group has whatever the plugin started.
  _exit(1);                  // With no destructors, which may hang as the plugin does.
}

}  // namespace
}  // namespace tenon::helper

int main(int count, char** arguments) {
  using namespace tenon::helper;
  if (count != 6 || std::string_view(arguments[1]) != tenon::core::kProtocol) {
    std::fputs(
        "tenon-helper runs isolated plugins. Only the libtenon that it came with starts it.\n",
        stderr);
    return 2;
  }
  arrange_descriptors(to_number(arguments[2]));
  arrange_signals();
  use_cores(tenon::core::parse_cores(arguments[5]));
  attend(to_number(arguments[3]), static_cast<uint32_t>(to_number(arguments[4])));
}
