// What matrix products need beside cuBLAS, for segments whose cells are of type CELL. Results are
// doubles. A sparse row belongs to one warp, whose lanes take its entries in turn.
#include "common.cuh"

constexpr int WARP = 32;

#define SPARSE_ROWS const int *starts, const int *columns, const CELL *values, i64 rows
#define EACH_ROW(row) for (i64 row = thread_index() / WARP; row < rows; row += thread_count() / WARP)
#define EACH_ENTRY(at, row) \
  for (i64 at = starts[row] + (i64)(threadIdx.x % WARP); at < starts[row + 1]; at += WARP)

// Writes dense rows as doubles, less their column's shift. Null cells or shifts count as zeros.
KERNEL widen(const CELL* cells, i64 count, i64 width, const double* shift, double* tile) {
  GRID_STRIDE(i, 0, count) {
    tile[i] = (cells ? (double)cells[i] : 0.0) - (shift ? shift[i % width] : 0.0);
  }
}

// Scales dense rows by the roots of their weights.
KERNEL weigh(double* tile, i64 count, i64 width, const double* weights) {
  GRID_STRIDE(i, 0, count) tile[i] *= sqrt(weights[i / width]);
}

// Adds sparse rows to dense ones.
KERNEL sparse_scatter(SPARSE_ROWS, i64 width, double* tile) {
  EACH_ROW(row) EACH_ENTRY(at, row) tile[row * width + columns[at]] += values[at];
}

// The factor lies column after column, and the product row after row.
KERNEL sparse_times(SPARSE_ROWS, i64 width, const double* factor, i64 count, double* product) {
  EACH_ROW(row) {
    for (i64 j = 0; j < count; j++) {
      double dot = 0;
      EACH_ENTRY(at, row) dot += values[at] * factor[j * width + columns[at]];
      for (int gap = WARP / 2; gap > 0; gap /= 2) dot += __shfl_down_sync(0xffffffff, dot, gap);
      if (threadIdx.x % WARP == 0) product[row * count + j] = dot;
    }
  }
}

// It adds with atomics, so the last bits of the sum can differ from run to run.
KERNEL sparse_add_rows(SPARSE_ROWS, const double* weights, double* sum) {
  EACH_ROW(row) EACH_ENTRY(at, row) atomicAdd(sum + columns[at], values[at] * weights[row]);
}
