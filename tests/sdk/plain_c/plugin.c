/* A plugin in C99 on plugin.h alone: Neg, Clip, and Add without broadcasting, in float32. It reads
 * every kind of graph struct and uses the host's planner and threads, so that a compiler or a
 * header that lays them out differently shows. */
#include <stdlib.h>
#include <string.h>

#include <tenon/plugin.h>

#ifndef PLUGIN_NAME
#define PLUGIN_NAME "plain"
#endif

extern const char tenon_plugin_build[];

enum { kChunk = 1024 };

typedef enum { kConstant, kInput, kOutput, kWorkspace } Kind;

typedef struct {
  Kind kind;
  uint64_t position; /* The input's or output's number, or the offset in the workspace. */
  const void* constant;
} Place;

typedef struct {
  tenon_op op;
  size_t count;
  float min;
  float max;
  Place a;
  Place b;
  Place y;
} Step;

struct tenon_program {
  uint32_t step_count;
  Step steps[];
};

static tenon_status fail(const tenon_host* host, tenon_status status, const char* message) {
  host->fail(host, message);
  return status;
}

/* Copies as much of a struct that begins with its size as the host has room for. */
static void fill_in(void* destination, const void* source, size_t bytes) {
  uint32_t room = 0;
  memcpy(&room, destination, sizeof room);
  memcpy(destination, source, room < bytes ? room : bytes);
  memcpy(destination, &room, sizeof room);
}

static size_t count_of(const tenon_value* value) {
  size_t count = 1;
  for (uint32_t axis = 0; axis < value->rank; ++axis) {
    count *= (size_t)value->shape[axis];
  }
  return count;
}

static tenon_status list_devices(const tenon_host* host, void (*add)(void*, const tenon_device*),
                                 void* context) {
  const tenon_device device = {.size = sizeof device,
                               .device_class = TENON_CLASS_NPU,
                               .precisions = TENON_PRECISION_FP32,
                               .name = "loops in C",
                               .driver = "7"};
  (void)host;
  add(context, &device);
  return TENON_OK;
}

static tenon_status open_backend(const tenon_host* host, const tenon_config* config,
                                 tenon_backend** backend) {
  (void)config;
  *backend = malloc(1);
  return *backend != NULL ? TENON_OK : fail(host, TENON_OUT_OF_MEMORY, "out of memory");
}

static void close_backend(tenon_backend* backend) {
  free(backend);
}

static tenon_status supports(const tenon_host* host, tenon_backend* backend,
                             const tenon_graph* graph, uint32_t index, tenon_answer* answer) {
  const tenon_node* node = graph->nodes[index];
  const tenon_value* y = graph->values[node->outputs[0]];
  (void)backend;
  if (node->op != TENON_OP_NEG && node->op != TENON_OP_CLIP && node->op != TENON_OP_ADD) {
    return fail(host, TENON_UNSUPPORTED, "the operator is not implemented");
  }
  if (node->attribute_count != (node->op == TENON_OP_CLIP ? 2U : 0U)) {
    return fail(host, TENON_UNSUPPORTED, "an attribute is newer than this plugin");
  }
  if (y->dtype != TENON_FLOAT32 || node->quantizations != NULL) {
    return fail(host, TENON_UNSUPPORTED, "only float32 is implemented");
  }
  for (uint32_t i = 0; i < node->input_count; ++i) {
    if (count_of(graph->values[node->inputs[i]]) != count_of(y)) {
      return fail(host, TENON_UNSUPPORTED, "broadcasting is not implemented");
    }
  }
  const tenon_answer result = {.cost_us = (float)count_of(y) / 1000};
  fill_in(answer, &result, sizeof result);
  return TENON_OK;
}

static Place place_of(const tenon_graph* graph, const uint64_t* offsets, uint32_t value) {
  for (uint32_t i = 0; i < graph->input_count; ++i) {
    if (graph->inputs[i] == value) {
      return (Place){kInput, i, NULL};
    }
  }
  for (uint32_t i = 0; i < graph->output_count; ++i) {
    if (graph->outputs[i] == value) {
      return (Place){kOutput, i, NULL};
    }
  }
  const tenon_value* described = graph->values[value];
  return (Place){described->is_constant ? kConstant : kWorkspace, offsets[value], described->data};
}

static void find_lifetimes(const tenon_graph* graph, const uint64_t* offsets,
                           tenon_lifetime* blocks) {
  for (uint32_t index = 0; index < graph->node_count; ++index) {
    const tenon_node* node = graph->nodes[index];
    const uint32_t y = node->outputs[0];
    if (place_of(graph, offsets, y).kind == kWorkspace) {
      blocks[y] = (tenon_lifetime){count_of(graph->values[y]) * sizeof(float), index, index};
    }
    for (uint32_t i = 0; i < node->input_count; ++i) {
      blocks[node->inputs[i]].last = index;
    }
  }
}

