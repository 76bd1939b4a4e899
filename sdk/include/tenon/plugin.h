/* The Tenon plugin ABI: all that passes between the core (the "host") and a backend. A plugin is a
 * shared library, libtenon_<name>.so, that exports tenon_plugin_entry alone. In every call:
 *
 * - A struct that begins with `size` only grows at its end, past any padding there. Its writer sets
 *   `size` to its own sizeof; a reader copies the smaller of the two sizes and takes the rest as
 *   zero. Sizes are never compared for equality. Structs without `size` never change.
 * - A reader ignores the bits that it does not know in a set of flags.
 * - A pointer argument is borrowed for the call unless the call's comment says otherwise.
 * - A pointer to no elements may be null.
 * - A call that fails passes its message to tenon_host.fail, returns a status and leaves nothing to
 *   destroy. No exception, abort or memory to be freed by the other side crosses.
 * - A call leaves its thread's floating-point mode as it found it.
 * - Strings are UTF-8 and end with a zero byte.
 * - Code that runs when the library loads uses the baseline instruction set. */
#ifndef TENON_PLUGIN_H
#define TENON_PLUGIN_H

/* NOLINTBEGIN(modernize-*): this header is C99. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A host refuses a plugin of another major version. Minor versions only add. */
#define TENON_ABI_MAJOR 1
#define TENON_ABI_MINOR 0

#define TENON_EXPORT __attribute__((visibility("default")))

/* Workspaces and packed weights begin at multiples of this many bytes. */
#define TENON_ALIGNMENT 64

/* No value has more axes than this. */
#define TENON_MAX_RANK 16

typedef int32_t tenon_status;
enum {
  TENON_OK = 0,
  TENON_UNSUPPORTED = 1, /* Valid, but not implemented here: the host may go elsewhere. */
  TENON_INVALID = 2,     /* An argument, or the data in a tensor, is wrong. */
  TENON_OUT_OF_MEMORY = 3,
  TENON_DEVICE_LOST = 4,
  TENON_STALE_BLOB = 5, /* A saved program does not fit this plugin, driver or device. */
  TENON_CANCELLED = 6,
  TENON_FAILED = 7 /* Anything else. A reader takes a status that it does not know as this. */
};

/* Element types. A bool is one byte, 0 or 1. */
typedef uint32_t tenon_dtype;
enum {
  TENON_FLOAT32 = 1,
  TENON_FLOAT64 = 2,
  TENON_FLOAT16 = 3,
  TENON_BFLOAT16 = 4,
  TENON_INT8 = 5,
  TENON_INT16 = 6,
  TENON_INT32 = 7,
  TENON_INT64 = 8,
  TENON_UINT8 = 9,
  TENON_UINT16 = 10,
  TENON_UINT32 = 11,
  TENON_UINT64 = 12,
  TENON_BOOL = 13
};

/* TENON_OP_CONV and so on. operators.def gives each one's operands, attributes and meaning, and the
 * manual's "Exact meanings" settles the edge cases. */
typedef uint32_t tenon_op;
enum {
#define TENON_OPERATOR(code, constant, ...) TENON_OP_##constant = (code),
#include "operators.def"
#undef TENON_OPERATOR
  TENON_OP_NONE = 0
};

/* The graph. It holds only indices and plain data, so it can be sent to another process. */

/* How a node reads or writes int8 or uint8 elements: real = scales[i] * (stored - zero_points[i]),
 * where i is the element's index along `axis`, or 0 if `count` is 1. Scales are positive and
 * finite, and zero points are within the type's range. Only the constant weights of a Conv or a
 * MatMul have a `count` above 1: one for each output channel or column. */
typedef struct tenon_quantization {
  uint32_t size;
  uint32_t axis;
  uint64_t count;
  const float* scales;
  const int32_t* zero_points;
} tenon_quantization;

