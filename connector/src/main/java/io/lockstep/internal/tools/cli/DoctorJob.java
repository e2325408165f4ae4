package io.lockstep.internal.tools.cli;

import io.lockstep.internal.doctor.Doctor;
import io.lockstep.internal.doctor.Findings;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code doctor}. */
@Command(
    name = "doctor",
    description = "Check every executor's GPUs, libraries and network, and try each backend.")
final class DoctorJob implements Callable<Integer> {
  @Mixin SparkOptions spark;

  @Option(
      names = "--self-test",
      description = "Also check every kernel, every collective and a fit, and measure bandwidths.")
  boolean selfTest;

  private int status;

  @Override
  public Integer call() {
    spark.run(
        Map.of("spark.master", "local[*]"),
        session -> {
          Findings findings = selfTest ? Doctor.examineAndTest(session) : Doctor.examine(session);
          status =
              findings.problems().isEmpty()
                  ? CommandLine.ExitCode.OK
                  : CommandLine.ExitCode.SOFTWARE;
          return new SparkOptions.Report(findings.json(), findings.text());
        });
    return status;
  }
}
