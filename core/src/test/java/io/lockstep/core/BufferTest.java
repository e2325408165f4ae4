package io.lockstep.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.core.internal.memory.ManagedBuffer;
import io.lockstep.core.internal.memory.MemoryPool;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class BufferTest {
  private final MemoryPool pool = new MemoryPool(null, 1 << 20, "Raise it.");

  @ParameterizedTest
  @EnumSource(DataType.class)
  void aSliceSharesItsParentsElements(DataType type) {
    try (Buffer whole = allocate("whole", type, 70_001)) {
      whole.fill(3);
      whole.slice(69_000, 2).setDouble(1, -5);

      assertThat(whole.getLong(69_001)).isEqualTo(-5);
      assertThat(whole.getDouble(70_000)).isEqualTo(3);
    }
    assertThat(pool.usedBytes()).isZero();
  }

  @Test
  void longsKeepEveryBit() {
    Buffer buffer = Buffer.wrap(new long[1]);
    buffer.setLong(0, Long.MAX_VALUE - 1);

    assertThat(buffer.getLong(0)).isEqualTo(Long.MAX_VALUE - 1);
  }

  @Test
  void boundsAndTypesAreChecked() {
    try (Buffer buffer = allocate("weights", DataType.FLOAT32, 4)) {
      assertThatThrownBy(() -> buffer.getDouble(4))
          .isInstanceOf(IndexOutOfBoundsException.class)
          .hasMessageContainingAll("offset 4", "'weights' (FLOAT32 x 4)");
      assertThatThrownBy(() -> buffer.slice(2, Long.MAX_VALUE))
          .isInstanceOf(IndexOutOfBoundsException.class);
      assertThatThrownBy(() -> buffer.write(-1, new float[1]))
          .isInstanceOf(IndexOutOfBoundsException.class);
      assertThatThrownBy(() -> buffer.read(0, new double[1]))
          .hasMessageContaining("FLOAT64 does not fit");
      assertThatThrownBy(() -> buffer.copyTo(Buffer.wrap(new float[3])))
          .hasMessageContaining("lengths must be equal");
    }
  }

  @Test
  void aClosedBufferAndItsSlicesRefuseAccess() {
    Buffer buffer = allocate("old", DataType.INT32, 4);
    Buffer slice = buffer.slice(1, 2);
    buffer.close();
    buffer.close();

    assertThatThrownBy(() -> slice.getLong(0)).hasMessageContaining("'old' is closed");
    assertThatThrownBy(buffer::address).hasMessageContaining("'old' is closed");
  }

  @Test
  void theBudgetErrorListsWhatIsLive() {
    try (Buffer unused = allocate("first", DataType.INT8, 1_000_000)) {
      assertThatThrownBy(() -> allocate("second", DataType.INT64, 10_000))
          .isInstanceOf(MemoryLimitException.class)
          .hasMessageContainingAll(
              "'second' needs 80,000 bytes",
              "48,576 bytes are free",
              "Raise it.",
              "1,000,000 bytes  'first'  from a test");
      assertThat(pool.usedBytes()).isEqualTo(1_000_000);
    }
  }

  private Buffer allocate(String name, DataType type, long length) {
    return ManagedBuffer.owning(pool.allocate(name, "a test", type, length));
  }
}