/* A dense, row-major tensor of known size. Any extent may be 0. */
typedef struct tenon_value {
  uint32_t size;
  tenon_dtype dtype;
  const char* name;
  const int64_t* shape;
  uint32_t rank;
  uint32_t is_constant;
  /* A constant's elements, aligned to their type. Unlike the rest of the graph, they stay valid
   * for as long as a program compiled from it. May be null if there are no elements, or
   * under TENON_FETCHES_WEIGHTS. */
  const void* data;
  /* Names a constant's bytes in tenon_packing. Constants that differ only in shape may share it. */
  uint64_t constant_id;
} tenon_value;

enum { TENON_ATTRIBUTE_INTS = 1, TENON_ATTRIBUTE_FLOATS = 2, TENON_ATTRIBUTE_TEXT = 3 };

typedef struct tenon_attribute {
  const char* name;
  const void* data; /* `count` int64_t, `count` float, or a string of `count` bytes. */
  uint32_t kind;    /* A scalar, a bool or a dtype is a list of one; a choice is text. */
  uint32_t count;
} tenon_attribute;

/* Stands for an optional input that is absent. */
#define TENON_NO_VALUE UINT32_MAX

/* A node has passed its operator's checks, and carries every attribute that version 1.0 declares
 * for it. An attribute added later is present only where it changes the meaning, so a plugin must
 * decline a node whose operator, attribute, choice or element type it does not know. */
typedef struct tenon_node {
  uint32_t size;
  tenon_op op;
  const char* name;
  const uint32_t* inputs; /* Into tenon_graph.values, as declared; one that has + may repeat. */
  const uint32_t* outputs;
  const tenon_attribute* attributes;
  uint32_t input_count;
  uint32_t output_count;
  uint32_t attribute_count;
  /* Null unless the node is quantized. Otherwise an entry for each input and then each output,
   * which is null where the operand means what it holds. A quantized operand stands where the
   * operator takes float32: the node works on the real numbers, and a quantized result is rounded
   * and saturated as by Quantize. A plugin that does not implement this must decline the node, and
   * is then offered Dequantize, the node in float32, and Quantize. A mere change of scale is a
   * Clip with infinite bounds. */
  const tenon_quantization* const* quantizations;
} tenon_node;

/* Each node comes after the nodes whose results it reads. `inputs` and `outputs` index `values`.
 * The former are never constants. The latter are distinct, and each is the result of a node. */
typedef struct tenon_graph {
  uint32_t size;
  uint32_t value_count;
  uint32_t node_count;
  uint32_t input_count;
  uint32_t output_count;
  const tenon_value* const* values;
  const tenon_node* const* nodes;
  const uint32_t* inputs;
  const uint32_t* outputs;
} tenon_graph;

/* Objects that a plugin defines. The host never looks inside, destroys each before the object that
 * it came from, and keeps the library loaded meanwhile. */
typedef struct tenon_backend tenon_backend; /* One device, opened for one model. */
typedef struct tenon_program tenon_program; /* A compiled partition. Immutable. */
typedef struct tenon_runner tenon_runner;   /* One session's queue and state for one program. */
typedef struct tenon_buffer tenon_buffer;   /* Device memory. */
typedef struct tenon_fence tenon_fence;     /* A run in flight. */

/* Bytes in host memory (`buffer` is null) or in a device buffer (`data` is null). A plugin must
 * accept host memory for any input or output. It only ever gets buffers that the same backend made,
 * unless it has TENON_CAN_SHARE_BUFFERS. */
typedef struct tenon_memory {
  void* data;
  tenon_buffer* buffer;
  uint64_t offset; /* Into `buffer`; a multiple of TENON_ALIGNMENT. */
} tenon_memory;

/* What the host offers. */

enum { TENON_LOG_DEBUG = 0, TENON_LOG_INFO = 1, TENON_LOG_WARNING = 2, TENON_LOG_ERROR = 3 };

