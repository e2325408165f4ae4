package io.lockstep.sql;

import static io.lockstep.sql.Queries.assertSame;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the vector aggregates must do on every backend. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class SqlContract {
  static final String ALL =
      "vec_sum(v), vec_avg(v), vec_min(v), vec_max(v), vec_var(v), vec_stddev(v)";

  Queries queries;

  abstract Queries start();

  @BeforeAll
  void open() {
    queries = start();
  }

  @AfterAll
  void close() {
    if (queries != null) {
      queries.close();
    }
  }

  /**
   * Seeded rows {@code id, k, v} as {@code t}. Keys and vectors are sometimes null, and widths go
   * by the key.
   */
  void define(int seed, int keys, int rows, int partitions) {
    queries
        .spark
        .sql(
            """
            SELECT id, k, IF(hash(id, %1$d) %% 11 = 0, NULL,
                             transform(sequence(0, nvl(k, 0) %% 3), i -> hash(id, i, %1$d) / 1e7)) AS v
            FROM (SELECT id, nullif(pmod(hash(%1$d, id), %2$d), 1) AS k FROM range(0, %3$d, 1, %4$d))"""
                .formatted(seed, keys, rows, partitions))
        .createOrReplaceTempView("t");
  }

  @ParameterizedTest(name = "seed {0}: {1} keys, {2} rows, {3} partitions")
  @CsvSource({"1,7,500,5", "2,3000,6000,3", "3,4,3,8"})
  void bothPlansAgreeWithPosexplode(int seed, int keys, int rows, int partitions) {
    define(seed, keys, rows, partitions);

    List<Row> answer =
        queries.byBoth("SELECT k, " + ALL + " FROM t GROUP BY k HAVING count(v) > 0");

    assertThat(answer).isNotEmpty();
    assertSame(
        answer,
        queries
            .spark
            .sql(
                """
                SELECT k, e.s, e.a, e.lo, e.hi, IF(e[0].va IS NULL, NULL, e.va), IF(e[0].va IS NULL, NULL, e.sd)
                FROM (SELECT k, array_sort(collect_list(struct(pos, s, a, lo, hi, va, sd))) AS e
                      FROM (SELECT k, pos, sum(col) s, avg(col) a, min(col) lo, max(col) hi, var_samp(col) va, stddev_samp(col) sd
                            FROM (SELECT k, posexplode(v) FROM t) GROUP BY k, pos)
                      GROUP BY k)""")
            .collectAsList());
  }

  @Test
  void nanIsTheGreatestValueOnWhicheverRankItLies() {
    Row row =
        queries
            .byBoth(
                """
                SELECT 0, vec_min(v), vec_max(v), vec_sum(v)
                FROM (SELECT array(IF(id < 4, double('NaN'), -id), double('NaN'), IF(id = 0, double('-inf'), id)) AS v FROM range(0, 8, 1, 4))""")
            .get(0);

    assertThat(row.getList(1)).containsExactly(-7.0, Double.NaN, Double.NEGATIVE_INFINITY);
    assertThat(row.getList(2)).containsExactly(Double.NaN, Double.NaN, 7.0);
    assertThat(row.getList(3)).containsExactly(Double.NaN, Double.NaN, Double.NEGATIVE_INFINITY);
  }

  @Test
  void groupsTooLargeForOneRoundAllArrive() {
    List<Row> rows =
        queries.byCollective(
            """
            SELECT k, n, aggregate(s, 0d, (a, b) -> a + b)
            FROM (SELECT id % 1500 AS k, count(*) n, vec_sum(array_repeat(double(id), 400)) s FROM range(0, 6000, 1, 4) GROUP BY 1)""");

    assertThat(rows)
        .hasSize(1500)
        .allMatch(
            row -> row.getLong(1) == 4 && row.getDouble(2) == 400 * (4 * row.getLong(0) + 9000));
  }

  @Test
  void lengthsThatDifferOnlyBetweenRanksAreAnError() {
    assertThatThrownBy(
            () ->
                queries
                    .spark
                    .sql("SELECT vec_avg(array_repeat(1, int(id) + 2)) FROM range(0, 2, 1, 2)")
                    .collect())
        .hasMessageContaining("vec_avg found vectors of lengths 2 and 3");
  }
}
