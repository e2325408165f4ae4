package io.lockstep.internal.matrix;

import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.block.SegmentWriter;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.internal.catalyst.Numbers;
import io.lockstep.internal.resident.RowReader;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;

/** Reads a row's numeric fields as one vector. */
final class FieldsReader implements RowReader<InternalRow> {
  /** What a null field means. */
  enum Nulls {
    /** An error, unless the whole row is null. */
    REFUSED,
    /** A cell with no value. */
    BECOME_NAN
  }

  private static final long serialVersionUID = 1L;

  private final List<String> names;
  private final Numbers.Getter[] getters;
  private final DataType type;
  private final Nulls nulls;
  private final double[] doubles;
  private final float[] floats;

  FieldsReader(List<String> names, List<Numbers.Getter> getters, DataType type, Nulls nulls) {
    this.names = List.copyOf(names);
    this.getters = getters.toArray(Numbers.Getter[]::new);
    this.type = type;
    this.nulls = nulls;
    doubles = new double[names.size()];
    floats = new float[type == DataType.FLOAT32 ? names.size() : 0];
  }

  @Override
  public DataType type() {
    return type;
  }

  @Override
  public int width(InternalRow row) {
    for (int i = 0; i < getters.length; i++) {
      if (nulls == Nulls.BECOME_NAN || !row.isNullAt(i)) {
        return getters.length;
      }
    }
    return NULL;
  }

  @Override
  public void write(InternalRow row, SegmentWriter writer) {
    for (int i = 0; i < getters.length; i++) {
      if (!row.isNullAt(i)) {
        doubles[i] = getters[i].get(row, i);
      } else if (nulls == Nulls.BECOME_NAN) {
        doubles[i] = Double.NaN;
      } else {
        throw new LockstepException(
            "Column '%s' is null in a row whose other columns are not. Use na().fill or na().drop first."
                .formatted(names.get(i)));
      }
    }
    for (int i = 0; i < floats.length; i++) floats[i] = (float) doubles[i];
    writer.addDense(Region.of(type == DataType.FLOAT32 ? floats : doubles));
  }
}
