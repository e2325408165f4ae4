package io.lockstep.core;

import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A rank's handle for collectives. It behaves alike on every backend, and is valid until the rank's
 * function returns. Not for users to implement.
 *
 * <p>Every rank must make the same calls in the same order, with the same type, length, operator,
 * root and placement. Lockstep checks that: where they differ, each rank gets a {@link
 * CollectiveMismatchException}. A bad argument is an {@link IllegalArgumentException} on its own
 * rank and a mismatch on the others.
 *
 * <p>{@code send} and {@code receive} must not overlap, except in the in-place form that a method
 * names. Any collective runs on an array through {@link Buffer#wrap(double[])}.
 */
public interface Communicator {
  /** This rank's number, from 0 to {@code size() - 1}. */
  int rank();

  /** The number of ranks. */
  int size();

  /** What moves the bytes: {@code nccl}, {@code mpi} or {@code embedded}. */
  String backend();

  /** Where the backend works without staging, and where buffers go by default. */
  Placement placement();

  /** A zeroed buffer at the backend's own {@link #placement}. */
  default Buffer allocate(String name, DataType type, long length) {
    return allocate(name, type, length, placement());
  }

  /**
   * A zeroed buffer. It is freed when the rank's function returns, unless it was closed before or
   * is {@link #keep kept}.
   *
   * @throws MemoryLimitException if it does not fit in the budget
   */
  Buffer allocate(String name, DataType type, long length, Placement placement);

  /**
   * Keeps a buffer from {@link #allocate} with this rank, under its name, until it is closed or the
   * rank ends. Returns the buffer.
   */
  Buffer keep(Buffer buffer);

  /** The buffer that this rank {@link #keep keeps} under the name. A new rank keeps none. */
  Optional<Buffer> kept(String name);

  /** The same calls, returning futures. */
  AsyncCollectives async();

  /** Returns once every rank has called it. */
  void barrier();

  /** Gives every rank the root's {@code data}. */
  void broadcast(Buffer data, int root);

  /** {@link #broadcast(Buffer, int)} on an array. */
  default void broadcast(double[] data, int root) {
    broadcast(Buffer.wrap(data), root);
  }

  /** {@link #broadcast(Buffer, int)} on an array. */
  default void broadcast(float[] data, int root) {
    broadcast(Buffer.wrap(data), root);
  }

  /** {@link #broadcast(Buffer, int)} on an array. */
  default void broadcast(long[] data, int root) {
    broadcast(Buffer.wrap(data), root);
  }

  /** {@link #broadcast(Buffer, int)} on an array. */
  default void broadcast(int[] data, int root) {
    broadcast(Buffer.wrap(data), root);
  }

  /** {@link #broadcast(Buffer, int)} on an array. */
  default void broadcast(byte[] data, int root) {
    broadcast(Buffer.wrap(data), root);
  }

  /** Replaces {@code data} by its element-wise reduction over all ranks. */
  default void allReduce(Buffer data, ReduceOp op) {
    allReduce(data, data, op);
  }

  /**
   * Gives every rank the element-wise reduction of {@code send}, with the same bits on each. In
   * place if both are the same buffer.
   */
  void allReduce(Buffer send, Buffer receive, ReduceOp op);

  /** {@link #allReduce(Buffer, ReduceOp)} on an array. */
  default void allReduce(double[] data, ReduceOp op) {
    allReduce(Buffer.wrap(data), op);
  }

  /** {@link #allReduce(Buffer, ReduceOp)} on an array. */
  default void allReduce(float[] data, ReduceOp op) {
    allReduce(Buffer.wrap(data), op);
  }

  /** {@link #allReduce(Buffer, ReduceOp)} on an array. */
  default void allReduce(long[] data, ReduceOp op) {
    allReduce(Buffer.wrap(data), op);
  }

  /** {@link #allReduce(Buffer, ReduceOp)} on an array. */
  default void allReduce(int[] data, ReduceOp op) {
    allReduce(Buffer.wrap(data), op);
  }

  /** {@link #allReduce(Buffer, ReduceOp)} on an array. */
  default void allReduce(byte[] data, ReduceOp op) {
    allReduce(Buffer.wrap(data), op);
  }

  /**
   * Gives the root the element-wise reduction of {@code send}; other ranks' {@code receive} is
   * ignored. In place if both are the same buffer.
   */
  void reduce(Buffer send, @Nullable Buffer receive, ReduceOp op, int root);

  /**
   * Reduces {@code send}, which is {@code size()} parts as long as {@code receive}, and gives rank
   * r part r. In place if {@code receive} is this rank's part of {@code send}.
   */
  void reduceScatter(Buffer send, Buffer receive, ReduceOp op);

  /** Gives rank r the reduction over ranks 0 to r. In place if both are the same buffer. */
  void scan(Buffer send, Buffer receive, ReduceOp op);

  /**
   * Gives rank r the reduction over ranks 0 to r - 1, and rank 0 the operator's identity. In place
   * if both are the same buffer.
   */
  void exclusiveScan(Buffer send, Buffer receive, ReduceOp op);

  /**
   * Gives every rank all ranks' {@code send}, end to end in rank order. In place if {@code send} is
   * this rank's part of {@code receive}.
   */
  void allGather(Buffer send, Buffer receive);

  /** As {@link #allGather(Buffer, Buffer)}, with {@code counts[r]} elements from rank r. */
  void allGather(Buffer send, Buffer receive, long[] counts);

  /** Every rank's array, all of one length, end to end in rank order. */
  default double[] allGather(double[] send) {
    double[] all = new double[Math.multiplyExact(send.length, size())];
    allGather(Buffer.wrap(send), Buffer.wrap(all));
    return all;
  }

  /** Every rank's array, all of one length, end to end in rank order. */
  default float[] allGather(float[] send) {
    float[] all = new float[Math.multiplyExact(send.length, size())];
    allGather(Buffer.wrap(send), Buffer.wrap(all));
    return all;
  }

  /** Every rank's array, all of one length, end to end in rank order. */
  default long[] allGather(long[] send) {
    long[] all = new long[Math.multiplyExact(send.length, size())];
    allGather(Buffer.wrap(send), Buffer.wrap(all));
    return all;
  }

  /** Every rank's array, all of one length, end to end in rank order. */
  default int[] allGather(int[] send) {
    int[] all = new int[Math.multiplyExact(send.length, size())];
    allGather(Buffer.wrap(send), Buffer.wrap(all));
    return all;
  }

  /** Every rank's array, all of one length, end to end in rank order. */
  default byte[] allGather(byte[] send) {
    byte[] all = new byte[Math.multiplyExact(send.length, size())];
    allGather(Buffer.wrap(send), Buffer.wrap(all));
    return all;
  }

  /**
   * Gives the root all ranks' {@code send}, end to end in rank order; other ranks' {@code receive}
   * is ignored. In place if {@code send} is the root's part of {@code receive}.
   */
  void gather(Buffer send, @Nullable Buffer receive, int root);

  /**
   * As {@link #gather(Buffer, Buffer, int)}, with {@code counts[r]} elements from rank r. Only the
   * root's {@code counts} is read.
   */
  void gather(Buffer send, @Nullable Buffer receive, long @Nullable [] counts, int root);

  /**
   * Gives rank r part r of the root's {@code send}; other ranks' {@code send} is ignored. In place
   * if {@code receive} is the root's part of {@code send}.
   */
  void scatter(@Nullable Buffer send, Buffer receive, int root);

  /**
   * As {@link #scatter(Buffer, Buffer, int)}, with {@code counts[r]} elements for rank r. Only the
   * root's {@code counts} is read.
   */
  void scatter(@Nullable Buffer send, long @Nullable [] counts, Buffer receive, int root);

  /**
   * Sends part r of {@code send} to rank r, and stores what rank r sent as part r of {@code
   * receive}. Both are {@code size()} equal parts. In place if both are the same buffer.
   */
  void allToAll(Buffer send, Buffer receive);

  /**
   * As {@link #allToAll(Buffer, Buffer)}, with {@code sendCounts[r]} elements for rank r and {@code
   * receiveCounts[r]} from it. In place if buffers and counts are the same.
   */
  void allToAll(Buffer send, long[] sendCounts, Buffer receive, long[] receiveCounts);

  /**
   * Sends to another rank, and waits for it to {@link #receive}, however short the message. Ranks
   * that both send and receive need {@link #sendReceive}.
   */
  void send(Buffer data, int destination);

  /** Receives a message of exactly this type and length from another rank. */
  void receive(Buffer data, int source);

  /**
   * Sends and receives at once, so that an exchange or a ring cannot deadlock. In place if both are
   * the same buffer.
   */
  void sendReceive(Buffer send, int destination, Buffer receive, int source);

  /** The root's value, of at most 16 MiB serialized. Other ranks' values are ignored. */
  <T extends Serializable> T broadcastObject(@Nullable T value, int root);

  /** Every rank's value, each of at most 16 MiB serialized, in rank order. */
  <T extends Serializable> List<T> allGatherObjects(T value);

  /**
   * A communicator of the ranks that pass the same {@code color}, numbered by {@code key} and then
   * by their rank here. Its calls take their turn among this rank's other calls.
   */
  Communicator split(int color, int key);
}
