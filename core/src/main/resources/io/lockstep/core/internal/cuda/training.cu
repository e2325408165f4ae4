// The passes of TrainingKernels, for rows whose cells are of type CELL. A row belongs to one warp,
// whose lanes take its cells, or its scores, in turn. One launch covers many segments. Sums are
// made with atomics, so their last bits can differ from run to run.
#include "common.cuh"

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

enum Loss { SQUARED, LOGISTIC, SOFTMAX };

// Dense segments have no starts. A table ends with one more entry, whose first row is the count.
struct Segment {
  const CELL* values;
  const int* starts;
  const int* columns;
  i64 first_row;
};

struct Row {
  const CELL* values;
  const int* columns;
  i64 length;
  bool sparse;

  INLINE i64 column(i64 at) const { return sparse ? columns[at] : at; }
};

// Rows are asked for in rising order, so the segment only ever moves on.
INLINE Row find(const Segment*& segment, i64 width, i64 row) {
  while (segment[1].first_row <= row) segment++;
  i64 local = row - segment->first_row;
  if (!segment->starts) return {segment->values + local * width, nullptr, width, false};
  int start = segment->starts[local];
  return {segment->values + start, segment->columns + start, segment->starts[local + 1] - start, true};
}

#define ROWS const Segment *segment, i64 width, i64 from, i64 to, const double *weights
#define EACH_ROW(r) for (i64 r = from + thread_index() / WARP; r < to; r += thread_count() / WARP)
#define BY_LANE(i, end) for (i64 i = lane(); i < (end); i += WARP)

INLINE int lane() { return threadIdx.x % WARP; }

// Every lane gets the result.
INLINE double warp_sum(double x) {
  for (int gap = WARP / 2; gap > 0; gap /= 2) x += __shfl_xor_sync(ALL_LANES, x, gap);
  return x;
}

INLINE double warp_max(double x) {
  for (int gap = WARP / 2; gap > 0; gap /= 2) x = fmax(x, __shfl_xor_sync(ALL_LANES, x, gap));
  return x;
}

INLINE void add_once(double* sum, double x) {
  if (lane() == 0) atomicAdd(sum, x);
}

// As in Origins.java. Point p's columns lie in `index` too, from index[p] up to index[p + 1].
// Without cells there is one point, which is zero.
#define ORIGINS const double *cells, const int *index

struct Point {
  const double* cells;
  const int* columns;
  int listed;
};

INLINE Point point_of(ORIGINS, i64 width, i64 p) {
  if (!cells) return {nullptr, nullptr, 0};
  return {cells + p * width, index + index[p], index[p + 1] - index[p]};
}

INLINE bool lacks(const Row& row, int column) {
  int low = 0, high = row.length;
  while (low < high) {
    int middle = (low + high) / 2;
    if (row.columns[middle] < column) low = middle + 1;
    else high = middle;
  }
  return low == row.length || row.columns[low] != column;
}

// Calls use(column, gap) for every step-th cell of a row less a point, except where a sparse row
// and the point both have none.
template <typename Use>
INLINE void each_gap(const Row& row, const Point& point, int first, int step, Use use) {
  for (i64 at = first; at < row.length; at += step) {
    i64 column = row.column(at);
    use(column, row.values[at] - (point.listed ? point.cells[column] : 0.0));
  }
  for (int at = first; row.sparse && at < point.listed; at += step) {
    int column = point.columns[at];
    if (lacks(row, column)) use(column, -point.cells[column]);
  }
}

// One score without its intercept. cuBLAS has multiplied the dense rows already.
INLINE double product(const Row& row, const Point& origin, const double* model, i64 count, i64 c,
                      const double* dense) {
  if (!row.sparse) return dense[c];
  double sum = 0;
  each_gap(row, origin, 0, 1, [&](i64 column, double gap) { sum += gap * model[column * count + c]; });
  return sum;
}

// Returns the weighted loss of a single score, and replaces the score by the unweighted derivative.
INLINE double differentiate(i64 loss, double& value, double label, double weight) {
  if (loss == SQUARED) {
    value -= label;
    return weight * value * value / 2;
  }
  double against = label > 0 ? -value : value;
  double small = exp(-fabs(against));
  double wrong = (against > 0 ? 1 : small) / (1 + small);
  value = label > 0 ? -wrong : wrong;
  return weight * (fmax(against, 0.0) + log1p(small));
}

// The squares lie `figures` behind the sums.
KERNEL spread(ROWS, ORIGINS, const int* nearest, i64 figures, double* sums) {
  EACH_ROW(r) {
    Row row = find(segment, width, r);
    double weight = weights[r];
    i64 p = nearest ? nearest[r] : 0;
    each_gap(row, point_of(cells, index, width, p), lane(), WARP, [&](i64 column, double gap) {
      atomicAdd(sums + p * width + column, weight * gap);
      atomicAdd(sums + figures + p * width + column, weight * gap * gap);
    });
  }
}

