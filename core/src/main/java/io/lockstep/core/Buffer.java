package io.lockstep.core;

import io.lockstep.core.internal.memory.ManagedBuffer;

/**
 * Typed, named, bounds-checked memory on the host or a GPU. Get one from {@link
 * Communicator#allocate}, or {@link #wrap(double[]) wrap} an array. Not for users to implement.
 *
 * <p>Indices and lengths count elements. An array passed to {@code read} or {@code write} must be
 * of the buffer's own type; the 16-bit types take {@code float[]}, or {@code short[]} for their raw
 * bits. On a GPU each access is a transfer, so prefer whole arrays to single elements there.
 */
public interface Buffer extends AutoCloseable {
  /** A view of the array, with no copy. It needs no closing. */
  static Buffer wrap(double[] array) {
    return ManagedBuffer.wrap(array);
  }

  /** A view of the array, with no copy. It needs no closing. */
  static Buffer wrap(float[] array) {
    return ManagedBuffer.wrap(array);
  }

  /** A view of the array, with no copy. It needs no closing. */
  static Buffer wrap(long[] array) {
    return ManagedBuffer.wrap(array);
  }

  /** A view of the array, with no copy. It needs no closing. */
  static Buffer wrap(int[] array) {
    return ManagedBuffer.wrap(array);
  }

  /** A view of the array, with no copy. It needs no closing. */
  static Buffer wrap(byte[] array) {
    return ManagedBuffer.wrap(array);
  }

  /** The name that errors call this buffer by. */
  String name();

  /** The type of the elements. */
  DataType type();

  /** The number of elements. */
  long length();

  /** Where the elements are. */
  Placement placement();

  /** A view of part of this buffer. It lives as long as this one, and closing it frees nothing. */
  Buffer slice(long offset, long length);

  /** One element, converted as by a Java cast. */
  double getDouble(long index);

  /** One element, converted as by a Java cast. */
  long getLong(long index);

  /** Sets one element, converted as by a Java cast. */
  void setDouble(long index, double value);

  /** Sets one element, converted as by a Java cast. */
  void setLong(long index, long value);

  /** Sets every element, converted as by a Java cast. */
  void fill(double value);

  /** Fills {@code target} with the elements from {@code offset} on. */
  void read(long offset, double[] target);

  /** Fills {@code target} with the elements from {@code offset} on. */
  void read(long offset, float[] target);

  /** Fills {@code target} with the elements from {@code offset} on. */
  void read(long offset, long[] target);

  /** Fills {@code target} with the elements from {@code offset} on. */
  void read(long offset, int[] target);

  /** Fills {@code target} with the raw bits of the 16-bit elements from {@code offset} on. */
  void read(long offset, short[] target);

  /** Fills {@code target} with the elements from {@code offset} on. */
  void read(long offset, byte[] target);

  /** Stores all of {@code source}, starting at {@code offset}. */
  void write(long offset, double[] source);

  /** Stores all of {@code source}, starting at {@code offset}. */
  void write(long offset, float[] source);

  /** Stores all of {@code source}, starting at {@code offset}. */
  void write(long offset, long[] source);

  /** Stores all of {@code source}, starting at {@code offset}. */
  void write(long offset, int[] source);

  /** Stores all of {@code source} as raw 16-bit elements, starting at {@code offset}. */
  void write(long offset, short[] source);

  /** Stores all of {@code source}, starting at {@code offset}. */
  void write(long offset, byte[] source);

  /** Copies every element to a buffer of the same type and length, on the host or the GPU. */
  void copyTo(Buffer target);

  /**
   * The address of the first element, valid until the buffer is closed. For a GPU buffer this also
   * makes its CUDA context current on the calling thread.
   *
   * @throws IllegalStateException for a wrapped array, which the JVM may move
   */
  long address();

  /**
   * The {@code CUstream} on which Lockstep orders all work on this buffer. A kernel launched on it
   * runs after the collectives that have completed, and before those called later.
   *
   * @throws IllegalStateException for a host buffer
   */
  long stream();

  /**
   * Frees the memory. Closing twice is harmless.
   *
   * @throws IllegalStateException if an operation still uses the buffer, which then stays open
   */
  @Override
  void close();
}
