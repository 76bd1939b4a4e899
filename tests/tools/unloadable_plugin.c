/* A plugin that cannot be loaded, in the way that the build's FAULT_ macro chooses. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include <tenon/plugin.h>

__attribute__((constructor)) static void on_load(void) {
#if defined(FAULT_CRASHES)
  signal(SIGSEGV, SIG_DFL);
  raise(SIGSEGV);
#elif defined(FAULT_HANGS)
  pause();
#elif defined(FAULT_EXITS)
  _Exit(0);
#endif
}

const tenon_plugin* tenon_plugin_entry(void) {
  static const tenon_plugin table = {
      .size = sizeof(tenon_plugin), .abi_major = TENON_ABI_MAJOR + 1, .name = "future"};
  return &table;
}