/* A feature is set only if the operating system supports it too. */
enum {
  TENON_CPU_AVX2 = 1 << 0,   /* With FMA, F16C and BMI2. */
  TENON_CPU_AVX512 = 1 << 1, /* F, CD, BW, DQ and VL. */
  TENON_CPU_AVX_VNNI = 1 << 2,
  TENON_CPU_AVX512_VNNI = 1 << 3,
  TENON_CPU_AMX_INT8 = 1 << 4, /* The host has obtained the process's permission to use tiles. */
  TENON_CPU_NEON = 1 << 16,
  TENON_CPU_NEON_FP16 = 1 << 17,
  TENON_CPU_NEON_DOT = 1 << 18,
  TENON_CPU_NEON_I8MM = 1 << 19
};

typedef struct tenon_cpu {
  uint32_t size;
  uint64_t features;
  uint64_t cache_bytes[3]; /* Of one L1 data, L2 and L3 cache; 0 where unknown. */
} tenon_cpu;

/* Bytes that are in use from step `first` to step `last`, both included. */
typedef struct tenon_lifetime {
  uint64_t bytes;
  uint32_t first;
  uint32_t last;
} tenon_lifetime;

/* Constants rearranged for a kernel. Two packings are the same if their constants, formats and
 * sizes are, so `format` must spell out all else that `fill` depends on, shapes included. */
typedef struct tenon_packing {
  uint32_t size;
  uint32_t constant_count;
  const uint64_t* constant_ids;
  const char* format;
  uint64_t bytes;
  uint32_t on_device; /* Nonzero to have the result uploaded to a buffer of this backend. */
  /* Writes the packed form over `bytes` zeroed bytes. It may call parallel_for, but not pack. */
  tenon_status (*fill)(void* context, void* destination);
  void* context;
} tenon_packing;

/* Kernels and transfers are timed where they run, by the device's own clock if it has one. A step
 * may have several kernels. A wait is time for which the calling thread was blocked on the device,
 * so it overlaps the others. */
enum { TENON_EVENT_KERNEL = 0, TENON_EVENT_TRANSFER = 1, TENON_EVENT_WAIT = 2 };

/* The step of an event that serves the whole run. */
#define TENON_NO_STEP UINT32_MAX

typedef struct tenon_event {
  uint32_t size;
  uint32_t kind;
  uint32_t step;     /* In the order of tenon_plugin.describe, or TENON_NO_STEP. */
  uint64_t start_ns; /* Since the run began. */
  uint64_t duration_ns;
} tenon_event;

enum {
  TENON_FETCH_FOR_PACKING = 1 << 0, /* Needed only until the packing's `fill` returns. */
  TENON_FETCH_UNALIGNED = 1 << 1    /* Any address will do. */
};

/* Every call that can fail gets a host, which is valid for that call only. (The `log` of the host
 * given to `open` works until `close`, from any thread.) Call its functions from the calling
 * thread; the body of a parallel_for may use `log` and `cancelled` alone. */
typedef struct tenon_host tenon_host;
struct tenon_host {
  uint32_t size;
  /* The most workers that a parallel_for uses; the same in every call to one backend. */
  uint32_t threads;
  void* context; /* The host's own. */
  const tenon_cpu* cpu;

  /* Says why the current call fails or declines: the thing, the cause and the remedy. */
  void (*fail)(const tenon_host* host, const char* message);
  void (*log)(const tenon_host* host, uint32_t level, const char* message);

  /* Calls `body` once for each index below `count`, and returns when all have returned. `worker` is
   * below `threads`, and no two bodies that run at once share it. Each worker begins with its own
   * run of consecutive indices, the same in every call, and then helps the others. Bodies may not
   * wait for each other or call parallel_for. It does not allocate. */
  void (*parallel_for)(const tenon_host* host, size_t count,
                       void (*body)(void* context, size_t index, uint32_t worker), void* context);

