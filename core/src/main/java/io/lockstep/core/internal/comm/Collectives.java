package io.lockstep.core.internal.comm;

import io.lockstep.core.AsyncCollectives;
import io.lockstep.core.Buffer;
import io.lockstep.core.Communicator;
import io.lockstep.core.ReduceOp;
import java.io.Serializable;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Every call of a group, in one mode. In blocking mode a call throws its own failure, and the
 * future that it returns is already complete.
 */
record Collectives(Run run, Group group, Splitter splitter, Run.Mode mode)
    implements AsyncCollectives {

  @Override
  public CompletableFuture<Void> barrier() {
    return movement("barrier", calls -> calls.barrier());
  }

  @Override
  public CompletableFuture<Void> broadcast(Buffer data, int root) {
    return movement("broadcast", calls -> calls.broadcast(data, root));
  }

  @Override
  public CompletableFuture<Void> allReduce(Buffer send, Buffer receive, ReduceOp op) {
    return reduction("allReduce", calls -> calls.allReduce(send, receive, op));
  }

  @Override
  public CompletableFuture<Void> reduce(
      Buffer send, @Nullable Buffer receive, ReduceOp op, int root) {
    return reduction("reduce", calls -> calls.reduce(send, receive, op, root));
  }

  @Override
  public CompletableFuture<Void> reduceScatter(Buffer send, Buffer receive, ReduceOp op) {
    return reduction("reduceScatter", calls -> calls.reduceScatter(send, receive, op));
  }

  @Override
  public CompletableFuture<Void> scan(Buffer send, Buffer receive, ReduceOp op) {
    return reduction("scan", calls -> calls.scan(send, receive, op));
  }

  @Override
  public CompletableFuture<Void> exclusiveScan(Buffer send, Buffer receive, ReduceOp op) {
    return reduction("exclusiveScan", calls -> calls.exclusiveScan(send, receive, op));
  }

  @Override
  public CompletableFuture<Void> allGather(Buffer send, Buffer receive) {
    return movement("allGather", calls -> calls.allGather(send, receive));
  }

  @Override
  public CompletableFuture<Void> allGather(Buffer send, Buffer receive, long[] counts) {
    return movement("allGather", calls -> calls.allGather(send, receive, counts));
  }

  @Override
  public CompletableFuture<Void> gather(Buffer send, @Nullable Buffer receive, int root) {
    return movement("gather", calls -> calls.gather(send, receive, root));
  }

  @Override
  public CompletableFuture<Void> gather(
      Buffer send, @Nullable Buffer receive, long @Nullable [] counts, int root) {
    return movement("gather", calls -> calls.gather(send, receive, counts, root));
  }

  @Override
  public CompletableFuture<Void> scatter(@Nullable Buffer send, Buffer receive, int root) {
    return movement("scatter", calls -> calls.scatter(send, receive, root));
  }

  @Override
  public CompletableFuture<Void> scatter(
      @Nullable Buffer send, long @Nullable [] counts, Buffer receive, int root) {
    return movement("scatter", calls -> calls.scatter(send, counts, receive, root));
  }

  @Override
  public CompletableFuture<Void> allToAll(Buffer send, Buffer receive) {
    return movement("allToAll", calls -> calls.allToAll(send, receive));
  }

  @Override
  public CompletableFuture<Void> allToAll(
      Buffer send, long[] sendCounts, Buffer receive, long[] receiveCounts) {
    return movement("allToAll", calls -> calls.allToAll(send, sendCounts, receive, receiveCounts));
  }

  @Override
  public CompletableFuture<Void> send(Buffer data, int destination) {
    return movement("send", calls -> calls.send(data, destination));
  }

  @Override
  public CompletableFuture<Void> receive(Buffer data, int source) {
    return movement("receive", calls -> calls.receive(data, source));
  }

  @Override
  public CompletableFuture<Void> sendReceive(
      Buffer send, int destination, Buffer receive, int source) {
    return movement("sendReceive", calls -> calls.sendReceive(send, destination, receive, source));
  }

  @Override
  public <T extends Serializable> CompletableFuture<T> broadcastObject(
      @Nullable T value, int root) {
    return this.<T>objects("broadcastObject", calls -> calls.broadcast(value, root))
        .thenApply(one -> one.get(0));
  }

  @Override
  public <T extends Serializable> CompletableFuture<List<T>> allGatherObjects(T value) {
    return objects("allGatherObjects", calls -> calls.allGather(value));
  }

  @Override
  public CompletableFuture<Communicator> split(int color, int key) {
    return run.dispatch(group, mode, "split", check -> splitter.split(color, key));
  }

  private CompletableFuture<Void> reduction(
      String name, Function<ReductionCalls, Call<Void>> call) {
    return run.dispatch(group, mode, name, check -> call.apply(new ReductionCalls(group, check)));
  }

  private CompletableFuture<Void> movement(String name, Function<MovementCalls, Call<Void>> call) {
    return run.dispatch(group, mode, name, check -> call.apply(new MovementCalls(group, check)));
  }

  private <T> CompletableFuture<List<T>> objects(
      String name, Function<ObjectCalls, Call<List<byte[]>>> call) {
    return run.dispatch(group, mode, name, check -> call.apply(new ObjectCalls(group, check)))
        .thenApply(ObjectCalls::deserialize);
  }
}
