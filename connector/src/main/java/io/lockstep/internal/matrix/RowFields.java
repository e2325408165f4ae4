package io.lockstep.internal.matrix;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.SegmentWriter;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.internal.catalyst.PackedRows;
import io.lockstep.internal.resident.RowReader;
import java.util.Arrays;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/**
 * Readers of the fields beside a matrix's vector. A selected row has the vector's fields, the
 * labels and the id.
 */
final class RowFields {
  private RowFields() {}

  /** Doubles, of which a null is NaN. */
  @SuppressWarnings("ArrayRecordComponent") // It is scratch.
  record Labels(int first, double[] values) implements RowReader<InternalRow> {
    @Override
    public DataType type() {
      return DataType.FLOAT64;
    }

    @Override
    public int width(InternalRow row) {
      return values.length;
    }

    @Override
    public void write(InternalRow row, SegmentWriter writer) {
      for (int i = 0; i < values.length; i++)
        values[i] = row.isNullAt(first + i) ? Double.NaN : row.getDouble(first + i);
      writer.addDense(Region.of(values));
    }
  }

  /** An id of any type, packed into as many words as it takes. */
  static final class Id implements RowReader<InternalRow> {
    private static final long serialVersionUID = 1L;

    private final int position;
    private final StructField field;
    private transient @Nullable Function<InternalRow, Region> pack;

    Id(int position, StructField field) {
      this.position = position;
      this.field = field;
    }

    @Override
    public DataType type() {
      return DataType.INT64;
    }

    @Override
    public int width(InternalRow row) {
      return Integer.MAX_VALUE;
    }

    @Override
    public void write(InternalRow row, SegmentWriter writer) {
      pack = pack == null ? PackedRows.packer(position, field) : pack;
      Region words = pack.apply(row);
      int[] positions = new int[(int) words.length()];
      Arrays.setAll(positions, i -> i);
      writer.addSparse(Region.of(positions), words);
    }
  }
}
