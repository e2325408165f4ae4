package io.lockstep.internal.vector;

import io.lockstep.barrier.internal.spark.Blocks;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.core.internal.vector.Exchange;
import io.lockstep.core.internal.vector.Expr;
import io.lockstep.core.internal.vector.Span;
import io.lockstep.internal.catalyst.Datasets;
import io.lockstep.internal.catalyst.IndexedRows;
import io.lockstep.internal.resident.Operand;
import io.lockstep.internal.resident.Operation;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import scala.Tuple2;

/**
 * A copy of a vector as Spark partitions, one for each block and on its executor. They are made of
 * chunks: a first index and a stride, and an array. Those are tuples, which Kryo too can spill.
 */
final class Partitions {
  private static final int CHUNK = 1 << 16;

  private Partitions() {}

  static Dataset<Row> toDataFrame(Expr<Operand> expr) {
    JavaRDD<InternalRow> rows =
        chunks(expr, "toDataFrame").flatMap(chunk -> IndexedRows.write(indices(chunk), chunk._2()));
    return Datasets.fromRows(
        Objects.requireNonNull(Operation.session(expr.sources())).spark(),
        rows.rdd(),
        IndexedRows.schema(expr.type()));
  }

  static JavaPairRDD<Long, Number> toRdd(Expr<Operand> expr) {
    return chunks(expr, "toRDD")
        .flatMapToPair(
            chunk -> {
              Span indices = indices(chunk);
              return IntStream.range(0, (int) indices.count())
                  .mapToObj(i -> new Tuple2<>(indices.at(i), (Number) Array.get(chunk._2(), i)))
                  .iterator();
            });
  }

  private static JavaRDD<Tuple2<long[], Object>> chunks(Expr<Operand> expr, String what) {
    return Operation.<Tuple2<long[], Object>>toRdd(
            what,
            expr.sources(),
            rdd ->
                Expressions.bind(
                    what,
                    List.of(expr),
                    work -> {
                      try (Block block =
                          work.first().open(work.first().shares(), work.first().placement())) {
                        Blocks.put(rdd, work.context().rank(), cut(block, work.context().rank()));
                      }
                      return true;
                    }))
        .toJavaRDD();
  }

  private static Iterator<Tuple2<long[], Object>> cut(Block block, int rank) {
    List<Supplier<Tuple2<long[], Object>>> chunks = new ArrayList<>();
    long offset = 0;
    for (Span span : block.distribution().spans().get(rank)) {
      for (long done = 0; done < span.count(); done += CHUNK) {
        Region values = block.region().slice(offset + done, Math.min(CHUNK, span.count() - done));
        long[] indices = {span.at(done), span.stride()};
        chunks.add(
            () -> {
              Object array = Exchange.newArray(values.type(), (int) values.length());
              values.copyTo(Region.of(array));
              return new Tuple2<>(indices, array);
            });
      }
      offset += span.count();
    }
    return chunks.stream().map(Supplier::get).iterator();
  }

  private static Span indices(Tuple2<long[], Object> chunk) {
    return new Span(chunk._1()[0], (int) chunk._1()[1], Array.getLength(chunk._2()));
  }
}
