package io.lockstep.internal.sql;

import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.barrier.internal.spark.Scala;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StringType;
import org.jspecify.annotations.Nullable;

/** Groups by key, charged to the heap budget. Several threads may merge into it at once. */
final class GroupTable implements AutoCloseable {
  final HeapLease lease;
  private final Map<UnsafeRow, GroupState> byKey;

  GroupTable(Aggregation aggregation, Settings settings) {
    lease = new HeapLease(settings);
    List<DataType> types = aggregation.keyColumns().stream().map(Attribute::dataType).toList();
    // Under a collation, equal keys can have different bytes.
    byKey =
        types.stream().anyMatch(type -> type.existsRecursively(GroupTable::isCollated))
            ? new ConcurrentSkipListMap<>(
                RowOrdering.createNaturalAscendingOrdering(Scala.seq(types)))
            : new ConcurrentHashMap<>();
  }

  @Nullable GroupState find(UnsafeRow key) {
    return byKey.get(key);
  }

  /** A view, through which groups can be removed. */
  Collection<GroupState> all() {
    return byKey.values();
  }

  /** Takes a group over, or merges it into the one with its key, and returns the one that stays. */
  GroupState merge(GroupState group, Groups groups) {
    long bytes = group.heapBytes();
    GroupState present = byKey.putIfAbsent(group.key, group);
    if (present == null) {
      lease.take(bytes);
      return group;
    }
    synchronized (present) {
      long before = present.planeBytes();
      groups.merge(present, group);
      lease.take(present.planeBytes() - before);
    }
    return present;
  }

  /** The groups, each of which leaves the table as it is read. */
  Stream<GroupState> drain() {
    return byKey.values().stream().peek(group -> byKey.remove(group.key));
  }

  @Override
  public void close() {
    byKey.clear();
    lease.close();
  }

  private static boolean isCollated(DataType type) {
    return type instanceof StringType && !type.equals(DataTypes.StringType);
  }
}
