// RowKernels, for segments whose cells are of type CELL. A row belongs to a team of `lanes` threads,
// a power of two up to a warp, which take its stored cells in turn. Dense rows have null `starts`.
// RowFigures.java and QueryPoint.java explain the arithmetic.
#include "common.cuh"

constexpr double TRUSTED = 0x1p-6;

#define ROWS int *starts, int *columns, CELL *values, i64 width, i64 rows, i64 lanes
#define EACH_ROW(row)                                                                     \
  for (Row row = {starts, columns, values, width, (int)lanes, thread_index() / lanes};    \
       row.index < rows && row.find(); row.index += thread_count() / lanes)
#define IN_TURN(k, count) for (i64 k = row.lane(); k < (count); k += row.lanes)

INLINE i64 start_of(const int* starts, i64 width, i64 row) { return starts ? starts[row] : row * width; }

struct Row {
  const int *starts, *columns;
  const CELL* values;
  i64 width;
  int lanes;
  i64 index, first, count;

  INLINE bool find() {
    first = start_of(starts, width, index);
    count = start_of(starts, width, index + 1) - first;
    return true;
  }
  INLINE double cell(i64 k) const { return values[first + k]; }
  INLINE int column(i64 k) const { return starts ? columns[first + k] : (int)k; }
  INLINE int lane() const { return threadIdx.x & (lanes - 1); }
  INLINE unsigned team() const { return 0xffffffffu >> (32 - lanes) << (threadIdx.x % 32 - lane()); }

  // Every lane gets the same sum.
  INLINE double sum(double term) const {
    for (int gap = lanes / 2; gap > 0; gap /= 2) term += __shfl_xor_sync(team(), term, gap);
    return term;
  }
  template <typename T>
  INLINE void report(T* results, T result) const {
    if (lane() == 0) results[index] = result;
  }
};

INLINE double scale_for(double squares) {
  return squares < 0x1p-900 ? 0x1p600 : squares == infinity() ? 0x1p-600 : 1;
}

INLINE double join(double a, double b) {
  double scale = scale_for(a * a + b * b);
  return sqrt((a * scale) * (a * scale) + (b * scale) * (b * scale)) / scale;
}

// The sums of the squares of the stored cells, and of something more, at a scale that is safe.
struct Sums {
  double scale, squares, more;
};
enum More { NOTHING, DOT, COVERED };

// With DOT, `more` is the product with the point. With COVERED, the point is taken off the cells, and
// `more` is its own squares in their columns, unscaled. Only a row that needs a scale is read twice.
template <More MORE>
INLINE Sums add_squares(const Row& row, const double* point) {
  for (double scale = 1;;) {
    double squares = 0, more = 0;
    IN_TURN(k, row.count) {
      double y = MORE == NOTHING ? 0 : point[row.column(k)];
      double x = (MORE == COVERED ? row.cell(k) - y : row.cell(k)) * scale;
      squares += x * x;
      if (MORE != NOTHING) more += (MORE == DOT ? x : y) * y;
    }
    squares = row.sum(squares);
    if (scale != 1 || scale_for(squares) == 1) return {scale, squares, MORE == NOTHING ? 0 : row.sum(more)};
    scale = scale_for(squares);
  }
}

KERNEL row_sums(ROWS, double* results) {
  EACH_ROW(row) {
    double sum = 0;
    IN_TURN(k, row.count) sum += row.cell(k);
    row.report(results, row.sum(sum));
  }
}

KERNEL row_norms(ROWS, double* results) {
  EACH_ROW(row) {
    Sums sums = add_squares<NOTHING>(row, nullptr);
    row.report(results, sqrt(sums.squares) / sums.scale);
  }
}

HEAVY_KERNEL row_cosines(ROWS, const double* point, double point_squares, double* results) {
  EACH_ROW(row) {
    Sums sums = add_squares<DOT>(row, point);
    row.report(results, sums.more / (sqrt(sums.squares) * sqrt(point_squares)));
  }
}

// The norm of the point's cells in the columns that a sparse row leaves out.
INLINE double norm_of_gaps(const Row& row, const double* point, const double* tree) {
  auto node = [&](i64 i) { return i < row.width ? tree[i] : point[i - row.width]; };
  double norm = 0;
  IN_TURN(k, row.count + 1) {
    i64 low = row.width + (k == 0 ? 0 : row.column(k - 1) + 1);
    i64 high = row.width + (k < row.count ? row.column(k) : row.width);
    for (; low < high; low = (low + 1) / 2, high /= 2) {
      norm = join(norm, join(low % 2 ? node(low) : 0, high % 2 ? node(high - 1) : 0));
    }
  }
  for (int gap = row.lanes / 2; gap > 0; gap /= 2) norm = join(norm, __shfl_xor_sync(row.team(), norm, gap));
  return norm;
}