// The whole gradient of a model with one score, in one read of rows that need no origin. Dense rows
// are at most LANE_CELLS warps wide, so that a lane keeps its columns' sums in registers.
KERNEL fused_gradient(ROWS, i64 loss, const double* labels, const double* model, double* sums) {
  double own[LANE_CELLS] = {};
  double intercept = 0, total = 0;
  EACH_ROW(r) {
    Row row = find(segment, width, r);
    CELL cells[LANE_CELLS];
    double value = 0;
    if (row.sparse) {
      BY_LANE(at, row.length) value += row.values[at] * model[row.columns[at]];
    } else {
#pragma unroll
      for (int i = 0; i < LANE_CELLS; i++) {
        int at = i * WARP + lane();
        cells[i] = at < width ? row.values[at] : 0;
        value += at < width ? cells[i] * model[at] : 0;
      }
    }
    value = warp_sum(value) + model[width];
    total += differentiate(loss, value, labels[r], weights[r]);
    value *= weights[r];
    intercept += value;
    if (row.sparse) {
      BY_LANE(at, row.length) atomicAdd(sums + row.columns[at], row.values[at] * value);
    } else {
#pragma unroll
      for (int i = 0; i < LANE_CELLS; i++) own[i] += cells[i] * value;
    }
  }
#pragma unroll
  for (int i = 0; i < LANE_CELLS; i++) {
    if (i * WARP + lane() < width && own[i] != 0) atomicAdd(sums + i * WARP + lane(), own[i]);
  }
  add_once(sums + width, intercept);
  add_once(sums + width + 1, total);
}

// Replaces scores by their derivatives, and adds all of the gradient but that of dense rows'
// coefficients, which is left to cuBLAS. A lane reads only the scores that it wrote.
HEAVY_KERNEL derivatives(ROWS, ORIGINS, const double* model, i64 count, double* scores, i64 loss,
                         const double* labels, double* sums) {
  Point origin = point_of(cells, index, width, 0);
  double total = 0;
  EACH_ROW(r) {
    Row row = find(segment, width, r);
    double* own = scores + (r - from) * count;
    double weight = weights[r], label = labels[r], most = -infinity(), sum = 0, others = 0;
    BY_LANE(c, count) {
      own[c] = product(row, origin, model, count, c, own) + model[width * count + c];
      most = fmax(most, own[c]);
    }
    if (loss == SOFTMAX) {
      most = warp_max(most);
      BY_LANE(c, count) {
        double odds = exp(own[c] - most);
        if (c == (i64)label) sum = odds;
        else others += odds;
      }
      others = warp_sum(others);
      sum = warp_sum(sum) + others;
    }
    BY_LANE(c, count) {
      double value = own[c];
      if (loss != SOFTMAX) {
        total += differentiate(loss, value, label, weight);
      } else if (c == (i64)label) {
        total += weight * (value == most ? log1p(others) : log(sum) - (value - most));
        value = -others / sum;
      } else {
        value = exp(value - most) / sum;
      }
      own[c] = value *= weight;
      atomicAdd(sums + width * count + c, value);
      if (row.sparse) {
        each_gap(row, origin, 0, 1, [&](i64 column, double gap) { atomicAdd(sums + column * count + c, gap * value); });
      }
    }
  }
  add_once(sums + (width + 1) * count, warp_sum(total));
}

// Distances from centres, as in RowDistances.java. The intrinsics keep products from being fused.

constexpr double NEARLY_PARALLEL = 1.0 / (1 << 20);

// As in Centers.norms.
struct Norm {
  double whole, grid, high, low, floor;
};

// One lane does all of it.
INLINE double plain_squares(const Row& row, double scale, const Point& center, i64 width) {
  double squares = 0;
  for (int at = 0, next = 0; at < row.length || (row.sparse && next < center.listed);) {
    int own = at < row.length ? row.column(at) : width;
    int other = !row.sparse ? own : next < center.listed ? center.columns[next] : width;
    double gap = own <= other ? __dmul_rn(row.values[at++], scale) : 0;
    if (other <= own) gap -= center.cells[other], next++;
    squares += __dmul_rn(gap, gap);
  }
  return squares;
}

INLINE double plain_distance(const Row& row, const Point& center, const Norm& norm, i64 width, bool cosine) {
  double scale = 1;
  if (cosine) {
    double dot = 0, squares = 0;
    for (int at = 0; at < row.length; at++) {
      dot += __dmul_rn(row.values[at], center.cells[row.column(at)]);
      squares += __dmul_rn(row.values[at], row.values[at]);
    }
    double length = sqrt(squares), distance = 1 - dot / (length * sqrt(norm.whole));
    if (!(distance < NEARLY_PARALLEL)) return distance;
    scale = 1 / length;
  }
  return plain_squares(row, scale, center, width) / (cosine ? 2 : 1);
}

