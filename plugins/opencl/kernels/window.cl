// The parameters for gpu::Window::pass. In each, x, y and z are width, height and depth.
#define WINDOW_PARAMETERS \
  int4 input, int4 output, int4 taps, int4 strides, int4 dilations, int4 pads

#define CHANNELS input.w
#define GROUP_CHANNELS taps.w
#define OVER_GROUP_CHANNELS strides.w
#define OVER_TAPS_X dilations.w
#define OVER_TAPS_Y pads.w

// A quotient by one of the reciprocals above.
#define DIVIDE(n, reciprocal) ((int)mul_hi(2u * (uint)(n), (uint)(reciprocal)))
