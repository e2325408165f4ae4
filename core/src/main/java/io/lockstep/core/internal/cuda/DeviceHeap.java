package io.lockstep.core.internal.cuda;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUresult;
import jcuda.driver.CUstream;
import jcuda.driver.JCudaDriver;

/**
 * A device's memory. The driver's own free waits, with no deadline, for every running kernel, so a
 * freed block is first retired, until the stream is seen idle. It is then spare for a while,
 * because allocating and freeing scratch space would take a good part of a kernel's time.
 * Thread-safe.
 */
final class DeviceHeap {
  private static final long SPARE_BYTES = 64 << 20;
  private static final int SPARE_BLOCKS = 32;

  private record Block(long address, long bytes) {}

  private final Context context;
  private final CUstream stream;
  private final Map<Long, Block> live = new HashMap<>();
  private final List<Block> retired = new ArrayList<>();
  private final Deque<Block> spare = new ArrayDeque<>();

  DeviceHeap(Context context, CUstream stream) {
    this.context = context;
    this.stream = stream;
  }

  /** The address, or 0 if the device has too little. */
  synchronized long allocate(long bytes) {
    collect();
    Block block = spare.stream().filter(b -> b.bytes() == bytes).findFirst().orElse(null);
    if (block != null) {
      spare.remove(block);
    }
    long address = block != null ? block.address() : obtain(bytes);
    if (address == 0 && !(retired.isEmpty() && spare.isEmpty())) {
      releaseUnused();
      address = obtain(bytes);
    }
    if (address != 0) {
      live.put(address, new Block(address, bytes));
    }
    return address;
  }

  synchronized void free(long address) {
    Block block = live.remove(address);
    if (block == null) {
      throw new IllegalArgumentException(
          "0x%x is not an allocation on %s.".formatted(address, context.name()));
    }
    retired.add(block);
    collect();
  }

  synchronized long freeBytes() {
    long[] free = {0};
    context.check("cuMemGetInfo", () -> JCudaDriver.cuMemGetInfo(free, new long[1]));
    return free[0] + bytesOf(retired) + bytesOf(spare);
  }

  synchronized void close() {
    retired.addAll(live.values());
    live.clear();
    releaseUnused();
  }

  private void collect() {
    if (retired.isEmpty() || !context.isIdle(stream)) {
      return;
    }
    retired.forEach(spare::addFirst);
    retired.clear();
    while (spare.size() > SPARE_BLOCKS || bytesOf(spare) > SPARE_BYTES) {
      release(spare.removeLast());
    }
  }

  private void releaseUnused() {
    context.await(stream);
    spare.addAll(retired);
    retired.clear();
    while (!spare.isEmpty()) {
      release(spare.removeLast());
    }
  }

  private long obtain(long bytes) {
    var pointer = new CUdeviceptr();
    boolean fits =
        context.succeeds(
            "cuMemAlloc",
            CUresult.CUDA_ERROR_OUT_OF_MEMORY,
            () -> JCudaDriver.cuMemAlloc(pointer, bytes));
    return fits ? Handles.address(pointer) : 0;
  }

  private void release(Block block) {
    context.check("cuMemFree", () -> JCudaDriver.cuMemFree(Handles.pointer(block.address())));
  }

  private static long bytesOf(Iterable<Block> blocks) {
    long bytes = 0;
    for (Block block : blocks) {
      bytes += block.bytes();
    }
    return bytes;
  }
}
