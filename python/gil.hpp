#pragma once

#include <Python.h>
#include <unistd.h>

namespace tenon::python {

class GilRelease {
 public:
  GilRelease() = default;
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;

  ~GilRelease() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // An interpreter that is ending unwinds a daemon thread here, which would abort the process.
      for (;;) {
        pause();
      }
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

template <typename Body>
auto without_gil(const Body& body) {
  const GilRelease release;
  return body();
}

}  // namespace tenon::python
