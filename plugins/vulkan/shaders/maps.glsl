// The functions of the elementwise kernels, numbered as in elementwise.cpp.
const int MAP_CAST = 0, MAP_SIGN = 1, MAP_FLOOR = 2, MAP_CEIL = 3, MAP_ROUND = 4, MAP_ADD = 5;
const int MAP_SUB = 6, MAP_MUL = 7, MAP_DIV = 8, MAP_MAX = 9, MAP_MIN = 10, MAP_PRELU = 11;
const int MAP_WHERE = 12, MAP_POW = 13, MAP_MOD = 14, MAP_LOG = 15, MAP_ERF = 16, MAP_SIN = 17;
const int MAP_COS = 18, MAP_TAN = 19, MAP_ASIN = 20, MAP_ACOS = 21, MAP_ATAN = 22, MAP_SINH = 23;
const int MAP_COSH = 24, MAP_ASINH = 25, MAP_ACOSH = 26, MAP_ATANH = 27, MAP_SOFTPLUS = 28;
const int MAP_ABS = 29, MAP_NEG = 30, MAP_RELU = 31, MAP_NOT = 32, MAP_AND = 33, MAP_OR = 34;
const int MAP_XOR = 35, MAP_SHIFT_LEFT = 36, MAP_EQUAL = 37, MAP_LESS = 38, MAP_LESS_OR_EQUAL = 39;
const int MAP_IOTA = 40, MAP_BIT_CAST = 41, MAP_SQUARE = 42, MAP_MOD_LIKE_DIVISOR = 43;
const int MAP_SHIFT_RIGHT = 44;

const int FUNCTION = MODE0;
