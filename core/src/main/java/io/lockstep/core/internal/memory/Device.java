package io.lockstep.core.internal.memory;

import io.lockstep.core.ReduceOp;

/**
 * One rank's GPU, as far as buffers and collectives need it. Any thread may call any method. All
 * work is ordered on {@link #stream}, and every wait has a deadline.
 */
public interface Device extends AutoCloseable {
  /** The GPU as errors name it, such as {@code GPU 0 (NVIDIA H100)}. */
  String name();

  /** The bytes that the driver could still allocate. */
  long freeBytes();

  /** The address of new memory, aligned to 256 bytes; 0 if the device has too little. */
  long allocate(long bytes);

  /** Frees memory once the stream is done with it. */
  void free(long address);

  /** Makes the CUDA context current on this thread. */
  void makeCurrent();

  /** The {@code CUstream} handle. */
  long stream();

  /**
   * Copies between regions of one type and length, at least one of them on this device. When it
   * returns, a host source may be reused and a host target holds the data.
   */
  void copy(Region from, Region to);

  /** Enqueues {@link Arithmetic#combine}. */
  void combine(Region target, Region left, Region right, ReduceOp op);

  /** Enqueues {@link Arithmetic#divide}. */
  void divide(Region data, int divisor);

  /** Waits for the stream. */
  void synchronize();

  /** A way for one loading thread to upload while it goes on reading. */
  Uploader openUploader();

  @Override
  void close();
}
