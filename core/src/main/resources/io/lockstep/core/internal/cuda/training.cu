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

// One score with its intercept. cuBLAS has multiplied the dense rows already.
INLINE double score(const Row& row, i64 width, const double* model, i64 count, i64 c, const double* dense) {
  double sum = row.sparse ? 0 : dense[c];
  for (i64 at = 0; row.sparse && at < row.length; at++) {
    sum += row.values[at] * model[row.columns[at] * count + c];
  }
  return sum + model[width * count + c];
}

// Returns the loss of a single score, and replaces the score by the derivative.
INLINE double differentiate(i64 loss, double& value, double label) {
  if (loss == SQUARED) {
    value -= label;
    return value * value / 2;
  }
  double against = label > 0 ? -value : value;
  double small = exp(-fabs(against));
  double wrong = (against > 0 ? 1 : small) / (1 + small);
  value = label > 0 ? -wrong : wrong;
  return fmax(against, 0.0) + log1p(small);
}

KERNEL spread(ROWS, const double* shift, double* sums) {
  EACH_ROW(r) {
    Row row = find(segment, width, r);
    double weight = weights[r];
    BY_LANE(at, row.length) {
      i64 column = row.column(at);
      double gap = row.values[at] - shift[column];
      atomicAdd(sums + 4 * column, weight * gap);
      atomicAdd(sums + 4 * column + 1, weight * gap * gap);
      atomicAdd(sums + 4 * column + 2, weight);
      if (weight > 0) atomicAdd(sums + 4 * column + 3, 1.0);
    }
  }
}

// The whole gradient of a model with one score, in one read of the rows. Dense rows are at most
// LANE_CELLS warps wide, so that a lane keeps its columns' sums in registers.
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
    total += weights[r] * differentiate(loss, value, labels[r]);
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
HEAVY_KERNEL derivatives(ROWS, const double* model, i64 count, double* scores, i64 loss,
                         const double* labels, double* sums) {
  double total = 0;
  EACH_ROW(r) {
    Row row = find(segment, width, r);
    double* own = scores + (r - from) * count;
    double weight = weights[r], label = labels[r], most = -infinity(), sum = 0;
    BY_LANE(c, count) {
      own[c] = score(row, width, model, count, c, own);
      most = fmax(most, own[c]);
    }
    if (loss == SOFTMAX) {
      most = warp_max(most);
      BY_LANE(c, count) sum += exp(own[c] - most);
      sum = warp_sum(sum);
    }
    BY_LANE(c, count) {
      double value = own[c];
      if (loss == SOFTMAX) {
        bool right = c == (i64)label;
        total += right ? weight * (log(sum) - (value - most)) : 0;
        value = exp(value - most) / sum - right;
      } else {
        total += weight * differentiate(loss, value, label);
      }
      own[c] = value *= weight;
      atomicAdd(sums + width * count + c, value);
      for (i64 at = 0; row.sparse && at < row.length; at++) {
        atomicAdd(sums + row.columns[at] * count + c, row.values[at] * value);
      }
    }
  }
  add_once(sums + (width + 1) * count, warp_sum(total));
}

#define CENTERS \
  const double *model, i64 count, const double *scores, const double *cells, const double *norms, i64 cosine

struct Nearest {
  int cluster;
  double scale;
  double distance;
};

// As in HostClustering. Every lane gets the result.
INLINE Nearest nearest_to(const Row& row, i64 width, CENTERS) {
  double least = infinity();
  int cluster = 0;
  BY_LANE(c, count) {
    double value = score(row, width, model, count, c, scores);
    if (value < least) least = value, cluster = c;
  }
  for (int gap = WARP / 2; gap > 0; gap /= 2) {
    double value = __shfl_xor_sync(ALL_LANES, least, gap);
    int other = __shfl_xor_sync(ALL_LANES, cluster, gap);
    if (value < least || (value == least && other < cluster)) least = value, cluster = other;
  }
  double scale = 1;
  if (cosine) {
    double norm = 0;
    BY_LANE(at, row.length) norm += (double)row.values[at] * row.values[at];
    scale = 1 / sqrt(warp_sum(norm));
  }
  double squares = 0 * scale, covered = 0;
  BY_LANE(at, row.length) {
    double cell = cells[cluster * width + row.column(at)];
    double gap = row.values[at] * scale - cell;
    squares += gap * gap;
    covered += cell * cell;
  }
  squares = warp_sum(squares);
  if (row.sparse) squares += fmax(0.0, norms[cluster] - warp_sum(covered));
  return {cluster, scale, cosine ? squares / 2 : squares};
}

// The sums lie as in ClusterSums.
KERNEL assign(ROWS, CENTERS, int* nearest, double* sums) {
  double* totals = sums + count * width;
  double cost = 0, moves = 0;
  EACH_ROW(r) {
    Row row = find(segment, width, r);
    Nearest best = nearest_to(row, width, model, count, scores + (r - from) * count, cells, norms, cosine);
    double weight = weights[r], by = weight * best.scale;
    BY_LANE(at, row.length) atomicAdd(sums + best.cluster * width + row.column(at), by * row.values[at]);
    if (lane() == 0) {
      atomicAdd(totals + best.cluster, weight);
      atomicAdd(totals + count + best.cluster, 1.0);
      cost += weight * best.distance;
      moves += nearest[r] != best.cluster;
      nearest[r] = best.cluster;
    }
  }
  add_once(totals + 2 * count, cost);
  add_once(totals + 2 * count + 1, moves);
}

KERNEL approach(ROWS, CENTERS, int* nearest, double* distances, i64 first) {
  EACH_ROW(r) {
    Row row = find(segment, width, r);
    Nearest best = nearest_to(row, width, model, count, scores + (r - from) * count, cells, norms, cosine);
    if (lane() == 0 && !(best.distance >= distances[r])) {
      distances[r] = best.distance;
      nearest[r] = first + best.cluster;
    }
  }
}
