// Kernels for which the order of elements matters. ELEMENT is int, i64 or double.
// Each warp takes one stretch of the elements, 32 at a time. A first kernel leaves a figure for each
// stretch, those are summed up, and a second kernel starts each stretch from its sum.
#include "common.cuh"

typedef ELEMENT T;
typedef unsigned long long u64;
#define ALL_LANES 0xffffffffu
#define DIGITS 256

INLINE int lane() { return threadIdx.x % 32; }
INLINE unsigned lanes_before() { return (1u << lane()) - 1; }
INLINE i64 warp() { return thread_index() / 32; }
INLINE i64 warps() { return thread_count() / 32; }
INLINE i64 stretch(i64 n) { return (n + thread_count() - 1) / thread_count() * 32; }

// All lanes of a warp go round together, so in the last round some have i >= n.
#define STRETCH(i, n)                                                                       \
  for (i64 i = warp() * stretch(n) + lane(), end = java_min(n, (warp() + 1) * stretch(n)); \
       i - lane() < end; i += 32)

INLINE double add(double a, double b) { return a + b; }
INLINE i64 add(i64 a, i64 b) { return (u64)a + (u64)b; }
INLINE int add(int a, int b) { return (unsigned)a + (unsigned)b; }

INLINE T running_sum_of_lanes(T value) {
  for (int distance = 1; distance < 32; distance *= 2) {
    T earlier = __shfl_up_sync(ALL_LANES, value, distance);
    if (lane() >= distance) value = add(earlier, value);
  }
  return value;
}

KERNEL strided_copy(const T* from, i64 from_stride, T* to, i64 to_stride, i64 n) {
  GRID_STRIDE(i, 0, n) to[i * to_stride] = from[i * from_stride];
}

KERNEL stretch_sums(const T* data, i64 n, T* sums) {
  T sum = 0;
  STRETCH(i, n) if (i < n) sum = add(sum, data[i]);
  sum = running_sum_of_lanes(sum);
  if (lane() == 31) sums[warp()] = sum;
}

KERNEL scan(T* data, i64 n, const T* carries) {
  T carry = carries[warp()];
  STRETCH(i, n) {
    T sum = add(carry, running_sum_of_lanes(i < n ? data[i] : (T)0));
    if (i < n) data[i] = sum;
    carry = __shfl_sync(ALL_LANES, sum, 31);
  }
}

KERNEL count_kept(const int* mask, i64 n, i64* counts) {
  i64 count = 0;
  STRETCH(i, n) count += __popc(__ballot_sync(ALL_LANES, i < n && mask[i]));
  if (lane() == 0) counts[warp()] = count;
}

KERNEL compact(const T* values, const int* mask, i64 n, const i64* starts, T* out) {
  i64 next = starts[warp()];
  STRETCH(i, n) {
    bool keep = i < n && mask[i];
    unsigned kept = __ballot_sync(ALL_LANES, keep);
    if (keep) out[next + __popc(kept & lanes_before())] = values[i];
    next += __popc(kept);
  }
}

// A byte of an integer key, with the sign turned so that negative keys come first.
INLINE int digit_of(T key, i64 shift) {
  return (((u64)(i64)key + (1ULL << (8 * sizeof(T) - 1))) >> shift) % DIGITS;
}

// counts[digit * warps + warp], so that one running sum gives every stretch its places.
KERNEL count_digits(const T* keys, i64 n, i64 shift, i64* counts) {
  __shared__ unsigned all[8][DIGITS];
  unsigned* mine = all[threadIdx.x / 32];
  for (int digit = lane(); digit < DIGITS; digit += 32) mine[digit] = 0;
  __syncwarp();
  STRETCH(i, n) if (i < n) atomicAdd(mine + digit_of(keys[i], shift), 1u);
  __syncwarp();
  for (int digit = lane(); digit < DIGITS; digit += 32) counts[digit * warps() + warp()] = mine[digit];
}

// The lanes that have this one's digit, which may be DIGITS. __match_any_sync would need sm_70.
INLINE unsigned lanes_with(int digit) {
  unsigned alike = ALL_LANES;
#pragma unroll
  for (int bit = 1; bit <= DIGITS; bit *= 2) {
    unsigned set = __ballot_sync(ALL_LANES, digit & bit);
    alike &= digit & bit ? set : ~set;
  }
  return alike;
}

// One stable pass of a radix sort. `ends` is the running sum of count_digits' counts.
KERNEL scatter_digits(const T* keys, i64 n, i64 shift, const i64* ends, T* out) {
  __shared__ i64 all[8][DIGITS];
  i64* next = all[threadIdx.x / 32];
  for (int digit = lane(); digit < DIGITS; digit += 32) {
    i64 at = digit * warps() + warp();
    next[digit] = at == 0 ? 0 : ends[at - 1];
  }
  __syncwarp();
  STRETCH(i, n) {
    T key = i < n ? keys[i] : (T)0;
    int digit = i < n ? digit_of(key, shift) : DIGITS;
    unsigned alike = lanes_with(digit);
    int before = __popc(alike & lanes_before());
    if (i < n) out[next[digit] + before] = key;
    __syncwarp();
    if (i < n && before == 0) next[digit] += __popc(alike);
    __syncwarp();
  }
}

// Replaces each bound by the number of keys that are no greater.
KERNEL count_up_to(const T* sorted, i64 n, i64* bounds, i64 count) {
  GRID_STRIDE(i, 0, count) {
    i64 low = 0, high = n;
    while (low < high) {
      i64 middle = (low + high) / 2;
      if (sorted[middle] <= bounds[i]) low = middle + 1;
      else high = middle;
    }
    bounds[i] = low;
  }
}
