package io.lockstep.release;

import io.lockstep.Lockstep;
import io.lockstep.core.ReduceOp;
import org.apache.spark.sql.SparkSession;

/** A user's program, which is submitted in a jar of its own. It mixes the API with SQL. */
public final class UsersJob {
  private UsersJob() {}

  public static void main(String[] arguments) {
    SparkSession spark = SparkSession.builder().getOrCreate();
    Lockstep lockstep = Lockstep.on(spark);
    var rows = spark.range(0, 100_000, 1, 4).selectExpr("id", "array(id, 1) as v");
    try (var x = lockstep.matrix(rows, "v")) {
      var sums = rows.selectExpr("vec_sum(v)");
      System.out.println("sums " + sums.collectAsList().get(0).getList(0));
      System.out.println("plan " + sums.queryExecution().executedPlan());
      System.out.println("mean " + x.columnMeans()[0]);
    }
    try (var x = lockstep.vector(rows, "id")) {
      System.out.println(
          "ones " + x.map(value -> value % 2).toDataFrame().where("value = 1").count());
    }
    var totals =
        lockstep.run(
            comm -> {
              long[] total = {comm.rank() + 1};
              comm.allReduce(total, ReduceOp.SUM);
              return total[0];
            });
    System.out.println("totals " + totals);
    spark.stop();
  }
}
