package io.lockstep.internal.matrix;

import io.lockstep.barrier.internal.data.Loader;
import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.Placement;
import io.lockstep.core.internal.block.Segment;
import io.lockstep.core.internal.block.SegmentWriter;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.internal.catalyst.PackedRows;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.commons.collections4.IteratorUtils;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a partition's rows, and the labels and ids of those that are not null. A row's fields are
 * the vector's, the labels and the id.
 *
 * @param unordered whether the rows may come in another order when they are read again
 */
record PartLoader(
    SegmentReader reader,
    int firstLabel,
    int labels,
    @Nullable StructField id,
    boolean skipsNulls,
    boolean unordered)
    implements Loader<InternalRow, Shape> {

  @Override
  public Loader.Part<Shape> load(Iterator<InternalRow> source, Rank rank) {
    var contents = new LongAdder();
    Iterator<InternalRow> rows =
        !unordered
            ? source
            : IteratorUtils.transformedIterator(
                source,
                row -> {
                  contents.add(new SplittableRandom(row.hashCode()).nextLong());
                  return row;
                });
    var part = new Rows(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
    try (var idWriter = writer(rank, "ids", DataType.INT64, Integer.MAX_VALUE);
        var labelWriter = writer(rank, "labels", DataType.FLOAT64, labels)) {
      Consumer<InternalRow> note = noteId(idWriter).andThen(noteLabels(labelWriter));
      Iterator<InternalRow> noted =
          IteratorUtils.transformedIterator(rows, row -> noteUnlessNull(row, note));
      boolean plain = id == null && labels == 0 && skipsNulls;
      Shape shape =
          reader.read(
              plain ? rows : noted, rank.pool(), Integer.MAX_VALUE, part.segments()::addAll);
      long checksum = 31 * shape.checksum() + finish(idWriter, part.ids());
      checksum = 31 * checksum + finish(labelWriter, part.labels());
      return new Loader.Part<>(
          part, new Shape(shape.rows(), shape.width(), checksum, contents.sum()));
    } catch (RuntimeException e) {
      part.close();
      throw e;
    }
  }

  private InternalRow noteUnlessNull(InternalRow row, Consumer<InternalRow> note) {
    if (reader.reader().width(row) != RowReader.NULL) {
      note.accept(row);
    } else if (!skipsNulls) {
      throw new LockstepException(
          "Column '%s' is null in some rows. Filter them out with isNotNull."
              .formatted(reader.name()));
    }
    return row;
  }

  private Consumer<InternalRow> noteId(SegmentWriter writer) {
    if (id == null) {
      return row -> {};
    }
    Function<InternalRow, Region> pack = PackedRows.packer(firstLabel + labels, id);
    return row -> {
      Region words = pack.apply(row);
      int[] positions = new int[(int) words.length()];
      Arrays.setAll(positions, i -> i);
      writer.addSparse(Region.of(positions), words);
    };
  }

  private Consumer<InternalRow> noteLabels(SegmentWriter writer) {
    if (labels == 0) {
      return row -> {};
    }
    double[] values = new double[labels];
    Region all = Region.of(values);
    return row -> {
      for (int i = 0; i < labels; i++) {
        values[i] = row.isNullAt(firstLabel + i) ? Double.NaN : row.getDouble(firstLabel + i);
      }
      writer.addDense(all);
    };
  }

  private SegmentWriter writer(Rank rank, String what, DataType type, int width) {
    return new SegmentWriter(
        rank.memory().pool(Placement.HOST),
        what + " of " + reader.name(),
        reader.origin(),
        type,
        width);
  }

  private static long finish(SegmentWriter writer, List<Segment> into) {
    writer.finishSegment();
    into.addAll(writer.take());
    return writer.checksum();
  }
}
