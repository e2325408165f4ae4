package io.lockstep.internal.ml;

/** Hears of each iteration as it ends. */
interface Progress {
  Progress SILENT = (iteration, loss) -> {};

  void report(int iteration, double loss);
}
