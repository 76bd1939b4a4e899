/* The numbers of the plugin ABI, which no later version may change. A field or a constant that is
 * added gets a line here. The build compiles this for its own target, and test_abi.py for others.
 *
 * Sizes and offsets are given for three kinds of target: 64-bit; 32-bit where a uint64_t is aligned
 * to 8 bytes, as on Arm; and 32-bit x86, where it is aligned to 4. */
#include <tenon/plugin.h>

#if UINTPTR_MAX == UINT64_MAX
#define PICK(wide, arm, x86) wide
#elif defined(__i386__)
#define PICK(wide, arm, x86) x86
#else
#define PICK(wide, arm, x86) arm
#endif

/* C99 has no static assertion. The compiler's error names the array. */
#define HOLDS(name, condition) typedef char(name)[(condition) ? 1 : -1]

#define FIELD(type, field, ...) \
  HOLDS(offset_of_##type##_##field, offsetof(type, field) == PICK(__VA_ARGS__))
#define FIXED(type, ...) HOLDS(size_of_##type, sizeof(type) == PICK(__VA_ARGS__))
#define GROWS(type, ...) HOLDS(least_size_of_##type, sizeof(type) >= PICK(__VA_ARGS__))
#define VALUE(name, value) HOLDS(value_of_##name, (name) == (value))

FIXED(tenon_status, 4, 4, 4);
FIXED(tenon_dtype, 4, 4, 4);
FIXED(tenon_op, 4, 4, 4);

GROWS(tenon_quantization, 32, 24, 24);
FIELD(tenon_quantization, size, 0, 0, 0);
FIELD(tenon_quantization, axis, 4, 4, 4);
FIELD(tenon_quantization, count, 8, 8, 8);
FIELD(tenon_quantization, scales, 16, 16, 16);
FIELD(tenon_quantization, zero_points, 24, 20, 20);

GROWS(tenon_value, 48, 40, 36);
FIELD(tenon_value, size, 0, 0, 0);
FIELD(tenon_value, dtype, 4, 4, 4);
FIELD(tenon_value, name, 8, 8, 8);
FIELD(tenon_value, shape, 16, 12, 12);
FIELD(tenon_value, rank, 24, 16, 16);
FIELD(tenon_value, is_constant, 28, 20, 20);
FIELD(tenon_value, data, 32, 24, 24);
FIELD(tenon_value, constant_id, 40, 32, 28);

FIXED(tenon_attribute, 24, 16, 16);
FIELD(tenon_attribute, name, 0, 0, 0);
FIELD(tenon_attribute, data, 8, 4, 4);
FIELD(tenon_attribute, kind, 16, 8, 8);
FIELD(tenon_attribute, count, 20, 12, 12);

GROWS(tenon_node, 64, 40, 40);
FIELD(tenon_node, size, 0, 0, 0);
FIELD(tenon_node, op, 4, 4, 4);
FIELD(tenon_node, name, 8, 8, 8);
FIELD(tenon_node, inputs, 16, 12, 12);
FIELD(tenon_node, outputs, 24, 16, 16);
FIELD(tenon_node, attributes, 32, 20, 20);
FIELD(tenon_node, input_count, 40, 24, 24);
FIELD(tenon_node, output_count, 44, 28, 28);
FIELD(tenon_node, attribute_count, 48, 32, 32);
FIELD(tenon_node, quantizations, 56, 36, 36);

GROWS(tenon_graph, 56, 36, 36);
FIELD(tenon_graph, size, 0, 0, 0);
FIELD(tenon_graph, value_count, 4, 4, 4);
FIELD(tenon_graph, node_count, 8, 8, 8);
FIELD(tenon_graph, input_count, 12, 12, 12);
FIELD(tenon_graph, output_count, 16, 16, 16);
FIELD(tenon_graph, values, 24, 20, 20);
FIELD(tenon_graph, nodes, 32, 24, 24);
FIELD(tenon_graph, inputs, 40, 28, 28);
FIELD(tenon_graph, outputs, 48, 32, 32);

FIXED(tenon_memory, 24, 16, 16);
FIELD(tenon_memory, data, 0, 0, 0);
FIELD(tenon_memory, buffer, 8, 4, 4);
FIELD(tenon_memory, offset, 16, 8, 8);

GROWS(tenon_cpu, 40, 40, 36);
FIELD(tenon_cpu, size, 0, 0, 0);
FIELD(tenon_cpu, features, 8, 8, 4);
FIELD(tenon_cpu, cache_bytes, 16, 16, 12);

FIXED(tenon_lifetime, 16, 16, 16);
FIELD(tenon_lifetime, bytes, 0, 0, 0);
FIELD(tenon_lifetime, first, 8, 8, 8);
FIELD(tenon_lifetime, last, 12, 12, 12);

GROWS(tenon_packing, 56, 40, 36);
FIELD(tenon_packing, size, 0, 0, 0);
FIELD(tenon_packing, constant_count, 4, 4, 4);
FIELD(tenon_packing, constant_ids, 8, 8, 8);
FIELD(tenon_packing, format, 16, 12, 12);
FIELD(tenon_packing, bytes, 24, 16, 16);
FIELD(tenon_packing, on_device, 32, 24, 24);
FIELD(tenon_packing, fill, 40, 28, 28);
FIELD(tenon_packing, context, 48, 32, 32);

GROWS(tenon_event, 32, 32, 28);
FIELD(tenon_event, size, 0, 0, 0);
FIELD(tenon_event, kind, 4, 4, 4);
FIELD(tenon_event, step, 8, 8, 8);
FIELD(tenon_event, start_ns, 16, 16, 12);
FIELD(tenon_event, duration_ns, 24, 24, 20);

GROWS(tenon_host, 112, 60, 60);
FIELD(tenon_host, size, 0, 0, 0);
FIELD(tenon_host, threads, 4, 4, 4);
FIELD(tenon_host, context, 8, 8, 8);
FIELD(tenon_host, cpu, 16, 12, 12);
FIELD(tenon_host, fail, 24, 16, 16);
FIELD(tenon_host, log, 32, 20, 20);
FIELD(tenon_host, parallel_for, 40, 24, 24);
FIELD(tenon_host, plan_memory, 48, 28, 28);
FIELD(tenon_host, pack, 56, 32, 32);
FIELD(tenon_host, cache_load, 64, 36, 36);
FIELD(tenon_host, cache_store, 72, 40, 40);
FIELD(tenon_host, profile, 80, 44, 44);
FIELD(tenon_host, cancelled, 88, 48, 48);
FIELD(tenon_host, progress, 96, 52, 52);
FIELD(tenon_host, fetch, 104, 56, 56);

GROWS(tenon_device, 40, 32, 32);
FIELD(tenon_device, size, 0, 0, 0);
FIELD(tenon_device, device_class, 4, 4, 4);
FIELD(tenon_device, layout, 8, 8, 8);
FIELD(tenon_device, precisions, 12, 12, 12);
FIELD(tenon_device, name, 16, 16, 16);
FIELD(tenon_device, driver, 24, 20, 20);
FIELD(tenon_device, traits, 32, 24, 24);

FIXED(tenon_option, 32, 24, 20);
FIELD(tenon_option, key, 0, 0, 0);
FIELD(tenon_option, default_value, 8, 4, 4);
FIELD(tenon_option, help, 16, 8, 8);
FIELD(tenon_option, flags, 24, 16, 12);

FIXED(tenon_setting, 16, 8, 8);
FIELD(tenon_setting, key, 0, 0, 0);
FIELD(tenon_setting, value, 8, 4, 4);

GROWS(tenon_config, 32, 24, 24);
FIELD(tenon_config, size, 0, 0, 0);
FIELD(tenon_config, device, 4, 4, 4);
FIELD(tenon_config, precisions, 8, 8, 8);
FIELD(tenon_config, setting_count, 12, 12, 12);
FIELD(tenon_config, settings, 16, 16, 16);
FIELD(tenon_config, target, 24, 20, 20);

GROWS(tenon_answer, 8, 8, 8);
FIELD(tenon_answer, size, 0, 0, 0);
FIELD(tenon_answer, cost_us, 4, 4, 4);

GROWS(tenon_partition, 16, 12, 12);
FIELD(tenon_partition, size, 0, 0, 0);
FIELD(tenon_partition, fuse, 4, 4, 4);
FIELD(tenon_partition, graph, 8, 8, 8);

GROWS(tenon_compiled, 24, 16, 16);
FIELD(tenon_compiled, size, 0, 0, 0);
FIELD(tenon_compiled, program, 8, 4, 4);
FIELD(tenon_compiled, workspace_bytes, 16, 8, 8);

GROWS(tenon_step, 32, 20, 20);
FIELD(tenon_step, size, 0, 0, 0);
FIELD(tenon_step, precision, 4, 4, 4);
FIELD(tenon_step, kernel, 8, 8, 8);
FIELD(tenon_step, nodes, 16, 12, 12);
FIELD(tenon_step, node_count, 24, 16, 16);

GROWS(tenon_run, 64, 40, 36);
FIELD(tenon_run, size, 0, 0, 0);
FIELD(tenon_run, program, 8, 4, 4);
FIELD(tenon_run, runner, 16, 8, 8);
FIELD(tenon_run, inputs, 24, 12, 12);
FIELD(tenon_run, outputs, 32, 16, 16);
FIELD(tenon_run, workspace, 40, 24, 20);

GROWS(tenon_plugin, 208, 112, 112);
FIELD(tenon_plugin, size, 0, 0, 0);
FIELD(tenon_plugin, abi_major, 4, 4, 4);
FIELD(tenon_plugin, abi_minor, 6, 6, 6);
FIELD(tenon_plugin, name, 8, 8, 8);
FIELD(tenon_plugin, version, 16, 12, 12);
FIELD(tenon_plugin, build, 24, 16, 16);
FIELD(tenon_plugin, device_class, 32, 20, 20);
FIELD(tenon_plugin, capabilities, 36, 24, 24);
FIELD(tenon_plugin, options, 40, 28, 28);
FIELD(tenon_plugin, option_count, 48, 32, 32);
FIELD(tenon_plugin, list_devices, 56, 36, 36);
FIELD(tenon_plugin, open, 64, 40, 40);
FIELD(tenon_plugin, close, 72, 44, 44);
FIELD(tenon_plugin, supports, 80, 48, 48);
FIELD(tenon_plugin, compile, 88, 52, 52);
FIELD(tenon_plugin, run, 96, 56, 56);
FIELD(tenon_plugin, destroy_program, 104, 60, 60);
FIELD(tenon_plugin, describe, 112, 64, 64);
FIELD(tenon_plugin, reshape, 120, 68, 68);
FIELD(tenon_plugin, create_runner, 128, 72, 72);
FIELD(tenon_plugin, destroy_runner, 136, 76, 76);
FIELD(tenon_plugin, create_buffer, 144, 80, 80);
FIELD(tenon_plugin, destroy_buffer, 152, 84, 84);
FIELD(tenon_plugin, write_buffer, 160, 88, 88);
FIELD(tenon_plugin, read_buffer, 168, 92, 92);
FIELD(tenon_plugin, submit, 176, 96, 96);
FIELD(tenon_plugin, finish, 184, 100, 100);
FIELD(tenon_plugin, export_program, 192, 104, 104);
FIELD(tenon_plugin, import_program, 200, 108, 108);

VALUE(TENON_ABI_MAJOR, 1);
VALUE(TENON_ALIGNMENT, 64);
VALUE(TENON_MAX_RANK, 16);
VALUE(TENON_NO_VALUE, 0xFFFFFFFF);
VALUE(TENON_NO_STEP, 0xFFFFFFFF);

VALUE(TENON_OK, 0);
VALUE(TENON_UNSUPPORTED, 1);
VALUE(TENON_INVALID, 2);
VALUE(TENON_OUT_OF_MEMORY, 3);
VALUE(TENON_DEVICE_LOST, 4);
VALUE(TENON_STALE_BLOB, 5);
VALUE(TENON_CANCELLED, 6);
VALUE(TENON_FAILED, 7);
VALUE(TENON_FLOAT32, 1);
VALUE(TENON_FLOAT64, 2);
VALUE(TENON_FLOAT16, 3);
VALUE(TENON_BFLOAT16, 4);
VALUE(TENON_INT8, 5);
VALUE(TENON_INT16, 6);
VALUE(TENON_INT32, 7);
VALUE(TENON_INT64, 8);
VALUE(TENON_UINT8, 9);
VALUE(TENON_UINT16, 10);
VALUE(TENON_UINT32, 11);
VALUE(TENON_UINT64, 12);
VALUE(TENON_BOOL, 13);
VALUE(TENON_ATTRIBUTE_INTS, 1);
VALUE(TENON_ATTRIBUTE_FLOATS, 2);
VALUE(TENON_ATTRIBUTE_TEXT, 3);
VALUE(TENON_LOG_DEBUG, 0);
VALUE(TENON_LOG_INFO, 1);
VALUE(TENON_LOG_WARNING, 2);
VALUE(TENON_LOG_ERROR, 3);
VALUE(TENON_CPU_AVX2, 1);
VALUE(TENON_CPU_AVX512, 2);
VALUE(TENON_CPU_AVX_VNNI, 4);
VALUE(TENON_CPU_AVX512_VNNI, 8);
VALUE(TENON_CPU_AMX_INT8, 16);
VALUE(TENON_CPU_NEON, 65536);
VALUE(TENON_CPU_NEON_FP16, 131072);
VALUE(TENON_CPU_NEON_DOT, 262144);
VALUE(TENON_CPU_NEON_I8MM, 524288);
VALUE(TENON_EVENT_KERNEL, 0);
VALUE(TENON_EVENT_TRANSFER, 1);
VALUE(TENON_EVENT_WAIT, 2);
VALUE(TENON_CLASS_CPU, 1);
VALUE(TENON_CLASS_GPU, 2);
VALUE(TENON_CLASS_NPU, 3);
VALUE(TENON_LAYOUT_ANY, 0);
VALUE(TENON_LAYOUT_CHANNELS_FIRST, 1);
VALUE(TENON_LAYOUT_CHANNELS_LAST, 2);
VALUE(TENON_PRECISION_FP32, 1);
VALUE(TENON_PRECISION_FP16, 2);
VALUE(TENON_PRECISION_INT8, 4);
VALUE(TENON_DEVICE_FINITE_ONLY, 1);
VALUE(TENON_OPTION_NOT_IN_KEYS, 1);
VALUE(TENON_CAN_CROSS_COMPILE, 1);
VALUE(TENON_CAN_SHARE_BUFFERS, 2);
VALUE(TENON_WANTS_ISOLATION, 4);
VALUE(TENON_FETCHES_WEIGHTS, 8);
VALUE(TENON_FETCH_FOR_PACKING, 1);
VALUE(TENON_FETCH_UNALIGNED, 2);

VALUE(TENON_OP_ABS, 1);
VALUE(TENON_OP_NEG, 2);
VALUE(TENON_OP_SIGN, 3);
VALUE(TENON_OP_FLOOR, 4);
VALUE(TENON_OP_CEIL, 5);
VALUE(TENON_OP_ROUND, 6);
VALUE(TENON_OP_SQRT, 7);
VALUE(TENON_OP_EXP, 8);
VALUE(TENON_OP_LOG, 9);
VALUE(TENON_OP_ERF, 10);
VALUE(TENON_OP_SIN, 11);
VALUE(TENON_OP_COS, 12);
VALUE(TENON_OP_TAN, 13);
VALUE(TENON_OP_ASIN, 14);
VALUE(TENON_OP_ACOS, 15);
VALUE(TENON_OP_ATAN, 16);
VALUE(TENON_OP_SINH, 17);
VALUE(TENON_OP_COSH, 18);
VALUE(TENON_OP_TANH, 19);
VALUE(TENON_OP_ASINH, 20);
VALUE(TENON_OP_ACOSH, 21);
VALUE(TENON_OP_ATANH, 22);
VALUE(TENON_OP_NOT, 23);
VALUE(TENON_OP_CAST, 24);
VALUE(TENON_OP_BIT_CAST, 25);
VALUE(TENON_OP_RELU, 30);
VALUE(TENON_OP_CLIP, 31);
VALUE(TENON_OP_LEAKY_RELU, 32);
VALUE(TENON_OP_SIGMOID, 33);
VALUE(TENON_OP_HARD_SIGMOID, 34);
VALUE(TENON_OP_HARD_SWISH, 35);
VALUE(TENON_OP_SILU, 36);
VALUE(TENON_OP_GELU, 37);
VALUE(TENON_OP_SOFTPLUS, 38);
VALUE(TENON_OP_ADD, 40);
VALUE(TENON_OP_SUB, 41);
VALUE(TENON_OP_MUL, 42);
VALUE(TENON_OP_DIV, 43);
VALUE(TENON_OP_MOD, 44);
VALUE(TENON_OP_POW, 45);
VALUE(TENON_OP_MAX, 46);
VALUE(TENON_OP_MIN, 47);
VALUE(TENON_OP_PRELU, 48);
VALUE(TENON_OP_AND, 49);
VALUE(TENON_OP_OR, 50);
VALUE(TENON_OP_XOR, 51);
VALUE(TENON_OP_SHIFT, 52);
VALUE(TENON_OP_EQUAL, 53);
VALUE(TENON_OP_LESS, 54);
VALUE(TENON_OP_LESS_OR_EQUAL, 55);
VALUE(TENON_OP_WHERE, 56);
VALUE(TENON_OP_RESHAPE, 60);
VALUE(TENON_OP_TRANSPOSE, 61);
VALUE(TENON_OP_SLICE, 62);
VALUE(TENON_OP_CONCAT, 63);
VALUE(TENON_OP_PAD, 64);
VALUE(TENON_OP_EXPAND, 65);
VALUE(TENON_OP_GATHER, 66);
VALUE(TENON_OP_GATHER_ELEMENTS, 67);
VALUE(TENON_OP_GATHER_ND, 68);
VALUE(TENON_OP_SCATTER_ELEMENTS, 69);
VALUE(TENON_OP_SCATTER_ND, 70);
VALUE(TENON_OP_IOTA, 71);
VALUE(TENON_OP_REDUCE_SUM, 80);
VALUE(TENON_OP_REDUCE_MEAN, 81);
VALUE(TENON_OP_REDUCE_PROD, 82);
VALUE(TENON_OP_REDUCE_MAX, 83);
VALUE(TENON_OP_REDUCE_MIN, 84);
VALUE(TENON_OP_ARG_MAX, 85);
VALUE(TENON_OP_ARG_MIN, 86);
VALUE(TENON_OP_CUMULATE, 87);
VALUE(TENON_OP_TOP_K, 88);
VALUE(TENON_OP_SOFTMAX, 89);
VALUE(TENON_OP_LOG_SOFTMAX, 90);
VALUE(TENON_OP_LAYER_NORM, 91);
VALUE(TENON_OP_RMS_NORM, 92);
VALUE(TENON_OP_MAT_MUL, 100);
VALUE(TENON_OP_CONV, 101);
VALUE(TENON_OP_CONV_TRANSPOSE, 102);
VALUE(TENON_OP_DET, 103);
VALUE(TENON_OP_DFT, 104);
VALUE(TENON_OP_ATTENTION, 105);
VALUE(TENON_OP_MAX_POOL, 110);
VALUE(TENON_OP_ARG_MAX_POOL, 111);
VALUE(TENON_OP_AVERAGE_POOL, 112);
VALUE(TENON_OP_RESIZE, 113);
VALUE(TENON_OP_GRID_SAMPLE, 114);
VALUE(TENON_OP_ROI_ALIGN, 115);
VALUE(TENON_OP_NON_ZERO, 120);
VALUE(TENON_OP_NON_MAX_SUPPRESSION, 121);
VALUE(TENON_OP_UNIQUE, 122);
VALUE(TENON_OP_RNN, 130);
VALUE(TENON_OP_GRU, 131);
VALUE(TENON_OP_LSTM, 132);
VALUE(TENON_OP_QUANTIZE, 140);
VALUE(TENON_OP_DEQUANTIZE, 141);
VALUE(TENON_OP_INTEGER_MAT_MUL, 142);
VALUE(TENON_OP_INTEGER_CONV, 143);
VALUE(TENON_OP_RANDOM, 150);
VALUE(TENON_OP_SIZES, 1000);
VALUE(TENON_OP_IF, 1001);
VALUE(TENON_OP_LOOP, 1002);
VALUE(TENON_OP_NONE, 0);
