package io.lockstep.internal.tools.bench.collectives;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The times per call of some ways to do one thing, and how many elements they got wrong. */
public final class Samples implements Serializable {
  public static final String LOCKSTEP = "Lockstep";

  private static final long serialVersionUID = 1L;

  private final Map<String, List<Double>> millis = new LinkedHashMap<>();
  private long wrong;

  void add(String way, double millisPerCall) {
    millis.computeIfAbsent(way, unused -> new ArrayList<>()).add(millisPerCall);
  }

  void addWrong(long elements) {
    wrong += elements;
  }

  public long wrong() {
    return wrong;
  }

  public double median(String way) {
    return median(times(way).stream());
  }

  /** Lockstep's time over this way's, batch by batch. It holds where the machine's speed drifts. */
  public double medianRatioTo(String way) {
    List<Double> own = times(LOCKSTEP);
    return median(IntStream.range(0, own.size()).mapToObj(i -> own.get(i) / times(way).get(i)));
  }

  /** The ways that are not Lockstep's, fastest first. */
  public List<String> baselines() {
    return millis.keySet().stream()
        .filter(way -> !way.equals(LOCKSTEP))
        .sorted(Comparator.comparingDouble((String way) -> median(way)))
        .toList();
  }

  private List<Double> times(String way) {
    return Objects.requireNonNull(millis.get(way));
  }

  private static double median(Stream<Double> values) {
    List<Double> sorted = values.sorted().toList();
    return (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
  }
}
