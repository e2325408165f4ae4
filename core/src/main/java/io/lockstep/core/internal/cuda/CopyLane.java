package io.lockstep.core.internal.cuda;

import io.lockstep.core.internal.memory.HostMemory;
import io.lockstep.core.internal.memory.Region;
import java.util.ArrayList;
import java.util.List;
import jcuda.Pointer;
import jcuda.driver.CUevent;
import jcuda.driver.CUstream;
import jcuda.driver.JCudaDriver;

/**
 * A stream and two pinned buffers, through which bytes pass between the host and the device: the
 * processor works on one buffer while the GPU works on the other. Not thread-safe.
 */
final class CopyLane {
  private static final long PIECE_BYTES = 4 << 20;

  /** {@code done} is reached when the GPU has finished its last copy from or to the buffer. */
  private record Pinned(Pointer pointer, long address, CUevent done) {}

  private final Context context;
  private final CUstream stream;
  private final List<Pinned> buffers = new ArrayList<>();
  private int turn;

  CopyLane(Context context) {
    this.context = context;
    this.stream = context.newStream();
    try {
      buffers.add(pin());
      buffers.add(pin());
    } catch (RuntimeException e) {
      context.cleanUp(this::close);
      throw e;
    }
  }

  CUstream stream() {
    return stream;
  }

  /** Returns when the source has been read. The bytes arrive in the order of the stream. */
  void upload(Region from, Region to) {
    for (long at = 0; at < from.bytes(); at += PIECE_BYTES) {
      long bytes = Math.min(PIECE_BYTES, from.bytes() - at);
      var target = Handles.pointer(to.address() + at);
      Pinned buffer = next();
      context.await(buffer.done());
      HostMemory.copy(from.array(), from.address() + at, null, buffer.address(), bytes);
      context.check(
          "cuMemcpyHtoDAsync",
          () -> JCudaDriver.cuMemcpyHtoDAsync(target, buffer.pointer(), bytes, stream));
      context.mark(buffer.done(), stream);
    }
  }

  /** Returns when the target holds the bytes. */
  void download(Region from, Region to) {
    Pinned arriving = fetch(from, 0);
    for (long at = 0; at < from.bytes(); at += PIECE_BYTES) {
      Pinned buffer = arriving;
      if (at + PIECE_BYTES < from.bytes()) {
        arriving = fetch(from, at + PIECE_BYTES);
      }
      context.await(buffer.done());
      long bytes = Math.min(PIECE_BYTES, from.bytes() - at);
      HostMemory.copy(null, buffer.address(), to.array(), to.address() + at, bytes);
    }
  }

  void close() {
    context.await(stream);
    for (Pinned buffer : buffers) {
      context.destroy(buffer.done());
      context.check("cuMemFreeHost", () -> JCudaDriver.cuMemFreeHost(buffer.pointer()));
    }
    context.destroy(stream);
  }

  /** An earlier upload from the buffer needs no wait here: it is ahead on the same stream. */
  private Pinned fetch(Region from, long at) {
    long bytes = Math.min(PIECE_BYTES, from.bytes() - at);
    var source = Handles.pointer(from.address() + at);
    Pinned buffer = next();
    context.check(
        "cuMemcpyDtoHAsync",
        () -> JCudaDriver.cuMemcpyDtoHAsync(buffer.pointer(), source, bytes, stream));
    context.mark(buffer.done(), stream);
    return buffer;
  }

  private Pinned next() {
    turn ^= 1;
    return buffers.get(turn);
  }

  private Pinned pin() {
    var pointer = new Pointer();
    context.check("cuMemHostAlloc", () -> JCudaDriver.cuMemHostAlloc(pointer, PIECE_BYTES, 0));
    return new Pinned(pointer, HostMemory.addressOf(pointer.getByteBuffer()), context.newEvent());
  }
}
