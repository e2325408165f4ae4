package io.lockstep.core.internal.block;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.Region;

/** Reads floats or doubles as doubles, into one array that each read overwrites. */
final class DoubleReader {
  private final double[] doubles;
  private float[] floats = {};

  DoubleReader(int capacity) {
    doubles = new double[capacity];
  }

  double[] read(Region values) {
    if (values.type() == DataType.FLOAT64) {
      return Elements.read(values, doubles);
    }
    if (floats.length == 0) {
      floats = new float[doubles.length];
    }
    float[] narrow = Elements.read(values, floats);
    int n = (int) values.length();
    for (int i = 0; i < n; i++) doubles[i] = narrow[i];
    return doubles;
  }
}
