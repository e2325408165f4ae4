package io.lockstep.core.internal.vector;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.memory.Region;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Runs a program on the host, a chunk at a time, so that what lies between its steps stays in the
 * cache. Floats are held as doubles and ints as longs, and each step rounds or wraps its result.
 * For one thread.
 */
final class Interpreter {
  static final int CHUNK = 512;

  private interface Action {
    void run(long start, int n);
  }

  private final Program program;
  private final List<Region> inputs;
  private final double[][] doubles;
  private final long[][] longs;
  private final float[] floats = new float[CHUNK];
  private final int[] ints = new int[CHUNK];
  private final List<Action> actions = new ArrayList<>();
  private final Region result;

  Interpreter(Program program, List<Region> inputs) {
    this.program = program;
    this.inputs = inputs;
    int size = program.steps().size();
    doubles = new double[size][];
    longs = new long[size][];
    for (int i = 0; i < size; i++) {
      Program.Step step = program.steps().get(i);
      doubles[i] = new double[step.type().isFloatingPoint() ? CHUNK : 0];
      longs[i] = new long[step.type().isFloatingPoint() ? 0 : CHUNK];
      plan(step, doubles[i], longs[i]);
    }
    result = carrier(program.type(), doubles[size - 1], longs[size - 1]);
  }

  /** Computes {@code n} values from position {@code start} on. */
  void run(long start, int n) {
    for (Action action : actions) {
      action.run(start, n);
    }
  }

  /** The last run's values, if they are floating-point. */
  double[] doubles() {
    return doubles[doubles.length - 1];
  }

  /** The last run's values, if they are integers. */
  long[] longs() {
    return longs[longs.length - 1];
  }

  /** Writes the last run's values, in the program's type. */
  void store(Region target, long start, int n) {
    if (program.type() == DataType.FLOAT32) {
      double[] values = doubles();
      for (int i = 0; i < n; i++) floats[i] = (float) values[i];
    } else if (program.type() == DataType.INT32) {
      long[] values = longs();
      for (int i = 0; i < n; i++) ints[i] = (int) values[i];
    }
    result.slice(0, n).copyTo(target.slice(start, n));
  }

  private void plan(Program.Step step, double[] d, long[] l) {
    switch (step.op()) {
      case SCALAR -> {
        Arrays.fill(d, Double.longBitsToDouble(step.word()));
        Arrays.fill(l, step.word());
      }
      case POSITION ->
          actions.add(
              (start, n) -> {
                for (int i = 0; i < n; i++) l[i] = start + i;
              });
      case INPUT -> planInput(inputs.get((int) step.word()), d, l);
      case WHERE -> planWhere(step.arguments(), d, l);
      default -> {
        planLoop(step, d, l);
        if (step.type() == DataType.FLOAT32) {
          actions.add(
              (start, n) -> {
                for (int i = 0; i < n; i++) d[i] = (float) d[i];
              });
        } else if (step.type() == DataType.INT32) {
          actions.add(
              (start, n) -> {
                for (int i = 0; i < n; i++) l[i] = (int) l[i];
              });
        }
      }
    }
  }

  private void planInput(Region input, double[] d, long[] l) {
    Region carrier = carrier(input.type(), d, l);
    actions.add((start, n) -> input.slice(start, n).copyTo(carrier));
    if (input.type() == DataType.FLOAT32) {
      actions.add(
          (start, n) -> {
            for (int i = 0; i < n; i++) d[i] = floats[i];
          });
    } else if (input.type() == DataType.INT32) {
      actions.add(
          (start, n) -> {
            for (int i = 0; i < n; i++) l[i] = ints[i];
          });
    }
  }

  private void planWhere(List<Integer> arguments, double[] d, long[] l) {
    long[] mask = longs[arguments.get(0)];
    if (d.length > 0) {
      double[] a = doubles[arguments.get(1)];
      double[] b = doubles[arguments.get(2)];
      actions.add(
          (start, n) -> {
            for (int i = 0; i < n; i++) d[i] = mask[i] != 0 ? a[i] : b[i];
          });
    } else {
      long[] a = longs[arguments.get(1)];
      long[] b = longs[arguments.get(2)];
      actions.add(
          (start, n) -> {
            for (int i = 0; i < n; i++) l[i] = mask[i] != 0 ? a[i] : b[i];
          });
    }
  }

  private void planLoop(Program.Step step, double[] d, long[] l) {
    int a = step.arguments().get(0);
    int b = step.arguments().get(step.arguments().size() - 1);
    boolean fromDoubles = doubles[a].length > 0;
    Program.Lambda lambda = step.lambda();
    if (lambda != null) {
      add(Loops.calling(lambda), d, doubles[a], doubles[b]);
    } else if (!step.type().isFloatingPoint()) {
      if (fromDoubles) {
        add(Loops.toLongs(step.op(), step.type()), l, doubles[a], doubles[b]);
      } else {
        add(Loops.ofLongs(step.op()), l, longs[a], longs[b]);
      }
    } else if (!fromDoubles) {
      add(Loops.toDoubles(step.op(), step.type()), d, longs[a], longs[b]);
    } else if (step.op() == Op.CAST) {
      actions.add((start, n) -> System.arraycopy(doubles[a], 0, d, 0, n));
    } else {
      add(Loops.ofDoubles(step.op()), d, doubles[a], doubles[b]);
    }
  }

  private <R, A> void add(Loops.Loop<R, A> loop, R r, A a, A b) {
    actions.add((start, n) -> loop.run(r, a, b, n));
  }

  /** The array through which elements of this type pass from and to memory. */
  private Region carrier(DataType type, double[] d, long[] l) {
    return switch (type) {
      case FLOAT64 -> Region.of(d);
      case INT64 -> Region.of(l);
      case FLOAT32 -> Region.of(floats);
      default -> Region.of(ints);
    };
  }
}
