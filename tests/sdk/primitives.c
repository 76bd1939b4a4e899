/* A plugin with no composite operator, which computes with `reference`. It has no `describe`, so
 * reports show each of its partitions as one step. */
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#include <tenon/plugin.h>

static tenon_plugin reference;

/* By what vendors read, so that a composite without a decomposition shows. */
static bool is_composite(tenon_op op) {
  static const struct {
    tenon_op op;
    const char* meaning;
  } kMeanings[] = {
#define TENON_OPERATOR(code, constant, name, rule, types, inputs, outputs, attributes, meaning) \
  {code, meaning},
#include <tenon/operators.def>
#undef TENON_OPERATOR
  };
  for (size_t i = 0; i < sizeof kMeanings / sizeof *kMeanings; ++i) {
    if (kMeanings[i].op == op) {
      return strstr(kMeanings[i].meaning, "Composite.") != NULL;
    }
  }
  return false;
}

static tenon_status supports(const tenon_host* host, tenon_backend* backend,
                             const tenon_graph* graph, uint32_t node, tenon_answer* answer) {
  if (is_composite(graph->nodes[node]->op)) {
    host->fail(host, "it is a composite");
    return TENON_UNSUPPORTED;
  }
  return reference.supports(host, backend, graph, node, answer);
}

static tenon_status compile(const tenon_host* host, tenon_backend* backend,
                            const tenon_partition* partition, tenon_compiled* result) {
  for (uint32_t i = 0; i < partition->graph->node_count; ++i) {
    if (is_composite(partition->graph->nodes[i]->op)) {
      host->fail(host, "the partition has a node that was declined");
      return TENON_FAILED;
    }
  }
  return reference.compile(host, backend, partition, result);
}

const tenon_plugin* tenon_plugin_entry(void) {
  static tenon_plugin table;
  void* library = dlopen(REFERENCE_LIBRARY, RTLD_NOW);
  if (library == NULL) {
    return NULL;
  }
  const void* symbol = dlsym(library, "tenon_plugin_entry");
  tenon_plugin_entry_function entry = NULL;
  memcpy((void*)&entry, (const void*)&symbol, sizeof entry);
  reference = *entry();
  table = reference;
  table.name = "primitives";
  table.device_class = TENON_CLASS_NPU;
  table.supports = supports;
  table.compile = compile;
  table.describe = NULL;
  return &table;
}
