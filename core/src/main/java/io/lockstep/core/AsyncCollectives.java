package io.lockstep.core;

import java.io.Serializable;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The calls of a {@link Communicator}, returning at once. Not for users to implement.
 *
 * <p>A rank's calls, blocking or not, run one at a time in the order in which they were made, and
 * complete with nobody polling. Leave their buffers alone until then. Bad arguments are thrown at
 * the call, and other failures complete the future. Cancelling a future does not stop its call.
 */
public interface AsyncCollectives {
  /** See {@link Communicator#barrier}. */
  CompletableFuture<Void> barrier();

  /** See {@link Communicator#broadcast(Buffer, int)}. */
  CompletableFuture<Void> broadcast(Buffer data, int root);

  /** See {@link Communicator#allReduce(Buffer, ReduceOp)}. */
  default CompletableFuture<Void> allReduce(Buffer data, ReduceOp op) {
    return allReduce(data, data, op);
  }

  /** See {@link Communicator#allReduce(Buffer, Buffer, ReduceOp)}. */
  CompletableFuture<Void> allReduce(Buffer send, Buffer receive, ReduceOp op);

  /** See {@link Communicator#reduce}. */
  CompletableFuture<Void> reduce(Buffer send, @Nullable Buffer receive, ReduceOp op, int root);

  /** See {@link Communicator#reduceScatter}. */
  CompletableFuture<Void> reduceScatter(Buffer send, Buffer receive, ReduceOp op);

  /** See {@link Communicator#scan}. */
  CompletableFuture<Void> scan(Buffer send, Buffer receive, ReduceOp op);

  /** See {@link Communicator#exclusiveScan}. */
  CompletableFuture<Void> exclusiveScan(Buffer send, Buffer receive, ReduceOp op);

  /** See {@link Communicator#allGather(Buffer, Buffer)}. */
  CompletableFuture<Void> allGather(Buffer send, Buffer receive);

  /** See {@link Communicator#allGather(Buffer, Buffer, long[])}. */
  CompletableFuture<Void> allGather(Buffer send, Buffer receive, long[] counts);

  /** See {@link Communicator#gather(Buffer, Buffer, int)}. */
  CompletableFuture<Void> gather(Buffer send, @Nullable Buffer receive, int root);

  /** See {@link Communicator#gather(Buffer, Buffer, long[], int)}. */
  CompletableFuture<Void> gather(
      Buffer send, @Nullable Buffer receive, long @Nullable [] counts, int root);

  /** See {@link Communicator#scatter(Buffer, Buffer, int)}. */
  CompletableFuture<Void> scatter(@Nullable Buffer send, Buffer receive, int root);

  /** See {@link Communicator#scatter(Buffer, long[], Buffer, int)}. */
  CompletableFuture<Void> scatter(
      @Nullable Buffer send, long @Nullable [] counts, Buffer receive, int root);

  /** See {@link Communicator#allToAll(Buffer, Buffer)}. */
  CompletableFuture<Void> allToAll(Buffer send, Buffer receive);

  /** See {@link Communicator#allToAll(Buffer, long[], Buffer, long[])}. */
  CompletableFuture<Void> allToAll(
      Buffer send, long[] sendCounts, Buffer receive, long[] receiveCounts);

  /** See {@link Communicator#send}. Later calls wait behind it, as behind any other. */
  CompletableFuture<Void> send(Buffer data, int destination);

  /** See {@link Communicator#receive}. Later calls wait behind it, as behind any other. */
  CompletableFuture<Void> receive(Buffer data, int source);

  /** See {@link Communicator#sendReceive}. */
  CompletableFuture<Void> sendReceive(Buffer send, int destination, Buffer receive, int source);

  /** See {@link Communicator#broadcastObject}. The value is serialized before this returns. */
  <T extends Serializable> CompletableFuture<T> broadcastObject(@Nullable T value, int root);

  /** See {@link Communicator#allGatherObjects}. The value is serialized before this returns. */
  <T extends Serializable> CompletableFuture<List<T>> allGatherObjects(T value);

  /** See {@link Communicator#split}. */
  CompletableFuture<Communicator> split(int color, int key);
}
