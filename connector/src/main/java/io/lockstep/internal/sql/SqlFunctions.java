package io.lockstep.internal.sql;

import io.lockstep.barrier.internal.spark.Scala;
import io.lockstep.internal.sql.fold.Statistic;
import java.util.List;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.FunctionIdentifier;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.ExpressionInfo;
import org.apache.spark.sql.errors.QueryCompilationErrors;
import scala.Tuple3;

/** Registers the functions with Spark, with what {@code DESCRIBE FUNCTION} says of them. */
public final class SqlFunctions {
  private SqlFunctions() {}

  public static void inject(SparkSessionExtensions extensions) {
    for (Statistic statistic : Statistic.values()) {
      String name = statistic.functionName();
      extensions.injectFunction(
          new Tuple3<>(
              FunctionIdentifier.apply(name),
              describe(name, statistic),
              arguments ->
                  VectorAggregate.of(
                      statistic, Dialect.LOCKSTEP, only(name, Scala.list(arguments)))));
    }
  }

  private static Expression only(String name, List<Expression> arguments) {
    if (arguments.size() == 1) {
      return arguments.get(0);
    }
    return ExceptionUtils.rethrow(
        QueryCompilationErrors.wrongNumArgsError(
            name, Scala.seq(List.of(1)), arguments.size(), "", "", ""));
  }

  private static ExpressionInfo describe(String name, Statistic statistic) {
    String usage =
        "_FUNC_(vector) - Returns the %s of each element over a group's vectors, as an array of doubles."
            .formatted(statistic.meaning());
    String arguments =
        """

            Arguments:
              * vector - an array of numbers with no null in it, or a dense or sparse ml.linalg.Vector.
                  The vectors of a group must be of one length.
        """;
    String examples =
        """

            Examples:
              > SELECT _FUNC_(v) FROM VALUES (array(1, 2)), (array(3, 6)), (array(5, 10)) AS t(v);
               %s
        """
            .formatted(exampleResult(statistic));
    String note =
        "\n    Null vectors are skipped. A group with %s gives null.\n  "
            .formatted(statistic.fewestVectors() == 1 ? "no vector" : "fewer than two vectors");
    return new ExpressionInfo(
        VectorAggregate.class.getName(),
        null,
        name,
        usage,
        arguments,
        examples,
        note,
        "agg_funcs",
        "0.1.0",
        "",
        "");
  }

  private static String exampleResult(Statistic statistic) {
    return switch (statistic) {
      case SUM -> "[9.0,18.0]";
      case AVG -> "[3.0,6.0]";
      case MIN -> "[1.0,2.0]";
      case MAX -> "[5.0,10.0]";
      case VAR -> "[4.0,16.0]";
      case STDDEV -> "[2.0,4.0]";
    };
  }
}
