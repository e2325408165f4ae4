package io.lockstep.internal.catalyst;

import java.util.List;
import scala.Product;

/**
 * What Scala generates for a case class. Catalyst finds a node's expressions among these fields,
 * and copies a node by passing them to its one public constructor.
 */
public interface Fields extends Product {
  /** The constructor's arguments, in order. */
  List<Object> fields();

  @Override
  default int productArity() {
    return fields().size();
  }

  @Override
  default Object productElement(int n) {
    return fields().get(n);
  }

  @Override
  default boolean canEqual(Object other) {
    return getClass().isInstance(other);
  }

  /** For {@code equals}, which an interface cannot supply. */
  default boolean hasFieldsOf(Object other) {
    return canEqual(other) && fields().equals(((Fields) other).fields());
  }
}
