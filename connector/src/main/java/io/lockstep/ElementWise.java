package io.lockstep;

import io.lockstep.core.DataType;
import java.io.Serializable;

/**
 * The element-wise operations of a {@link DistributedVector}. They are lazy: each returns an
 * expression that holds no memory, and runs, fused with the others, whenever its values are needed.
 * Not for users to implement.
 *
 * <p>Vectors must be of one length, and their rows must be {@linkplain Lockstep#vectors known to
 * line up}. Types are promoted as in Java, a scalar's too: {@code ints.times(2L)} is {@code INT64},
 * and {@code ints.times(0.5)} {@code FLOAT64}. Only floats keep their type beside any scalar:
 * {@code floats.times(0.1)} multiplies in double, and rounds the result to {@code FLOAT32}. Maths
 * functions of integers give doubles. Comparisons give an {@code INT32} of 1 or 0.
 */
public interface ElementWise {
  /** A function for {@link #map}. It travels by Java serialization. */
  @FunctionalInterface
  interface ElementFunction extends Serializable {
    /** The new value for an element. */
    double apply(double value);
  }

  /** The sums. */
  DistributedVector plus(DistributedVector other);

  /** The sums. */
  DistributedVector plus(Number other);

  /** The differences. */
  DistributedVector minus(DistributedVector other);

  /** The differences. */
  DistributedVector minus(Number other);

  /** The products. */
  DistributedVector times(DistributedVector other);

  /** The products. */
  DistributedVector times(Number other);

  /** The quotients, which are doubles for integers. */
  DistributedVector divide(DistributedVector other);

  /** The quotients, which are doubles for integers. */
  DistributedVector divide(Number other);

  /** The powers, which are doubles for integers. */
  DistributedVector pow(DistributedVector other);

  /** The powers, which are doubles for integers. */
  DistributedVector pow(Number other);

  /** The lesser of each pair, as by {@link Math#min}. */
  DistributedVector minimum(DistributedVector other);

  /** The lesser of each pair, as by {@link Math#min}. */
  DistributedVector minimum(Number other);

  /** The greater of each pair, as by {@link Math#max}. */
  DistributedVector maximum(DistributedVector other);

  /** The greater of each pair, as by {@link Math#max}. */
  DistributedVector maximum(Number other);

  /** 1 where this is less. */
  DistributedVector less(DistributedVector other);

  /** 1 where this is less. */
  DistributedVector less(Number other);

  /** 1 where this is less or equal. */
  DistributedVector lessOrEqual(DistributedVector other);

  /** 1 where this is less or equal. */
  DistributedVector lessOrEqual(Number other);

  /** 1 where this is greater. */
  DistributedVector greater(DistributedVector other);

  /** 1 where this is greater. */
  DistributedVector greater(Number other);

  /** 1 where this is greater or equal. */
  DistributedVector greaterOrEqual(DistributedVector other);

  /** 1 where this is greater or equal. */
  DistributedVector greaterOrEqual(Number other);

  /** 1 where the two are equal, which NaN never is. */
  DistributedVector equal(DistributedVector other);

  /** 1 where the two are equal, which NaN never is. */
  DistributedVector equal(Number other);

  /** 1 where the two are not equal. */
  DistributedVector notEqual(DistributedVector other);

  /** 1 where the two are not equal. */
  DistributedVector notEqual(Number other);

  /** 1 where neither is zero. */
  DistributedVector and(DistributedVector other);

  /** 1 where either is not zero. */
  DistributedVector or(DistributedVector other);

  /** 1 where this is zero. */
  DistributedVector not();

  /** 1 where this is NaN. */
  DistributedVector isNaN();

  /** This where the condition is not zero, and {@code other} elsewhere. */
  DistributedVector where(DistributedVector condition, DistributedVector other);

  /** This where the condition is not zero, and {@code other} elsewhere. */
  DistributedVector where(DistributedVector condition, Number other);

  /** The elements with their signs turned. */
  DistributedVector negate();

  /** The absolute values. */
  DistributedVector abs();

  /** The square roots. */
  DistributedVector sqrt();

  /** e to the power of each element. */
  DistributedVector exp();

  /** The natural logarithms. */
  DistributedVector log();

  /** The natural logarithms of one more than each element. */
  DistributedVector log1p();

  /** The sines. */
  DistributedVector sin();

  /** The cosines. */
  DistributedVector cos();

  /** The tangents. */
  DistributedVector tan();

  /** The hyperbolic tangents. */
  DistributedVector tanh();

  /** Each element rounded down. */
  DistributedVector floor();

  /** Each element rounded up. */
  DistributedVector ceil();

  /** Each element rounded to the nearest whole number, and a half to the even one. */
  DistributedVector rint();

  /** The elements converted as by a Java cast. */
  DistributedVector cast(DataType type);

  /**
   * A Java function of each element, as doubles. An expression with one runs on the host, on
   * several threads. The function is called at every use, so {@linkplain
   * DistributedVector#materialize materialize} the result of one that is random. If that is lost,
   * it is rebuilt with the same values or not at all.
   */
  DistributedVector map(ElementFunction function);
}
