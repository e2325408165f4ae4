package io.lockstep.core.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.core.Buffer;
import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.MemoryLimitException;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.cuda.CudaBuffers;
import io.lockstep.core.internal.memory.Arithmetic;
import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.ManagedBuffer;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.memory.Uploader;
import io.lockstep.core.internal.util.Cores;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import jcuda.driver.JCudaDriver;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class CudaDeviceTest extends OnGpu {
  private static final double[] SPECIAL = {
    0.0, -0.0, 1, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, 65504, 6e-8
  };

  private final Random random = new Random(1);
  private final Arithmetic arithmetic = new Arithmetic();

  @ParameterizedTest
  @ValueSource(ints = {1, 4 << 20, (4 << 20) + 1, (21 << 20) + 3})
  void bytesComeBackAsTheyWent(int length) {
    Region host = randomRegion(DataType.INT8, length);
    Region second = pool.allocate("second", "a test", DataType.INT8, length).region();

    upload(host, 3).copyTo(second);

    assertThat(Arrays.mismatch(bytes(second), bytes(host))).isEqualTo(-1);
  }

  @ParameterizedTest
  @EnumSource
  void arithmeticGivesTheHostsResultsAtAnyAlignment(DataType type) {
    for (ReduceOp op : List.of(ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.MAX)) {
      for (int length : new int[] {1, 2, 17, 100_003}) {
        for (int[] skew : new int[][] {{0, 0}, {1, 1}, {0, 1}}) {
          Region left = withSpecials(type, length, 1);
          Region right = withSpecials(type, length, SPECIAL.length);
          Region onGpu = upload(left, skew[0]);

          arithmetic.combine(onGpu, onGpu, upload(right, skew[1]), op);
          arithmetic.combine(left, left, right, op);
          if (type.isFloatingPoint()) {
            // Dividing also gives every NaN the same bits.
            arithmetic.divide(onGpu, skew[0] == 0 ? 1 : 3);
            arithmetic.divide(left, skew[0] == 0 ? 1 : 3);
          }

          assertThat(Arrays.mismatch(bytes(onGpu), bytes(left)))
              .as("%s of %d at %s", op, length, Arrays.toString(skew))
              .isEqualTo(-1);
        }
      }
    }
  }

  @Test
  void moreUploadersThanLanesAllArrive() {
    int threads = 12;
    int part = 5 << 20;
    Region host = randomRegion(DataType.INT8, threads * part);
    Region target = pool.allocate("target", "a test", DataType.INT8, host.length()).region();

    try (var cores = new Cores(threads)) {
      cores.split(
          host.length(),
          part,
          (from, to) -> {
            try (Uploader uploader = device.openUploader()) {
              uploader.upload(host.slice(from, to - from), target.slice(from, to - from));
            }
            return true;
          });
    }

    assertThat(Arrays.mismatch(bytes(target), bytes(host))).isEqualTo(-1);
  }

  @Test
  void tooLargeAnAllocationIsRefusedAndTheNextWorks() {
    assertThatThrownBy(() -> pool.allocate("huge", "a test", DataType.INT8, 1L << 45))
        .isInstanceOf(MemoryLimitException.class)
        .hasMessageContaining("free on the device");

    assertThat(bytes(upload(Region.of(new byte[] {7}), 0))).containsExactly(7);
  }

  @Test
  void aGeneratedKernelTakesItsArgumentsAndCompilesOnce() {
    var source =
        new KernelSource(
            "ramp.cu",
            "",
            """
            #include "common.cuh"
            KERNEL ramp(i64* out, i64 length, i64 step) { GRID_STRIDE(i, 0, length) out[i] = i * step; }
            """);
    Region out = upload(Region.of(new long[3]), 0);

    Kernel ramp = device.kernel(source, "ramp");
    ramp.launchOver(3, out.address(), 3, 1L << 40);

    assertThat(Elements.read(out, new long[3])).containsExactly(0, 1L << 40, 2L << 40);
    assertThat(device.kernel(source, "ramp")).isSameAs(ramp);
  }

  @Test
  void usersReachASliceThroughJCudaWithItsExceptionsOn() {
    JCudaDriver.setExceptionsEnabled(true);
    try (Buffer buffer = ManagedBuffer.owning(pool.allocate("b", "a test", DataType.INT8, 4))) {
      buffer.fill(1);
      Buffer middle = buffer.slice(1, 2);

      JCudaDriver.cuMemsetD8Async(
          CudaBuffers.pointer(middle), (byte) 9, 2, CudaBuffers.stream(middle));

      byte[] all = new byte[4];
      buffer.read(0, all);
      assertThat(all).containsExactly(1, 9, 9, 1);
    } finally {
      JCudaDriver.setExceptionsEnabled(false);
    }
  }

  @Test
  void measuringTheCopyBandwidthLeavesNothingAllocated() {
    assertThat(GpuMeasurements.copyBandwidth(pool, 1 << 20)).isPositive().isFinite();
    assertThat(pool.live()).isEmpty();
  }

  @Test
  void aClosedDeviceAndAMissingOneAreRefused() {
    device.close();

    assertThatThrownBy(() -> device.allocate(1)).hasMessageContaining("is closed");
    assertThatThrownBy(() -> CudaDevice.open(999, LIBRARIES, TIMEOUT))
        .isInstanceOf(LockstepException.class)
        .hasMessageContaining("There is no GPU 999");
  }

  /** Random bits, after a start in which two regions hold every pair of special values. */
  private Region withSpecials(DataType type, int length, int repeat) {
    Region region = randomRegion(type, length);
    for (int i = 0; i < Math.min(length, SPECIAL.length * SPECIAL.length); i++) {
      Elements.of(type, SPECIAL[i / repeat % SPECIAL.length]).copyTo(region.slice(i, 1));
    }
    return region;
  }

  private Region randomRegion(DataType type, int length) {
    byte[] bytes = new byte[length * type.bytes()];
    random.nextBytes(bytes);
    return Region.of(bytes).as(type);
  }

  private static byte[] bytes(Region region) {
    return Elements.read(region, new byte[(int) region.bytes()]);
  }
}