  /* Gives each block an offset, a multiple of TENON_ALIGNMENT, such that blocks in use at the same
   * step do not overlap, and reports the bytes that they span. */
  tenon_status (*plan_memory)(const tenon_host* host, const tenon_lifetime* blocks, size_t count,
                              uint64_t* offsets, uint64_t* total_bytes);

  /* Finds a packing in the host's store, or has it filled. The bytes are read-only and live as
   * long as the program being made. Only during compile, reshape and import_program. For a packing
   * `on_device`, the host calls create_buffer, write_buffer and perhaps destroy_buffer before this
   * returns, so hold no lock that those take. */
  tenon_status (*pack)(const tenon_host* host, const tenon_packing* packing, tenon_memory* result);

  /* Bytes kept between processes. The host adds the plugin's build, the device, the driver and the
   * options to the key. A CPU plugin's device is known by its features alone, and a `target` stands
   * for both device and driver, so add the compiler's version to such keys yourself. cache_load
   * returns nonzero on a hit, whose bytes are valid for the current call. cache_store replaces what
   * the key held, and may do nothing. Both are null where there is no cache, and outside compile,
   * reshape and import_program. */
  uint32_t (*cache_load)(const tenon_host* host, const char* key, const void** data, size_t* bytes);
  void (*cache_store)(const tenon_host* host, const char* key, const void* data, size_t bytes);

  /* Null unless this run is being profiled. */
  void (*profile)(const tenon_host* host, const tenon_event* event);

  /* Nonzero once the app has asked to stop; the call should then return TENON_CANCELLED soon. */
  uint32_t (*cancelled)(const tenon_host* host);

  /* Says how far a long task, such as tuning, has come. Null if nobody is watching. */
  void (*progress)(const tenon_host* host, const char* task, uint64_t done, uint64_t total);

  /* Gives what the null `data` of a weight stands for; see TENON_FETCHES_WEIGHTS. Without `flags`,
   * the host may have to keep a copy. Only where `pack` may be called, and in a `fill`. */
  tenon_status (*fetch)(const tenon_host* host, uint64_t constant_id, uint32_t flags,
                        const void** data);
};

/* What a plugin offers. */

enum { TENON_CLASS_CPU = 1, TENON_CLASS_GPU = 2, TENON_CLASS_NPU = 3 };

/* Where the channel axis of convolution and pooling must be. The host converts to it. */
enum { TENON_LAYOUT_ANY = 0, TENON_LAYOUT_CHANNELS_FIRST = 1, TENON_LAYOUT_CHANNELS_LAST = 2 };

enum {
  TENON_PRECISION_FP32 = 1 << 0,
  TENON_PRECISION_FP16 = 1 << 1,
  TENON_PRECISION_INT8 = 1 << 2
};

enum {
  /* Its floats have no NaN or infinity. Results are defined only where every operand and result is
   * a finite number that its arithmetic can hold. */
  TENON_DEVICE_FINITE_ONLY = 1 << 0
};

typedef struct tenon_device {
  uint32_t size;
  uint32_t device_class;
  uint32_t layout;
  uint32_t precisions; /* The arithmetic that the device has. */
  const char* name;
  const char* driver; /* Its version, which the cache's keys include. May be null. */
  uint64_t traits;    /* TENON_DEVICE_* */
} tenon_device;

enum {
  /* Cached bytes, packings and exported programs stay valid whatever the option's value is. */
  TENON_OPTION_NOT_IN_KEYS = 1 << 0
};

/* An option that users may set as PLUGIN.KEY=VALUE. */
typedef struct tenon_option {
  const char* key;
  const char* default_value;
  const char* help;
  uint64_t flags;
} tenon_option;

typedef struct tenon_setting {
  const char* key;
  const char* value;
} tenon_setting;

typedef struct tenon_config {
  uint32_t size;
  uint32_t device;     /* In the order of list_devices. */
  uint32_t precisions; /* The arithmetic permitted for float32 values: FP32, perhaps with FP16. */
  uint32_t setting_count;
  const tenon_setting* settings; /* One for each declared option, with defaults filled in. */
  /* Null, or the name of an absent chip to compile for. Such programs are exported, never run.
   * Given only to plugins with TENON_CAN_CROSS_COMPILE. */
  const char* target;
} tenon_config;

