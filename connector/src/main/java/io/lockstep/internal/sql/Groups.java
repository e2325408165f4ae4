package io.lockstep.internal.sql;

import io.lockstep.barrier.internal.spark.Scala;
import io.lockstep.internal.sql.fold.FoldState;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;

/**
 * What one task does with an aggregation's groups: makes, merges, sends and finishes them. A
 * group's <em>outline</em> is all of it but the planes. Not thread-safe.
 */
final class Groups {
  final Aggregation aggregation;
  final List<VectorCall> calls;
  final List<VectorReader> readers;
  final Scalars scalars;

  Groups(Aggregation aggregation) {
    this.aggregation = aggregation;
    calls =
        aggregation.vectors().stream()
            .map(each -> VectorCall.of(each.aggregateFunction()).orElseThrow())
            .toList();
    readers =
        calls.stream()
            .map(
                call -> new VectorReader(call.statistic(), call.dialect(), call.input().dataType()))
            .toList();
    scalars = new Scalars(aggregation);
  }

  /** A group with no rows, which keeps this key. */
  GroupState start(UnsafeRow key) {
    FoldState[] folds = new FoldState[calls.size()];
    for (int f = 0; f < folds.length; f++) folds[f] = new FoldState(calls.get(f).statistic());
    return new GroupState(key, scalars.newBuffer(), folds);
  }

  /** The other must not be used again. */
  void merge(GroupState group, GroupState other) {
    group.checksum += other.checksum;
    scalars.merge(group.scalars, other.scalars);
    for (int f = 0; f < group.folds.length; f++) group.folds[f].merge(other.folds[f]);
  }

  int outlineBytes(GroupState group) {
    return 2 * Integer.BYTES
        + Long.BYTES
        + group.key.getSizeInBytes()
        + scalars.save(group.scalars).getSizeInBytes()
        + group.folds.length * FoldState.SHAPE_BYTES;
  }

  void writeOutline(GroupState group, ByteBuffer out) {
    write(group.key, out);
    out.putLong(group.checksum);
    write(scalars.save(group.scalars), out);
    for (FoldState fold : group.folds) fold.writeShape(out);
  }

  GroupState readOutline(ByteBuffer in) {
    GroupState group = start(read(aggregation.keys().size(), in));
    group.checksum = in.getLong();
    scalars.restore(group.scalars, read(group.scalars.numFields(), in));
    for (FoldState fold : group.folds) fold.readShape(in);
    return group;
  }

  /** A group's rank: the partition that Spark's own shuffle would send it to. */
  ToIntFunction<GroupState> ownerAmong(int ranks) {
    List<Attribute> keys = aggregation.keyColumns();
    if (keys.isEmpty()) {
      return group -> 0;
    }
    Expression partition =
        new HashPartitioning(Scala.seq(List.<Expression>copyOf(keys)), ranks)
            .partitionIdExpression();
    UnsafeProjection owner = Aggregation.projection(List.of(partition), keys);
    return group -> owner.apply(group.key).getInt(0);
  }

  /** Turns a whole group into a row of the result, which can be kept. */
  Function<GroupState, InternalRow> finisher() {
    List<Attribute> columns = new ArrayList<>(aggregation.keyColumns());
    aggregation.scalars().forEach(each -> columns.add(each.resultAttribute()));
    aggregation.vectors().forEach(each -> columns.add(each.resultAttribute()));
    UnsafeProjection result = Aggregation.projection(aggregation.results(), columns);
    result.initialize(TaskContext.getPartitionId());
    var vectors = new GenericInternalRow(calls.size());
    return group -> {
      for (int f = 0; f < group.folds.length; f++)
        vectors.update(f, readers.get(f).result(group.folds[f]));
      return result
          .apply(new JoinedRow(group.key, new JoinedRow(scalars.finish(group.scalars), vectors)))
          .copy();
    };
  }

  private static void write(UnsafeRow row, ByteBuffer out) {
    row.writeTo(out.putInt(row.getSizeInBytes()));
  }

  private static UnsafeRow read(int fields, ByteBuffer in) {
    byte[] bytes = new byte[in.getInt()];
    in.get(bytes);
    var row = new UnsafeRow(fields);
    row.pointTo(bytes, bytes.length);
    return row;
  }
}
