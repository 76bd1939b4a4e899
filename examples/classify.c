/* Usage: classify_c MODEL PICTURE.png
 *
 * Prints the class that an ImageNet model scores highest. */
#include <stdio.h>
#include <stdlib.h>

#include <tenon/tenon.h>

#include "picture.h"

static void check(tenon_error* error) {
  if (error != NULL) {
    fprintf(stderr, "error: %s\n", tenon_error_message(error));
    tenon_error_destroy(error);
    exit(1);
  }
}

static int print_best(const tenon_tensor* output) {
  if (output->dtype != TENON_FLOAT32 || output->rank != 2 || output->shape[1] == 0) {
    fputs("error: the model's output is not a row of float32 scores\n", stderr);
    return 1;
  }
  const float* scores = output->data;
  int best = 0;
  for (int i = 1; i < output->shape[1]; ++i) {
    best = scores[i] > scores[best] ? i : best;
  }
  printf("class %d, with a score of %.4f\n", best, scores[best]);
  return 0;
}

int main(int count, char** arguments) {
  static float planes[PICTURE_FLOATS];
  if (count != 3) {
    fputs("usage: classify_c MODEL PICTURE.png\n", stderr);
    return 2;
  }
  if (!read_picture(arguments[2], planes)) {
    return 1;
  }

  tenon_model* model = NULL;
  tenon_session* session = NULL;
  check(tenon_model_load_file(arguments[1], NULL, &model));
  check(tenon_session_create(model, &session));

  const int64_t shape[] = {1, 3, PICTURE_SIDE, PICTURE_SIDE};
  const tenon_tensor input = {.data = planes, .shape = shape, .rank = 4, .dtype = TENON_FLOAT32};
  check(tenon_session_run(session, &input, 1));
  const int status = print_best(tenon_session_output(session, 0));

  tenon_session_destroy(session);
  tenon_model_destroy(model);
  return status;
}
