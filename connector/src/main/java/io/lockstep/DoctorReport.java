package io.lockstep;

import io.lockstep.internal.doctor.Findings;
import java.util.List;

/** What {@link Lockstep#doctor} found. */
public final class DoctorReport {
  private final Findings findings;

  DoctorReport(Findings findings) {
    this.findings = findings;
  }

  /** Whether there is no problem. A machine without a GPU has none on that account. */
  public boolean ok() {
    return problems().isEmpty();
  }

  /** Each problem, with where it is and its cure. */
  public List<String> problems() {
    return findings.problems();
  }

  /** The whole report, as {@code lockstep doctor --json} prints it. */
  public String toJson() {
    return findings.json().toPrettyString();
  }

  /** The whole report, for people. */
  @Override
  public String toString() {
    return findings.text();
  }
}
