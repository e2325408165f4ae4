// The element-wise arithmetic of collectives, with the results of Arithmetic.java and Halves.java.
// TYPE names a DataType. With OP, which names a ReduceOp, this is `combine`; without, `divide`.
#include "common.cuh"

// A type is stored as Bits and compared as Value. It is added and multiplied as Wrapping, because
// the overflow of signed integers is undefined here.
template <typename B, typename W = B>
struct Plain {
  typedef B Bits;
  typedef B Value;
  typedef W Wrapping;
  static INLINE Value load(Bits bits) { return bits; }
  static INLINE Bits store(Value value) { return value; }
};

typedef Plain<signed char, unsigned> INT8;
typedef Plain<int, unsigned> INT32;
typedef Plain<i64, unsigned long long> INT64;
typedef Plain<float> FLOAT32;
typedef Plain<double> FLOAT64;

// Rounds to nearest, and ties to even.
INLINE unsigned drop_bits(unsigned bits, int count) {
  return (bits + (1u << (count - 1)) - 1 + ((bits >> count) & 1)) >> count;
}

struct Half {
  typedef unsigned short Bits;
  typedef float Value;
  typedef float Wrapping;
};

struct BFLOAT16 : Half {
  static INLINE float load(Bits bits) { return __uint_as_float((unsigned)bits << 16); }
  static INLINE Bits store(float value) {
    return value != value ? 0x7fc0 : drop_bits(__float_as_uint(value), 16);
  }
};

struct FLOAT16 : Half {
  static INLINE float load(Bits bits) {
    unsigned sign = (bits & 0x8000u) << 16;
    unsigned shifted = (bits & 0x7fffu) << 13;
    if (shifted >= 0x7c00u << 13) return __uint_as_float(sign | 0x7f800000u | shifted);
    return __uint_as_float(sign | shifted) * 0x1p112f;
  }
  static INLINE Bits store(float value) {
    if (value != value) return 0x7e00;
    unsigned bits = __float_as_uint(value);
    unsigned sign = (bits >> 16) & 0x8000u;
    float magnitude = fabsf(value);
    if (magnitude < 0x1p-14f) return sign | (unsigned)rintf(magnitude * 0x1p24f);
    unsigned rounded = drop_bits((bits & 0x7fffffffu) - (112u << 23), 13);
    return sign | java_min(rounded, 0x7c00u);
  }
};

typedef TYPE::Bits Bits;
typedef TYPE::Value Value;
constexpr int LANES = 16 / sizeof(Bits);
typedef Vector<Bits, LANES> Pack;

// Sets target[i] = f(left[i], right[i]); the target may be either of them. A slice can start
// anywhere, so whole packs are used only where all three reach a boundary together.
template <typename F>
INLINE void transform(Bits* target, const Bits* left, const Bits* right, i64 length, F f) {
  i64 offset = (i64)target % 16;
  bool together = (i64)left % 16 == offset && (i64)right % 16 == offset;
  i64 head = together ? java_min(length, (16 - offset) % 16 / (i64)sizeof(Bits)) : length;
  i64 packs = (length - head) / LANES;
  GRID_STRIDE(i, 0, packs) {
    Pack a = ((const Pack*)(left + head))[i];
    Pack b = ((const Pack*)(right + head))[i];
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) a.at[lane] = f(a.at[lane], b.at[lane]);
    ((Pack*)(target + head))[i] = a;
  }
  GRID_STRIDE(i, 0, head) target[i] = f(left[i], right[i]);
  GRID_STRIDE(i, head + packs * LANES, length) target[i] = f(left[i], right[i]);
}

#ifdef OP

enum Op { SUM, PRODUCT, MIN, MAX };

struct Combine {
  INLINE Bits operator()(Bits left, Bits right) const {
    typedef TYPE::Wrapping Wrapping;
    Value a = TYPE::load(left);
    Value b = TYPE::load(right);
    return TYPE::store(OP == SUM       ? (Value)((Wrapping)a + (Wrapping)b)
                       : OP == PRODUCT ? (Value)((Wrapping)a * (Wrapping)b)
                       : OP == MIN     ? java_min(a, b)
                                       : java_max(a, b));
  }
};

HEAVY_KERNEL combine(Bits* target, const Bits* left, const Bits* right, i64 length) {
  transform(target, left, right, length, Combine());
}

#else

// Java's own NaN, bit for bit.
INLINE float canonical(float x) { return x != x ? __uint_as_float(0x7fc00000u) : x; }
INLINE double canonical(double x) { return x != x ? not_a_number() : x; }

struct Divide {
  Value divisor;
  INLINE Bits operator()(Bits bits, Bits) const {
    return TYPE::store(canonical(TYPE::load(bits) / divisor));
  }
};

KERNEL divide(Bits* data, i64 length, i64 divisor) {
  transform(data, data, data, length, Divide{(Value)divisor});
}

#endif
