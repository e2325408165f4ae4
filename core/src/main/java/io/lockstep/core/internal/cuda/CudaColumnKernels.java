package io.lockstep.core.internal.cuda;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.ColumnKernels;
import io.lockstep.core.internal.block.ColumnMoments;
import io.lockstep.core.internal.block.Segment;
import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.Region;
import java.util.List;

/**
 * Column statistics on a GPU. One launch reads all segments, through a table of their addresses.
 * Moments lie on the device as planes of doubles, in the order of {@link ColumnMoments}' fields.
 */
public final class CudaColumnKernels implements ColumnKernels {
  private static final int PLANES = 6;
  private static final int PLANES_OF_SUMS = 2;
  private static final int TABLE_FIELDS = 3;

  /** How many partial results one thread merges. */
  private static final int FOLD = 16;

  /** Up to this width, the wait for each plane would take longer than its bytes do. */
  private static final int MOST_WIDTH_OF_ONE_DOWNLOAD = 1 << 14;

  private final MemoryPool pool;
  private final CudaDevice device;
  private final KernelSource dense = KernelSource.resource("dense_columns.cu");
  private final KernelSource sparse = KernelSource.resource("sparse_columns.cu");

  public CudaColumnKernels(MemoryPool gpuPool) {
    this.pool = gpuPool;
    this.device = CudaDevice.of(gpuPool);
  }

  @Override
  public ColumnMoments measure(List<Segment> segments, int width, Measure measure) {
    if (width == 0 || segments.isEmpty()) {
      return new ColumnMoments(width);
    }
    DataType type = segments.get(0).values().region().type();
    for (Segment segment : segments) {
      Region values = segment.values().region();
      // A kernel would read out of bounds, and that costs the process its GPU.
      if (values.device() != device || values.type() != type || segment.width() != width) {
        throw new IllegalArgumentException(
            "Every segment must be on %s, with %s rows of width %d."
                .formatted(device.name(), type, width));
      }
    }
    List<Segment.Dense> denseOnes = only(Segment.Dense.class, segments);
    List<Segment.Sparse> sparseOnes = only(Segment.Sparse.class, segments);
    if (denseOnes.isEmpty()) {
      return measureSparse(sparseOnes, type, width, measure);
    }
    ColumnMoments moments = measureDense(denseOnes, type, width, measure);
    return sparseOnes.isEmpty()
        ? moments
        : moments.merge(measureSparse(sparseOnes, type, width, measure));
  }

  static KernelSource specialize(KernelSource source, DataType type, Measure measure) {
    String cell =
        switch (type) {
          case FLOAT32 -> "float";
          case FLOAT64 -> "double";
          default -> throw new IllegalArgumentException("A segment cannot hold " + type);
        };
    return source.define("CELL", cell).define("MEASURE", measure.name());
  }

  static KernelSource specialize(KernelSource source, Stripes stripes) {
    return source.define("VECTOR", stripes.vector()).define("DEPTH", stripes.depth());
  }

  private ColumnMoments measureDense(
      List<Segment.Dense> segments, DataType type, int width, Measure measure) {
    Stripes stripes = Stripes.of(type, width);
    KernelSource source = specialize(specialize(dense, type, measure), stripes);
    Kernel scan = device.kernel(source, "measure_lanes");
    Kernel fold = device.kernel(source, "merge_lanes");

    long[] entries = new long[TABLE_FIELDS * segments.size()];
    long tiles = 0;
    int at = 0;
    for (Segment segment : segments) {
      Region cells = segment.values().region();
      tiles += stripes.tilesIn(cells.length());
      entries[at++] = cells.address();
      entries[at++] = cells.length();
      entries[at++] = tiles;
    }
    long teams = Math.max(1, Math.min(tiles, scan.residentThreads() / stripes.slots()));
    long lanes = teams * stripes.cells();
    int planes = planes(measure);
    // The last fold packs the planes, behind the lanes. With one lane a column there is no fold.
    long resultAt = lanes == width ? 0 : planes * lanes;

    try (Allocation table = scratch(DataType.INT64, entries.length);
        Allocation work = scratch(DataType.FLOAT64, resultAt + (long) planes * width)) {
      Region.of(entries).copyTo(table.region());
      long partials = work.region().address();
      Region result = work.region().slice(resultAt, (long) planes * width);
      scan.launch(
          teams * stripes.slots(),
          table.region().address(),
          tiles,
          stripes.slots(),
          teams,
          partials);
      for (long count = lanes; count > width; ) {
        long fewer = (count / width + FOLD - 1) / FOLD * width;
        boolean last = fewer == width;
        fold.launchOver(
            fewer,
            partials,
            lanes,
            count,
            last ? result.address() : partials,
            last ? width : lanes,
            fewer);
        count = fewer;
      }
      return download(result, width);
    }
  }

  private ColumnMoments measureSparse(
      List<Segment.Sparse> segments, DataType type, int width, Measure measure) {
    KernelSource source = specialize(sparse, type, measure == Measure.SUMS ? measure : Measure.ALL);
    long[] entries = new long[TABLE_FIELDS * segments.size()];
    long stored = 0;
    long rows = 0;
    int at = 0;
    for (Segment.Sparse segment : segments) {
      stored += segment.values().region().length();
      rows += segment.rows();
      entries[at++] = segment.values().region().address();
      entries[at++] = segment.columns().region().address();
      entries[at++] = stored;
    }
    try (Allocation table = scratch(DataType.INT64, entries.length);
        Allocation result = scratch(DataType.FLOAT64, (long) planes(measure) * width)) {
      Region.of(entries).copyTo(table.region());
      long moments = result.region().address();
      long[] pass = {table.region().address(), stored, moments, width};
      device.kernel(source, "start").launchOver(width, moments, width);
      device.kernel(source, "add_sums").launchOver(stored, pass);
      if (measure != Measure.SUMS) {
        device.kernel(source, "finish").launchOver(width, moments, width);
        device.kernel(source, "add_spread").launchOver(stored, pass);
      }
      ColumnMoments found = download(result.region(), width);
      if (measure != Measure.SUMS) {
        found.settle();
      }
      return found.addImplicitZeros(rows);
    }
  }

  private static ColumnMoments download(Region result, int width) {
    var moments = new ColumnMoments(width);
    Region source = result;
    if (width <= MOST_WIDTH_OF_ONE_DOWNLOAD) {
      source = Region.of(new double[(int) result.length()]);
      result.copyTo(source);
    }
    double[][] planes = {
      moments.count, moments.sum, moments.deviations, moments.min, moments.max, moments.rise
    };
    for (int plane = 0; plane < result.length() / width; plane++) {
      source.slice((long) plane * width, width).copyTo(Region.of(planes[plane]));
    }
    return moments;
  }

  private Allocation scratch(DataType type, long length) {
    return pool.allocate("column scratch", "column statistics", type, length);
  }

  private static int planes(Measure measure) {
    return measure == Measure.SUMS ? PLANES_OF_SUMS : PLANES;
  }

  private static <S extends Segment> List<S> only(Class<S> kind, List<Segment> segments) {
    return segments.stream().filter(kind::isInstance).map(kind::cast).toList();
  }
}
