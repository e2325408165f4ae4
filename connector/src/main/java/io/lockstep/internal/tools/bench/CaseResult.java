package io.lockstep.internal.tools.bench;

import java.util.LinkedHashMap;
import java.util.Map;

/**
 * One case's medians.
 *
 * @param baseline the name of the fastest baseline
 * @param wrong how many values differed between Lockstep and the baselines
 * @param details other figures, each with its unit in its name
 */
public record CaseResult(
    String name,
    double lockstepMs,
    String baseline,
    double baselineMs,
    long wrong,
    Map<String, Double> details) {
  public double speedup() {
    return baselineMs / lockstepMs;
  }

  CaseResult with(String detail, double value) {
    Map<String, Double> more = new LinkedHashMap<>(details);
    more.put(detail, value);
    return new CaseResult(name, lockstepMs, baseline, baselineMs, wrong, more);
  }
}
