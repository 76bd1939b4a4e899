/* A test double: an OpenVINO that claims to have an NPU. It is linked to the real library, which
 * supplies all that is not defined here, and it sends the NPU's work to the real CPU device.
 *
 * STAND_IN_FOLDER    gets calls.txt, and written.onnx, the last model that was read
 * STAND_IN_CHIP      the NPU's architecture; there is none if it is empty
 * STAND_IN_VERSION   OpenVINO's version
 * STAND_IN_REJECTS   an operator that the compiler refuses */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static const char* refusal;

static const char* setting(const char* name, const char* otherwise) {
  const char* value = getenv(name);
  return value != NULL ? value : otherwise;
}

static FILE* open_record(const char* name, const char* mode) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", getenv("STAND_IN_FOLDER"), name);
  return fopen(path, mode);
}

static void record(const char* call, const char* detail) {
  FILE* calls = open_record("calls.txt", "a");
  fprintf(calls, "%s %s\n", call, detail);
  fclose(calls);
}

int ov_get_openvino_version(const char** version) {
  version[0] = setting("STAND_IN_VERSION", "2026.0.0-stand-in");
  return 0;
}

/* Some of the strings are this file's own. */
void ov_version_free(void* version) {}
void ov_free(const char* text) {}

const char* ov_get_last_err_msg(void) {
  return refusal != NULL ? refusal : REAL(ov_get_last_err_msg)();
}

int ov_core_get_property(void* core, const char* device, const char* key, const char** value) {
  if (strcmp(device, "NPU") != 0) {
    return REAL(ov_core_get_property)(core, device, key, value);
  }
  const int is_chip = !strcmp(key, "AVAILABLE_DEVICES") || !strcmp(key, "DEVICE_ARCHITECTURE");
  *value = is_chip ? setting("STAND_IN_CHIP", "4000") : "stand-in";
  return 0;
}

int ov_core_set_property(void* core, const char* device, ...) {
  va_list arguments;
  va_start(arguments, device);
  const char* key = va_arg(arguments, const char*);
  const char* value = va_arg(arguments, const char*);
  va_end(arguments);
  record(key, value);
  return strcmp(device, "NPU") == 0 ? 0 : REAL(ov_core_set_property)(core, device, key, value);
}

int ov_core_read_model_from_memory_buffer(void* core, const char* bytes, size_t count,
                                          void* weights, void** model) {
  FILE* copy = open_record("written.onnx", "w");
  fwrite(bytes, 1, count, copy);
  fclose(copy);
  const char* rejected = getenv("STAND_IN_REJECTS");
  if (rejected != NULL && memmem(bytes, count, rejected, strlen(rejected)) != NULL) {
    refusal = "Exception from src/inference/src/cpp/core.cpp:117:\nno kernel for this layer\n\n";
    return -1;
  }
  refusal = NULL;
  return REAL(ov_core_read_model_from_memory_buffer)(core, bytes, count, weights, model);
}

int ov_core_compile_model(void* core, void* model, const char* device, size_t count,
                          void** compiled, ...) {
  record("compile", device);
  REAL(ov_core_set_property)(core, "CPU", "INFERENCE_PRECISION_HINT", "f32");
  REAL(ov_core_set_property)(core, "CPU", "LP_TRANSFORMS_MODE", "NO");
  return REAL(ov_core_compile_model)(core, model, "CPU", count, compiled);
}

int ov_core_import_model(void* core, const char* bytes, size_t count, const char* device,
                         void** compiled) {
  record("import", device);
  REAL(ov_core_set_property)(core, "CPU", "INFERENCE_PRECISION_HINT", "f32");
  return REAL(ov_core_import_model)(core, bytes, count, "CPU", compiled);
}
