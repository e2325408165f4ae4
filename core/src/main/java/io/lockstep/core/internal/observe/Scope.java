package io.lockstep.core.internal.observe;

/** Something that lasts until it is closed, on the thread that began it. */
public interface Scope extends AutoCloseable {
  @Override
  void close();
}