/* Of this and tenon_compiled, the host sets `size` and zeroes the rest. Write within that size. */
typedef struct tenon_answer {
  uint32_t size;
  float cost_us; /* The node's expected time on this device, without transfers; 0 if unknown. */
} tenon_answer;

typedef struct tenon_partition {
  uint32_t size;
  uint32_t fuse; /* Zero asks for one step per node, wherever the device allows. */
  const tenon_graph* graph;
} tenon_partition;

typedef struct tenon_compiled {
  uint32_t size;
  tenon_program* program;
  /* What each run needs for inner values and scratch. The host provides it: in a device buffer if
   * the plugin has create_buffer, and otherwise in host memory. 0 bytes may be in neither. */
  uint64_t workspace_bytes;
} tenon_compiled;

/* One kernel. A node that needs no work, such as a Reshape, may be in no step. */
typedef struct tenon_step {
  uint32_t size;
  tenon_dtype precision; /* Of the arithmetic that really runs. */
  const char* kernel;
  const uint32_t* nodes; /* Indices into the partition's nodes. */
  uint32_t node_count;
} tenon_step;

/* Inputs and outputs are in the graph's order and aligned to their type. Inputs may overlap each
 * other; an output or the workspace overlaps nothing. A run writes every output element and nothing
 * else but the workspace, whose contents do not last from run to run. */
typedef struct tenon_run {
  uint32_t size;
  const tenon_program* program;
  tenon_runner* runner; /* Null if the plugin has no create_runner. */
  const tenon_memory* inputs;
  const tenon_memory* outputs;
  tenon_memory workspace;
} tenon_run;

enum {
  TENON_CAN_CROSS_COMPILE = 1 << 0,
  /* A backend takes, as inputs, the buffers of any other open backend of this plugin and device. */
  TENON_CAN_SHARE_BUFFERS = 1 << 1,
  /* Its compiler may abort, so the host runs it in a helper process unless the app forbids that. */
  TENON_WANTS_ISOLATION = 1 << 2,
  /* A float32 constant that is only ever the second input of Conv or MatMul nodes, or the first of
   * Gather nodes, may have no `data`. The plugin gets it from tenon_host.fetch, which spares the
   * host a copy of weights that a file misaligns or a pass derives. */
  TENON_FETCHES_WEIGHTS = 1 << 3
};

/* Unless its comment says otherwise, a call may come from any thread and at the same time as any
 * other. The host never overlaps two of supports, compile, reshape and import_program on one
 * backend, nor two calls on one runner. */
