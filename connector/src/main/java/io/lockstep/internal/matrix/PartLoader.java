package io.lockstep.internal.matrix;

import io.lockstep.barrier.internal.data.Loader;
import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import io.lockstep.core.internal.block.Segment;
import io.lockstep.core.internal.block.SegmentWriter;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.internal.catalyst.PackedRows;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;
import org.apache.commons.collections4.IteratorUtils;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a partition's rows, and the ids of those that are not null.
 *
 * @param idPosition where the id is among a row's fields, if there is one
 */
record PartLoader(SegmentReader reader, @Nullable StructField id, int idPosition)
    implements Loader<InternalRow, Shape> {
  @Override
  public Loader.Part<Shape> load(Iterator<InternalRow> rows, Rank rank) {
    List<Segment> segments = new ArrayList<>();
    List<Segment> ids = new ArrayList<>();
    var part = new Rows(segments, ids);
    if (id == null) {
      return new Loader.Part<>(part, read(rows, rank, segments));
    }
    Function<InternalRow, Region> pack = PackedRows.packer(idPosition, id);
    try (var writer =
        new SegmentWriter(
            rank.memory().pool(Placement.HOST),
            "ids of " + reader.name(),
            reader.origin(),
            DataType.INT64,
            Integer.MAX_VALUE)) {
      Iterator<InternalRow> noted =
          IteratorUtils.transformedIterator(
              rows,
              row -> {
                if (reader.reader().width(row) != RowReader.NULL) {
                  Region words = pack.apply(row);
                  int[] positions = new int[(int) words.length()];
                  Arrays.setAll(positions, i -> i);
                  writer.addSparse(Region.of(positions), words);
                }
                return row;
              });
      Shape shape = read(noted, rank, segments);
      writer.finishSegment();
      ids.addAll(writer.take());
      return new Loader.Part<>(
          part, new Shape(shape.rows(), shape.width(), 31 * shape.checksum() + writer.checksum()));
    } catch (RuntimeException e) {
      part.close();
      throw e;
    }
  }

  private Shape read(Iterator<InternalRow> rows, Rank rank, List<Segment> into) {
    return reader.read(rows, rank.pool(), Integer.MAX_VALUE, into::addAll);
  }
}
