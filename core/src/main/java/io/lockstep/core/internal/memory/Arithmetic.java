package io.lockstep.core.internal.memory;

import static io.lockstep.core.internal.memory.Elements.read;

import io.lockstep.core.DataType;
import io.lockstep.core.ReduceOp;

/**
 * The element-wise arithmetic of collectives, wherever the regions are. On the host it works on
 * tiles copied to small arrays: they stay in the first-level cache, and the JIT vectorizes loops on
 * arrays but not on native memory. Not thread-safe.
 */
public final class Arithmetic {
  private static final int TILE = 1024;

  private final double[][] doubles = new double[2][TILE];
  private final float[][] floats = new float[2][TILE];
  private final long[][] longs = new long[2][TILE];
  private final int[][] ints = new int[2][TILE];
  private final byte[][] bytes = new byte[2][TILE];
  private final short[] halves = new short[TILE];

  /** Sets {@code target} to {@code left op right}, of one length. It may be either of them. */
  public void combine(Region target, Region left, Region right, ReduceOp op) {
    if (target.isEmpty()) {
      return;
    }
    if (target.device() != null) {
      target.device().combine(target, left, right, op);
      return;
    }
    for (long at = 0; at < target.length(); at += TILE) {
      Region a = left.piece(at, TILE);
      Region b = right.piece(at, TILE);
      Region out = target.piece(at, TILE);
      int n = (int) out.length();
      switch (target.type()) {
        case FLOAT64 -> {
          combine(read(a, doubles[0]), read(b, doubles[1]), n, op);
          write(doubles[0], out);
        }
        case FLOAT32, FLOAT16, BFLOAT16 -> {
          combine(readFloats(a, floats[0]), readFloats(b, floats[1]), n, op);
          writeFloats(floats[0], out);
        }
        case INT64 -> {
          combine(read(a, longs[0]), read(b, longs[1]), n, op);
          write(longs[0], out);
        }
        case INT32 -> {
          combine(read(a, ints[0]), read(b, ints[1]), n, op);
          write(ints[0], out);
        }
        case INT8 -> {
          combine(read(a, bytes[0]), read(b, bytes[1]), n, op);
          write(bytes[0], out);
        }
      }
    }
  }

  private static void combine(double[] a, double[] b, int n, ReduceOp op) {
    switch (op) {
      case SUM, AVERAGE -> {
        for (int i = 0; i < n; i++) a[i] = a[i] + b[i];
      }
      case PRODUCT -> {
        for (int i = 0; i < n; i++) a[i] = a[i] * b[i];
      }
      case MIN -> {
        for (int i = 0; i < n; i++) a[i] = Math.min(a[i], b[i]);
      }
      case MAX -> {
        for (int i = 0; i < n; i++) a[i] = Math.max(a[i], b[i]);
      }
    }
  }

  private static void combine(float[] a, float[] b, int n, ReduceOp op) {
    switch (op) {
      case SUM, AVERAGE -> {
        for (int i = 0; i < n; i++) a[i] = a[i] + b[i];
      }
      case PRODUCT -> {
        for (int i = 0; i < n; i++) a[i] = a[i] * b[i];
      }
      case MIN -> {
        for (int i = 0; i < n; i++) a[i] = Math.min(a[i], b[i]);
      }
      case MAX -> {
        for (int i = 0; i < n; i++) a[i] = Math.max(a[i], b[i]);
      }
    }
  }

  private static void combine(long[] a, long[] b, int n, ReduceOp op) {
    switch (op) {
      case SUM, AVERAGE -> {
        for (int i = 0; i < n; i++) a[i] = a[i] + b[i];
      }
      case PRODUCT -> {
        for (int i = 0; i < n; i++) a[i] = a[i] * b[i];
      }
      case MIN -> {
        for (int i = 0; i < n; i++) a[i] = Math.min(a[i], b[i]);
      }
      case MAX -> {
        for (int i = 0; i < n; i++) a[i] = Math.max(a[i], b[i]);
      }
    }
  }

  private static void combine(int[] a, int[] b, int n, ReduceOp op) {
    switch (op) {
      case SUM, AVERAGE -> {
        for (int i = 0; i < n; i++) a[i] = a[i] + b[i];
      }
      case PRODUCT -> {
        for (int i = 0; i < n; i++) a[i] = a[i] * b[i];
      }
      case MIN -> {
        for (int i = 0; i < n; i++) a[i] = Math.min(a[i], b[i]);
      }
      case MAX -> {
        for (int i = 0; i < n; i++) a[i] = Math.max(a[i], b[i]);
      }
    }
  }

  private static void combine(byte[] a, byte[] b, int n, ReduceOp op) {
    switch (op) {
      case SUM, AVERAGE -> {
        for (int i = 0; i < n; i++) a[i] = (byte) (a[i] + b[i]);
      }
      case PRODUCT -> {
        for (int i = 0; i < n; i++) a[i] = (byte) (a[i] * b[i]);
      }
      case MIN -> {
        for (int i = 0; i < n; i++) a[i] = (byte) Math.min(a[i], b[i]);
      }
      case MAX -> {
        for (int i = 0; i < n; i++) a[i] = (byte) Math.max(a[i], b[i]);
      }
    }
  }

  /** Divides floating-point elements. On the host, every NaN comes out with the same bits. */
  public void divide(Region data, int divisor) {
    if (data.isEmpty()) {
      return;
    }
    if (data.device() != null) {
      data.device().divide(data, divisor);
      return;
    }
    for (long at = 0; at < data.length(); at += TILE) {
      Region tile = data.piece(at, TILE);
      int n = (int) tile.length();
      if (data.type() == DataType.FLOAT64) {
        double[] a = read(tile, doubles[0]);
        for (int i = 0; i < n; i++) a[i] = Double.isNaN(a[i]) ? Double.NaN : a[i] / divisor;
        write(a, tile);
      } else {
        float[] a = readFloats(tile, floats[0]);
        for (int i = 0; i < n; i++) a[i] = Float.isNaN(a[i]) ? Float.NaN : a[i] / divisor;
        writeFloats(a, tile);
      }
    }
  }

  private float[] readFloats(Region tile, float[] values) {
    if (tile.type() == DataType.FLOAT32) {
      return read(tile, values);
    }
    read(tile, halves);
    for (int i = 0; i < tile.length(); i++) values[i] = Halves.toFloat(tile.type(), halves[i]);
    return values;
  }

  private void writeFloats(float[] values, Region tile) {
    if (tile.type() == DataType.FLOAT32) {
      write(values, tile);
      return;
    }
    for (int i = 0; i < tile.length(); i++) halves[i] = Halves.fromFloat(tile.type(), values[i]);
    write(halves, tile);
  }

  private static void write(Object array, Region tile) {
    Region.of(array).slice(0, tile.length()).copyTo(tile);
  }
}
