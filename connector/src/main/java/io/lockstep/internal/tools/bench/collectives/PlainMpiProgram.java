package io.lockstep.internal.tools.bench.collectives;

import static io.lockstep.core.DataType.FLOAT32;
import static io.lockstep.core.ReduceOp.SUM;
import static io.lockstep.core.internal.mpi.MpiBindings.Form.BLOCKING;

import io.lockstep.core.internal.mpi.MpiBindings;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * What {@code mpirun} runs for {@link PlainMpi}. It sends the names of its ways to sum a direct
 * buffer, each with the number of elements that it got wrong. Then it sleeps, except to time the
 * batches that it is asked for.
 */
public final class PlainMpiProgram {
  private interface Way {
    /** Sums the data over the ranks, and returns where the result is. */
    ByteBuffer sum();
  }

  private static final int[] PIECE_KIBIBYTES = {1024, 4096};

  private final MpiBindings mpi = MpiBindings.initialize();
  private final ByteBuffer data;

  private PlainMpiProgram(int bytes) {
    data = ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder());
  }

  /** Takes the size in bytes, and each rank's port. */
  public static void main(String[] arguments) throws IOException {
    var program = new PlainMpiProgram(Integer.parseInt(arguments[0]));
    int port = Integer.parseInt(arguments[1 + program.mpi.rank()]);
    try (var socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
      socket.setTcpNoDelay(true);
      program.serve(
          new DataInputStream(socket.getInputStream()),
          new DataOutputStream(socket.getOutputStream()));
    }
    program.mpi.finalizeMpi();
  }

  private void serve(DataInputStream in, DataOutputStream out) throws IOException {
    Map<String, Way> ways = ways();
    out.writeInt(ways.size());
    for (var way : ways.entrySet()) {
      out.writeUTF(way.getKey());
      out.writeLong(countWrong(way.getValue()));
    }
    List<Way> numbered = List.copyOf(ways.values());
    for (int way = in.read(); way >= 0; way = in.read()) {
      int calls = in.readInt();
      mpi.barrier();
      out.writeLong(Batches.of(numbered.get(way)::sum).applyAsLong(calls));
    }
  }

  private Map<String, Way> ways() {
    int bytes = data.capacity();
    ByteBuffer result = ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder());
    Map<String, Way> ways = new LinkedHashMap<>();
    ways.put("in place", () -> sumInPieces(bytes));
    ways.put(
        "out of place",
        () -> {
          mpi.allReduce(BLOCKING, data, result, FLOAT32, SUM);
          return result;
        });
    for (int kibibytes : PIECE_KIBIBYTES) {
      if (kibibytes << 10 < bytes) {
        ways.put("in pieces of " + kibibytes + " KiB", () -> sumInPieces(kibibytes << 10));
      }
    }
    return ways;
  }

  private ByteBuffer sumInPieces(int piece) {
    for (int at = 0; at < data.capacity(); at += piece) {
      ByteBuffer part = data.slice(at, Math.min(piece, data.capacity() - at));
      mpi.allReduce(BLOCKING, part.order(ByteOrder.nativeOrder()), FLOAT32, SUM);
    }
    return data;
  }

  private long countWrong(Way way) {
    int floats = data.capacity() / Float.BYTES;
    int rank = mpi.rank();
    for (int i = 0; i < floats; i++) data.putFloat(i * Float.BYTES, Values.of(rank, i));
    ByteBuffer result = way.sum();
    long wrong = 0;
    for (int i = 0; i < floats; i++) {
      if (result.getFloat(i * Float.BYTES) != Values.sum(2, i)) {
        wrong++;
      }
    }
    return wrong;
  }
}
