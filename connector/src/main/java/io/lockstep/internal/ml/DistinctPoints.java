package io.lockstep.internal.ml;

import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.apache.spark.ml.linalg.SparseVector;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;

/**
 * Points of which no two are the same, in the order in which they came. Under the cosine they have
 * length 1, and those that differ only by the rounding of that scaling are the same.
 */
final class DistinctPoints {
  final List<Vector> list = new ArrayList<>();

  /** How far apart two points can be and still be the same. */
  private final double radius;

  /** Only points whose shadows on one line are near need to be compared. */
  private final NavigableMap<Double, List<Vector>> byShadow = new TreeMap<>();

  DistinctPoints(int width, boolean cosine) {
    radius = cosine ? (width + 4.0) * Math.ulp(1.0) : 0;
  }

  /** A row whose distance from all the points is above this is surely a new one. */
  double floor() {
    return 8 * radius * radius;
  }

  void add(Vector point) {
    double shadow = shadow(point);
    double blur = 4 * radius;
    if (byShadow.subMap(shadow - blur, true, shadow + blur, true).values().stream()
        .flatMap(List::stream)
        .noneMatch(other -> Vectors.sqdist(point, other) <= radius * radius)) {
      byShadow.computeIfAbsent(shadow, unused -> new ArrayList<>()).add(point);
      list.add(point);
    }
  }

  /** The same bits for a dense and a sparse point. */
  private static double shadow(Vector point) {
    double[] values = point instanceof SparseVector sparse ? sparse.values() : point.toArray();
    double shadow = 0;
    for (int at = 0; at < values.length; at++) {
      int column = point instanceof SparseVector sparse ? sparse.indices()[at] : at;
      shadow += values[at] / (column + Math.PI);
    }
    return shadow;
  }
}
