package io.lockstep.core.testing;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Arrays;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Sums and products with no rounding, and quotients to 200 digits. */
public final class Exact {
  public static final MathContext DIGITS = new MathContext(200);

  private Exact() {}

  public static BigDecimal of(double x) {
    return new BigDecimal(x);
  }

  public static BigDecimal sum(int count, IntFunction<BigDecimal> term) {
    return IntStream.range(0, count).mapToObj(term).reduce(BigDecimal.ZERO, BigDecimal::add);
  }

  public static BigDecimal dot(double[] x, double[] y) {
    return sum(x.length, i -> of(x[i]).multiply(of(y[i])));
  }

  public static BigDecimal squaredDistance(double[] x, double[] y) {
    return sum(x.length, i -> of(x[i]).subtract(of(y[i])).pow(2));
  }

  /** The weighted sum of the products about the means. */
  public static BigDecimal scatter(double[] x, double[] y, double[] weights) {
    BigDecimal total = sum(x.length, i -> of(weights[i]));
    return sum(x.length, i -> of(weights[i]).multiply(of(x[i])).multiply(of(y[i])))
        .multiply(total)
        .subtract(dot(x, weights).multiply(dot(y, weights)))
        .divide(total, DIGITS);
  }

  public static double scatter(double[] x, double[] y) {
    return scatter(x, y, Arrays.stream(x).map(unused -> 1).toArray()).doubleValue();
  }

  public static double[] column(double[][] rows, int c) {
    return Arrays.stream(rows).mapToDouble(row -> row[c]).toArray();
  }
}
