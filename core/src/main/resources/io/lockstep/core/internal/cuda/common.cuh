// What all kernels share. NVRTC comes without CUDA's headers, so nothing here may need them.
#pragma once

typedef long long i64;

// Kernel.java launches blocks of this size.
#define KERNEL extern "C" __global__ void __launch_bounds__(256)
// Left alone, the compiler may spill a few registers to fit one more block. This tells it not to.
#define HEAVY_KERNEL extern "C" __global__ void __launch_bounds__(256, 1)
// Two blocks must fit on a multiprocessor, so that one computes while the other waits for memory.
#define PAIRED_KERNEL extern "C" __global__ void __launch_bounds__(256, 2)
#define INLINE __device__ __forceinline__

INLINE i64 thread_index() { return (i64)blockIdx.x * blockDim.x + threadIdx.x; }
INLINE i64 thread_count() { return (i64)gridDim.x * blockDim.x; }

#define GRID_STRIDE(i, from, to) for (i64 i = (from) + thread_index(); i < (to); i += thread_count())

// N elements that move in one instruction.
template <typename T, int N>
struct alignas(sizeof(T) * N) Vector {
  T at[N];
};

INLINE double infinity() { return __longlong_as_double(0x7ff0000000000000LL); }
INLINE double not_a_number() { return __longlong_as_double(0x7ff8000000000000LL); }

// Java's Math.min and Math.max: NaN wins, and -0 is less than +0.
template <typename T>
INLINE T java_min(T a, T b) {
  return b < a ? b : a;
}
template <typename T>
INLINE T java_max(T a, T b) {
  return b > a ? b : a;
}
INLINE float java_min(float a, float b) {
  if (a == b) return __uint_as_float(__float_as_uint(a) | __float_as_uint(b));
  return a != a || a < b ? a : b;
}
INLINE float java_max(float a, float b) {
  if (a == b) return __uint_as_float(__float_as_uint(a) & __float_as_uint(b));
  return a != a || a > b ? a : b;
}
INLINE double java_min(double a, double b) {
  if (a == b) return __longlong_as_double(__double_as_longlong(a) | __double_as_longlong(b));
  return a != a || a < b ? a : b;
}
INLINE double java_max(double a, double b) {
  if (a == b) return __longlong_as_double(__double_as_longlong(a) & __double_as_longlong(b));
  return a != a || a > b ? a : b;
}

// ColumnKernels.Measure, and the planes in which column moments lie.
enum Measure { SUMS, ALL, ALL_BUT_NAN };
enum Plane { COUNTS, TOTALS, DEVIATIONS, MINIMA, MAXIMA, RISES };
