package io.lockstep.core.internal.memory;

/** One thread's copies to a GPU, through pinned buffers, in the background. */
public interface Uploader extends AutoCloseable {
  /**
   * Starts to copy a host region to a device region of the same size. The source may be reused as
   * soon as this returns.
   */
  void upload(Region from, Region to);

  /** Waits until everything has arrived, visible to the device's own stream. */
  void flush();

  /** Flushes, so that the targets can be freed, and gives the pinned buffers back. */
  @Override
  void close();
}
