package io.lockstep.internal.tools.bench.collectives;

import static io.lockstep.core.ReduceOp.SUM;

import io.lockstep.core.Buffer;
import io.lockstep.core.Communicator;
import io.lockstep.core.DataType;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.IntToLongFunction;
import java.util.function.LongToIntFunction;

/**
 * Each collective on floats, from 8 bytes up. Sizes and bandwidths are defined as in nccl-tests:
 * the size is that of a rank's larger buffer, the algorithm bandwidth is size over time, and the
 * bus bandwidth scales that to what one link must carry.
 */
public enum Sweep {
  ALL_REDUCE,
  REDUCE,
  BROADCAST,
  REDUCE_SCATTER,
  ALL_GATHER,
  ALL_TO_ALL,
  GATHER,
  SCATTER,
  SCAN,
  SEND_RECEIVE;

  public static final int MAX_BYTES = 256 << 20;

  private static final int BATCHES = 5;
  private static final int MOST_CALLS = 100;

  /** Bandwidths are in GB/s. */
  public record Row(
      String collective,
      long bytes,
      long count,
      double micros,
      double algorithmBandwidth,
      double busBandwidth,
      long wrong)
      implements Serializable {}

  /** One call, and what it must leave in {@code result} on this rank. */
  private record Trial(Runnable call, Buffer result, LongToIntFunction expected) {}

  public String label() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** Every rank returns the same rows. */
  public List<Row> run(Communicator comm, long maxBytes) {
    long most = maxBytes / Float.BYTES;
    // The first collective also warms up the code that all of them share.
    int bytesPerWarmUpCall = this == ALL_REDUCE ? 4 << 10 : 32 << 10;
    try (Buffer send = comm.allocate("sweep input", DataType.FLOAT32, most);
        Buffer receive = comm.allocate("sweep output", DataType.FLOAT32, most)) {
      Values.fill(send, comm.rank());
      List<Row> rows = new ArrayList<>();
      for (long floats = 2; floats <= most; floats *= 2) {
        long length = hasParts() ? floats - floats % comm.size() : floats;
        if (length > 0) {
          // The calls grow with the sweep's length, so that a short sweep is a quick one.
          int warmUp = 1 + (rows.isEmpty() ? (int) (maxBytes / bytesPerWarmUpCall) : 0);
          int calls = (int) Math.max(1, Math.min(MOST_CALLS, most / 32 / length));
          rows.add(measure(comm, send.slice(0, length), receive.slice(0, length), warmUp, calls));
        }
      }
      return rows;
    }
  }

  public static String format(List<Row> rows) {
    String columns = "%1s%11s  %12s  %8s  %12s  %8s  %8s  %7s%n";
    var table = new StringBuilder("# " + rows.get(0).collective() + "\n");
    table.append(
        columns.formatted("#", "size", "count", "type", "time", "algbw", "busbw", "#wrong"));
    table.append(columns.formatted("#", "(B)", "(elements)", "", "(us)", "(GB/s)", "(GB/s)", ""));
    for (Row row : rows) {
      table.append(
          String.format(
              Locale.ROOT,
              "%12d  %12d  %8s  %12.1f  %8.2f  %8.2f  %7d%n",
              row.bytes(),
              row.count(),
              "float",
              row.micros(),
              row.algorithmBandwidth(),
              row.busBandwidth(),
              row.wrong()));
    }
    return table.toString();
  }

  private Row measure(Communicator comm, Buffer send, Buffer receive, int warmUp, int calls) {
    long bytes = send.length() * Float.BYTES;
    receive.fill(-1);
    Trial trial = prepare(comm, send, receive);
    trial.call().run();
    long[] wrong = {Values.countWrong(trial.result(), trial.expected())};
    comm.allReduce(wrong, SUM);

    IntToLongFunction batch = Batches.of(trial.call());
    Batches.time(comm, warmUp, batch);
    var samples = new Samples();
    for (int i = 0; i < BATCHES; i++) {
      samples.add(Samples.LOCKSTEP, Batches.time(comm, calls, batch));
    }
    double micros = 1000 * samples.median(Samples.LOCKSTEP);
    double bandwidth = bytes / micros / 1000;
    long count = hasParts() ? send.length() / comm.size() : send.length();
    return new Row(
        label(), bytes, count, micros, bandwidth, bandwidth * busFactor(comm.size()), wrong[0]);
  }

  /** The root, where there is one, is rank 0. */
  private Trial prepare(Communicator comm, Buffer send, Buffer receive) {
    int rank = comm.rank();
    int size = comm.size();
    long part = send.length() / size;
    Buffer sendPart = send.slice(0, part);
    Buffer receivePart = receive.slice(0, part);
    Buffer onRoot = rank == 0 ? receive : receive.slice(0, 0);
    LongToIntFunction gathered = i -> Values.of((int) (i / part), i % part);
    int before = (rank + size - 1) % size;
    return switch (this) {
      case ALL_REDUCE ->
          new Trial(() -> comm.allReduce(send, receive, SUM), receive, i -> Values.sum(size, i));
      case REDUCE ->
          new Trial(() -> comm.reduce(send, receive, SUM, 0), onRoot, i -> Values.sum(size, i));
      case BROADCAST -> {
        Buffer data = rank == 0 ? send : receive;
        yield new Trial(() -> comm.broadcast(data, 0), data, i -> Values.of(0, i));
      }
      case REDUCE_SCATTER ->
          new Trial(
              () -> comm.reduceScatter(send, receivePart, SUM),
              receivePart,
              i -> Values.sum(size, rank * part + i));
      case ALL_GATHER -> new Trial(() -> comm.allGather(sendPart, receive), receive, gathered);
      case ALL_TO_ALL ->
          new Trial(
              () -> comm.allToAll(send, receive),
              receive,
              i -> Values.of((int) (i / part), rank * part + i % part));
      case GATHER -> new Trial(() -> comm.gather(sendPart, receive, 0), onRoot, gathered);
      case SCATTER ->
          new Trial(
              () -> comm.scatter(send, receivePart, 0),
              receivePart,
              i -> Values.of(0, rank * part + i));
      case SCAN ->
          new Trial(() -> comm.scan(send, receive, SUM), receive, i -> Values.sum(rank + 1, i));
      case SEND_RECEIVE ->
          new Trial(
              () -> comm.sendReceive(send, (rank + 1) % size, receive, before),
              receive,
              i -> Values.of(before, i));
    };
  }

  /** Whether the larger buffer holds one part for each rank. */
  private boolean hasParts() {
    return switch (this) {
      case REDUCE_SCATTER, ALL_GATHER, ALL_TO_ALL, GATHER, SCATTER -> true;
      default -> false;
    };
  }

  private double busFactor(int ranks) {
    double others = (ranks - 1.0) / ranks;
    return this == ALL_REDUCE ? 2 * others : hasParts() ? others : 1;
  }
}