typedef struct tenon_plugin {
  uint32_t size;
  uint16_t abi_major; /* These first three fields keep their places in every major version. */
  uint16_t abi_minor;
  const char* name; /* As in the file's name. A CPU plugin's name ends in "_cpu". */
  const char* version;
  const char* build;     /* Changes whenever packings or exported programs may have changed. */
  uint32_t device_class; /* Which of `cpu`, `gpu` and `npu` selects this plugin. */
  uint32_t capabilities;
  const tenon_option* options;
  uint32_t option_count;

  /* Required. */

  /* Calls `add` for each device, best first. With none, it fails with what is missing. */
  tenon_status (*list_devices)(const tenon_host* host,
                               void (*add)(void* context, const tenon_device* device),
                               void* context);

  /* TENON_INVALID means a wrong setting and stops the load. After any other failure, the host goes
   * on without this plugin. */
  tenon_status (*open)(const tenon_host* host, const tenon_config* config, tenon_backend** backend);
  void (*close)(tenon_backend* backend);

  /* Answers for one node of a graph: TENON_OK, or TENON_UNSUPPORTED with the reason; any other
   * failure declines it too. The graph is not the partition to come: the node's neighbours may end
   * up elsewhere, `outputs` may be empty, and indices change from call to call. It is called for
   * every node, so it should be quick. */
  tenon_status (*supports)(const tenon_host* host, tenon_backend* backend, const tenon_graph* graph,
                           uint32_t node, tenon_answer* answer);

  /* Compiles nodes that `supports` accepted. If it fails, the host places them elsewhere. After
   * TENON_UNSUPPORTED it first asks `supports` again, and if that now declines some of the nodes,
   * only those move. */
  tenon_status (*compile)(const tenon_host* host, tenon_backend* backend,
                          const tenon_partition* partition, tenon_compiled* result);

  /* Returns when the outputs are ready. Several sessions may run one program at once. The same
   * program and inputs give the same bits, but for a Random with a negative seed. */
  tenon_status (*run)(const tenon_host* host, const tenon_run* run);
  void (*destroy_program)(tenon_program* program);

  /* Optional: each group may be null, and none ever becomes required. */

  /* Calls `add` for each step, in the order in which they run. Without it, reports show the
   * partition as one step. */
  void (*describe)(const tenon_program* program, void (*add)(void* context, const tenon_step* step),
                   void* context);

  /* Like compile, for the nodes of `from` with other sizes and attribute values, which `supports`
   * has accepted. A constant whose `constant_id` has changed has other elements. `from` may be
   * destroyed before the result, so ask `pack` and `fetch` again for all that the result uses. If
   * it fails, the host calls compile. */
  tenon_status (*reshape)(const tenon_host* host, tenon_backend* backend, const tenon_program* from,
                          const tenon_partition* partition, tenon_compiled* result);

  /* For what one session must own: a queue, a recorded command buffer, a vendor's request. */
  tenon_status (*create_runner)(const tenon_host* host, const tenon_program* program,
                                tenon_runner** runner);
  void (*destroy_runner)(tenon_runner* runner);

  /* Device memory. write_buffer and read_buffer return when the copy is complete. */
  tenon_status (*create_buffer)(const tenon_host* host, tenon_backend* backend, uint64_t bytes,
                                tenon_buffer** buffer);
  void (*destroy_buffer)(tenon_buffer* buffer);
  tenon_status (*write_buffer)(const tenon_host* host, tenon_buffer* buffer, uint64_t offset,
                               const void* source, uint64_t bytes);
  tenon_status (*read_buffer)(const tenon_host* host, tenon_buffer* buffer, uint64_t offset,
                              void* destination, uint64_t bytes);

  /* submit starts a run and returns. The memory that the run names stays untouched until the host
   * calls `finish`, exactly once, which waits, frees the fence and returns the run's status. A
   * runner has one run in flight at most. A profiled run is profiled in both calls, and may report
   * its events in either. The host is always free to call `run` instead. */
  tenon_status (*submit)(const tenon_host* host, const tenon_run* run, tenon_fence** fence);
  tenon_status (*finish)(const tenon_host* host, tenon_fence* fence);

  /* Saved programs. export_program passes the bytes to `write`, in as many pieces as it likes.
   * import_program gets them back with the same partition; they stay valid as long as the program.
   * It returns TENON_STALE_BLOB for bytes that it cannot use, and the host then compiles. */
  tenon_status (*export_program)(const tenon_host* host, const tenon_program* program,
                                 void (*write)(void* context, const void* data, size_t bytes),
                                 void* context);
  tenon_status (*import_program)(const tenon_host* host, tenon_backend* backend,
                                 const tenon_partition* partition, const void* data, size_t bytes,
                                 tenon_compiled* result);
} tenon_plugin;

/* The one exported symbol. It returns a table that is valid while the library is loaded, and does
 * nothing else: drivers are opened in list_devices and open. */
typedef const tenon_plugin* (*tenon_plugin_entry_function)(void);
TENON_EXPORT const tenon_plugin* tenon_plugin_entry(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