HEAVY_KERNEL row_distances(ROWS, const double* point, double point_squares, const double* tree, double* results) {
  EACH_ROW(row) {
    Sums sums = add_squares<COVERED>(row, point);
    double distance = sqrt(sums.squares) / sums.scale;
    if (starts) {
      double all = sums.squares / sums.scale / sums.scale + (point_squares - sums.more);
      bool trusted = all >= TRUSTED * point_squares && scale_for(all) == 1;
      distance = trusted ? sqrt(all) : join(distance, norm_of_gaps(row, point, tree));
    }
    row.report(results, distance);
  }
}

// The cell that is greatest when multiplied by the sign, or its column.
KERNEL row_extremes(ROWS, i64 sign, i64 wants_column, void* results) {
  EACH_ROW(row) {
    double best = -infinity();
    int best_column = 0x7fffffff;
    auto offer = [&](double value, int column) {
      bool ties = value == best || (value != value && best != best);
      if (ties ? column < best_column : value > best || value != value) best = value, best_column = column;
    };
    // The first column left out is the least k that is not its cell's column, and it wins their tie.
    if (row.count < width) offer(sign * 0.0, (int)row.count);
    IN_TURN(k, row.count) {
      offer(sign * row.cell(k), row.column(k));
      if (row.column(k) != k) offer(sign * 0.0, (int)k);
    }
    for (int gap = row.lanes / 2; gap > 0; gap /= 2) {
      double value = __shfl_xor_sync(row.team(), best, gap);
      offer(value, __shfl_xor_sync(row.team(), best_column, gap));
    }
    if (wants_column) row.report((i64*)results, (i64)best_column);
    else row.report((double*)results, sign * best);
  }
}

KERNEL scale_rows(ROWS, const double* factors, CELL* scaled) {
  EACH_ROW(row) {
    double factor = factors[row.index];
    IN_TURN(k, row.count) scaled[row.first + k] = (CELL)(row.cell(k) * factor);
  }
}

// The row is still in the cache when it is read again.
HEAVY_KERNEL normalize_rows(ROWS, CELL* normalized) {
  EACH_ROW(row) {
    Sums sums = add_squares<NOTHING>(row, nullptr);
    double norm = sums.squares == 0 ? 1 : sqrt(sums.squares);
    IN_TURN(k, row.count) normalized[row.first + k] = (CELL)(row.cell(k) * sums.scale / norm);
  }
}

HEAVY_KERNEL center_rows(ROWS, const double* shift, const double* divisors, CELL* centered) {
  EACH_ROW(row) {
    auto put = [&](i64 j, double x) { centered[row.index * width + j] = (CELL)((x - shift[j]) / divisors[j]); };
    if (row.count < width) {
      IN_TURN(j, width) put(j, 0);
      __syncwarp(row.team());
    }
    IN_TURN(k, row.count) put(row.column(k), row.cell(k));
  }
}

// Fills rows, whose starts are set, from the chosen rows of another segment.
KERNEL gather_rows(ROWS, const int* from_starts, const int* from_columns, const CELL* from_values, const int* chosen) {
  EACH_ROW(row) {
    i64 from = start_of(from_starts, width, chosen[row.index]);
    IN_TURN(k, row.count) {
      values[row.first + k] = from_values[from + k];
      if (starts) columns[row.first + k] = from_columns[from + k];
    }
  }
}

// Adds the outer product of each row and that of B. It adds with atomics, so the last bits of the sum
// can differ from run to run. The sum has fewer than 2^31 cells, and so a row has fewer pairs.
HEAVY_KERNEL add_row_products(ROWS, const int* b_starts, const int* b_columns, const void* b_values, i64 b_width,
                              i64 b_has_floats, double* sum) {
  EACH_ROW(row) {
    i64 b_first = start_of(b_starts, b_width, row.index);
    unsigned b_count = start_of(b_starts, b_width, row.index + 1) - b_first;
    IN_TURN(pair, row.count * b_count) {
      unsigned k = (unsigned)pair / b_count, b_k = (unsigned)pair % b_count;
      i64 at = b_first + b_k;
      double b = b_has_floats ? ((const float*)b_values)[at] : ((const double*)b_values)[at];
      atomicAdd(sum + row.column(k) * b_width + (b_starts ? b_columns[at] : b_k), row.cell(k) * b);
    }
  }
}
