package io.lockstep.core.internal.cuda;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.MatrixKernels;
import io.lockstep.core.internal.block.Segment;
import io.lockstep.core.internal.block.Tile;
import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.Region;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Products on a GPU. Dense doubles go to cuBLAS where they lie; floats, and rows that need a shift,
 * are first written to a tile of doubles. Sparse rows have kernels of their own, except in Gram.
 */
public final class CudaMatrixKernels implements MatrixKernels {
  /** 16 MiB of doubles: a whole segment of floats. */
  private static final int TILE_CELLS = 1 << 21;

  private static final int WARP = 32;
  private static final long NO_SHIFT = 0;

  private final MemoryPool pool;
  private final CudaDevice device;
  private final KernelSource source = KernelSource.resource("products.cu");

  public CudaMatrixKernels(MemoryPool gpuPool) {
    this.pool = gpuPool;
    this.device = CudaDevice.of(gpuPool);
  }

  static KernelSource specialize(KernelSource source, DataType type) {
    return source.define("CELL", type == DataType.FLOAT32 ? "float" : "double");
  }

  @Override
  public void times(List<Segment> segments, Region factor, int count, List<Region> products) {
    if (factor.isEmpty()) {
      products.forEach(Region::zero);
      return;
    }
    int width = (int) (factor.length() / count);
    try (var work = new Work(segments, width)) {
      long columns = work.upload(factor).address();
      for (Tile tile : work.tiles) {
        Region target = tile.partOf(products.get(tile.index()), count);
        try (var staging = new Work(List.of(), width)) {
          Region product = target.device() == device ? target : staging.scratch(target.length());
          if (tile.isSparse()) {
            launchSparse("sparse_times", tile, width, columns, count, product.address());
          } else {
            long rows = work.doubles(tile, NO_SHIFT);
            device
                .cublas()
                .transposeTimes(count, tile.rows(), width, columns, rows, product.address());
          }
          product.copyTo(target);
        }
      }
    }
  }

  @Override
  public void transposeTimes(List<Segment> segments, List<Region> weights, Region sum) {
    if (sum.isEmpty()) {
      return;
    }
    int width = (int) sum.length();
    try (var work = new Work(segments, width)) {
      Region total = sum.device() == device ? sum : work.scratch(width);
      total.zero();
      for (Tile tile : work.tiles) {
        try (var staging = new Work(List.of(), width)) {
          long weight = staging.upload(tile.partOf(weights.get(tile.index()), 1)).address();
          if (tile.isSparse()) {
            launchSparse("sparse_add_rows", tile, weight, total.address());
          } else {
            long rows = work.doubles(tile, NO_SHIFT);
            device.cublas().addTimes(width, tile.rows(), rows, weight, total.address());
          }
        }
      }
      total.copyTo(sum);
    }
  }

  @Override
  public double[] gram(List<Segment> segments, double[] shift) {
    int width = shift.length;
    double[] result = new double[width * width];
    if (width == 0) {
      return result;
    }
    try (var work = new Work(segments, width)) {
      Region gram = work.scratch(result.length);
      gram.zero();
      boolean shifts = Arrays.stream(shift).anyMatch(by -> by != 0);
      long by = shifts ? work.upload(Region.of(shift)).address() : NO_SHIFT;
      for (Tile tile : Tile.cut(segments, segment -> TILE_CELLS / width)) {
        long rows = work.doubles(tile, by);
        device.cublas().addTimesOwnTranspose(width, tile.rows(), rows, gram.address());
      }
      return Elements.read(gram, result);
    }
  }

  /** One warp for each row. */
  private void launchSparse(String function, Tile tile, long... more) {
    var sparse = (Segment.Sparse) tile.segment();
    long[] rows = {
      sparse.rowStarts().region().slice(tile.from(), tile.rows() + 1L).address(),
      sparse.columns().region().address(),
      sparse.values().region().address(),
      tile.rows()
    };
    long[] arguments = Arrays.copyOf(rows, rows.length + more.length);
    System.arraycopy(more, 0, arguments, rows.length, more.length);
    kernel(function, tile).launchOver((long) tile.rows() * WARP, arguments);
  }

  private Kernel kernel(String function, Tile tile) {
    return device.kernel(specialize(source, tile.segment().values().region().type()), function);
  }

  /** Scratch space, which closing frees once the stream is done with it. */
  private final class Work implements AutoCloseable {
    /** Sparse segments are whole, and dense ones are cut to fit the tile of doubles. */
    final List<Tile> tiles;

    private final List<Allocation> allocations = new ArrayList<>();
    private Region doubles = Region.of(new double[0]);

    Work(List<Segment> segments, int width) {
      for (Segment segment : segments) {
        // A kernel would read out of bounds, and that costs the process its GPU.
        if (segment.values().region().device() != device || segment.width() != width) {
          throw new IllegalArgumentException(
              "Every segment must be on %s, with rows of width %d."
                  .formatted(device.name(), width));
        }
      }
      tiles =
          Tile.cut(
              segments,
              segment -> segment instanceof Segment.Sparse ? segment.rows() : TILE_CELLS / width);
    }

    Region scratch(long length) {
      Allocation allocation =
          pool.allocate("product scratch", "matrix products", DataType.FLOAT64, length);
      allocations.add(allocation);
      return allocation.region();
    }

    Region upload(Region region) {
      Region here = region.device() == device ? region : scratch(region.length());
      region.copyTo(here);
      return here;
    }

    /** The address of the tile as dense, shifted doubles. The next call may overwrite them. */
    long doubles(Tile tile, long shift) {
      Region values = tile.segment().values().region();
      int width = tile.width();
      if (!tile.isSparse() && values.type() == DataType.FLOAT64 && shift == NO_SHIFT) {
        return tile.partOf(values, width).address();
      }
      long cells = (long) tile.rows() * width;
      if (doubles.length() < cells) {
        doubles = scratch(Math.max(cells, TILE_CELLS));
      }
      long from = tile.isSparse() ? 0 : tile.partOf(values, width).address();
      kernel("widen", tile).launchOver(cells, from, cells, width, shift, doubles.address());
      if (tile.isSparse()) {
        launchSparse("sparse_scatter", tile, width, doubles.address());
      }
      return doubles.address();
    }

    @Override
    public void close() {
      allocations.forEach(Allocation::release);
    }
  }
}
