package io.lockstep.core.internal.mpi;

import io.lockstep.core.internal.net.Sockets;
import io.lockstep.core.internal.util.Deadline;
import io.lockstep.core.internal.util.Waiter;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A rank's side of its {@link Helper}. The rank sleeps while the helper works, and the other way
 * round, so the pair needs one core. An {@code IOException} means that the helper has gone.
 */
final class HelperLink implements AutoCloseable {
  /** How long the rank sleeps on the bell between two checks of its waiter. */
  private static final long NAP_MILLIS = 2;

  private static final Duration END_TIME = Duration.ofMillis(500);

  private final int rank;
  private final Path socket;
  private final Path file;
  private final Deque<Closeable> resources = new ArrayDeque<>();
  private final ByteBuffer ring = ByteBuffer.allocateDirect(1);
  private final Mailbox mailbox;
  private final ServerSocketChannel server;
  private final Selector selector;
  private @Nullable SocketChannel bell;
  private Optional<ProcessHandle> helper = Optional.empty();
  private long helperPid;

  /** Makes the mailbox and listens, in a folder that only its owner can enter. */
  HelperLink(Path folder, int rank) throws IOException {
    this.rank = rank;
    socket = folder.resolve(rank + ".socket");
    file = folder.resolve(rank + ".mailbox");
    try {
      mailbox = createMailbox();
      selector = own(Selector.open());
      server = own(ServerSocketChannel.open(StandardProtocolFamily.UNIX));
      server.bind(UnixDomainSocketAddress.of(socket)).configureBlocking(false);
    } catch (IOException e) {
      close();
      throw e;
    }
  }

  Mailbox mailbox() {
    return mailbox;
  }

  List<String> helperArguments() {
    return List.of(
        socket.toString(),
        file.toString(),
        String.valueOf(rank),
        String.valueOf(ProcessHandle.current().pid()));
  }

  /** Returns once the helper has connected and has initialized MPI. */
  void awaitHelper(Waiter waiter) throws IOException {
    SocketChannel lifeline = accept(waiter);
    ByteBuffer pid = ByteBuffer.allocate(Long.BYTES);
    while (!fill(lifeline, pid)) {
      waiter.idle();
    }
    helperPid = pid.getLong(0);
    // A frozen helper would not notice its lifeline closing.
    helper = ProcessHandle.of(helperPid);
    helper.ifPresent(process -> own(process::destroyForcibly));
    bell = accept(waiter);
    bell.register(selector, SelectionKey.OP_READ);
    server.close();
    awaitBell(bell, waiter);
  }

  void deliver(Waiter waiter) throws IOException {
    SocketChannel connected = Objects.requireNonNull(bell);
    connected.write(ring.clear());
    try {
      awaitBell(connected, waiter);
    } catch (RuntimeException | Error e) {
      if (mailbox.loan() != null) {
        endHelper(connected);
      }
      throw e;
    }
  }

  /** Between orders the bell is quiet, so all that a read can find is its end. */
  void checkAlive() throws IOException {
    var unused = fill(Objects.requireNonNull(bell), ring.clear());
  }

  /** Whether a signal or a debugger has stopped the helper. */
  boolean isStopped() {
    try {
      String stat = Files.readString(Path.of("/proc/" + helperPid + "/stat"));
      return Character.toUpperCase(stat.charAt(stat.lastIndexOf(')') + 2)) == 'T';
    } catch (IOException ended) {
      return false;
    }
  }

  @Override
  public void close() {
    while (!resources.isEmpty()) {
      Sockets.discard(resources.pop());
    }
  }

  /** MPI cannot cancel a call, so only this keeps the helper from writing to a user's buffer. */
  private void endHelper(SocketChannel connected) {
    helper.ifPresent(ProcessHandle::destroyForcibly);
    Deadline deadline = Deadline.after(END_TIME);
    new Waiter(() -> {}).until(() -> hasEnded(connected) || deadline.hasPassed());
  }

  private boolean hasEnded(SocketChannel connected) {
    try {
      return connected.read(ring.clear()) < 0;
    } catch (IOException reset) {
      return true;
    }
  }

  private Mailbox createMailbox() throws IOException {
    Files.createFile(
        file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
    RandomAccessFile content = own(new RandomAccessFile(file.toFile(), "rw"));
    // Java unmaps only at a garbage collection. Emptying the file frees its memory at once.
    own(() -> content.setLength(0));
    // Writing it now makes a full file system an error here, and not a crash later.
    content.write(new byte[Mailbox.TOTAL_BYTES]);
    return new Mailbox(
        content.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, Mailbox.TOTAL_BYTES));
  }

  private SocketChannel accept(Waiter waiter) throws IOException {
    while (true) {
      SocketChannel channel = server.accept();
      if (channel != null) {
        own(channel).configureBlocking(false);
        return channel;
      }
      waiter.idle();
    }
  }

  private void awaitBell(SocketChannel connected, Waiter waiter) throws IOException {
    while (selector.select(key -> {}, NAP_MILLIS) == 0 || !fill(connected, ring.clear())) {
      waiter.check();
    }
    waiter.progressed();
  }

  private static boolean fill(SocketChannel channel, ByteBuffer bytes) throws IOException {
    if (channel.read(bytes) < 0) {
      throw new EOFException();
    }
    return !bytes.hasRemaining();
  }

  private <T extends Closeable> T own(T resource) {
    resources.push(resource);
    return resource;
  }
}
