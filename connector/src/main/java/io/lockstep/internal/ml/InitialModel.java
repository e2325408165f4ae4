package io.lockstep.internal.ml;

import java.io.Serializable;
import java.util.Arrays;

/** The model from which a logistic regression starts, if it suits the data. */
public record InitialModel(LinearModel model, boolean fitIntercept) implements Serializable {
  boolean suits(int count, int width, Descent options) {
    return model.count() == count
        && model.width() == width
        && fitIntercept == options.fitIntercept()
        && Arrays.stream(model.cells()).allMatch(Double::isFinite);
  }
}
