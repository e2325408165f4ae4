// Column moments of the stored entries of sparse segments, whose cells are of type CELL. The first
// pass finds each column's mean and extremes, and the second the gaps from that mean, which
// ColumnMoments.settle completes. Both add with atomics, so the last bits can differ from run to run.
#include "common.cuh"

struct Segment {
  const CELL* values;
  const int* columns;
  i64 end_entry;  // the entries of this segment and all before it
};

// There is no atomic minimum of doubles. Until `finish`, the extremes are keys: integers that are
// ordered as the doubles are. Flipping twice gives the bits back, and both end keys become NaN.
constexpr i64 LAST_KEY = 0x7fffffffffffffffLL;
constexpr i64 FIRST_KEY = -LAST_KEY - 1;
INLINE i64 flip(i64 bits) { return bits < 0 ? bits ^ LAST_KEY : bits; }
INLINE i64 key_of(double x) { return flip(__double_as_longlong(x)); }

struct Entry {
  int column;
  double value;
};

// Finds entries by their number among all segments, in ascending order.
struct Cursor {
  const Segment* segment;
  i64 first_entry;

  INLINE Entry seek(i64 entry) {
    while (entry >= segment->end_entry) first_entry = segment++->end_entry;
    return {segment->columns[entry - first_entry], segment->values[entry - first_entry]};
  }
};

KERNEL start(double* planes, i64 width) {
  GRID_STRIDE(c, 0, width) {
    planes[COUNTS * width + c] = 0;
    planes[TOTALS * width + c] = 0;
    if (MEASURE != SUMS) {
      planes[DEVIATIONS * width + c] = 0;
      planes[RISES * width + c] = 0;
      ((i64*)planes)[MINIMA * width + c] = key_of(infinity());
      ((i64*)planes)[MAXIMA * width + c] = key_of(-infinity());
    }
  }
}

KERNEL add_sums(const Segment* segments, i64 entries, double* planes, i64 width) {
  Cursor cursor = {segments, 0};
  GRID_STRIDE(i, 0, entries) {
    Entry entry = cursor.seek(i);
    double* column = planes + entry.column;
    double x = entry.value;
    atomicAdd(column + COUNTS * width, 1.0);
    atomicAdd(column + TOTALS * width, x);
    if (MEASURE != SUMS) {
      atomicMin((i64*)column + MINIMA * width, x != x ? FIRST_KEY : key_of(x));
      atomicMax((i64*)column + MAXIMA * width, x != x ? LAST_KEY : key_of(x));
    }
  }
}

KERNEL finish(i64* planes, i64 width) {
  GRID_STRIDE(i, MINIMA * width, (MAXIMA + 1) * width) planes[i] = flip(planes[i]);
}

KERNEL add_spread(const Segment* segments, i64 entries, double* planes, i64 width) {
  Cursor cursor = {segments, 0};
  GRID_STRIDE(i, 0, entries) {
    Entry entry = cursor.seek(i);
    double* column = planes + entry.column;
    double mean = column[TOTALS * width] / column[COUNTS * width];
    double least = column[MINIMA * width], most = column[MAXIMA * width];
    double gap = entry.value - (mean < least ? least : mean > most ? most : mean);
    atomicAdd(column + RISES * width, gap);
    atomicAdd(column + DEVIATIONS * width, gap * gap);
  }
}
