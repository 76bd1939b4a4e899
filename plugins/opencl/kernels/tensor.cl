// How tensors reach a kernel, and access to elements whose type is known only at run time. One
// program then serves every type, and the branches are the same for all work-items.

// The values of tenon_dtype. An absent operand has type 0.
#define FLOAT32 1
#define FLOAT16 3
#define BFLOAT16 4
#define INT8 5
#define INT16 6
#define INT32 7
#define INT64 8
#define UINT8 9
#define UINT16 10
#define UINT32 11
#define UINT64 12
#define BOOL 13

#define INLINE static inline __attribute__((always_inline))

// For a value to branch on. The `min` changes nothing, but keeps a compiler from narrowing the
// value to an integer of a few bits, which Oclgrind compares wrongly.
INLINE int low_bits(uint word, uint mask) {
  return (int)min(word & mask, mask);
}

typedef struct {
  __global uchar* data;
  int type;
} Tensor;

// The parameters for Dispatch::read and Dispatch::write. A tensor's offset in its buffer is a
// multiple of 64, which leaves the low bits for its type.
#define TENSOR_PARAMETERS(name) __global uchar *name##_buffer, uint name##_place
#define TENSOR(name) make_tensor(name##_buffer, name##_place)

INLINE Tensor make_tensor(__global uchar* buffer, uint place) {
  Tensor tensor;
  tensor.data = buffer + (place & ~63u);
  tensor.type = low_bits(place, 63);
  return tensor;
}

#define ELEMENTS(Type, tensor) ((__global Type*)(tensor).data)

// The parameters for Dispatch::status. The first step to fail is the one reported.
#define STATUS_PARAMETERS __global volatile uint *status, uint status_code
#define FAIL() atomic_cmpxchg(status, 0u, status_code)

INLINE bool is_real(int type) {
  return type <= BFLOAT16;
}

// Of an element, in bytes.
INLINE int width_of(int type) {
  return low_bits((uint)(0x18421842122840UL >> (4 * type)), 15);
}

INLINE ushort bfloat_bits(float x) {
  const uint bits = as_uint(x);
  return isnan(x) ? 0x7FC0 : (ushort)((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

// These four are for the three float types.
INLINE float load_real(Tensor tensor, int index) {
  if (tensor.type == FLOAT32) {
    return ELEMENTS(float, tensor)[index];
  }
  if (tensor.type == FLOAT16) {
    return vload_half(index, ELEMENTS(half, tensor));
  }
  return as_float((uint)ELEMENTS(ushort, tensor)[index] << 16);
}

INLINE void store_real(Tensor tensor, int index, float value) {
  if (tensor.type == FLOAT32) {
    ELEMENTS(float, tensor)[index] = value;
  } else if (tensor.type == FLOAT16) {
    vstore_half_rte(value, index, ELEMENTS(half, tensor));
  } else {
    ELEMENTS(ushort, tensor)[index] = bfloat_bits(value);
  }
}

// `count` elements, from 1 to 4, and zeros after them. Four at a multiple of 4 are one access.
INLINE float4 load_reals(Tensor tensor, int index, int count) {
  if (count == 4 && (index & 3) == 0) {
    if (tensor.type == FLOAT32) {
      return ELEMENTS(float4, tensor)[index >> 2];
    }
    if (tensor.type == FLOAT16) {
      return vloada_half4(index >> 2, ELEMENTS(half, tensor));
    }
  }
  float4 values = 0.0f;
#pragma unroll 1
  for (int i = count - 1; i >= 0; --i) {
    values = (float4)(load_real(tensor, index + i), values.xyz);
  }
  return values;
}

INLINE void store_reals(Tensor tensor, int index, int count, float4 values) {
  const bool is_whole = count == 4 && (index & 3) == 0;
  if (is_whole && tensor.type == FLOAT32) {
    ELEMENTS(float4, tensor)[index >> 2] = values;
  } else if (is_whole && tensor.type == FLOAT16) {
    vstorea_half4_rte(values, index >> 2, ELEMENTS(half, tensor));
  } else {
#pragma unroll 1
    for (int i = 0; i < count; ++i) {
      store_real(tensor, index + i, values.x);
      values = values.yzwx;
    }
  }
}

// These two are for integers and bool. A uint64 keeps its bits, and a store wraps.
INLINE long load_integer(Tensor tensor, int index) {
  switch (tensor.type) {
    case INT8:
      return ELEMENTS(char, tensor)[index];
    case INT16:
      return ELEMENTS(short, tensor)[index];
    case INT32:
      return ELEMENTS(int, tensor)[index];
    case UINT8:
    case BOOL:
      return tensor.data[index];
    case UINT16:
      return ELEMENTS(ushort, tensor)[index];
    case UINT32:
      return ELEMENTS(uint, tensor)[index];
    default:
      return ELEMENTS(long, tensor)[index];
  }
}

INLINE void store_integer(Tensor tensor, int index, long value) {
  switch (width_of(tensor.type)) {
    case 1:
      tensor.data[index] = (uchar)value;
      break;
    case 2:
      ELEMENTS(ushort, tensor)[index] = (ushort)value;
      break;
    case 4:
      ELEMENTS(uint, tensor)[index] = (uint)value;
      break;
    default:
      ELEMENTS(long, tensor)[index] = value;
  }
}

// For tensors of one value type, which may be stored as float16 in one and float32 in the other.
INLINE void copy_element(Tensor to, int to_index, Tensor from, int from_index) {
  if (to.type != from.type) {
    store_real(to, to_index, load_real(from, from_index));
    return;
  }
  if (is_real(from.type)) {
    from.type = from.type == FLOAT32 ? UINT32 : UINT16;
  }
  store_integer(to, to_index, load_integer(from, from_index));
}
