package io.lockstep.internal.sql;

import io.lockstep.barrier.internal.spark.Scala;
import io.lockstep.internal.catalyst.AggregateNode;
import io.lockstep.internal.sql.fold.FoldState;
import io.lockstep.internal.sql.fold.Statistic;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.analysis.TypeCheckResult;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.ImperativeAggregate;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;

/** A {@code vec_} function, as an aggregate that any of Spark's own plans can run. */
public final class VectorAggregate extends AggregateNode<FoldState> {
  private static final long serialVersionUID = 1L;

  private final Statistic statistic;
  private final Dialect dialect;
  private final Expression child;
  private final String remark;
  private final int mutableOffset;
  private final int inputOffset;
  private transient @Nullable VectorReader reader;

  /** The remark, unless it is empty, says in {@code EXPLAIN} why Spark's plan runs the function. */
  public VectorAggregate(
      Statistic statistic,
      Dialect dialect,
      Expression child,
      String remark,
      int mutableOffset,
      int inputOffset) {
    this.statistic = statistic;
    this.dialect = dialect;
    this.child = child;
    this.remark = remark;
    this.mutableOffset = mutableOffset;
    this.inputOffset = inputOffset;
  }

  static VectorAggregate of(Statistic statistic, Dialect dialect, Expression child) {
    return new VectorAggregate(statistic, dialect, child, "", 0, 0);
  }

  Statistic statistic() {
    return statistic;
  }

  Dialect dialect() {
    return dialect;
  }

  VectorAggregate withRemark(String text) {
    return new VectorAggregate(statistic, dialect, child, text, mutableOffset, inputOffset);
  }

  @Override
  public FoldState createAggregationBuffer() {
    return new FoldState(statistic);
  }

  @Override
  public FoldState update(FoldState fold, InternalRow row) {
    Object vector = child.eval(row);
    if (vector != null) {
      reader().add(vector, fold);
    }
    return fold;
  }

  @Override
  public FoldState merge(FoldState fold, FoldState other) {
    fold.merge(other);
    return fold;
  }

  @Override
  public @Nullable Object eval(FoldState fold) {
    return reader().result(fold);
  }

  @Override
  public byte[] serialize(FoldState fold) {
    var out =
        ByteBuffer.allocate(FoldState.SHAPE_BYTES + (int) fold.bytes())
            .order(ByteOrder.LITTLE_ENDIAN);
    fold.writeShape(out);
    fold.writePlanes(out);
    return out.array();
  }

  @Override
  public FoldState deserialize(byte[] bytes) {
    var in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    var fold = new FoldState(statistic);
    fold.readShape(in);
    fold.readPlanes(in);
    return fold;
  }

  @Override
  public TypeCheckResult checkInputDataTypes() {
    if (VectorReader.accepts(child.dataType())) {
      return TypeCheckResult.TypeCheckSuccess$.MODULE$;
    }
    return new TypeCheckResult.DataTypeMismatch(
        "UNEXPECTED_INPUT_TYPE",
        Scala.immutableMap(
            Map.of(
                "paramIndex",
                "first",
                "requiredType",
                "\"ARRAY<NUMERIC>\" or \"ml.linalg.Vector\"",
                "inputSql",
                '"' + child.sql() + '"',
                "inputType",
                '"' + child.dataType().sql() + '"')));
  }

  @Override
  public DataType dataType() {
    return DataTypes.createArrayType(DataTypes.DoubleType, false);
  }

  @Override
  public boolean nullable() {
    return true;
  }

  @Override
  public String prettyName() {
    return statistic.functionName();
  }

  @Override
  public Iterator<Object> stringArgs() {
    return Scala.asScala(List.<Object>of(child).iterator());
  }

  @Override
  public String toAggString(boolean distinct) {
    return super.toAggString(distinct)
        + (remark.isEmpty() ? "" : " [no collective: " + remark + "]");
  }

  @Override
  public Seq<Expression> children() {
    return Scala.seq(List.of(child));
  }

  @Override
  public List<Object> fields() {
    return List.of(statistic, dialect, child, remark, mutableOffset, inputOffset);
  }

  @Override
  protected Expression over(List<Expression> children) {
    return new VectorAggregate(
        statistic, dialect, children.get(0), remark, mutableOffset, inputOffset);
  }

  @Override
  public int mutableAggBufferOffset() {
    return mutableOffset;
  }

  @Override
  public int inputAggBufferOffset() {
    return inputOffset;
  }

  @Override
  public ImperativeAggregate withNewMutableAggBufferOffset(int offset) {
    return new VectorAggregate(statistic, dialect, child, remark, offset, inputOffset);
  }

  @Override
  public ImperativeAggregate withNewInputAggBufferOffset(int offset) {
    return new VectorAggregate(statistic, dialect, child, remark, mutableOffset, offset);
  }

  private VectorReader reader() {
    if (reader == null) {
      reader = new VectorReader(statistic, dialect, child.dataType());
    }
    return reader;
  }
}
