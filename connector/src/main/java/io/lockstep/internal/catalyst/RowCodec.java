package io.lockstep.internal.catalyst;

import java.io.Serializable;
import java.util.Iterator;
import org.apache.commons.collections4.IteratorUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoder;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.encoders.ExpressionEncoder;
import org.apache.spark.sql.catalyst.encoders.package$;

/** Turns objects into Spark's internal rows and back, on the executors. */
public record RowCodec<T>(ExpressionEncoder<T> encoder) implements Serializable {
  /** Decodes this Dataset's rows. */
  public static <T> RowCodec<T> of(Dataset<T> data) {
    ExpressionEncoder<T> unbound = of(data.encoder()).encoder();
    return new RowCodec<>(
        unbound.resolveAndBind(
            data.queryExecution().analyzed().output(),
            data.sparkSession().sessionState().analyzer()));
  }

  /** Encodes only. */
  public static <T> RowCodec<T> of(Encoder<T> encoder) {
    return new RowCodec<>(package$.MODULE$.encoderFor(encoder));
  }

  public Iterator<T> decode(Iterator<InternalRow> rows) {
    return IteratorUtils.transformedIterator(rows, encoder.createDeserializer()::apply);
  }

  public Iterator<InternalRow> encode(Iterator<T> objects) {
    ExpressionEncoder.Serializer<T> serializer = encoder.createSerializer();
    return IteratorUtils.transformedIterator(objects, object -> serializer.apply(object).copy());
  }
}
