package io.lockstep.internal.tools.cli;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lockstep.Lockstep;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.Communicator;
import io.lockstep.internal.Session;
import io.lockstep.internal.matrix.StreamedStatistics;
import io.lockstep.internal.sql.GroupedStatistics;
import io.lockstep.internal.tools.input.InputColumn;
import io.lockstep.internal.tools.input.InputFiles;
import io.lockstep.internal.tools.input.InputOptions;
import io.lockstep.internal.tools.input.InputTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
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

  @Option(
      names = "--by",
      paramLabel = "COLUMN",
      description = "Give the figures for each value of this column.")
  @Nullable String by;

  @Mixin InputOptions input;
  @Mixin SparkOptions spark;

  private record Figures(
      long rows, String backend, List<Long> rowsPerRank, ArrayNode json, String text) {}

  @Override
  public void run() {
    if (by != null) {
      input.exclude(by);
    }
    spark.run(Map.of("spark.master", "local[*]", Settings.SQL_MIN_INPUT.key(), "0"), this::report);
  }

  private SparkOptions.Report report(Session session) {
    var watcher = new TaskWatcher(session.spark().sparkContext(), spark.progress());
    InputTable table = InputFiles.read(session.spark(), path, input);
    List<InputColumn> others = new ArrayList<>(table.skipped());
    if (by != null) {
      others.remove(table.column(by));
    }
    var choice = new ColumnChoice(table.numeric(), others);
    choice.requireAny(path, "reduce");
    Figures figures = by == null ? whole(session, table) : grouped(session, table, by);
    int ranks = figures.rowsPerRank().size();
    long shuffleBytes = watcher.shuffleBytes();

    ObjectNode json = JsonNodeFactory.instance.objectNode();
    json.put("rows", figures.rows()).put("backend", figures.backend()).put("ranks", ranks);
    figures.rowsPerRank().forEach(json.putArray("rowsPerRank")::add);
    json.put("shuffleBytes", shuffleBytes).set(by == null ? "columns" : "groups", figures.json());
    choice.addTo(json);

    String how =
        ranks == 0
            ? "Spark's own plan"
            : "the %s backend on %d %s"
                .formatted(figures.backend(), ranks, ranks == 1 ? "rank" : "ranks");
    String summary =
        String.format(
            Locale.ROOT,
            "%,d rows, reduced by %s, with %,d bytes shuffled.",
            figures.rows(),
            how,
            shuffleBytes);
    return new SparkOptions.Report(json, figures.text() + "\n" + choice.toText() + "\n" + summary);
  }

  private static Figures whole(Session session, InputTable table) {
    var statistics = StreamedStatistics.of(session, table.rows(), fields(table));
    List<ColumnFigures> columns = ColumnFigures.of(table.numeric(), statistics.moments());
    return new Figures(
        statistics.rows(),
        statistics.backend(),
        statistics.rowsPerRank(),
        ColumnFigures.toJson(columns),
        ColumnFigures.toTable(columns).toString());
  }

  private static Figures grouped(Session session, InputTable table, String by) {
    // A backend that cannot start is an error here, where a query would only fall back.
    String backend = Lockstep.on(session.spark()).run(Communicator::backend).get(0);
    InputColumn key = table.column(by);
    var statistics = GroupedStatistics.of(table.rows(), key.field(), fields(table));
    var groups = new GroupFigures(key, table.numeric(), statistics.groups());
    return new Figures(
        statistics.groups().stream().mapToLong(GroupedStatistics.Group::rows).sum(),
        statistics.rowsPerRank().isEmpty() ? "spark" : backend,
        statistics.rowsPerRank(),
        groups.toJson(),
        groups.toText());
  }

  private static List<String> fields(InputTable table) {
    return table.numeric().stream().map(InputColumn::field).toList();
  }
}
