package io.lockstep.barrier.internal.executor;

/** Data that a rank holds for an owner on the driver. */
public interface Holding extends AutoCloseable {
  @Override
  void close();
}
