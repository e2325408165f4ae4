// One element-wise expression, stored or folded in one pass. FusedSource.java defines:
//   RESULT      the type of its values
//   PARAMETERS  ", i64 a0, i64 a1", and so on: its inputs' addresses and its scalars' bits
//   ARGUMENTS   ", a0, a1"
//   BODY        the statements that return its value at position i
//   FOLD        STORE, or one of Fold.Kind
#include "common.cuh"

#define STORE 0
#define SUM 1
#define LONG_SUM 2
#define MOMENTS 3
#define LEAST 4
#define COUNTS 5

typedef unsigned long long u64;

// Arithmetic as Java does it: integers wrap, and no product is fused into a sum.
#define INTEGER_OPS(T, U)                                   \
  INLINE T op_add(T a, T b) { return (U)a + (U)b; }         \
  INLINE T op_subtract(T a, T b) { return (U)a - (U)b; }    \
  INLINE T op_multiply(T a, T b) { return (U)a * (U)b; }    \
  INLINE T op_negate(T a) { return (U)0 - (U)a; }           \
  INLINE T op_abs(T a) { return a < 0 ? op_negate(a) : a; }
#define FLOATING_OPS(T, P)                                        \
  INLINE T op_add(T a, T b) { return __##P##add_rn(a, b); }       \
  INLINE T op_subtract(T a, T b) { return __##P##sub_rn(a, b); }  \
  INLINE T op_multiply(T a, T b) { return __##P##mul_rn(a, b); }  \
  INLINE T op_divide(T a, T b) { return __##P##div_rn(a, b); }    \
  INLINE T op_negate(T a) { return -a; }                          \
  INLINE T op_abs(T a) { return fabs(a); }                        \
  INLINE T op_pow(T a, T b) { return fabs(a) == 1 && !isfinite(b) ? (T)not_a_number() : pow(a, b); }
INTEGER_OPS(int, unsigned)
INTEGER_OPS(i64, u64)
FLOATING_OPS(float, f)
FLOATING_OPS(double, d)

INLINE int to_int(double a) { return a != a ? 0 : __double2int_rz(a); }
INLINE i64 to_i64(double a) { return a != a ? 0 : __double2ll_rz(a); }

// Keys.java
INLINE int flip(int bits) { return bits ^ (int)((unsigned)(bits >> 31) >> 1); }
INLINE i64 flip(i64 bits) { return bits ^ (i64)((u64)(bits >> 63) >> 1); }
INLINE int op_key(float a) { return a != a ? 0x7fc00000 : flip(__float_as_int(a)); }
INLINE i64 op_key(double a) { return a != a ? 0x7ff8000000000000LL : flip(__double_as_longlong(a)); }
INLINE float op_unkey(int key) { return __int_as_float(flip(key)); }
INLINE double op_unkey(i64 key) { return __longlong_as_double(flip(key)); }

INLINE double op_uniform(u64 z) {
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;
  return (double)((z ^ (z >> 31)) >> 11) / 9007199254740992.0;
}

INLINE RESULT value(i64 i PARAMETERS) { BODY }

// Calls use(position, value) for this thread's positions, rising. Four loads are in flight at once.
template <typename Use>
INLINE void for_each(Use use, i64 n PARAMETERS) {
  i64 step = thread_count(), i = thread_index();
  for (; i + 3 * step < n; i += 4 * step) {
    RESULT v[4];
#pragma unroll
    for (int k = 0; k < 4; k++) v[k] = value(i + k * step ARGUMENTS);
#pragma unroll
    for (int k = 0; k < 4; k++) use(i + k * step, v[k]);
  }
  for (; i < n; i += step) use(i, value(i ARGUMENTS));
}

#if FOLD == STORE

KERNEL fused_store(i64 n, RESULT* out, i64 words PARAMETERS) {
  for_each([&](i64 i, RESULT v) { out[i] = v; }, n ARGUMENTS);
}

#elif FOLD == COUNTS

// `out` starts as zeros. The first bins are counted in shared memory.
KERNEL fused_count(i64 n, u64* out, i64 words PARAMETERS) {
  const int SHARED_BINS = 4096;
  __shared__ unsigned counts[SHARED_BINS];
  for (int bin = threadIdx.x; bin < SHARED_BINS; bin += blockDim.x) counts[bin] = 0;
  __syncthreads();
  for_each(
      [&](i64, i64 bin) {
        if (bin >= SHARED_BINS) atomicAdd(out + bin, 1ULL);
        else if (bin >= 0) atomicAdd(counts + bin, 1u);
      },
      n ARGUMENTS);
  __syncthreads();
  for (int bin = threadIdx.x; bin < SHARED_BINS && bin < words; bin += blockDim.x) {
    if (counts[bin]) atomicAdd(out + bin, (u64)counts[bin]);
  }
}

#else

// The words of Fold.java, and how a thread gets its own.
#if FOLD == SUM || FOLD == LONG_SUM
struct Words { RESULT sum; };
INLINE Words merge(Words a, Words b) { return {op_add(a.sum, b.sum)}; }
INLINE Words of_thread(i64 n PARAMETERS) {
  Words w = {0};
  for_each([&](i64, RESULT v) { w = merge(w, {v}); }, n ARGUMENTS);
  return w;
}
#elif FOLD == LEAST
struct Words { i64 key, index; };
INLINE Words merge(Words a, Words b) {
  return b.key < a.key || (b.key == a.key && b.index < a.index) ? b : a;
}
INLINE Words of_thread(i64 n PARAMETERS) {
  Words w = {0x7fffffffffffffffLL, 0x7fffffffffffffffLL};
  for_each([&](i64 i, i64 v) { w = merge(w, {v, i}); }, n ARGUMENTS);
  return w;
}
#else
struct Words { i64 count; double mean, deviations, origin; };
INLINE Words merge(Words a, Words b) {
  if (b.count == 0) return a;
  if (a.count == 0) return b;
  double share = (double)b.count / (a.count + b.count), gap = (b.origin - a.origin) + (b.mean - a.mean);
  return {a.count + b.count, a.mean + gap * share, a.deviations + b.deviations + gap * (gap * (share * a.count)), a.origin};
}
// Measuring from the thread's first value keeps a large mean out of the squares.
INLINE Words of_thread(i64 n PARAMETERS) {
  if (thread_index() >= n) return {0, 0, 0, 0};
  double origin = value(thread_index() ARGUMENTS), sum = 0, squares = 0;
  i64 count = 0;
  for_each([&](i64, double v) { count++, sum += v - origin, squares += (v - origin) * (v - origin); },
           n ARGUMENTS);
  return {count, sum / count, java_max(0.0, squares - sum * (sum / count)), origin};
}
#endif

// Leaves each block's words in `out`, for the host to merge in order.
KERNEL fused_fold(i64 n, Words* out, i64 words PARAMETERS) {
  __shared__ Words all[256];
  all[threadIdx.x] = of_thread(n ARGUMENTS);
  for (int half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) all[threadIdx.x] = merge(all[threadIdx.x], all[threadIdx.x + half]);
  }
  if (threadIdx.x == 0) out[blockIdx.x] = all[0];
}

#endif
