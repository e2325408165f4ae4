package io.lockstep.internal.catalyst;

import io.lockstep.core.LockstepException;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;

/** Finds the columns that users name. */
public final class Columns {
  private static final int NAMES_SHOWN = 20;

  private Columns() {}

  /**
   * A column of exactly this name, dots and all; or else what Spark makes of it, such as a field.
   */
  public static Column find(Dataset<?> data, String name) {
    List<String> names = Arrays.asList(data.columns());
    try {
      return data.col(names.contains(name) ? "`" + name.replace("`", "``") + "`" : name);
    } catch (Exception e) {
      if (!(e instanceof AnalysisException)) {
        throw e;
      }
      String known =
          String.join(", ", names.subList(0, Math.min(names.size(), NAMES_SHOWN)))
              + (names.size() > NAMES_SHOWN ? ", ..." : "");
      String problem =
          names.contains(name)
              ? "More than one column is called '%s'. Rename all but one of them: %s."
              : "There is no column '%s'. Choose from: %s.";
      throw new LockstepException(String.format(problem, name, known), e);
    }
  }
}
