package io.lockstep.internal.tools.input;

/**
 * A column of a user's file.
 *
 * @param name its name in the file, trimmed; not always unique
 * @param field its name in {@link InputTable#rows()}: unique, and safe in {@code col()} and SQL
 * @param reason why it was skipped, in a few words; empty for a numeric column
 */
public record InputColumn(String name, String field, String reason) {
  static InputColumn at(int index, String name, String reason) {
    return new InputColumn(name, fieldAt(index), reason);
  }

  static String fieldAt(int index) {
    return "c" + (index + 1);
  }

  boolean isNumeric() {
    return reason.isEmpty();
  }
}
