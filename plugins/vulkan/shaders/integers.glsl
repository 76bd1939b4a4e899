// Elements of the integer types and bool, widened to 64 bits. Many devices have no such type, so a
// Wide is its low word and its high one. Arithmetic wraps.
#ifndef INTEGERS_GLSL
#define INTEGERS_GLSL

#define Wide uvec2

const Wide ZERO = Wide(0, 0);
const Wide ONE = Wide(1, 0);
const Wide SIGN_BIT = Wide(0, 0x80000000u);

bool is_signed(int type) {
  return type <= INT64;
}

Wide widen(int x) {
  return Wide(x, x >> 31);
}

Wide widen(bool x) {
  return x ? ONE : ZERO;
}

Wide add(Wide a, Wide b) {
  const Wide sum = a + b;
  return Wide(sum.x, sum.y + (sum.x < a.x ? 1u : 0u));
}

Wide negate(Wide a) {
  return add(~a, ONE);
}

Wide multiply(Wide a, Wide b) {
  Wide product;
  umulExtended(a.x, b.x, product.y, product.x);
  return Wide(product.x, product.y + a.x * b.y + a.y * b.x);
}

// These two shift in zeros, by less than 64 bits.
Wide shift_left(Wide a, int bits) {
  const int rest = bits & 31;
  const uint low = a.x << rest;
  return bits >= 32 ? Wide(0, low) : Wide(low, (a.y << rest) | (a.x >> 1 >> (31 - rest)));
}

Wide shift_right(Wide a, int bits) {
  const int rest = bits & 31;
  const uint high = a.y >> rest;
  return bits >= 32 ? Wide(high, 0) : Wide((a.x >> rest) | (a.y << 1 << (31 - rest)), high);
}

// For values of `type`, of which only uint64 can be too large for a signed number.
bool is_less(Wide a, Wide b, int type) {
  if (a.y == b.y) {
    return a.x < b.x;
  }
  return type == UINT64 ? a.y < b.y : int(a.y) < int(b.y);
}

bool is_negative(Wide a, int type) {
  return type != UINT64 && int(a.y) < 0;
}

Wide magnitude(Wide a, int type) {
  return is_negative(a, type) ? negate(a) : a;
}

// Rounds toward zero.
Wide divide(Wide a, Wide b, int type) {
  Wide rest = magnitude(a, type);
  const Wide divisor = magnitude(b, type);
  Wide quotient = ZERO;
  if ((rest.y | divisor.y) == 0) {
    quotient.x = rest.x / divisor.x;
  } else {
    [[dont_unroll]] for (int bit = 63; bit >= 0; --bit) {
      if (!is_less(shift_right(rest, bit), divisor, UINT64)) {
        rest = add(rest, negate(shift_left(divisor, bit)));
        quotient |= shift_left(ONE, bit);
      }
    }
  }
  return is_negative(a, type) != is_negative(b, type) ? negate(quotient) : quotient;
}

// Keeps 24 bits. If `to_odd`, the last is set when any was lost, so that rounding the result to a
// shorter type gives what rounding the integer directly would.
float real_of_wide(Wide x, int type, bool to_odd) {
  const Wide size = magnitude(x, type);
  const int shift = max((size.y != 0 ? findMSB(size.y) + 32 : findMSB(size.x)) - 23, 0);
  uint kept = shift_right(size, shift).x;
  const Wide lost = shift == 0 ? ZERO : shift_left(size, 64 - shift);
  if (to_odd) {
    kept |= lost != ZERO ? 1u : 0u;
  } else {
    kept += lost == SIGN_BIT ? kept & 1u : lost.y >> 31;
  }
  const float result = float(kept) * intBitsToFloat((127 + shift) << 23);
  return is_negative(x, type) ? -result : result;
}

// For a type of up to 4 bytes.
Wide wide_of(uint bits, int type) {
  const int spare = 32 - 8 * width_of(type);
  return is_signed(type) ? widen(int(bits << spare) >> spare) : Wide(bits, 0);
}

Wide load_integer(Tensor tensor, int index) {
  const int type = type_of(tensor);
  return width_of(type) == 8 ? load_pair(tensor, index) : wide_of(load_bits(tensor, index), type);
}

void store_integer(int index, Wide value) {
  if (width_of(OUTPUT_TYPE) == 8) {
    output_pairs[index] = value;
  } else {
    store_bits(index, value.x);
  }
}

#endif
