#pragma once

#include <functional>

namespace tenon::core {

/// While it lives, the main thread calls `settle` when it ends the process, before any exit handler
/// or static destructor runs. Those tear drivers down, so a run in flight has to end first.
class ExitGuard {
 public:
  explicit ExitGuard(std::function<void()> settle);
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;
  ~ExitGuard();

  void settle() const;

 private:
  std::function<void()> settle_;
  int process_;
};

}  // namespace tenon::core
