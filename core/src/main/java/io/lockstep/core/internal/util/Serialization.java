package io.lockstep.core.internal.util;

import io.lockstep.core.LockstepException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.ObjectStreamClass;
import org.jspecify.annotations.Nullable;

/** Java serialization between parties that have already authenticated each other. */
public final class Serialization {
  private Serialization() {}

  /**
   * Serializes {@code value}, which the error calls {@code what}.
   *
   * @throws IllegalArgumentException if it cannot be serialized
   */
  public static byte[] toBytes(@Nullable Object value, String what) {
    var bytes = new ByteArrayOutputStream();
    try (var out = new ObjectOutputStream(bytes)) {
      out.writeObject(value);
    } catch (IOException e) {
      throw new IllegalArgumentException(
          ("%s cannot be serialized (%s). Make that class Serializable, or leave it out: a lambda"
                  + " that uses a field or an instance method takes its whole object along.")
              .formatted(what, e),
          e);
    }
    return bytes.toByteArray();
  }

  /** Finds classes through the thread's context loader, which is where Spark puts user jars. */
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  public static <T> T fromBytes(byte[] bytes) {
    try (var in = new ContextInput(new ByteArrayInputStream(bytes))) {
      return (T) in.readObject();
    } catch (IOException | ClassNotFoundException e) {
      throw new LockstepException(
          "Cannot read an object from another process (%s). Give the driver and every executor the same jars."
              .formatted(e),
          e);
    }
  }

  private static final class ContextInput extends ObjectInputStream {
    ContextInput(InputStream in) throws IOException {
      super(in);
    }

    @Override
    protected Class<?> resolveClass(ObjectStreamClass type)
        throws IOException, ClassNotFoundException {
      try {
        return Class.forName(type.getName(), false, Thread.currentThread().getContextClassLoader());
      } catch (ClassNotFoundException e) {
        return super.resolveClass(type);
      }
    }
  }
}
