package io.lockstep.core.internal.cuda;

import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.natives.NativeLibraries;
import io.lockstep.core.testing.Requirements;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;

/** Tests that need the first GPU. */
@Tag("gpu")
abstract class OnGpu {
  static final NativeLibraries LIBRARIES = new NativeLibraries(List.of());
  static final Duration TIMEOUT = Duration.ofSeconds(60);

  CudaDevice device;
  MemoryPool pool;

  @BeforeEach
  void openDevice() {
    Requirements.gpu();
    device = CudaDevice.open(0, LIBRARIES, TIMEOUT);
    pool = new MemoryPool(device, Long.MAX_VALUE, "");
  }

  @AfterEach
  void closeDevice() {
    if (device != null) {
      pool.live().forEach(Allocation::release);
      device.close();
    }
  }

  /** A copy on the GPU that starts {@code skew} elements past an aligned address. */
  Region upload(Region host, int skew) {
    Region all = pool.allocate("data", "a test", host.type(), host.length() + skew).region();
    Region copy = all.slice(skew, host.length());
    host.copyTo(copy);
    return copy;
  }
}
