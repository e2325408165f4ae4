package io.lockstep.ml;

import java.util.function.Function;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.SparkSession;

/**
 * Reads one of Lockstep's estimators from what it saved, or from what MLlib's of the same name
 * saved.
 *
 * @param <T> MLlib's estimator
 * @param <E> Lockstep's
 */
public final class EstimatorReader<T extends Params, E extends T> extends MLReader<T> {
  private final Class<T> type;
  private final MLReader<T> mllib;
  private final Function<String, E> withUid;

  EstimatorReader(Class<T> type, MLReader<T> mllib, Function<String, E> withUid) {
    this.type = type;
    this.mllib = mllib;
    this.withUid = withUid;
  }

  @Override
  public E load(String path) {
    // MLlib's reader makes whichever class the metadata names.
    Params saved = mllib.session(sparkSession()).load(path);
    if (!type.isInstance(saved)) {
      throw new IllegalArgumentException(
          "%s holds a %s, not a %s. Load it with that class."
              .formatted(path, saved.getClass().getSimpleName(), type.getSimpleName()));
    }
    return saved.copyValues(withUid.apply(saved.uid()), ParamMap.empty());
  }

  @Override
  public EstimatorReader<T, E> session(SparkSession session) {
    super.session(session);
    return this;
  }
}
