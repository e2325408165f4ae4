package io.lockstep.core.internal.cuda;

import static io.lockstep.core.internal.cuda.ProductSpace.NO_SHIFT;
import static io.lockstep.core.internal.cuda.ProductSpace.TILE_CELLS;
import static io.lockstep.core.internal.cuda.ProductSpace.WARP;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.Origins;
import io.lockstep.core.internal.block.Segment;
import io.lockstep.core.internal.block.Tile;
import io.lockstep.core.internal.learn.Centers;
import io.lockstep.core.internal.learn.ClusterSums;
import io.lockstep.core.internal.learn.Examples;
import io.lockstep.core.internal.learn.Loss;
import io.lockstep.core.internal.learn.Screen;
import io.lockstep.core.internal.learn.TrainingKernels;
import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.Region;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Training passes on a GPU. A segment is too little work for a launch, so kernels find their rows
 * through a table of all segments. Where a row has several scores, they are made for a batch of
 * tiles at a time: by cuBLAS for dense rows, and by the kernel that uses them for sparse ones.
 */
public final class CudaTrainingKernels implements TrainingKernels {
  /** 64 MiB of scores. */
  private static final int BATCH_CELLS = 1 << 23;

  /** Of a dense row, the cells that a lane can keep in registers beside their sums. */
  private static final int MOST_LANE_CELLS = 32;

  /** The longs in {@code struct Segment}. */
  private static final int ENTRY = 4;

  /** Consecutive tiles, and the rows that they cover. */
  private record Batch(List<Tile> tiles, long from, long to) {}

  private final MemoryPool pool;
  private final CudaDevice device;
  private final Examples examples;
  private final int width;
  private final boolean fusible;
  private final KernelSource products = KernelSource.resource("products.cu");
  private final KernelSource source;
  private final ProductSpace kept;
  private final Region table;

  public CudaTrainingKernels(MemoryPool gpuPool, Examples examples) {
    this.pool = gpuPool;
    this.device = CudaDevice.of(gpuPool);
    this.examples = examples;
    width = examples.width();
    List<Segment> segments = examples.segments();
    ProductSpace.check(segments, width, device);
    int laneCells =
        segments.stream().anyMatch(Segment.Dense.class::isInstance) ? (width + WARP - 1) / WARP : 1;
    fusible = laneCells <= MOST_LANE_CELLS;
    source =
        specialize(
            KernelSource.resource("training.cu"),
            segments.isEmpty() ? DataType.FLOAT64 : segments.get(0).values().region().type(),
            fusible ? laneCells : 1);
    kept = new ProductSpace(pool, products);
    table = kept.upload(Region.of(table(examples)));
  }

  static KernelSource specialize(KernelSource source, DataType type, int laneCells) {
    return ProductSpace.specialize(source, type).define("LANE_CELLS", laneCells);
  }

  @Override
  public double[] spread(Origins origins, @Nullable Region nearest) {
    int figures = origins.cells.length;
    try (var space = new ProductSpace(pool, products)) {
      Region sums = space.zeros(2L * figures);
      long[] more = {nearest == null ? 0 : perRow(nearest), figures, sums.address()};
      launch("spread", allRows(), concat(upload(space, origins), more));
      return Elements.read(sums, new double[2 * figures]);
    }
  }

  @Override
  @SuppressWarnings("EnumOrdinal") // The kernels number the losses in the same order.
  public void gradient(
      Loss loss, Region labels, Origins origin, int count, double[] model, double[] sums) {
    try (var space = new ProductSpace(pool, products)) {
      Region total = space.zeros(sums.length);
      long factor = upload(space, model);
      long label = perRow(labels);
      if (loss != Loss.SOFTMAX && fusible && origin.areZero()) {
        launch("fused_gradient", allRows(), loss.ordinal(), label, factor, total.address());
      } else {
        long scores = scoreSpace(space, count);
        long[] point = origin.areZero() ? new long[] {NO_SHIFT, 0} : upload(space, origin);
        long[] more = {factor, count, scores, loss.ordinal(), label, total.address()};
        for (Batch batch : batches(count)) {
          score(batch, point[0], factor, count, scores);
          launch("derivatives", batch, concat(point, more));
          for (Tile tile : batch.tiles) {
            if (!tile.isSparse()) {
              long own = scoresOf(tile, batch, count, scores);
              long rows = doubles(tile, point[0]);
              device
                  .cublas()
                  .addTimesTranspose(count, width, tile.rows(), own, rows, total.address());
            }
          }
        }
      }
      Elements.read(total, sums);
    }
  }

  @Override
  public ClusterSums assign(Centers centers, Region nearest) {
    var sums = new ClusterSums(centers);
    try (var space = new ProductSpace(pool, products)) {
      Region total = space.zeros(sums.cells.length);
      findNearest("assign", centers, space, perRow(nearest), total.address());
      Elements.read(total, sums.cells);
    }
    return sums;
  }

  @Override
  public void approach(Centers centers, int first, Region nearest, Region distances) {
    try (var space = new ProductSpace(pool, products)) {
      findNearest("approach", centers, space, perRow(nearest), perRow(distances), first);
    }
  }

  @Override
  public void close() {
    kept.close();
  }

