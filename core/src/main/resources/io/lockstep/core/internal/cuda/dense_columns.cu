// Column moments of dense segments, whose cells are of type CELL, as far as MEASURE asks.
//
//   vector  VECTOR neighbouring cells, loaded at once
//   stripe  `slots` vectors that make whole rows, so each of its cells stays in one column
//   tile    DEPTH stripes of one segment; only a segment's last tile can be short
//   team    `slots` threads, one for each vector of a stripe, that take tiles in turn
//   lane    one cell of one thread's vector, with moments of its own
//
// `measure_lanes` leaves the moments of every lane, and `merge_lanes` those of every column. Lane i
// belongs to column i % width.
// There are no atomics, so the same data on the same device gives the same bits.
#include "common.cuh"

typedef Vector<CELL, VECTOR> Cells;

struct Segment {
  const CELL* cells;  // aligned for Cells
  i64 length;
  i64 end_tile;  // the tiles of this segment and all before it
};

// These pass over NaN, which a lane notes apart: that is fewer instructions than java_min.
INLINE float lesser(float a, float b) { return fminf(a, b); }
INLINE double lesser(double a, double b) { return fmin(a, b); }
INLINE float greater(float a, float b) { return fmaxf(a, b); }
INLINE double greater(double a, double b) { return fmax(a, b); }

// The mean of `count` cells lies `rise` above `least`. This takes in n more by Chan's formula, as
// ColumnMoments.merge does, and leaves the count and the least to the caller.
INLINE void merge_means(double count, double least, double& rise, double& deviations, double n,
                        double other_least, double other_rise) {
  if (count == 0) {
    rise = other_rise;
    return;
  }
  double share = n / (count + n), gap = (other_least - least) + (other_rise - rise);
  deviations += gap * gap * (count * share);
  rise += fmax(0.0, least - other_least) + gap * share;
}

struct Lane {
  int count;
  double sum, rise, deviations;
  CELL least, most;
  bool spoilt;

  INLINE void clear() {
    count = 0;
    sum = rise = deviations = 0;
    least = (CELL)infinity();
    most = -least;
    spoilt = false;
  }

  // Measured from the least of them, the squares of n cells are at most n times their deviations.
  INLINE void add_spread(const CELL (&x)[DEPTH], const bool (&present)[DEPTH], int n) {
    CELL lowest = (CELL)infinity();
#pragma unroll
    for (int d = 0; d < DEPTH; d++) lowest = present[d] ? lesser(lowest, x[d]) : lowest;
    double gaps = 0, squares = 0;
#pragma unroll
    for (int d = 0; d < DEPTH; d++) {
      if (present[d]) {
        double gap = (double)x[d] - lowest;
        gaps += gap;
        squares += gap * gap;
        most = greater(most, x[d]);
        spoilt |= x[d] != x[d];
      }
    }
    double above = gaps / n;
    deviations += squares == infinity() && isfinite(gaps) ? squares : squares - gaps * above;
    merge_means(count, least, rise, deviations, n, lowest, above);
    least = lesser(least, lowest);
  }

  // Takes in the cells x[d] that are present[d].
  INLINE void add(const CELL (&x)[DEPTH], const bool (&present)[DEPTH]) {
    int n = 0;
    double total = 0;
#pragma unroll
    for (int d = 0; d < DEPTH; d++) {
      if (present[d]) {
        n++;
        total += (double)x[d];
      }
    }
    if constexpr (MEASURE != SUMS) {
      if (n > 0) add_spread(x, present, n);
    }
    count += n;
    sum += total;
  }
};

