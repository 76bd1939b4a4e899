/* Uses the API as a C app would, and prints what happens for test_c_api.py. The arguments are a
 * model and any plugin libraries to offer. */
#include <stdio.h>
#include <string.h>

#include <tenon/tenon.h>

static int succeeded(tenon_error* error) {
  if (error == NULL) {
    return 1;
  }
  printf("error %d: %s\n", (int)tenon_error_status(error), tenon_error_message(error));
  tenon_error_destroy(error);
  return 0;
}

static void print_openings(void* prefix, uint32_t level, const char* message) {
  if (level == TENON_LOG_INFO && strstr(message, "opened") != NULL) {
    printf("%s%s\n", (const char*)prefix, message);
  }
}

int main(int argc, char** argv) {
  tenon_options* options = NULL;
  tenon_model* model = NULL;
  tenon_session* session = NULL;
  if (argc < 2 || !succeeded(tenon_options_create(&options)) ||
      !succeeded(tenon_options_set(options, "backend", "reference"))) {
    return 1;
  }
  for (int i = 2; i < argc; ++i) {
    if (!succeeded(tenon_options_add_plugin_library(options, argv[i]))) {
      return 1;
    }
  }
  tenon_options_set_log(options, TENON_LOG_INFO, print_openings, "log: ");
  if (!succeeded(tenon_model_load_file(argv[1], options, &model)) ||
      !succeeded(tenon_session_create(model, &session))) {
    return 1;
  }
  const tenon_tensor* port = tenon_model_input(model, 0);
  printf("input %s has extent %d\n", port->name, (int)port->shape[0]);

  /* The session keeps what it needs. */
  tenon_options_destroy(options);
  tenon_model_destroy(model);

  const float values[] = {-1, 2, -3};
  const int64_t shape[] = {3};
  tenon_tensor input = {"z", values, shape, 1, TENON_FLOAT32};
  succeeded(tenon_session_run(session, &input, 1));
  input.name = "x";
  if (!succeeded(tenon_session_run(session, &input, 1))) {
    return 1;
  }
  const tenon_tensor* output = tenon_session_output(session, 0);
  const float* results = output->data;
  printf("%s = %g %g %g\n", output->name, results[0], results[1], results[2]);
  tenon_session_destroy(session);
  return 0;
}
