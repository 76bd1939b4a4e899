#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>

#include <sys/resource.h>
#include <unistd.h>

#include "brittle.hpp"

namespace brittle {
namespace {

struct Choice {
  Choice() {
    const char* given = std::getenv("BRITTLE_FAULT");
    std::istringstream(given != nullptr ? given : "") >> fault >> call >> first;
    const rlimit no_core_file{0, 0};
    if (!fault.empty()) {
      setrlimit(RLIMIT_CORE, &no_core_file);
    }
  }

  std::string fault;
  std::string call;
  int first = 1;
  std::atomic<int> count{0};
} choice;

/// Fills all the memory that this process shares with the app.
void scribble() {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("tenon-mailbox") != std::string::npos) {
      char* begin = nullptr;
      char* end = nullptr;
      if (std::sscanf(line.c_str(), "%p-%p", reinterpret_cast<void**>(&begin),
                      reinterpret_cast<void**>(&end)) == 2) {
        std::memset(begin, 0x7f, static_cast<size_t>(end - begin));
      }
    }
  }
}

/// Makes the file $BRITTLE_MARK, by which a test knows that the call has begun.
void leave_mark() {
  if (const char* path = std::getenv("BRITTLE_MARK")) {
    std::ofstream(path) << getpid();
  }
}

struct Lifetime {
  Lifetime() { enter("load"); }
  ~Lifetime() { enter("unload"); }
} lifetime;

}  // namespace

std::string_view enter(std::string_view call, const tenon_host* host) {
  if (call != choice.call || ++choice.count < choice.first) {
    return {};
  }
  leave_mark();
  const std::string& fault = choice.fault;
  if (host != nullptr) {
    host->log(host, TENON_LOG_WARNING, ("about to " + fault).c_str());
  }
  if (fault == "crash") {
    std::raise(SIGSEGV);
  } else if (fault == "orphan") {
    const pid_t child = fork();
    if (child == 0) {
      pause();
      std::_Exit(0);
    }
    std::ofstream(std::getenv("BRITTLE_MARK")) << child;
    std::abort();
  } else if (fault == "abort") {
    std::abort();
  } else if (fault == "exit") {
    std::_Exit(7);
  } else if (fault == "scribble") {
    scribble();
  } else if (fault == "print") {
    std::puts("chatter");
  }
  while (fault == "hang") {
    pause();
  }
  while (fault == "await_cancel" && host->cancelled(host) == 0) {
    usleep(1000);
  }
  for (uint64_t done = 0; fault == "dawdle" && done < 150; ++done) {
    host->progress(host, "dawdling", done, 150);
    usleep(10'000);
  }
  return fault;
}

}  // namespace brittle
