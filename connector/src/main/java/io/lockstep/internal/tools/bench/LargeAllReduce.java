package io.lockstep.internal.tools.bench;

import io.lockstep.core.Buffer;
import io.lockstep.core.DataType;
import io.lockstep.core.ReduceOp;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.broadcast.Broadcast;

/** Every executor holds 128 MiB of doubles, and all end up with the sum. Each returns a sample. */
final class LargeAllReduce {
  private static final int SAMPLES = 64;

  private LargeAllReduce() {}

  static CaseResult run(Bench bench) {
    int length = bench.scaled(16 << 20);
    int ranks =
        bench
            .lockstep()
            .run(
                comm -> {
                  comm.keep(comm.allocate("input", DataType.FLOAT64, length))
                      .write(0, values(comm.rank(), length));
                  return comm.keep(comm.allocate("sum", DataType.FLOAT64, length)).length();
                })
            .size();
    JavaRDD<double[]> held =
        bench
            .context()
            .parallelize(IntStream.range(0, ranks).boxed().toList(), ranks)
            .map(rank -> values(rank, length))
            .cache();
    List<Broadcast<double[]>> broadcasts = new ArrayList<>();
    try {
      return new Race("allreduce-128m", () -> withLockstep(bench, length))
          .baseline("treeReduce + broadcast", () -> withSpark(bench, held, broadcasts))
          .cleaningUp(
              () -> {
                broadcasts.forEach(sum -> sum.destroy(true));
                broadcasts.clear();
              })
          .warmedFor(bench.scaled(8000))
          .run(1, 7);
    } finally {
      held.unpersist(true);
      bench
          .lockstep()
          .run(
              comm -> {
                List.of("input", "sum").forEach(name -> comm.kept(name).ifPresent(Buffer::close));
                return true;
              });
    }
  }

  private static double[] withLockstep(Bench bench, int length) {
    return joined(
        bench
            .lockstep()
            .run(
                comm -> {
                  Buffer sum = comm.kept("sum").orElseThrow();
                  comm.allReduce(comm.kept("input").orElseThrow(), sum, ReduceOp.SUM);
                  return positions(length).mapToDouble(sum::getDouble).toArray();
                }));
  }

  private static double[] withSpark(
      Bench bench, JavaRDD<double[]> held, List<Broadcast<double[]>> broadcasts) {
    // A partition has one array, so the function runs only on copies, and may add in place.
    Broadcast<double[]> sum = bench.context().broadcast(held.treeReduce(ColumnMeans::add));
    broadcasts.add(sum);
    return joined(
        held.map(own -> positions(own.length).mapToDouble(i -> sum.value()[i]).toArray())
            .collect());
  }

  private static double[] values(int rank, int length) {
    return new SplittableRandom(rank).doubles(length).toArray();
  }

  private static IntStream positions(int length) {
    return IntStream.rangeClosed(0, SAMPLES).map(i -> (int) ((length - 1L) * i / SAMPLES));
  }

  private static double[] joined(List<double[]> samples) {
    return samples.stream().flatMapToDouble(Arrays::stream).toArray();
  }
}
