package io.lockstep.core.internal.comm;

import io.lockstep.core.AsyncCollectives;
import io.lockstep.core.Buffer;
import io.lockstep.core.Communicator;
import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.backend.Wire;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The one implementation of {@link Communicator}: a group's calls within a run. */
@SuppressWarnings("FutureReturnValueIgnored") // Blocking calls throw, and their futures are done.
final class RankCommunicator implements Communicator {
  private final Run run;
  private final Group group;
  private final Collectives blocking;
  private final Collectives async;

  RankCommunicator(Run run, Group group) {
    this.run = run;
    this.group = group;
    var splitter = new Splitter(run, group);
    this.blocking = new Collectives(run, group, splitter, Run.Mode.BLOCKING);
    this.async = new Collectives(run, group, splitter, Run.Mode.ASYNC);
  }

  <T> T bare(Function<Wire, T> body) {
    var call = new Call<>("bare calls", group.withAll(peer -> "bare calls"), body);
    return run.dispatch(group, Run.Mode.BLOCKING, "bare calls", arguments -> call).join();
  }

  @Override
  public int rank() {
    return group.rank();
  }

  @Override
  public int size() {
    return group.size();
  }

  @Override
  public String backend() {
    return group.backend().name();
  }

  @Override
  public Placement placement() {
    return group.backend().placement();
  }

  @Override
  public Buffer allocate(String name, DataType type, long length, Placement placement) {
    return run.allocate(name, type, length, placement);
  }

  @Override
  public Buffer keep(Buffer buffer) {
    run.keep(buffer);
    return buffer;
  }

  @Override
  public Optional<Buffer> kept(String name) {
    return run.memory().kept(name).map(Buffer.class::cast);
  }

  @Override
  public AsyncCollectives async() {
    return async;
  }

  @Override
  public void barrier() {
    blocking.barrier();
  }

  @Override
  public void broadcast(Buffer data, int root) {
    blocking.broadcast(data, root);
  }

  @Override
  public void allReduce(Buffer send, Buffer receive, ReduceOp op) {
    blocking.allReduce(send, receive, op);
  }

  @Override
  public void reduce(Buffer send, @Nullable Buffer receive, ReduceOp op, int root) {
    blocking.reduce(send, receive, op, root);
  }

  @Override
  public void reduceScatter(Buffer send, Buffer receive, ReduceOp op) {
    blocking.reduceScatter(send, receive, op);
  }

  @Override
  public void scan(Buffer send, Buffer receive, ReduceOp op) {
    blocking.scan(send, receive, op);
  }

  @Override
  public void exclusiveScan(Buffer send, Buffer receive, ReduceOp op) {
    blocking.exclusiveScan(send, receive, op);
  }

  @Override
  public void allGather(Buffer send, Buffer receive) {
    blocking.allGather(send, receive);
  }

  @Override
  public void allGather(Buffer send, Buffer receive, long[] counts) {
    blocking.allGather(send, receive, counts);
  }

  @Override
  public void gather(Buffer send, @Nullable Buffer receive, int root) {
    blocking.gather(send, receive, root);
  }

  @Override
  public void gather(Buffer send, @Nullable Buffer receive, long @Nullable [] counts, int root) {
    blocking.gather(send, receive, counts, root);
  }

  @Override
  public void scatter(@Nullable Buffer send, Buffer receive, int root) {
    blocking.scatter(send, receive, root);
  }

  @Override
  public void scatter(@Nullable Buffer send, long @Nullable [] counts, Buffer receive, int root) {
    blocking.scatter(send, counts, receive, root);
  }

  @Override
  public void allToAll(Buffer send, Buffer receive) {
    blocking.allToAll(send, receive);
  }

  @Override
  public void allToAll(Buffer send, long[] sendCounts, Buffer receive, long[] receiveCounts) {
    blocking.allToAll(send, sendCounts, receive, receiveCounts);
  }

  @Override
  public void send(Buffer data, int destination) {
    blocking.send(data, destination);
  }

  @Override
  public void receive(Buffer data, int source) {
    blocking.receive(data, source);
  }

  @Override
  public void sendReceive(Buffer send, int destination, Buffer receive, int source) {
    blocking.sendReceive(send, destination, receive, source);
  }

  @Override
  public <T extends Serializable> T broadcastObject(@Nullable T value, int root) {
    return result(blocking.broadcastObject(value, root));
  }

  @Override
  public <T extends Serializable> List<T> allGatherObjects(T value) {
    return result(blocking.allGatherObjects(value));
  }

  @Override
  public Communicator split(int color, int key) {
    return result(blocking.split(color, key));
  }

  private static <T> T result(CompletableFuture<T> done) {
    try {
      return done.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }
}
