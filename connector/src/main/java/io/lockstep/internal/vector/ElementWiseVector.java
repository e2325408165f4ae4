package io.lockstep.internal.vector;

import io.lockstep.DistributedVector;
import io.lockstep.core.DataType;
import io.lockstep.core.internal.vector.Expr;
import io.lockstep.core.internal.vector.Op;
import io.lockstep.internal.resident.Operand;
import io.lockstep.internal.resident.Operation;
import java.util.List;

/** The element-wise operations, each as one more node on an expression. */
abstract class ElementWiseVector implements DistributedVector {
  /** This vector's values as they are now. */
  abstract Expr<Operand> expr();

  /** The vector that is this expression. */
  abstract DistributedVector derive(Expr<Operand> result);

  @Override
  public DistributedVector plus(DistributedVector other) {
    return with(Op.ADD, operand(other));
  }

  @Override
  public DistributedVector plus(Number other) {
    return derive(expr().with(Op.ADD, other));
  }

  @Override
  public DistributedVector minus(DistributedVector other) {
    return with(Op.SUBTRACT, operand(other));
  }

  @Override
  public DistributedVector minus(Number other) {
    return derive(expr().with(Op.SUBTRACT, other));
  }

  @Override
  public DistributedVector times(DistributedVector other) {
    return with(Op.MULTIPLY, operand(other));
  }

  @Override
  public DistributedVector times(Number other) {
    return derive(expr().with(Op.MULTIPLY, other));
  }

  @Override
  public DistributedVector divide(DistributedVector other) {
    return with(Op.DIVIDE, operand(other));
  }

  @Override
  public DistributedVector divide(Number other) {
    return derive(expr().with(Op.DIVIDE, other));
  }

  @Override
  public DistributedVector pow(DistributedVector other) {
    return with(Op.POW, operand(other));
  }

  @Override
  public DistributedVector pow(Number other) {
    if (other.doubleValue() == 2) {
      // The same values, many times sooner.
      Expr<Operand> base = type().isFloatingPoint() ? expr() : expr().cast(DataType.FLOAT64);
      return derive(base.with(Op.MULTIPLY, base));
    }
    return derive(expr().with(Op.POW, other));
  }

  @Override
  public DistributedVector minimum(DistributedVector other) {
    return with(Op.MIN, operand(other));
  }

  @Override
  public DistributedVector minimum(Number other) {
    return derive(expr().with(Op.MIN, other));
  }

  @Override
  public DistributedVector maximum(DistributedVector other) {
    return with(Op.MAX, operand(other));
  }

  @Override
  public DistributedVector maximum(Number other) {
    return derive(expr().with(Op.MAX, other));
  }

  @Override
  public DistributedVector less(DistributedVector other) {
    return with(Op.LESS, operand(other));
  }

  @Override
  public DistributedVector less(Number other) {
    return derive(expr().with(Op.LESS, other));
  }

  @Override
  public DistributedVector lessOrEqual(DistributedVector other) {
    return with(Op.LESS_OR_EQUAL, operand(other));
  }

  @Override
  public DistributedVector lessOrEqual(Number other) {
    return derive(expr().with(Op.LESS_OR_EQUAL, other));
  }

  @Override
  public DistributedVector greater(DistributedVector other) {
    return reversed(Op.LESS, operand(other));
  }

  @Override
  public DistributedVector greater(Number other) {
    return reversed(Op.LESS, expr().beside(other));
  }

  @Override
  public DistributedVector greaterOrEqual(DistributedVector other) {
    return reversed(Op.LESS_OR_EQUAL, operand(other));
  }

  @Override
  public DistributedVector greaterOrEqual(Number other) {
    return reversed(Op.LESS_OR_EQUAL, expr().beside(other));
  }

  @Override
  public DistributedVector equal(DistributedVector other) {
    return with(Op.EQUAL, operand(other));
  }

  @Override
  public DistributedVector equal(Number other) {
    return derive(expr().with(Op.EQUAL, other));
  }

  @Override
  public DistributedVector notEqual(DistributedVector other) {
    return equal(other).not();
  }

  @Override
  public DistributedVector notEqual(Number other) {
    return equal(other).not();
  }

  @Override
  public DistributedVector and(DistributedVector other) {
    return derive(expr().truth().with(Op.MIN, operand(other).truth()));
  }

  @Override
  public DistributedVector or(DistributedVector other) {
    return derive(expr().truth().with(Op.MAX, operand(other).truth()));
  }

  @Override
  public DistributedVector not() {
    return derive(expr().not());
  }

  @Override
  public DistributedVector isNaN() {
    return notEqual(this);
  }

  @Override
  public DistributedVector where(DistributedVector condition, DistributedVector other) {
    ((ElementWiseVector) condition).operand(other);
    return derive(expr().where(operand(condition), operand(other)));
  }

  @Override
  public DistributedVector where(DistributedVector condition, Number other) {
    return derive(expr().where(operand(condition), other));
  }

  @Override
  public DistributedVector negate() {
    return derive(expr().apply(Op.NEGATE));
  }

  @Override
  public DistributedVector abs() {
    return derive(expr().apply(Op.ABS));
  }

  @Override
  public DistributedVector sqrt() {
    return derive(expr().apply(Op.SQRT));
  }

  @Override
  public DistributedVector exp() {
    return derive(expr().apply(Op.EXP));
  }

  @Override
  public DistributedVector log() {
    return derive(expr().apply(Op.LOG));
  }

  @Override
  public DistributedVector log1p() {
    return derive(expr().apply(Op.LOG1P));
  }

  @Override
  public DistributedVector sin() {
    return derive(expr().apply(Op.SIN));
  }

  @Override
  public DistributedVector cos() {
    return derive(expr().apply(Op.COS));
  }

  @Override
  public DistributedVector tan() {
    return derive(expr().apply(Op.TAN));
  }

  @Override
  public DistributedVector tanh() {
    return derive(expr().apply(Op.TANH));
  }

  @Override
  public DistributedVector floor() {
    return derive(expr().apply(Op.FLOOR));
  }

  @Override
  public DistributedVector ceil() {
    return derive(expr().apply(Op.CEIL));
  }

  @Override
  public DistributedVector rint() {
    return derive(expr().apply(Op.RINT));
  }

  @Override
  public DistributedVector cast(DataType type) {
    return derive(expr().cast(Limits.checkType(type)));
  }

  @Override
  public DistributedVector map(ElementFunction function) {
    return derive(expr().map(function::apply));
  }

  /** Another vector's values, which must pair up with this one's. */
  Expr<Operand> operand(DistributedVector other) {
    Expr<Operand> operand = ofSameLength(other);
    Operand.order(expr().sources()).checkPairsWith(Operand.order(operand.sources()));
    return operand;
  }

  Expr<Operand> ofSameLength(DistributedVector other) {
    Expr<Operand> operand = LazyVector.exprOf(other);
    Operation.check(Expressions.operands(List.of(expr(), operand)));
    if (other.length() != length()) {
      throw new IllegalArgumentException(
          "The vectors have unequal lengths: %d and %d. Slice the longer one."
              .formatted(length(), other.length()));
    }
    return operand;
  }

  private DistributedVector with(Op op, Expr<Operand> other) {
    return derive(expr().with(op, other));
  }

  private DistributedVector reversed(Op op, Expr<Operand> other) {
    return derive(other.with(op, expr()));
  }
}
