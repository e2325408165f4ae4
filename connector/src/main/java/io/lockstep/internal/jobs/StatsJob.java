package io.lockstep.internal.jobs;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lockstep.core.LockstepException;
import io.lockstep.internal.Session;
import io.lockstep.internal.input.InputColumn;
import io.lockstep.internal.input.InputFiles;
import io.lockstep.internal.input.InputOptions;
import io.lockstep.internal.input.InputTable;
import io.lockstep.internal.matrix.StreamedStatistics;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code stats FILE}. */
@Command(
    name = "stats",
    description =
        "Count, sum, mean, standard deviation, minimum and maximum of each numeric column.")
final class StatsJob implements Runnable {
  @Parameters(
      paramLabel = "FILE",
      description = "A CSV, TSV, Parquet or JSON Lines file, or a folder of them.")
  String path;

  @Mixin InputOptions input;
  @Mixin SparkOptions spark;

  @Override
  public void run() {
    spark.run(Map.of("spark.master", "local[*]"), this::report);
  }

  private SparkOptions.Report report(Session session) {
    var watcher = new TaskWatcher(session.spark().sparkContext(), spark.progress());
    InputTable table = InputFiles.read(session.spark(), path, input);
    String skipped =
        table.skipped().stream()
            .map(column -> "%s (%s)".formatted(column.name(), column.reason()))
            .collect(joining(", "));
    if (table.numeric().isEmpty()) {
      throw new LockstepException(
          "%s has no numeric column to reduce. If it should, check --delimiter and --decimal. Its columns: %s."
              .formatted(path, skipped));
    }
    var statistics =
        StreamedStatistics.of(
            session, table.rows(), table.numeric().stream().map(InputColumn::field).toList());
    List<ColumnFigures> columns =
        IntStream.range(0, table.numeric().size())
            .mapToObj(c -> ColumnFigures.of(table.numeric().get(c).name(), statistics.moments(), c))
            .toList();
    int ranks = statistics.rowsPerRank().size();
    long shuffleBytes = watcher.shuffleBytes();

    ObjectNode json = JsonNodeFactory.instance.objectNode();
    json.put("rows", statistics.rows()).put("backend", statistics.backend()).put("ranks", ranks);
    statistics.rowsPerRank().forEach(json.putArray("rowsPerRank")::add);
    json.put("shuffleBytes", shuffleBytes).set("columns", ColumnFigures.toJson(columns));
    ArrayNode skippedJson = json.putArray("skipped");
    table
        .skipped()
        .forEach(
            column ->
                skippedJson.addObject().put("name", column.name()).put("reason", column.reason()));

    String summary =
        String.format(
            Locale.ROOT,
            "%,d rows, reduced by the %s backend on %d %s, with %,d bytes shuffled.",
            statistics.rows(),
            statistics.backend(),
            ranks,
            ranks == 1 ? "rank" : "ranks",
            shuffleBytes);
    return new SparkOptions.Report(
        json,
        ColumnFigures.toTable(columns)
            + "\n"
            + (skipped.isEmpty() ? "" : "Skipped: " + skipped + "\n")
            + summary);
  }
}
