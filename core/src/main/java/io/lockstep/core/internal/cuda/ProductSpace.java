package io.lockstep.core.internal.cuda;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.Segment;
import io.lockstep.core.internal.block.Tile;
import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.Region;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/**
 * Scratch space for products on a GPU, in which tiles become the dense doubles that cuBLAS takes.
 * Closing frees it once the stream is done with it.
 */
final class ProductSpace implements AutoCloseable {
  /** 16 MiB of doubles: a whole segment of floats. */
  static final int TILE_CELLS = 1 << 21;

  static final int WARP = 32;
  static final long NO_SHIFT = 0;

  private final MemoryPool pool;
  private final CudaDevice device;
  private final KernelSource source;
  private final List<Allocation> allocations = new ArrayList<>();
  private Region doubles = Region.of(new double[0]);

  /** The source is {@code products.cu}. */
  ProductSpace(MemoryPool pool, KernelSource source) {
    this.pool = pool;
    this.device = CudaDevice.of(pool);
    this.source = source;
  }

  static KernelSource specialize(KernelSource source, DataType type) {
    return source.define("CELL", type == DataType.FLOAT32 ? "float" : "double");
  }

  /** Whether cuBLAS can read the tile where it lies. */
  static boolean isDenseDoubles(Tile tile) {
    return !tile.isSparse() && tile.segment().values().region().type() == DataType.FLOAT64;
  }

  /** A kernel would read out of bounds, and that costs the process its GPU. */
  static void check(List<Segment> segments, int width, CudaDevice device) {
    for (Segment segment : segments) {
      if (segment.values().region().device() != device || segment.width() != width) {
        throw new IllegalArgumentException(
            "Every segment must be on %s, with rows of width %d.".formatted(device.name(), width));
      }
    }
  }

  Region scratch(DataType type, long length) {
    Allocation allocation = pool.allocate("product scratch", "matrix products", type, length);
    allocations.add(allocation);
    return allocation.region();
  }

  Region zeros(long length) {
    Region zeros = scratch(DataType.FLOAT64, length);
    zeros.zero();
    return zeros;
  }

  Region upload(Region region) {
    Region here = region.device() == device ? region : scratch(region.type(), region.length());
    region.copyTo(here);
    return here;
  }

  /** The address of the tile as dense doubles. The next call may overwrite them. */
  long doubles(Tile tile) {
    return isDenseDoubles(tile)
        ? tile.partOf(tile.segment().values().region(), tile.width()).address()
        : copy(tile, NO_SHIFT);
  }

  /** As {@link #doubles}, but always a copy, less the shift. */
  long copy(Tile tile, long shift) {
    int width = tile.width();
    long cells = (long) tile.rows() * width;
    if (doubles.length() < cells) {
      doubles = scratch(DataType.FLOAT64, Math.max(cells, TILE_CELLS));
    }
    long from =
        tile.isSparse() ? 0 : tile.partOf(tile.segment().values().region(), width).address();
    kernel("widen", tile).launchOver(cells, from, cells, width, shift, doubles.address());
    if (tile.isSparse()) {
      launchSparse("sparse_scatter", tile, width, doubles.address());
    }
    return doubles.address();
  }

  /** One warp for each row. */
  void launchSparse(String function, Tile tile, long... more) {
    var sparse = (Segment.Sparse) tile.segment();
    LongStream rows =
        LongStream.of(
            sparse.rowStarts().region().slice(tile.from(), tile.rows() + 1L).address(),
            sparse.columns().region().address(),
            sparse.values().region().address(),
            tile.rows());
    kernel(function, tile)
        .launchOver(
            (long) tile.rows() * WARP, LongStream.concat(rows, Arrays.stream(more)).toArray());
  }

  Kernel kernel(String function, Tile tile) {
    return device.kernel(specialize(source, tile.segment().values().region().type()), function);
  }

  @Override
  public void close() {
    allocations.forEach(Allocation::release);
  }
}