// Reads one thread's vectors of a tile, from `first` on. `room` is the cells left in the segment.
template <bool WHOLE>
INLINE void add_tile(Lane (&lanes)[VECTOR], const CELL* first, i64 stripe, i64 room) {
  Cells loaded[DEPTH];
#pragma unroll
  for (int d = 0; d < DEPTH; d++) {
    if (WHOLE || d * stripe + VECTOR <= room) {
      loaded[d] = *(const Cells*)(first + d * stripe);
    } else {
#pragma unroll
      for (int v = 0; v < VECTOR; v++) {
        loaded[d].at[v] = d * stripe + v < room ? first[d * stripe + v] : 0;
      }
    }
  }
#pragma unroll
  for (int v = 0; v < VECTOR; v++) {
    CELL x[DEPTH];
    bool present[DEPTH];
#pragma unroll
    for (int d = 0; d < DEPTH; d++) {
      x[d] = loaded[d].at[v];
      present[d] = (WHOLE || d * stripe + v < room) && (MEASURE != ALL_BUT_NAN || x[d] == x[d]);
    }
    lanes[v].add(x, present);
  }
}

PAIRED_KERNEL measure_lanes(const Segment* __restrict__ segment, i64 tiles, i64 slots, i64 teams,
                            double* __restrict__ planes) {
  i64 thread = thread_index();
  if (thread >= teams * slots) return;
  i64 stripe = slots * VECTOR;
  i64 offset = thread % slots * VECTOR;

  Lane lanes[VECTOR];
#pragma unroll
  for (int v = 0; v < VECTOR; v++) lanes[v].clear();

  i64 first_tile = 0;
  for (i64 tile = thread / slots; tile < tiles; tile += teams) {
    while (tile >= segment->end_tile) first_tile = segment++->end_tile;
    i64 at = (tile - first_tile) * DEPTH * stripe + offset;
    i64 room = segment->length - at;
    if (room >= (DEPTH - 1) * stripe + VECTOR) {
      add_tile<true>(lanes, segment->cells + at, stripe, room);
    } else if (room > 0) {
      add_tile<false>(lanes, segment->cells + at, stripe, room);
    }
  }

  i64 plane = teams * stripe;
#pragma unroll
  for (int v = 0; v < VECTOR; v++) {
    double* out = planes + thread * VECTOR + v;
    out[COUNTS * plane] = lanes[v].count;
    out[TOTALS * plane] = lanes[v].sum;
    if (MEASURE != SUMS) {
      out[DEVIATIONS * plane] = lanes[v].deviations;
      out[RISES * plane] = lanes[v].rise;
      out[MINIMA * plane] = lanes[v].spoilt ? not_a_number() : lanes[v].least;
      out[MAXIMA * plane] = lanes[v].spoilt ? not_a_number() : lanes[v].most;
    }
  }
}

// Merges lanes i, i + fewer, i + 2 * fewer and so on into lane i of `to`, as ColumnMoments.merge
// does. `fewer` is a multiple of the width. `to` may be `from`: only thread i reads lane i.
KERNEL merge_lanes(const double* from, i64 from_plane, i64 lanes, double* to, i64 to_plane,
                   i64 fewer) {
  GRID_STRIDE(i, 0, fewer) {
    double count = 0, sum = 0, rise = 0, deviations = 0, least = infinity(), most = -infinity();
#pragma unroll 4
    for (i64 lane = i; lane < lanes; lane += fewer) {
      double n = from[COUNTS * from_plane + lane];
      double total = from[TOTALS * from_plane + lane];
      if (MEASURE != SUMS) {
        deviations += from[DEVIATIONS * from_plane + lane];
        double lowest = from[MINIMA * from_plane + lane], above = from[RISES * from_plane + lane];
        if (n > 0) merge_means(count, least, rise, deviations, n, lowest, above);
        least = java_min(least, lowest);
        most = java_max(most, from[MAXIMA * from_plane + lane]);
      }
      count += n;
      sum += total;
    }
    to[COUNTS * to_plane + i] = count;
    to[TOTALS * to_plane + i] = sum;
    if (MEASURE != SUMS) {
      to[DEVIATIONS * to_plane + i] = deviations;
      to[RISES * to_plane + i] = rise;
      to[MINIMA * to_plane + i] = least;
      to[MAXIMA * to_plane + i] = most;
    }
  }
}
