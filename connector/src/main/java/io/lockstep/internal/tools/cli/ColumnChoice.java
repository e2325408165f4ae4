package io.lockstep.internal.tools.cli;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lockstep.core.LockstepException;
import io.lockstep.internal.tools.input.InputColumn;
import java.util.List;

/** Which of a file's columns a job used and which it left out, as every job reports it. */
record ColumnChoice(List<InputColumn> used, List<InputColumn> skipped) {
  List<String> names() {
    return used.stream().map(InputColumn::name).toList();
  }

  /** Refuses a file that has nothing for the job. */
  void requireAny(String path, String purpose) {
    if (used.isEmpty()) {
      throw new LockstepException(
          "%s has no numeric column to %s. If it should, check --delimiter and --decimal. Its columns: %s."
              .formatted(path, purpose, reasons()));
    }
  }

  void addTo(ObjectNode json) {
    names().forEach(json.putArray("used")::add);
    ArrayNode list = json.putArray("skipped");
    skipped.forEach(
        column -> list.addObject().put("name", column.name()).put("reason", column.reason()));
  }

  /** Two lines. */
  String toText() {
    return "Columns: "
        + String.join(", ", names())
        + "\nSkipped: "
        + (skipped.isEmpty() ? "none" : reasons());
  }

  private String reasons() {
    return skipped.stream()
        .map(column -> "%s (%s)".formatted(column.name(), column.reason()))
        .collect(joining(", "));
  }
}
