/* The plain plugin as another version of plugin.h would have made it. It claims CLAIMED_MAJOR and
 * CLAIMED_MINOR, and its structs are longer if IS_LONGER is 1 and else shorter. Each struct that it
 * hands over ends at a page that cannot be read, so a host that reads past its `size` crashes. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <tenon/plugin.h>

/* tenon_plugin_entry of plain_c/plugin.c, under the name that the build gives it. */
const tenon_plugin* plain_entry(void);

enum { kAddedBytes = 40, kUnknownBit = 1 << 30, kUnknownStatus = 1000 };

static size_t page_bytes(void) {
  return (size_t)sysconf(_SC_PAGESIZE);
}

/* Copies a struct of `bytes`, which is cut to `shorter` or gains fields full of rubbish. */
static void* place_at_guard(const void* source, size_t bytes, size_t shorter) {
  const uint32_t size = (uint32_t)(IS_LONGER ? bytes + kAddedBytes : shorter);
  const size_t page = page_bytes();
  char* pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED || mprotect(pages + page, page, PROT_NONE) != 0) {
    abort();
  }
  char* copy = pages + page - size;
  memset(pages, 0xA5, page);
  memcpy(copy, source, size < bytes ? size : bytes);
  memcpy(copy, &size, sizeof size);
  return copy;
}

/* Also makes a host that kept the pointer crash. */
static void release(void* copy) {
  munmap((char*)copy - (uintptr_t)copy % page_bytes(), 2 * page_bytes());
}

typedef struct {
  void (*add_device)(void*, const tenon_device*);
  void (*add_step)(void*, const tenon_step*);
  void* context;
} Listener;

static void add_device(void* context, const tenon_device* device) {
  const Listener* listener = context;
  tenon_device* copy = place_at_guard(device, sizeof *device, offsetof(tenon_device, driver));
  copy->precisions |= IS_LONGER ? kUnknownBit : 0;
  listener->add_device(listener->context, copy);
  release(copy);
}

static tenon_status list_devices(const tenon_host* host, void (*add)(void*, const tenon_device*),
                                 void* context) {
  Listener listener = {add, NULL, context};
  return plain_entry()->list_devices(host, add_device, &listener);
}

static void add_step(void* context, const tenon_step* step) {
  const Listener* listener = context;
  tenon_step* copy = place_at_guard(step, sizeof *step, sizeof *step);
  listener->add_step(listener->context, copy);
  release(copy);
}

static void describe(const tenon_program* program, void (*add)(void*, const tenon_step*),
                     void* context) {
  Listener listener = {NULL, add, context};
  plain_entry()->describe(program, add_step, &listener);
}

/* The answer is the host's memory, so here it is the plugin that relies on `size`: the shorter
 * answer has no cost, and the longer is cut to the room that the host states. */
static tenon_status supports(const tenon_host* host, tenon_backend* backend,
                             const tenon_graph* graph, uint32_t node, tenon_answer* answer) {
  tenon_answer own = {sizeof own, 0};
  const uint32_t room = answer->size;
  if (room < sizeof own || answer->cost_us != 0) {
    abort();
  }
  const tenon_status status = plain_entry()->supports(host, backend, graph, node, &own);
  if (!IS_LONGER) {
    return status;
  }
  tenon_answer* longer = place_at_guard(&own, sizeof own, 0);
  memcpy(answer, longer, room < longer->size ? room : longer->size);
  answer->size = room;
  release(longer);
  return status == TENON_OK ? TENON_OK : kUnknownStatus;
}

const tenon_plugin* tenon_plugin_entry(void) {
  tenon_plugin table = *plain_entry();
  table.abi_major = CLAIMED_MAJOR;
  table.abi_minor = CLAIMED_MINOR;
  table.name = PLUGIN_NAME;
  table.capabilities |= IS_LONGER ? kUnknownBit : 0;
  table.list_devices = list_devices;
  table.supports = supports;
  table.describe = describe;
  /* Of another major version's table, only the first three fields are known. */
  const size_t shorter = CLAIMED_MAJOR == TENON_ABI_MAJOR ? offsetof(tenon_plugin, describe)
                                                          : offsetof(tenon_plugin, name);
  return place_at_guard(&table, sizeof table, shorter);
}
