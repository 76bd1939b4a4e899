/* The input of the classifying examples. It has nothing of Tenon's. */
#ifndef TENON_EXAMPLES_PICTURE_H
#define TENON_EXAMPLES_PICTURE_H

#ifdef __cplusplus
extern "C" {
#endif

enum { PICTURE_SIDE = 224, PICTURE_FLOATS = 3 * PICTURE_SIDE * PICTURE_SIDE };

/* Reads the middle square of a PNG file as ImageNet's models take it: planes of red, green and
 * blue, normalised. On failure it prints why, and returns 0. */
int read_picture(const char* path, float planes[PICTURE_FLOATS]);

#ifdef __cplusplus
}
#endif

#endif