static Step make_step(const tenon_graph* graph, const uint64_t* offsets, const tenon_node* node) {
  Step step = {.op = node->op,
               .count = count_of(graph->values[node->outputs[0]]),
               .a = place_of(graph, offsets, node->inputs[0]),
               .b = place_of(graph, offsets, node->inputs[node->input_count - 1]),
               .y = place_of(graph, offsets, node->outputs[0])};
  for (uint32_t i = 0; i < node->attribute_count; ++i) {
    const tenon_attribute* bound = &node->attributes[i];
    *(strcmp(bound->name, "min") == 0 ? &step.min : &step.max) = *(const float*)bound->data;
  }
  return step;
}

static tenon_status compile(const tenon_host* host, tenon_backend* backend,
                            const tenon_partition* partition, tenon_compiled* result) {
  const tenon_graph* graph = partition->graph;
  tenon_lifetime* blocks = calloc(graph->value_count, sizeof *blocks);
  uint64_t* offsets = calloc(graph->value_count, sizeof *offsets);
  tenon_compiled compiled = {.program =
                                 malloc(sizeof(tenon_program) + graph->node_count * sizeof(Step))};
  tenon_status status = TENON_OUT_OF_MEMORY;
  (void)backend;
  if (blocks != NULL && offsets != NULL && compiled.program != NULL) {
    find_lifetimes(graph, offsets, blocks);
    status =
        host->plan_memory(host, blocks, graph->value_count, offsets, &compiled.workspace_bytes);
  }
  if (status == TENON_OK) {
    compiled.program->step_count = graph->node_count;
    for (uint32_t i = 0; i < graph->node_count; ++i) {
      compiled.program->steps[i] = make_step(graph, offsets, graph->nodes[i]);
    }
    fill_in(result, &compiled, sizeof compiled);
  } else {
    free(compiled.program);
    host->fail(host, "the partition does not fit in memory");
  }
  free(blocks);
  free(offsets);
  return status;
}

static float* address_of(const tenon_run* run, Place place) {
  switch (place.kind) {
    case kInput:
      return run->inputs[place.position].data;
    case kOutput:
      return run->outputs[place.position].data;
    case kWorkspace:
      return (void*)((char*)run->workspace.data + place.position);
    default:
      return (float*)place.constant;
  }
}

typedef struct {
  const tenon_run* run;
  const Step* step;
} Task;

static void run_chunk(void* context, size_t chunk, uint32_t worker) {
  const Task* task = context;
  const Step* step = task->step;
  const float* a = address_of(task->run, step->a);
  const float* b = address_of(task->run, step->b);
  float* y = address_of(task->run, step->y);
  (void)worker;
  for (size_t i = chunk * kChunk; i < (chunk + 1) * kChunk && i < step->count; ++i) {
    if (step->op == TENON_OP_CLIP) {
      const float raised = a[i] < step->min ? step->min : a[i];
      y[i] = raised > step->max ? step->max : raised;
    } else {
      y[i] = step->op == TENON_OP_NEG ? -a[i] : a[i] + b[i];
    }
  }
}

static tenon_status run_program(const tenon_host* host, const tenon_run* run) {
  for (uint32_t i = 0; i < run->program->step_count; ++i) {
    Task task = {run, &run->program->steps[i]};
    if (host->cancelled(host)) {
      return fail(host, TENON_CANCELLED, "the run was cancelled");
    }
    host->parallel_for(host, (task.step->count + kChunk - 1) / kChunk, run_chunk, &task);
  }
  return TENON_OK;
}

static void destroy_program(tenon_program* program) {
  free(program);
}

static void describe(const tenon_program* program, void (*add)(void*, const tenon_step*),
                     void* context) {
  for (uint32_t node = 0; node < program->step_count; ++node) {
    const tenon_step step = {sizeof step, TENON_FLOAT32, "loop", &node, 1};
    add(context, &step);
  }
}

const tenon_plugin* tenon_plugin_entry(void) {
  static const tenon_plugin kTable = {.size = sizeof kTable,
                                      .abi_major = TENON_ABI_MAJOR,
                                      .abi_minor = TENON_ABI_MINOR,
                                      .name = PLUGIN_NAME,
                                      .version = "1",
                                      .build = tenon_plugin_build,
                                      .device_class = TENON_CLASS_NPU,
                                      .list_devices = list_devices,
                                      .open = open_backend,
                                      .close = close_backend,
                                      .supports = supports,
                                      .compile = compile,
                                      .run = run_program,
                                      .destroy_program = destroy_program,
                                      .describe = describe};
  return &kTable;
}
