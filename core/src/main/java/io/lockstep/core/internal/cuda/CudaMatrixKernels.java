package io.lockstep.core.internal.cuda;

import static io.lockstep.core.internal.cuda.ProductSpace.NO_SHIFT;
import static io.lockstep.core.internal.cuda.ProductSpace.TILE_CELLS;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.MatrixKernels;
import io.lockstep.core.internal.block.Segment;
import io.lockstep.core.internal.block.Tile;
import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.Region;
import java.util.Arrays;
import java.util.List;

/**
 * Products on a GPU. Dense doubles go to cuBLAS where they lie; floats, and rows that need a shift,
 * are first written to a tile of doubles. Sparse rows have kernels of their own, except in Gram.
 */
public final class CudaMatrixKernels implements MatrixKernels {
  private final MemoryPool pool;
  private final CudaDevice device;
  private final KernelSource source = KernelSource.resource("products.cu");

  public CudaMatrixKernels(MemoryPool gpuPool) {
    this.pool = gpuPool;
    this.device = CudaDevice.of(gpuPool);
  }

  @Override
  public void times(List<Segment> segments, Region factor, int count, List<Region> products) {
    if (factor.isEmpty()) {
      products.forEach(Region::zero);
      return;
    }
    int width = (int) (factor.length() / count);
    try (var space = space()) {
      long columns = space.upload(factor).address();
      for (Tile tile : tiles(segments, width)) {
        Region target = tile.partOf(products.get(tile.index()), count);
        try (var staging = space()) {
          Region product =
              target.device() == device
                  ? target
                  : staging.scratch(DataType.FLOAT64, target.length());
          if (tile.isSparse()) {
            space.launchSparse("sparse_times", tile, width, columns, count, product.address());
          } else {
            long rows = space.doubles(tile);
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
    try (var space = space()) {
      Region total = sum.device() == device ? sum : space.scratch(DataType.FLOAT64, width);
      total.zero();
      for (Tile tile : tiles(segments, width)) {
        try (var staging = space()) {
          long weight = staging.upload(tile.partOf(weights.get(tile.index()), 1)).address();
          if (tile.isSparse()) {
            space.launchSparse("sparse_add_rows", tile, weight, total.address());
          } else {
            long rows = space.doubles(tile);
            device.cublas().addTimes(width, tile.rows(), rows, weight, total.address());
          }
        }
      }
      total.copyTo(sum);
    }
  }

  @Override
  public double[] gram(List<Segment> segments, double[] shift, List<Region> weights) {
    int width = shift.length;
    double[] result = new double[width * width];
    if (width == 0) {
      return result;
    }
    ProductSpace.check(segments, width, device);
    try (var space = space()) {
      Region gram = space.zeros(result.length);
      boolean shifts = Arrays.stream(shift).anyMatch(by -> by != 0);
      long by = shifts ? space.upload(Region.of(shift)).address() : NO_SHIFT;
      for (Tile tile : Tile.cut(segments, segment -> TILE_CELLS / width)) {
        long rows = shifts || !weights.isEmpty() ? space.copy(tile, by) : space.doubles(tile);
        if (!weights.isEmpty()) {
          try (var staging = space()) {
            long weight = staging.upload(tile.partOf(weights.get(tile.index()), 1)).address();
            long cells = (long) tile.rows() * width;
            space.kernel("weigh", tile).launchOver(cells, rows, cells, width, weight);
          }
        }
        device.cublas().addTimesTranspose(width, width, tile.rows(), rows, rows, gram.address());
      }
      return Elements.read(gram, result);
    }
  }

  /** Sparse segments are whole, and dense ones are cut to fit the tile of doubles. */
  private List<Tile> tiles(List<Segment> segments, int width) {
    ProductSpace.check(segments, width, device);
    return Tile.cut(
        segments,
        segment -> segment instanceof Segment.Sparse ? segment.rows() : TILE_CELLS / width);
  }

  private ProductSpace space() {
    return new ProductSpace(pool, source);
  }
}
