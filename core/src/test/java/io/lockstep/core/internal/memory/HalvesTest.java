package io.lockstep.core.internal.memory;

import static io.lockstep.core.DataType.BFLOAT16;
import static io.lockstep.core.DataType.FLOAT16;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.core.DataType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class HalvesTest {
  @Test
  void knownValuesHaveTheirStandardBits() {
    assertThat(Halves.toFloat(FLOAT16, (short) 0x7bff)).isEqualTo(65504f);
    assertThat(Halves.toFloat(FLOAT16, (short) 0x8001)).isEqualTo(-0x1p-24f);
    assertThat(Halves.toFloat(BFLOAT16, (short) 0x3fc0)).isEqualTo(1.5f);
    assertThat(Halves.fromFloat(FLOAT16, 65520f)).isEqualTo((short) 0x7c00);
    assertThat(Halves.toFloat(FLOAT16, Halves.fromFloat(FLOAT16, Float.NaN))).isNaN();
  }

  @ParameterizedTest
  @EnumSource(names = {"FLOAT16", "BFLOAT16"})
  void everyGapRoundsToNearestWithTiesToEven(DataType type) {
    for (int bits = 0; Float.isFinite(Halves.toFloat(type, (short) (bits + 1))); bits++) {
      float low = Halves.toFloat(type, (short) bits);
      float middle = low + (Halves.toFloat(type, (short) (bits + 1)) - low) / 2;

      assertThat(
              new int[] {
                Halves.fromFloat(type, low),
                Halves.fromFloat(type, Math.nextDown(middle)),
                Halves.fromFloat(type, middle),
                Halves.fromFloat(type, Math.nextUp(middle))
              })
          .containsExactly(bits, bits, bits + bits % 2, bits + 1);
    }
  }
}