  private void findNearest(String function, Centers centers, ProductSpace space, long... more) {
    var screen = new Screen(centers);
    long model = upload(space, screen.model);
    long scores = scoreSpace(space, centers.count);
    long[] common = {
      upload(space, centers.norms),
      centers.count,
      centers.cosine ? 1 : 0,
      model,
      upload(space, screen.bounds),
      Double.doubleToRawLongBits(screen.rounding),
      Double.doubleToRawLongBits(screen.cosineSlack),
      scores
    };
    long[] arguments = concat(upload(space, centers.origins), concat(common, more));
    for (Batch batch : batches(centers.count)) {
      score(batch, NO_SHIFT, model, centers.count, scores);
      launch(function, batch, arguments);
    }
  }

  private long doubles(Tile tile, long shift) {
    return shift == NO_SHIFT ? kept.doubles(tile) : kept.copy(tile, shift);
  }

  /** Multiplies the dense tiles. Doubles in tiles of one height, as most are, take one call. */
  private void score(Batch batch, long shift, long model, int count, long scores) {
    List<Tile> run = new ArrayList<>();
    for (Tile tile : batch.tiles) {
      if (shift == NO_SHIFT && ProductSpace.isDenseDoubles(tile)) {
        if (!run.isEmpty() && run.get(0).rows() != tile.rows()) {
          scoreAlike(run, batch, model, count, scores);
          run.clear();
        }
        run.add(tile);
      } else if (!tile.isSparse()) {
        long own = scoresOf(tile, batch, count, scores);
        device.cublas().times(count, tile.rows(), width, model, doubles(tile, shift), own);
      }
    }
    if (!run.isEmpty()) {
      scoreAlike(run, batch, model, count, scores);
    }
  }

  private void scoreAlike(List<Tile> run, Batch batch, long model, int count, long scores) {
    int n = run.size();
    long[] addresses = new long[3 * n];
    for (int i = 0; i < n; i++) {
      addresses[i] = model;
      addresses[n + i] = kept.doubles(run.get(i));
      addresses[2 * n + i] = scoresOf(run.get(i), batch, count, scores);
    }
    try (var space = new ProductSpace(pool, products)) {
      device.cublas().timesEach(count, run.get(0).rows(), width, upload(space, addresses), n);
    }
  }

  private long scoreSpace(ProductSpace space, int count) {
    long rows = Math.min(examples.rows(), batchRows(count));
    return space.scratch(DataType.FLOAT64, rows * count).address();
  }

  private long scoresOf(Tile tile, Batch batch, int count, long scores) {
    return scores + (examples.firstRow(tile) - batch.from) * count * Double.BYTES;
  }

  private static int batchRows(int count) {
    return Math.max(1, BATCH_CELLS / count);
  }

  private List<Batch> batches(int count) {
    int most = batchRows(count);
    List<Tile> tiles =
        Tile.cut(
            examples.segments(),
            each -> each instanceof Segment.Sparse ? most : Math.min(most, TILE_CELLS / width));
    List<Batch> batches = new ArrayList<>();
    for (int first = 0, end = 0; first < tiles.size(); first = end) {
      long from = examples.firstRow(tiles.get(first));
      long rows = 0;
      while (end < tiles.size() && rows + tiles.get(end).rows() <= most) {
        rows += tiles.get(end++).rows();
      }
      batches.add(new Batch(tiles.subList(first, end), from, from + rows));
    }
    return batches;
  }

  private Batch allRows() {
    return new Batch(List.of(), 0, examples.rows());
  }

  private void launch(String function, Batch batch, long... more) {
    int segment = batch.tiles.isEmpty() ? 0 : batch.tiles.get(0).index();
    long[] rows = {
      table.slice((long) segment * ENTRY, ENTRY).address(),
      width,
      batch.from,
      batch.to,
      perRow(examples.weights())
    };
    device.kernel(source, function).launchOver((batch.to - batch.from) * WARP, concat(rows, more));
  }

  private long perRow(Region region) {
    if (region.device() != device || region.length() != examples.rows()) {
      throw new IllegalArgumentException(
          "Expected an element for each of %,d rows, on %s."
              .formatted(examples.rows(), device.name()));
    }
    return region.address();
  }

  /** The arguments that {@code ORIGINS} stands for. */
  private static long[] upload(ProductSpace space, Origins origins) {
    int head = origins.starts.length;
    int[] index = new int[head + origins.columns.length];
    for (int p = 0; p < head; p++) index[p] = head + origins.starts[p];
    System.arraycopy(origins.columns, 0, index, head, origins.columns.length);
    return new long[] {upload(space, origins.cells), upload(space, index)};
  }

  private static long upload(ProductSpace space, Object array) {
    return space.upload(Region.of(array)).address();
  }

  private static long[] concat(long[] first, long[] second) {
    return LongStream.concat(Arrays.stream(first), Arrays.stream(second)).toArray();
  }

  private static long[] table(Examples examples) {
    long[] table = new long[(examples.segments().size() + 1) * ENTRY];
    int at = 0;
    for (Segment segment : examples.segments()) {
      table[at] = segment.values().region().address();
      if (segment instanceof Segment.Sparse sparse) {
        table[at + 1] = sparse.rowStarts().region().address();
        table[at + 2] = sparse.columns().region().address();
      }
      table[at + ENTRY + 3] = table[at + 3] + segment.rows();
      at += ENTRY;
    }
    return table;
  }
}