// Every lane gets the result.
INLINE double squares_from(const Row& row, double scale, const Point& center, const Norm& norm, i64 width) {
  double squares = 0, highs = 0, lows = 0;
  BY_LANE(at, row.length) {
    double cell = center.cells[row.column(at)], gap = row.values[at] * scale - cell;
    squares += gap * gap;
    if (row.sparse) {
      double square = __dmul_rn(cell, cell), high = (square + norm.grid) - norm.grid;
      highs += high;
      lows += square - high;
    }
  }
  squares = warp_sum(squares);
  if (row.sparse) {
    squares += (norm.high - warp_sum(highs)) + (norm.low - warp_sum(lows));
    if (!(squares >= norm.floor)) squares = plain_squares(row, scale, center, width);
  }
  return 0 * scale + squares;
}

// The screen, as in Screen.java.

struct Bound {
  double length, sizes;

  INLINE double error(double rounding, double reach) const { return rounding * (4 * length * reach + sizes); }
};

#define CENTERS                                                                                  \
  ORIGINS, const Norm *norms, i64 count, i64 cosine, const double *model, const Bound *bounds, \
      double rounding, double cosine_slack, const double *scores
#define CENTERS_FOR(r) \
  cells, index, norms, count, cosine, model, bounds, rounding, cosine_slack, scores + ((r) - from) * count

// Every lane gets the least of the lanes' values and its cluster, the first of equals.
INLINE void warp_least(double& least, int& cluster) {
  for (int gap = WARP / 2; gap > 0; gap /= 2) {
    double value = __shfl_xor_sync(ALL_LANES, least, gap);
    int other = __shfl_xor_sync(ALL_LANES, cluster, gap);
    if (value < least || (value == least && other < cluster)) least = value, cluster = other;
  }
}

struct Nearest {
  int cluster;
  double scale;
  double distance;
};

// As in HostClustering. Every lane gets the result.
INLINE Nearest nearest_to(const Row& row, i64 width, CENTERS) {
  double scale = 1;
  if (cosine) {
    double norm = 0;
    BY_LANE(at, row.length) norm += (double)row.values[at] * row.values[at];
    scale = 1 / sqrt(warp_sum(norm));
  }
  auto center = [&](i64 c) { return point_of(cells, index, width, c); };
  auto score = [&](i64 c) { return product(row, Point{}, model, count, c, scores) * scale + model[width * count + c]; };

  double own = infinity(), second = infinity();
  int cluster = 0;
  BY_LANE(c, count) {
    double value = score(c);
    if (value < own) second = own, own = value, cluster = c;
    else if (value < second) second = value;
  }
  double least = own;
  warp_least(least, cluster);
  double rival = cluster % WARP == lane() ? second : own;

  double squares = squares_from(row, scale, center(cluster), norms[cluster], width);
  double reach = sqrt(squares) + bounds[cluster].length;
  double ceiling = least + bounds[cluster].error(rounding, reach) + 4 * rounding * squares +
                   (squares < NEARLY_PARALLEL ? 0 : cosine_slack);
  if (!__all_sync(ALL_LANES, rival - bounds[count].error(rounding, reach) > ceiling)) {
    least = infinity();
    cluster = 0;
    BY_LANE(c, count) {
      if (score(c) - bounds[c].error(rounding, reach) > ceiling) continue;
      double value = plain_distance(row, center(c), norms[c], width, cosine);
      if (value < least) least = value, cluster = c;
    }
    warp_least(least, cluster);
    squares = squares_from(row, scale, center(cluster), norms[cluster], width);
  }
  return {cluster, scale, cosine ? squares / 2 : squares};
}

// The sums lie as in ClusterSums.
HEAVY_KERNEL assign(ROWS, CENTERS, int* nearest, double* sums) {
  double* totals = sums + count * width;
  double cost = 0, moves = 0;
  EACH_ROW(r) {
    Row row = find(segment, width, r);
    Nearest best = nearest_to(row, width, CENTERS_FOR(r));
    double weight = weights[r], by = weight * best.scale;
    BY_LANE(at, row.length) atomicAdd(sums + best.cluster * width + row.column(at), by * row.values[at]);
    if (lane() == 0) {
      atomicAdd(totals + best.cluster, weight);
      atomicAdd(totals + count + best.cluster, 1.0);
      if (weight > 0 || !isinf(best.distance)) cost += weight * best.distance;
      moves += nearest[r] != best.cluster;
      nearest[r] = best.cluster;
    }
  }
  add_once(totals + 2 * count, cost);
  add_once(totals + 2 * count + 1, moves);
}

HEAVY_KERNEL approach(ROWS, CENTERS, int* nearest, double* distances, i64 first) {
  EACH_ROW(r) {
    Row row = find(segment, width, r);
    Nearest best = nearest_to(row, width, CENTERS_FOR(r));
    if (lane() == 0 && !(best.distance >= distances[r])) {
      distances[r] = best.distance;
      nearest[r] = first + best.cluster;
    }
  }
}
