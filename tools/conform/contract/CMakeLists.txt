# The examiner: a host that holds a plugin to plugin.h, and the checks that use it.
target_sources(tenon_conform PRIVATE
  audit.cpp
  call.cpp
  check_concurrent.cpp
  check_failing.cpp
  check_future.cpp
  check_library.cpp
  check_reuse.cpp
  check_running.cpp
  examiner.cpp
  exports.cpp
  graph_copy.cpp
  launch.cpp
  opened.cpp
  pages.cpp
  program.cpp
  region.cpp
  setup.cpp
  stand_in.cpp
  trial.cpp
  workers.cpp)
