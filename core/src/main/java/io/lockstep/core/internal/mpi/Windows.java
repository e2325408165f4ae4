package io.lockstep.core.internal.mpi;

import io.lockstep.core.internal.memory.HostMemory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.LinkedHashMap;
import java.util.Map;

/** A helper's view of its rank's shared buffers. Java maps less than 2 GiB at a time. */
final class Windows {
  private static final long STRIDE = 1 << 30;
  private static final int KEPT = 32;

  private record Key(long serial, long start) {}

  private final Path descriptors;
  private final Map<Key, ByteBuffer> leastRecentFirst = new LinkedHashMap<>(KEPT, 0.75f, true);

  Windows(long rankPid) {
    descriptors = Path.of("/proc/" + rankPid + "/fd");
  }

  /** False where the system keeps a user's processes apart. */
  boolean canOpen() {
    try {
      Files.readSymbolicLink(descriptors.resolve("1"));
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  /** The piece of a loan that starts {@code at} bytes into it. */
  ByteBuffer piece(Mailbox.Loan loan, long at) {
    long offset = loan.offset() + at;
    var key = new Key(loan.serial(), offset / STRIDE * STRIDE);
    ByteBuffer window = leastRecentFirst.computeIfAbsent(key, unused -> map(loan, key.start()));
    if (leastRecentFirst.size() > KEPT) {
      HostMemory.unmap(leastRecentFirst.remove(leastRecentFirst.keySet().iterator().next()));
    }
    return window
        .slice((int) (offset - key.start()), (int) Math.min(Mailbox.PIECE_BYTES, loan.bytes() - at))
        .order(ByteOrder.nativeOrder());
  }

  /** Windows overlap by a piece, so that none is cut. */
  private ByteBuffer map(Mailbox.Loan loan, long start) {
    Path file = descriptors.resolve(Integer.toString(loan.descriptor()));
    try (var channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      long bytes = Math.min(STRIDE + Mailbox.PIECE_BYTES, channel.size() - start);
      return channel.map(FileChannel.MapMode.READ_WRITE, start, bytes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
