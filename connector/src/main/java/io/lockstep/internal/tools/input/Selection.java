package io.lockstep.internal.tools.input;

import static java.util.stream.Collectors.joining;

import io.lockstep.core.LockstepException;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.unsafe.types.UTF8String;

/** {@code --columns} and {@code --exclude}, resolved against a file's column names. */
final class Selection {
  /** The names under which pandas stores a row index that has none, or reads it back. */
  private static final Pattern INDEX = Pattern.compile("Unnamed: 0(\\.\\d+)*|__index_level_\\d+__");

  private final List<String> names;
  private final int leadingUnnamed;
  private final List<Integer> chosen;
  private final List<Integer> excluded;

  private final List<Integer> arrays;

  /** A column whose name is empty is named by its position. */
  Selection(List<String> given, InputOptions options, IntPredicate holdsArrays) {
    names =
        IntStream.range(0, given.size())
            .mapToObj(i -> given.get(i).isEmpty() ? InputColumn.fieldAt(i) : given.get(i))
            .toList();
    leadingUnnamed = (int) given.stream().takeWhile(String::isEmpty).count();
    chosen = options.columns.stream().map(name -> indexOf(name, names)).distinct().toList();
    excluded = options.exclude.stream().flatMap(name -> matches(name, names).stream()).toList();
    arrays =
        IntStream.range(0, names.size())
            .filter(i -> options.takesArrays && reason(i).isEmpty() && holdsArrays.test(i))
            .boxed()
            .toList();
    if (arrays.size() > 1
        || (!arrays.isEmpty() && chosen.stream().filter(i -> !excluded.contains(i)).count() > 1)) {
      throw new LockstepException(
          "A column of arrays is used alone, and there are arrays in %s. Name just one with --columns, or only plain numeric columns."
              .formatted(arrays.stream().map(names::get).map(Cells::show).collect(joining(", "))));
    }
  }

  /** Whether the one column in use holds arrays. */
  boolean usesArrays() {
    return !arrays.isEmpty();
  }

  /** Whether the user asked for this column by name, so that it has to be numeric. */
  boolean demands(int index) {
    return chosen.contains(index);
  }

  /** All columns. {@code reasonToSkip} judges those that the flags leave in; empty is numeric. */
  List<InputColumn> columns(IntFunction<String> reasonToSkip) {
    return IntStream.range(0, names.size())
        .mapToObj(i -> InputColumn.at(i, names.get(i), reason(i, reasonToSkip)))
        .toList();
  }

  private String reason(int index, IntFunction<String> reasonToSkip) {
    if (!reason(index).isEmpty() || arrays.contains(index)) {
      return reason(index);
    }
    String own = reasonToSkip.apply(index);
    return own.isEmpty() && usesArrays() ? "the arrays are used alone" : own;
  }

  /** Why the flags or its name leave a column out; empty if they do not. */
  private String reason(int index) {
    if (excluded.contains(index)) {
      return "excluded";
    }
    if (!chosen.isEmpty()) {
      return demands(index) ? "" : "not in --columns";
    }
    boolean rowIndex = index < leadingUnnamed || INDEX.matcher(names.get(index)).matches();
    return rowIndex ? "an unnamed row index; --columns can name it" : "";
  }

  InputTable table(Dataset<Row> rows, List<InputColumn> columns, Original original) {
    List<InputColumn> ordered =
        chosen.isEmpty() ? columns : chosen.stream().map(columns::get).toList();
    return new InputTable(
        rows,
        ordered.stream().filter(InputColumn::isNumeric).toList(),
        columns.stream().filter(column -> !column.isNumeric()).toList(),
        original);
  }

  static int indexOf(String name, List<String> names) {
    List<Integer> found = matches(name, names);
    if (found.size() > 1) {
      throw new LockstepException(
          "%d columns are named %s. Give them different names in the file."
              .formatted(found.size(), Cells.show(name)));
    }
    return found.get(0);
  }

  /** The columns of exactly this name, else those that differ in case only; at least one. */
  private static List<Integer> matches(String name, List<String> names) {
    String wanted = name.strip();
    List<Integer> found = where(names, wanted::equals);
    if (found.isEmpty()) {
      found = where(names, wanted::equalsIgnoreCase);
    }
    if (found.isEmpty()) {
      UTF8String target = UTF8String.fromString(wanted);
      String nearest =
          names.stream()
              .distinct()
              .sorted(
                  Comparator.comparingInt(
                      other -> target.levenshteinDistance(UTF8String.fromString(other))))
              .limit(5)
              .map(Cells::show)
              .collect(joining(", "));
      throw new LockstepException(
          "There is no column %s. The nearest names are %s."
              .formatted(Cells.show(wanted), nearest));
    }
    return found;
  }

  private static List<Integer> where(List<String> names, Predicate<String> test) {
    return IntStream.range(0, names.size()).filter(i -> test.test(names.get(i))).boxed().toList();
  }
}
